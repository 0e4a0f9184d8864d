#pragma once

#include <cstdint>
#include <utility>

#include <statigrad/eval/host_fft.hpp>
#include <statigrad/fft/lift.hpp>
#include <statigrad/ops/fourier.hpp>

namespace statigrad {
namespace fft {

/// Which direction is divided by the length: the inverse, or both by its root, or the forward one.
enum class Norm : std::uint8_t { backward, ortho, forward };

}  // namespace fft

namespace detail {

/// As a length, the one that the operand's extent implies.
inline constexpr int own_length = -1;

using Lengths = Small<Axis, max_rank>;

struct FftnOptions {
  Lengths s = {};     ///< By default the lengths that the input implies, one for each axis in `dim`.
  ir::Axes dim = {};  ///< By default all, or as many of the last as `s` has lengths.
  fft::Norm norm = fft::Norm::backward;
};

struct Fft2Options {
  Lengths s = {};  ///< By default the lengths that the input implies, one for each axis in `dim`.
  ir::Axes dim = {-2, -1};
  fft::Norm norm = fft::Norm::backward;

  constexpr operator FftnOptions() const { return {s, dim, norm}; }
};

struct FftOptions {
  Axis n = own_length;  ///< By default the length that the input implies.
  int dim = -1;
  fft::Norm norm = fft::Norm::backward;

  constexpr operator FftnOptions() const { return {{n}, {dim}, norm}; }
};

enum class FftKind : std::uint8_t { fft, ifft, rfft, irfft };

namespace ir {

constexpr FourierScale scale_of(fft::Norm norm, bool is_inverse) {
  if (norm == fft::Norm::ortho) return FourierScale::by_root;
  return is_inverse == (norm == fft::Norm::backward) ? FourierScale::by_length : FourierScale::none;
}

/// The axes that the options name, or else the last ones: as many as there are lengths, or all.
constexpr Axes transformed_axes(Value x, const FftnOptions& options) {
  Axes axes = options.dim;
  if (options.dim.size == 0) {
    for (int axis = options.s.size > 0 ? -options.s.size : -x.rank(); axis < 0; ++axis) axes.push(axis);
  }
  x.graph().require(x.rank() > 0, "the operand must have at least one axis");
  x.graph().require(options.s.size == 0 || options.s.size == axes.size, "give one length in s for each axis in dim");
  axis_set(x, axes);
  return axes;
}

constexpr Values transform_axis(const Values& parts, FftKind transform, int axis, const Axis& given, fft::Norm norm) {
  Graph& graph = parts[0].graph();
  Symbols& symbols = graph.symbols;
  const Extent extent = parts[0][axis];
  Extent length = transform == FftKind::irfft ? symbols.add(extent, -1) * 2 : extent;
  if (given != own_length) {
    ShapeSpec shape;
    shape.axes = &given;
    shape.rank = 1;
    length = resolve(graph, shape)[0];
  }
  graph.require_at_least(length, 1, "the length of a transform must be at least 1");

  const bool is_inverse = transform == FftKind::ifft || transform == FftKind::irfft;
  FourierAxis along{wrap_axis(axis, parts[0].rank()) - parts[0].rank(), length, length, scale_of(norm, is_inverse),
                    transform == FftKind::irfft};
  if (transform == FftKind::fft) return Fourier<RealSide::neither>::of(parts, along);
  if (transform == FftKind::ifft) return Fourier<RealSide::neither>::backwards(parts, along);
  if (transform == FftKind::irfft) return Fourier<RealSide::output>::of(parts, along);
  along.wanted = symbols.add(symbols.divide(length, 2), 1);
  return Fourier<RealSide::input>::of(parts, along);
}

/// One part of the result, from the one or two parts of the operand. The last of the axes is the one that a real
/// transform halves, so `rfft` takes it first, and `irfft` last.
constexpr Value fourier_transform(const Values& operand, FftKind transform, const FftnOptions& options, int part) {
  Graph& graph = operand[0].graph();
  graph.context.operands.size = 1;  // An error quotes the shape once.
  graph.require(transform != FftKind::rfft || operand.size == 1,
                "the operand must be real; for a complex one, use fft");
  const Axes axes = transformed_axes(operand[0], options);
  if (graph.failure.happened) return operand[0];

  const Value real = as_floating(operand[0]);
  Values parts{real};
  if (operand.size > 1) {
    for (int axis = 0; axis < real.rank(); ++axis)
      graph.require_equal(real[axis], operand[1][axis], "the real and the imaginary part must have one shape");
    parts.push(relabel(operand[1], real.dims()));
  } else if (transform != FftKind::rfft) {
    parts.push(full_like(real, 0));
  }
  for (int done = 0; done < axes.size; ++done) {
    const int i = transform == FftKind::irfft ? done : axes.size - 1 - done;
    const FftKind complex = transform == FftKind::fft || transform == FftKind::rfft ? FftKind::fft : FftKind::ifft;
    const Axis length = options.s.size > 0 ? options.s[i] : Axis(own_length);
    const Values next = transform_axis(parts, i == axes.size - 1 ? transform : complex, axes[i], length, options.norm);
    parts = next;
  }
  return parts[part];
}

}  // namespace ir

template <Text Name, FftKind Kind, auto Options>
struct FourierFormula {
  template <class Part>
  static constexpr auto of(const Complex<Part>& z) {
    return of(z.real, z.imag);
  }
  static constexpr auto of(const ArrayOperand auto&... parts) {
    if constexpr (Kind == FftKind::irfft) {
      return apply<Op<Name, ir::fourier_transform, Kind, Options, 0>>(parts...);
    } else {
      return apply_for_parts<Name, ir::fourier_transform, Kind, Options>(parts...);
    }
  }
};

}  // namespace detail

namespace fft {

/// The discrete Fourier transform along one axis.
template <detail::FftOptions Options = detail::FftOptions{}, detail::RealOrComplex X>
constexpr auto fft(X&& x) {
  return detail::lift<detail::FourierFormula<"fft", detail::FftKind::fft, Options>>(std::forward<X>(x));
}

/// The inverse of `fft`.
template <detail::FftOptions Options = detail::FftOptions{}, detail::RealOrComplex X>
constexpr auto ifft(X&& x) {
  return detail::lift<detail::FourierFormula<"ifft", detail::FftKind::ifft, Options>>(std::forward<X>(x));
}

/// The first `n / 2 + 1` bins of the transform of a real array. The others are their conjugates.
template <detail::FftOptions Options = detail::FftOptions{}, detail::RealOrComplex X>
constexpr auto rfft(X&& x) {
  return detail::lift<detail::FourierFormula<"rfft", detail::FftKind::rfft, Options>>(std::forward<X>(x));
}

/// The inverse of `rfft`. Unless `n` is given, `m` bins give `2 * (m - 1)` samples.
template <detail::FftOptions Options = detail::FftOptions{}, detail::RealOrComplex X>
constexpr auto irfft(X&& x) {
  return detail::lift<detail::FourierFormula<"irfft", detail::FftKind::irfft, Options>>(std::forward<X>(x));
}

/// The transform along two axes, by default the last two.
template <detail::Fft2Options Options = detail::Fft2Options{}, detail::RealOrComplex X>
constexpr auto fft2(X&& x) {
  return detail::lift<detail::FourierFormula<"fft2", detail::FftKind::fft, Options>>(std::forward<X>(x));
}

/// The inverse of `fft2`.
template <detail::Fft2Options Options = detail::Fft2Options{}, detail::RealOrComplex X>
constexpr auto ifft2(X&& x) {
  return detail::lift<detail::FourierFormula<"ifft2", detail::FftKind::ifft, Options>>(std::forward<X>(x));
}

/// `fft2` of a real array, with the second of the axes halved as by `rfft`.
template <detail::Fft2Options Options = detail::Fft2Options{}, detail::RealOrComplex X>
constexpr auto rfft2(X&& x) {
  return detail::lift<detail::FourierFormula<"rfft2", detail::FftKind::rfft, Options>>(std::forward<X>(x));
}

/// The inverse of `rfft2`.
template <detail::Fft2Options Options = detail::Fft2Options{}, detail::RealOrComplex X>
constexpr auto irfft2(X&& x) {
  return detail::lift<detail::FourierFormula<"irfft2", detail::FftKind::irfft, Options>>(std::forward<X>(x));
}

/// The transform along any axes, by default all.
template <detail::FftnOptions Options = detail::FftnOptions{}, detail::RealOrComplex X>
constexpr auto fftn(X&& x) {
  return detail::lift<detail::FourierFormula<"fftn", detail::FftKind::fft, Options>>(std::forward<X>(x));
}

/// The inverse of `fftn`.
template <detail::FftnOptions Options = detail::FftnOptions{}, detail::RealOrComplex X>
constexpr auto ifftn(X&& x) {
  return detail::lift<detail::FourierFormula<"ifftn", detail::FftKind::ifft, Options>>(std::forward<X>(x));
}

/// `fftn` of a real array, with the last of the axes halved as by `rfft`.
template <detail::FftnOptions Options = detail::FftnOptions{}, detail::RealOrComplex X>
constexpr auto rfftn(X&& x) {
  return detail::lift<detail::FourierFormula<"rfftn", detail::FftKind::rfft, Options>>(std::forward<X>(x));
}

/// The inverse of `rfftn`.
template <detail::FftnOptions Options = detail::FftnOptions{}, detail::RealOrComplex X>
constexpr auto irfftn(X&& x) {
  return detail::lift<detail::FourierFormula<"irfftn", detail::FftKind::irfft, Options>>(std::forward<X>(x));
}

}  // namespace fft
}  // namespace statigrad
