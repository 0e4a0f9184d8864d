#pragma once

#include <concepts>
#include <utility>

#include <statigrad/fft/lift.hpp>
#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/roll.hpp>

// Which frequency each bin of a transform stands for.
namespace statigrad {
namespace detail {
namespace ir {

constexpr Value frequencies(Value spacing, ShapeSpec shape, DType dtype, bool is_halved) {
  Graph& graph = spacing.graph();
  const Extent length = resolve(graph, shape)[0];
  graph.require_at_least(length, 1, "the length of a transform must be at least 1");
  if (!graph.require(spacing.rank() == 0, "the spacing must be one number")) return spacing;
  const Extent bins = is_halved ? graph.symbols.add(graph.symbols.divide(length, 2), 1) : length;
  const Value n = value_of(graph, dtype, length);
  const Value k = positions(graph, dtype, bins, 0, 1);
  return (is_halved ? k : where(less(2 * k, n), k, k - n)) / (n * cast(spacing, dtype));
}

/// Moves the negative frequencies from the end of each axis to its start, or back.
constexpr Value shift_spectrum(Value x, const Axes& axes, bool is_inverse) {
  Symbols& symbols = x.graph().symbols;
  const AxisSet set = axis_set(x, axes);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!has_axis(set, axis)) continue;
    const Extent half = symbols.divide(x[axis], 2);
    x = rotated(x, axis, is_inverse ? half : symbols.subtract(x[axis], half));
  }
  return x;
}

}  // namespace ir

template <Text Name, bool IsInverse, int... Axes>
struct SpectrumShift {
  static constexpr auto of(const ArrayOperand auto& x) {
    return apply<Op<Name, ir::shift_spectrum, Ints<Axes...>{}, IsInverse>>(x);
  }
  static constexpr auto of(const auto& z) { return make_complex(of(z.real), of(z.imag)); }
};

}  // namespace detail

namespace fft {

/// The frequencies of the bins of `fft`, in cycles for each unit, for `N` samples that lie `d` units apart.
template <auto N, std::floating_point T = float, detail::Array D = int>
constexpr auto fftfreq(D&& d = 1) {
  return detail::apply<
      detail::Op<"fftfreq", detail::ir::frequencies, detail::NormalShape<N>{}, detail::dtype_of<T>, false>>(
      std::forward<D>(d));
}

/// The same for the bins of `rfft`.
template <auto N, std::floating_point T = float, detail::Array D = int>
constexpr auto rfftfreq(D&& d = 1) {
  return detail::apply<
      detail::Op<"rfftfreq", detail::ir::frequencies, detail::NormalShape<N>{}, detail::dtype_of<T>, true>>(
      std::forward<D>(d));
}

/// Puts the bins in the order of their frequencies along these axes, or along all, so that zero is in the middle.
template <int... Axes, detail::RealOrComplex X>
constexpr auto fftshift(X&& x) {
  return detail::lift<detail::SpectrumShift<"fftshift", false, Axes...>>(std::forward<X>(x));
}

/// The inverse of `fftshift`.
template <int... Axes, detail::RealOrComplex X>
constexpr auto ifftshift(X&& x) {
  return detail::lift<detail::SpectrumShift<"ifftshift", true, Axes...>>(std::forward<X>(x));
}

}  // namespace fft
}  // namespace statigrad
