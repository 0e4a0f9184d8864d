// Two-dimensional convolution and its two gradients. Images are packed channels-last; weights are packed in PyTorch's
// order, `[out, in / groups, height, width]`.
#pragma once

#include <statigrad/backend/cpu/conv/correlate.hpp>
#include <statigrad/backend/cpu/conv/correlation.hpp>
#include <statigrad/backend/cpu/conv/depthwise.hpp>
#include <statigrad/backend/cpu/conv/winograd.hpp>
#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/plan/geometry.hpp>

namespace statigrad::detail::cpu {

struct ConvShape {
  Index batch, in_height, in_width, in_channels, out_height, out_width, out_channels, groups;
  Index kernel_height, kernel_width, stride_height, stride_width;
  Index padding_height, padding_width, dilation_height, dilation_width;
  Index is_direct = 0;

  static constexpr ConvShape of(const ir::ConvolutionGeometry<Index>& geometry) {
    const ir::WindowGeometry<Index>& window = geometry.window;
    const ir::SlidingAxis<Index>& down = window.height;
    const ir::SlidingAxis<Index>& across = window.width;
    return {window.batch,
            down.in,
            across.in,
            window.in_channels,
            down.out,
            across.out,
            window.out_channels,
            window.groups,
            down.kernel,
            across.kernel,
            down.stride,
            across.stride,
            down.padding_before,
            across.padding_before,
            down.dilation,
            across.dilation,
            geometry.is_direct};
  }

  /// The correlation from input to output.
  [[nodiscard]] constexpr Correlation forwards() const {
    return {batch,
            {in_height, out_height, kernel_height, stride_height, padding_height, dilation_height, false},
            {in_width, out_width, kernel_width, stride_width, padding_width, dilation_width, false},
            groups,
            in_channels / groups,
            out_channels / groups};
  }

  /// Its adjoint, from output to input.
  [[nodiscard]] constexpr Correlation backwards() const {
    return {batch,
            {out_height, in_height, kernel_height, stride_height, padding_height, dilation_height, true},
            {out_width, in_width, kernel_width, stride_width, padding_width, dilation_width, true},
            groups,
            out_channels / groups,
            in_channels / groups};
  }

  /// Whether all is known that the choice of a method depends on.
  [[nodiscard]] constexpr bool settles_method() const {
    return in_channels != unknown && out_channels != unknown && groups != unknown && kernel_height != unknown &&
           kernel_width != unknown && stride_height != unknown && stride_width != unknown;
  }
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
template <class T>
constexpr bool admits_winograd(const ConvShape& s) {
  return may_be(s.is_direct, 0) && may_be(s.kernel_height, winograd::filter_side) &&
         may_be(s.kernel_width, winograd::filter_side) && may_be(s.stride_height, 1) && may_be(s.stride_width, 1) &&
         may_be(s.dilation_height, 1) && may_be(s.dilation_width, 1) && may_be(s.groups, 1) &&
         (s.in_channels == unknown || s.out_channels == unknown ||
          winograd::suits_channels<T>(s.in_channels, s.out_channels));
}

/// Whether the constant fields show that the depthwise kernel applies.
template <class T>
constexpr bool is_depthwise_3x3(const ConvShape& s) {
  return s.groups >= lanes<T> && s.in_channels == s.groups && s.out_channels == s.groups &&
         s.kernel_height == depthwise::side && s.kernel_width == depthwise::side && s.stride_height == 1 &&
         s.stride_width == 1 && s.dilation_height == 1 && s.dilation_width == 1;
}

/// A convolution or its adjoint, by the fastest method.
template <class T, ConvShape Known, bool Backwards>
void correlate_fastest(const ConvShape& shape, const T* source, const T* weights, T* target, Finish finish) {
  const Correlation correlation = Backwards ? shape.backwards() : shape.forwards();
  const Method<T> direct = method_for<T, Known, Backwards, false>(shape);
  if constexpr (admits_winograd<T>(Known)) {
    if (admits_winograd<T>(shape) && winograd::Squares(correlation).repay()) {
      winograd::correlate(correlation, direct, source, weights, target, finish);
      return;
    }
  }
  correlate(correlation, direct, source, weights, target, finish);
}

/// `y` becomes the convolution of `x` with `w`. The fields of `Known` that are not `unknown` repeat those of `shape`,
/// and only select the method: extents reach the shared code through its tables.
template <class T, ConvShape Known>
void convolve(const ConvShape& shape, const T* x, const T* w, T* y, Finish finish = {}) {
  if constexpr (is_depthwise_3x3<T>(Known)) {
    depthwise::correlate({shape.batch, shape.groups, shape.in_height, shape.in_width, shape.out_height, shape.out_width,
                          shape.padding_height, shape.padding_width},
                         /*flips=*/false, x, w, y, finish);
  } else {
    correlate_fastest<T, Known, false>(shape, x, w, y, finish);
  }
}

/// `dx` becomes the gradient with respect to the input, which is also the transposed convolution of `dy`. Positions
/// that no window reaches get zero.
template <class T, ConvShape Known>
void convolve_input_gradient(const ConvShape& shape, const T* dy, const T* w, T* dx, Finish finish = {}) {
  if constexpr (is_depthwise_3x3<T>(Known)) {
    depthwise::correlate({shape.batch, shape.groups, shape.out_height, shape.out_width, shape.in_height, shape.in_width,
                          depthwise::side - 1 - shape.padding_height, depthwise::side - 1 - shape.padding_width},
                         /*flips=*/true, dy, w, dx, finish);
  } else {
    correlate_fastest<T, Known, true>(shape, dy, w, dx, finish);
  }
}

/// `dw` becomes the gradient with respect to the weights.
template <class T, ConvShape Known>
void convolve_weight_gradient(const ConvShape& shape, const T* x, const T* dy, T* dw) {
  if constexpr (admits_winograd<T>(Known)) {
    if (admits_winograd<T>(shape) && winograd::Squares(shape.forwards()).repay() &&
        winograd::try_weight_gradient(shape.forwards(), x, dy, dw)) {
      return;
    }
  }
  // A correlation and its adjoint have the same weight gradient. The adjoint's lanes hold input channels, which is
  // better if output channels are too few to fill them.
  const Method<T> forwards = method_for<T, Known, false, true>(shape);
  const Method<T> backwards = method_for<T, Known, true, true>(shape);
  if (shape.stride_height == 1 && shape.stride_width == 1 && backwards.cost < forwards.cost) {
    correlate_weight_gradient(shape.backwards(), backwards, dy, x, dw);
  } else {
    correlate_weight_gradient(shape.forwards(), forwards, x, dy, dw);
  }
}

}  // namespace statigrad::detail::cpu
