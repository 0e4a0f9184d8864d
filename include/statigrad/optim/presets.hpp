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
  double eps = Adagrad{}.eps;
};

struct RMSpropOptions {
  double learning_rate = 1e-2;
  double alpha = RMSprop{}.alpha;
  double eps = RMSprop{}.eps;
  double weight_decay = 0;
  double momentum = 0;
};

template <bool Decays>
struct AdamOptions {
  double learning_rate = 1e-3;
  double beta1 = Adam{}.beta1;
  double beta2 = Adam{}.beta2;
  double eps = Adam{}.eps;
  double weight_decay = Decays ? 1e-2 : 0;
};

/// Names an optimizer's type only once a preset is called, so that unused presets cost no compile time.
template <class Unused, class... P>
auto preset(P... plugins) {
  return Access::make<Optimizer<P...>>(plugins...);
}

}  // namespace detail

/// As torch.optim.SGD: the chain of L2, Momentum and LearningRate.
template <class Unused = void>
auto sgd(const detail::SgdOptions& options = {}) {
  detail::check_nesterov(options.nesterov, options.momentum, options.dampening);
  return detail::preset<Unused>(L2{options.weight_decay},
                                Momentum{options.momentum, options.dampening, options.nesterov},
                                LearningRate{options.learning_rate});
}

/// As torch.optim.Adagrad: the chain of L2, Adagrad and LearningRate.
template <class Unused = void>
auto adagrad(const detail::AdagradOptions& options = {}) {
  return detail::preset<Unused>(L2{options.weight_decay}, Adagrad{options.eps}, LearningRate{options.learning_rate});
}

/// As torch.optim.RMSprop: the chain of L2, RMSprop, Momentum and LearningRate.
template <class Unused = void>
auto rmsprop(const detail::RMSpropOptions& options = {}) {
  return detail::preset<Unused>(L2{options.weight_decay}, RMSprop{options.alpha, options.eps},
                                Momentum{options.momentum}, LearningRate{options.learning_rate});
}

/// As torch.optim.Adam: the chain of L2, Adam and LearningRate.
template <class Unused = void>
auto adam(const detail::AdamOptions<false>& options = {}) {
  return detail::preset<Unused>(L2{options.weight_decay}, Adam{options.beta1, options.beta2, options.eps},
                                LearningRate{options.learning_rate});
}

/// As torch.optim.AdamW: the chain of Adam, L2 and LearningRate.
template <class Unused = void>
auto adamw(const detail::AdamOptions<true>& options = {}) {
  return detail::preset<Unused>(Adam{options.beta1, options.beta2, options.eps}, L2{options.weight_decay},
                                LearningRate{options.learning_rate});
}

}  // namespace statigrad
