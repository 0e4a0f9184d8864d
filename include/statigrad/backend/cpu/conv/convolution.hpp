// Convolution and its two gradients. Images and volumes are packed channels-last, unless the shape is planar; weights
// are packed in PyTorch's order, `[out, in / groups, depth, height, width]`.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/conv/correlate.hpp>
#include <statigrad/backend/cpu/conv/correlation.hpp>
#include <statigrad/backend/cpu/conv/depthwise.hpp>
#include <statigrad/backend/cpu/conv/planar.hpp>
#include <statigrad/backend/cpu/conv/planar_shifts.hpp>
#include <statigrad/backend/cpu/conv/winograd.hpp>
#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/plan/geometry.hpp>

#define STATIGRAD_KERNELS "conv/convolution.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

struct ConvShape : ir::WindowGeometry<Index> {
  Index is_direct = 0;
  Index is_planar = 0;  ///< If so, the channels and groups are constants, all strides are 1, and there is no epilogue.

  static constexpr ConvShape of(const ir::ConvolutionGeometry<Index>& geometry) {
    ConvShape shape{geometry.window, geometry.is_direct, geometry.is_planar};
    // A vmap makes a group of each example, so its empty batch has no channels and no groups to divide them by.
    if (shape.groups == 0) shape.groups = 1;
    return shape;
  }

  /// The correlation from input to output.
  [[nodiscard]] constexpr Correlation forwards() const {
    return {batch,  along(depth, false),  along(height, false), along(width, false),
            groups, in_channels / groups, out_channels / groups};
  }

  /// Its adjoint, from output to input.
  [[nodiscard]] constexpr Correlation backwards() const {
    return {batch,  along(depth, true),    along(height, true), along(width, true),
            groups, out_channels / groups, in_channels / groups};
  }

  /// Whether all is known that the choice of a method depends on.
  [[nodiscard]] constexpr bool settles_method() const {
    return in_channels != unknown && out_channels != unknown && groups != unknown && is_settled(depth) &&
           is_settled(height) && is_settled(width);
  }

 private:
  using Axis = ir::SlidingAxis<Index>;

  static constexpr CorrelationAxis along(const Axis& axis, bool backwards) {
    return {backwards ? axis.out : axis.in,
            backwards ? axis.in : axis.out,
            axis.kernel,
            axis.stride,
            axis.padding_before,
            axis.dilation,
            backwards};
  }

  static constexpr bool is_settled(const Axis& axis) { return axis.kernel != unknown && axis.stride != unknown; }
};

/// `choose_method`, at compile time if possible.
template <class T, ConvShape Known, bool Backwards, bool ForWeightGradient>
Method<T> method_for(const ConvShape& shape) {
  if constexpr (Known.settles_method()) {
    constexpr Method<T> method = choose_method<T>(Backwards ? Known.backwards() : Known.forwards(), ForWeightGradient);
    return method;
  } else {
    return choose_method<T>(Backwards ? shape.backwards() : shape.forwards(), ForWeightGradient);
  }
}

/// Whether Winograd's method applies, or with `unknown` fields, whether it may.
constexpr bool admits_winograd(const ConvShape& s) {
  const auto is_dense = [](const auto& axis) { return may_be(axis.stride, 1) && may_be(axis.dilation, 1); };
  return may_be(s.is_direct, 0) && may_be(s.groups, 1) && may_be(s.height.kernel, winograd::filter_side) &&
         may_be(s.width.kernel, winograd::filter_side) && is_dense(s.depth) && is_dense(s.height) &&
         is_dense(s.width) &&
         (s.in_channels == unknown || s.out_channels == unknown || s.depth.kernel == unknown ||
          winograd::suits_channels(s.in_channels, s.out_channels, s.depth.kernel));
}

/// Whether the constant fields show that the depthwise kernel applies. It takes each slice of a volume as an image.
template <class T>
constexpr bool is_depthwise(const ConvShape& s) {
  const auto is_dense = [](const auto& axis) { return axis.stride == 1 && axis.dilation == 1; };
  return s.groups >= depthwise::fewest_channels<T> && s.in_channels == s.groups && s.out_channels == s.groups &&
         is_dense(s.depth) && is_dense(s.height) && is_dense(s.width) && s.depth.kernel == 1 &&
         s.depth.padding_before == 0 && s.depth.padding_after == 0 && s.width.kernel >= 2 &&
         s.width.kernel <= depthwise::widest_filter;
}

/// A convolution or its adjoint, by Winograd's method if that is faster than the `direct` one. All layers share it.
template <class T, bool MayAdmitWinograd>
[[gnu::noinline]] void correlate_fastest(const ConvShape& shape, bool backwards, const Method<T>& direct,
                                         const T* source, const T* weights, T* target, Finish finish) {
  const Correlation correlation = backwards ? shape.backwards() : shape.forwards();
  if constexpr (MayAdmitWinograd) {
    if (admits_winograd(shape) && winograd::Squares(correlation).repay()) {
      winograd::correlate(correlation, direct, source, weights, target, finish);
      return;
    }
  }
  correlate(correlation, direct, source, weights, target, finish);
}

/// The same for the weights' gradient.
template <class T, bool MayAdmitWinograd>
[[gnu::noinline]] void fastest_weight_gradient(const ConvShape& shape, bool backwards, const Method<T>& direct,
                                               const T* x, const T* dy, T* dw) {
  const Correlation forwards = shape.forwards();
  if constexpr (MayAdmitWinograd) {
    if (admits_winograd(shape) && winograd::Squares(forwards).repay()) {
      const bool adjoint_idles_fewer_lanes =
          slot_count<T>(shape.in_channels) * shape.out_channels < slot_count<T>(shape.out_channels) * shape.in_channels;
      if (adjoint_idles_fewer_lanes ? winograd::try_weight_gradient(shape.backwards(), dy, x, dw)
                                    : winograd::try_weight_gradient(forwards, x, dy, dw)) {
        return;
      }
    }
  }
  correlate_weight_gradient(backwards ? shape.backwards() : forwards, direct, backwards ? dy : x, backwards ? x : dy,
                            dw);
}

/// A planar convolution or its adjoint.
template <class T, ConvShape Known, bool Backwards>
void correlate_planar(const ConvShape& shape, const T* source, const T* weights, T* target) {
  constexpr Index targets = (Backwards ? Known.in_channels : Known.out_channels) / Known.groups;
  constexpr Index sources = (Backwards ? Known.out_channels : Known.in_channels) / Known.groups;
  constexpr Index width = Backwards ? Known.width.out : Known.width.in;
  constexpr bool may_shift =
      planar::suits_shifts(sources, targets, Known.width.kernel) && (width == unknown || width >= lanes<T>);
  const Correlation correlation = Backwards ? shape.backwards() : shape.forwards();
  if constexpr (may_shift) {
    constexpr planar::ShiftingTile<T> tile = planar::shifting_tile_for<T, targets, Known.width.kernel>();
    if (correlation.across.source >= lanes<T>)
      return planar::correlate_by_shifts(correlation, tile, source, weights, target);
  }
  if constexpr (!may_shift || width == unknown) {
    constexpr planar::Tile<T> tile =
        planar::tile_for<T, targets, Known.height.dilation == 1 ? Known.height.kernel : 1>();
    planar::correlate(correlation, tile, source, weights, target);
  }
}

/// A tile shares each load among its target channels, so the adjoint is the quicker if the outputs are very few.
template <class T, ConvShape Known>
void planar_weight_gradient(const ConvShape& shape, const T* x, const T* dy, T* dw) {
  constexpr Index inputs = Known.in_channels / Known.groups;
  constexpr Index outputs = Known.out_channels / Known.groups;
  constexpr Index taps = Known.settles_method() ? Known.depth.kernel * Known.height.kernel * Known.width.kernel : 0;
  constexpr bool takes_adjoint = outputs <= 2 && inputs > outputs && taps != 1;
  constexpr Index terms = taps == 0 ? unknown : taps * (takes_adjoint ? outputs : inputs);
  constexpr planar::GradientTile<T> tile = planar::gradient_tile_for<T, takes_adjoint ? inputs : outputs, terms>();
  planar::weight_gradient(takes_adjoint ? shape.backwards() : shape.forwards(), tile, takes_adjoint ? dy : x,
                          takes_adjoint ? x : dy, dw);
}

/// `y` becomes the convolution of `x` with `w`. The fields of `Known` that are not `unknown` repeat those of `shape`,
/// and select the method. The dense ones get their extents through tables, so all shapes share their code.
template <class T, ConvShape Known>
void convolve(const ConvShape& shape, const T* x, const T* w, T* y, Finish finish = {}) {
  if constexpr (Known.is_planar == 1) {
    correlate_planar<T, Known, false>(shape, x, w, y);
  } else if constexpr (is_depthwise<T>(Known)) {
    depthwise::correlate<T, Known.width.kernel, lesser(Known.groups, lanes<T>)>(shape.forwards(), x, w, y, finish);
  } else {
    correlate_fastest<T, admits_winograd(Known)>(shape, /*backwards=*/false, method_for<T, Known, false, false>(shape),
                                                 x, w, y, finish);
  }
}

/// `dx` becomes the gradient with respect to the input, which is also the transposed convolution of `dy`. Positions
/// that no window reaches get zero.
template <class T, ConvShape Known>
void convolve_input_gradient(const ConvShape& shape, const T* dy, const T* w, T* dx, Finish finish = {}) {
  if constexpr (Known.is_planar == 1) {
    correlate_planar<T, Known, true>(shape, dy, w, dx);
  } else if constexpr (is_depthwise<T>(Known)) {
    depthwise::correlate<T, Known.width.kernel, lesser(Known.groups, lanes<T>)>(shape.backwards(), dy, w, dx, finish);
  } else {
    correlate_fastest<T, admits_winograd(Known)>(shape, /*backwards=*/true, method_for<T, Known, true, false>(shape),
                                                 dy, w, dx, finish);
  }
}

/// `dw` becomes the gradient with respect to the weights.
template <class T, ConvShape Known>
void convolve_weight_gradient(const ConvShape& shape, const T* x, const T* dy, T* dw) {
  if constexpr (Known.is_planar == 1) {
    planar_weight_gradient<T, Known>(shape, x, dy, dw);
  } else if constexpr (is_depthwise<T>(Known)) {
    depthwise::weight_gradient<T, Known.width.kernel, lesser(Known.groups, lanes<T>)>(shape.forwards(), x, dy, dw);
  } else {
    // A correlation and its adjoint have the same weight gradient. The adjoint's lanes hold input channels, which is
    // better if output channels are too few to fill them.
    const Method<T> forwards = method_for<T, Known, false, true>(shape);
    const Method<T> backwards = method_for<T, Known, true, true>(shape);
    const bool takes_adjoint = backwards.cost < forwards.cost && shape.backwards().phases() == 1;
    fastest_weight_gradient<T, admits_winograd(Known)>(shape, takes_adjoint, takes_adjoint ? backwards : forwards, x,
                                                       dy, dw);
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
