#pragma once

#include <statigrad/support/index.hpp>

// What each kernel is told besides the addresses of its operands. A geometry holds nothing but numbers of the type N:
// symbolic extents where an op's `lower` fills it in, and Index where a back end reads it.
namespace statigrad::detail::ir {

/// `a` is `[outer, inner, m, k]` and `b` is `[outer, inner, k, n]`, with these strides in elements, which may be zero
/// or negative. The result is packed `[outer, inner, m, n]`.
template <class N>
struct MatmulGeometry {
  N outer, inner, m, n, k;
  N a_outer, a_inner, a_row, a_column;
  N b_outer, b_inner, b_row, b_column;
  N b_is_packed{};  ///< Whether `b` comes from a PackPanels step, so that its strides mean nothing.

  [[nodiscard]] constexpr N matrices() const { return outer * inner; }
  [[nodiscard]] constexpr N a_offset(N matrix) const { return matrix / inner * a_outer + matrix % inner * a_inner; }
  [[nodiscard]] constexpr N b_offset(N matrix) const { return matrix / inner * b_outer + matrix % inner * b_inner; }
};

inline constexpr Index longest_product = Index{1} << 14;  ///< The most terms that a product adds in one run.
inline constexpr Index tiny_side = 8;                     ///< A matrix with no longer side fits the registers.

/// Position `p` of the output reads the input at `p * stride + tap * dilation - padding_before`.
template <class N>
struct SlidingAxis {
  N in, out, kernel, stride, padding_before, padding_after, dilation;
};

/// Convolution and pooling of packed images. One with fewer than three axes has extent 1 along the first ones.
template <class N>
struct WindowGeometry {
  N batch, in_channels, out_channels, groups;
  SlidingAxis<N> depth, height, width;
};

template <class N>
struct ConvolutionGeometry {
  WindowGeometry<N> window;
  N is_direct;  ///< Whether each result must be a plain sum of products.
  N is_planar;  ///< Whether the images are channels-first, whatever the target's other windows take.
};

enum class Resampling : Index { window, window_without_padding, adaptive, nearest, linear, linear_between_corners };

template <class N>
struct ResampleGeometry {
  WindowGeometry<N> window;  ///< Only the first two methods have a kernel, a stride and padding.
  N method;                  ///< A Resampling.
  /// The elements from one pixel to the next, where channels are last: the images may be some channels of wider ones.
  N source_pitch, result_pitch;
};

/// The strides of a batch of matrices whose rows have no gaps.
template <class N>
struct HeadStrides {
  N outer, inner, row;
};

/// There are `outer * inner` heads. In each, the query is `[queries, features]`, the key `[keys, features]`, the value
/// `[keys, width]`, and the bias, which is added to the scores, `[queries, keys]`.
template <class N>
struct AttentionGeometry {
  N outer, inner, queries, keys, features, width, is_causal;
  HeadStrides<N> query, key, value;
  HeadStrides<N> output;  ///< Or of its gradient.
  HeadStrides<N> bias;
  N bias_column;

  [[nodiscard]] constexpr N heads() const { return outer * inner; }
  [[nodiscard]] constexpr N offset(const HeadStrides<N>& strides, N head, N row = 0) const {
    return head / inner * strides.outer + head % inner * strides.inner + row * strides.row;
  }
};

/// A packed array as `[outer, length, inner]`, around the axis that a kernel works along.
template <class N>
struct AxisGeometry {
  N outer, length, inner;
};

/// Which side of a Fourier transform is real. The other side is then the bins from 0 to half the length.
enum class RealSide : Index { neither, input, output };

enum class FourierScale : Index { none, by_root, by_length };

/// Transforms of this `length`, from packed `[outer, given, inner]` to packed `[outer, wanted, inner]`. Each side is
/// cut off, or continued by zeros, to what the length asks for.
template <class N>
struct FourierGeometry {
  N outer, given, wanted, inner, length;
  N scale;           ///< A FourierScale.
  N counts_mirrors;  ///< Whether a bin counts twice if it also stands for its mirror image.
};

/// A table `[outer, length, inner]` and picks `[outer, count, inner]`, both packed.
template <class N>
struct LookupGeometry {
  N outer, length, count, inner;
  N is_per_element;  ///< Whether there is an index for each pick, and not one for each of the `count` rows.

  [[nodiscard]] constexpr N index_count() const { return is_per_element != 0 ? outer * count * inner : count; }
  /// The rows are the picks if the table is one block, and else the blocks.
  [[nodiscard]] constexpr N indices_per_row(bool is_one_block) const {
    return is_per_element != 0 ? (is_one_block ? inner : count * inner) : N{is_one_block};
  }
};

/// Indices into `length` rows that lie `pitch` elements apart.
template <class N>
struct OffsetGeometry {
  N count, length, pitch;
};

/// Each of the `rows` has `count` packed values, and a sorted sequence of `length`. The sequences lie `stride` apart.
template <class N>
struct SearchGeometry {
  N rows, count, length, stride;
};

template <class N>
struct CountGeometry {
  N first, size;
};

template <class N>
struct LabelGeometry {
  N size, classes, ignored;
};

/// As the serial of a draw, says that its one input is the key of its stream.
inline constexpr int ready_key = -1;

template <class N>
struct DrawGeometry {
  N size, serial, keys;
};

}  // namespace statigrad::detail::ir
