#pragma once

#include <statigrad/ops/pad.hpp>
#include <statigrad/ops/window.hpp>

// An image's patches are a strided view of the padded image. They are `im2col`, and what the composite forms of
// convolution and pooling are made of.
namespace statigrad::detail::ir {

/// Moves between an image [N, C, ...] and its patches [N, C, taps..., positions...]. Each way is the other's
/// derivative.
struct Patches {
  Window window;
  Dims kernel;
  Dims positions;
  bool may_overhang = false;  ///< Whether the last position may reach past the padding, as with `ceil_mode`.

  [[nodiscard]] constexpr Dims dims_for(const Dims& image) const {
    return join(join(part(image, 0, 2), kernel), positions);
  }

  /// Taps that lie outside the image are zero.
  [[nodiscard]] constexpr Value unfold(Value image) const {
    return strided(pad_with_zeros(image, widths(1)), dims_for(image.dims()), striding());
  }

  /// Adds up patches, in any shape of the right size, into an image of this shape.
  [[nodiscard]] constexpr Value fold(Value patches, const Dims& image) const {
    Dims padded = image;
    for (int i = 0; i < kernel.size; ++i) {
      padded[2 + i] = patches.graph().symbols.add(image[2 + i], window.axes[i].padding_before + after(i));
    }
    return reshape(crop(embed(reshape(patches, dims_for(image)), padded, striding()), widths(-1)), image);
  }

 private:
  [[nodiscard]] constexpr int after(int axis) const {
    return window.axes[axis].padding_after + (may_overhang ? window.axes[axis].stride - 1 : 0);
  }

  [[nodiscard]] constexpr Striding striding() const {
    Striding view = Striding::identity(2 + kernel.size);
    for (int i = 0; i < kernel.size; ++i) {
      view.step[2 + i] = window.axes[i].dilation;
      view.source_axis.push(2 + i);
      view.step.push(window.axes[i].stride);
    }
    return view;
  }

  /// The widths that add the padding, for a sign of 1, or remove it.
  [[nodiscard]] constexpr Widths widths(int sign) const {
    Widths all;
    for (int i = kernel.size - 1; i >= 0; --i) {
      all.push(sign * window.axes[i].padding_before);
      all.push(sign * after(i));
    }
    return all;
  }
};

}  // namespace statigrad::detail::ir
