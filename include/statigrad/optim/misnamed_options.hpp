#pragma once

#include <type_traits>

#include <statigrad/optim/lbfgs.hpp>
#include <statigrad/optim/presets.hpp>
#include <statigrad/support/misnamed.hpp>

// PyTorch's `lr` and `betas` get one error that says what to write, and so does `lbfgs` in a chain.
namespace statigrad {
namespace detail {

struct WithLr {
  NotByPosition first{};
  GivenOption lr;
  AnyOption alpha{}, betas{}, beta1{}, beta2{}, eps{}, momentum{}, dampening{}, weight_decay{}, nesterov{};
};

struct LBFGSWithLr {
  NotByPosition first{};
  GivenOption lr;
  AnyOption max_iter{}, max_eval{}, tolerance_grad{}, tolerance_change{}, history_size{};
  LineSearch line_search_fn{};
};

struct WithBetas {
  NotByPosition first{};
  AnyOption learning_rate{};
  GivenOption betas;
  AnyOption eps{}, weight_decay{};
};

template <class Tag>
auto refuse_option_names() {
  static_assert(never<Tag>,
                "there is no option lr or betas: write learning_rate, beta1 and beta2, as in "
                "adam({.learning_rate = 1e-3, .beta1 = 0.9})");
}

/// Gives an optimizer all the same, so that no other errors follow.
template <class Tag>
auto misnamed_preset() {
  using IsChecked [[maybe_unused]] = std::bool_constant<requires { refuse_option_names<Tag>(); }>;
  return statigrad::sgd<Tag>(SgdOptions{});
}

}  // namespace detail

template <class Tag = void>
auto sgd(const detail::WithLr& /*options*/) {
  return detail::misnamed_preset<Tag>();
}

template <class Tag = void>
auto adagrad(const detail::WithLr& /*options*/) {
  return detail::misnamed_preset<Tag>();
}

template <class Tag = void>
auto rmsprop(const detail::WithLr& /*options*/) {
  return detail::misnamed_preset<Tag>();
}

template <class Tag = void>
auto adam(const detail::WithLr& /*options*/) {
  return detail::misnamed_preset<Tag>();
}

template <class Tag = void>
auto adam(const detail::WithBetas& /*options*/) {
  return detail::misnamed_preset<Tag>();
}

template <class Tag = void>
auto adamw(const detail::WithLr& /*options*/) {
  return detail::misnamed_preset<Tag>();
}

template <class Tag = void>
auto adamw(const detail::WithBetas& /*options*/) {
  return detail::misnamed_preset<Tag>();
}

template <class Tag = void>
auto lbfgs(const detail::LBFGSWithLr& /*options*/) {
  return detail::misnamed_preset<Tag>();
}

template <class... Parts>
  requires(detail::evaluates_loss<Parts> || ...)
auto chain(const Parts&... /*parts*/) {
  static_assert(sizeof...(Parts) == 0, "chain: lbfgs evaluates the loss itself, so it takes no plugins; use it alone");
  return statigrad::sgd<boost::mp11::mp_list<Parts...>>(detail::SgdOptions{});
}

}  // namespace statigrad
