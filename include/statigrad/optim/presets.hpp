#pragma once

#include <statigrad/optim/moments.hpp>
#include <statigrad/optim/optimizer.hpp>
#include <statigrad/optim/penalties.hpp>

// The optimizers of torch.optim, with its defaults, as chains of plugins.
namespace statigrad {
namespace detail {

struct SgdOptions {
  double learning_rate = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

struct AdagradOptions {
  double learning_rate = 1e-2;
  double weight_decay = 0;
  double epsilon = Adagrad{}.epsilon;
};

struct RMSpropOptions {
  double learning_rate = 1e-2;
  double alpha = RMSprop{}.alpha;
  double epsilon = RMSprop{}.epsilon;
  double weight_decay = 0;
  double momentum = 0;
};

template <bool Decays>
struct AdamOptions {
  double learning_rate = 1e-3;
  double beta1 = Adam{}.beta1;
  double beta2 = Adam{}.beta2;
  double epsilon = Adam{}.epsilon;
  double weight_decay = Decays ? 1e-2 : 0;
};

/// Names an optimizer's type only once a preset is called, so that unused presets cost no compile time.
template <class Caller, class... P>
using Preset = boost::mp11::mp_rename<boost::mp11::mp_rest<boost::mp11::mp_list<Caller, P...>>, Optimizer>;

}  // namespace detail

/// Stochastic gradient descent: L2, Momentum, LearningRate.
template <class Lazy = void>
auto sgd(const detail::SgdOptions& options = {}) {
  return detail::Preset<Lazy, L2, Momentum, LearningRate>(
      {options.weight_decay}, {options.momentum, options.dampening, options.nesterov}, {options.learning_rate});
}

/// L2, Adagrad, LearningRate.
template <class Lazy = void>
auto adagrad(const detail::AdagradOptions& options = {}) {
  return detail::Preset<Lazy, L2, Adagrad, LearningRate>({options.weight_decay}, {options.epsilon},
                                                         {options.learning_rate});
}

/// L2, RMSprop, Momentum, LearningRate.
template <class Lazy = void>
auto rmsprop(const detail::RMSpropOptions& options = {}) {
  return detail::Preset<Lazy, L2, RMSprop, Momentum, LearningRate>(
      {options.weight_decay}, {options.alpha, options.epsilon}, {options.momentum}, {options.learning_rate});
}

/// L2, Adam, LearningRate.
template <class Lazy = void>
auto adam(const detail::AdamOptions<false>& options = {}) {
  return detail::Preset<Lazy, L2, Adam, LearningRate>(
      {options.weight_decay}, {options.beta1, options.beta2, options.epsilon}, {options.learning_rate});
}

/// Adam, L2, LearningRate.
template <class Lazy = void>
auto adamw(const detail::AdamOptions<true>& options = {}) {
  return detail::Preset<Lazy, Adam, L2, LearningRate>({options.beta1, options.beta2, options.epsilon},
                                                      {options.weight_decay}, {options.learning_rate});
}

}  // namespace statigrad
