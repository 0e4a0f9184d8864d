#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <statigrad/fft/complex_functions.hpp>
#include <statigrad/ops/cumsum.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/pad.hpp>
#include <statigrad/ops/permute.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/ops/roll.hpp>
#include <statigrad/ops/stop_gradient.hpp>

// Views, sums and the other ops that treat the real and the imaginary part alike, each on its own.
namespace statigrad {
namespace detail {

template <class Linear>
struct PartByPart {
  static constexpr auto of(const auto&... z) {
    return make_complex(Linear::of(as_complex(z).real...), Linear::of(as_complex(z).imag...));
  }
};

/// The same, after an operand that both parts share: a condition or indices.
template <class Linear>
struct PartByPartGiven {
  static constexpr auto of(const auto& given, const auto&... z) {
    return make_complex(Linear::of(given, as_complex(z).real...), Linear::of(given, as_complex(z).imag...));
  }
};

template <bool IsMean, bool Keep, int... Axes>
struct Summing {
  static constexpr auto of(const auto& x) {
    if constexpr (IsMean) {
      return statigrad::mean<Axes...>(x, std::bool_constant<Keep>{});
    } else {
      return statigrad::sum<Axes...>(x, std::bool_constant<Keep>{});
    }
  }
};
template <class T>
struct Casting {
  static constexpr auto of(const auto& x) { return statigrad::cast<T>(x); }
};
struct Choosing {
  static constexpr auto of(const auto&... x) { return statigrad::where(x...); }
};
template <int Axis>
struct SelectingRows {
  static constexpr auto of(const auto& index, const auto& x) { return statigrad::index_select<Axis>(x, index); }
};
template <int Axis>
struct Gathering {
  static constexpr auto of(const auto& index, const auto& x) { return statigrad::gather<Axis>(x, index); }
};
template <int... Axes>
struct Rolling {
  static constexpr auto of(const auto& z, const auto&... shifts) {
    return make_complex(statigrad::roll<Axes...>(z.real, shifts...), statigrad::roll<Axes...>(z.imag, shifts...));
  }
};

}  // namespace detail

// The overloads differ in nothing but their name, which no template can take.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define STATIGRAD_DETAIL_PART_BY_PART(name, ...)                                                        \
  namespace detail::formulas {                                                                          \
  template <auto... Options>                                                                            \
  struct name {                                                                                         \
    static constexpr auto of(const auto&... x) { return statigrad::name __VA_ARGS__(x...); }            \
  };                                                                                                    \
  }                                                                                                     \
  template <auto... Options, class... Z>                                                                \
    requires detail::ComplexOperands<Z...>                                                              \
  constexpr auto name(Z&&... z) {                                                                       \
    return detail::lift<detail::PartByPart<detail::formulas::name<Options...>>>(std::forward<Z>(z)...); \
  }

STATIGRAD_DETAIL_PART_BY_PART(broadcast_to, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(concat, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(cumsum, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(flatten, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(flip, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(pad, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(permute, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(reshape, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(select, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(slice, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(squeeze, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(stack, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(stop_gradient)
STATIGRAD_DETAIL_PART_BY_PART(tile, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(transpose, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(unflatten, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(unsqueeze, <Options...>)
STATIGRAD_DETAIL_PART_BY_PART(zeros_like)

#undef STATIGRAD_DETAIL_PART_BY_PART
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

template <int... Axes, detail::ComplexOperands Z, bool Keep = false>
constexpr auto sum(Z&& z, std::bool_constant<Keep> /*keepdim*/ = {}) {
  return detail::lift<detail::PartByPart<detail::Summing<false, Keep, Axes...>>>(std::forward<Z>(z));
}

template <int... Axes, detail::ComplexOperands Z, bool Keep = false>
constexpr auto mean(Z&& z, std::bool_constant<Keep> /*keepdim*/ = {}) {
  return detail::lift<detail::PartByPart<detail::Summing<true, Keep, Axes...>>>(std::forward<Z>(z));
}

template <std::floating_point T, detail::ComplexOperands Z>
constexpr auto cast(Z&& z) {
  return detail::lift<detail::PartByPart<detail::Casting<T>>>(std::forward<Z>(z));
}

template <detail::Array C, class A, class B>
  requires detail::ComplexOperands<C, A, B>
constexpr auto where(C&& condition, A&& yes, B&& no) {
  return detail::lift<detail::PartByPartGiven<detail::Choosing>>(std::forward<C>(condition), std::forward<A>(yes),
                                                                 std::forward<B>(no));
}

template <int Axis, detail::ComplexOperands Z, detail::Array I>
constexpr auto index_select(Z&& z, I&& index) {
  return detail::lift<detail::PartByPartGiven<detail::SelectingRows<Axis>>>(std::forward<I>(index), std::forward<Z>(z));
}

template <int Axis, detail::ComplexOperands Z, detail::Array I>
constexpr auto gather(Z&& z, I&& index) {
  return detail::lift<detail::PartByPartGiven<detail::Gathering<Axis>>>(std::forward<I>(index), std::forward<Z>(z));
}

namespace outside_adl {

template <int... Axes, detail::ComplexOperands Z, detail::Array... Shift>
constexpr auto roll(Z&& z, Shift&&... shifts) {
  return detail::lift<detail::Rolling<Axes...>>(std::forward<Z>(z), std::forward<Shift>(shifts)...);
}

}  // namespace outside_adl

template <int Axis, int... Sizes, detail::ComplexOperands Z>
constexpr auto split(const Z& z) {
  const auto reals = statigrad::split<Axis, Sizes...>(statigrad::real(z));
  const auto imags = statigrad::split<Axis, Sizes...>(statigrad::imag(z));
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::make_tuple(statigrad::complex(std::get<I>(reals), std::get<I>(imags))...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(reals)>>{});
}

}  // namespace statigrad
