// Where the squares and pillars of winograd.hpp lie in their images.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/conv/correlation.hpp>
#include <statigrad/backend/cpu/conv/winograd_transform.hpp>
#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/matmul/product.hpp>
#include <statigrad/backend/cpu/threads.hpp>

#define STATIGRAD_KERNELS "conv/winograd_squares.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::winograd {

/// The squares of a correlation, numbered pillar by pillar and row by row through the whole batch, and threads' shares
/// of those rows.
class Squares {
 public:
  explicit Squares(const Correlation& shape)
      : shape_(shape),
        down_(divide_up(shape.down.target, target_side)),
        across_(divide_up(shape.across.target, target_side)),
        threads_(threads_for(shape.flops())) {}

  /// Whether this method is the faster. Squares overhang small images, and few of them do not repay the filters'
  /// transform and its traffic, which each thread bears.
  [[nodiscard]] bool repay() const {
    constexpr Index pixels_per_square = 6;  // What the direct method computes in the same time.
    constexpr Index squares_per_filters = 24;
    const Index squares = divide_up(rows(), threads_) * row_size() + squares_per_filters;
    return shape_.source_pixels() > 0 && squares * pixels_per_square * threads_ < shape_.target_pixels();
  }

  [[nodiscard]] int shares() const { return static_cast<int>(lesser(threads_, rows())); }
  [[nodiscard]] Index rows() const { return shape_.batch * down_; }
  [[nodiscard]] Index row_size() const { return across_ * shape_.deep.target; }
  [[nodiscard]] Interval in_rows(Index begin, Index end) const { return {begin * row_size(), end * row_size()}; }

  /// The patches of the source that a block reads. They are numbered as squares are, but their pillars are longer by
  /// the padding.
  [[nodiscard]] Interval source_patches(Interval block) const {
    return {first_patch(block.begin), first_patch(block.end - 1) + shape_.deep.taps};
  }

  [[nodiscard]] Index most_source_patches(Index block_size) const {
    return block_size + (shape_.deep.taps - 1) * (divide_up(block_size - 1, shape_.deep.target) + 1);
  }

  /// Where in a plane the window of each square of a block starts.
  [[gnu::noinline]] void list_windows(Interval block, Index slots, Index* windows) const {
    Index level = block.begin % shape_.deep.target;
    for (Index i = 0, patch = 0; i < block.size(); ++i, ++patch, ++level) {
      if (level == shape_.deep.target) {
        level = 0;
        patch += shape_.deep.taps - 1;
      }
      windows[i] = patch * slots;
    }
  }

  /// Calls `visit` with the fewest intervals of rows of pixels, through all slices, that some rows of squares cover.
  void for_each_run(Interval rows, const auto& visit) const {
    const Index height = shape_.down.target;
    Interval run{0, 0};
    for (Index volume = rows.begin / down_; rows.size() > 0; ++volume) {
      const Index end = lesser(rows.end, (volume + 1) * down_);
      const Index top = (rows.begin - volume * down_) * target_side;
      const Index bottom = lesser((end - volume * down_) * target_side, height);
      for (Index slice = volume * shape_.deep.target; slice < (volume + 1) * shape_.deep.target; ++slice) {
        if (run.end != slice * height + top) {
          visit(run);
          run.begin = slice * height + top;
        }
        run.end = slice * height + bottom;
      }
      rows.begin = end;
    }
    visit(run);
  }

  /// The next block's worth of the source or the target, which has `size` elements, spread over the tiles of half of
  /// this block's products. A pillar's pixels lie too far apart for that.
  template <class T>
  [[nodiscard, gnu::noinline]] Lookahead<T> look_ahead(const T* images, Index size, Interval block,
                                                       Index product_rows) const {
    if (shape_.deep.target > 1) return {};
    const Index per_square = size / (rows() * across_);
    const Index begin = lesser(size, (block.end + across_) * per_square);
    const Index tiles = points / 2 * tiles_in<T>(product_rows, shape_.targets);
    return {tiles, images + begin, lesser(size - begin, block.size() * per_square)};
  }

  /// Calls `visit(patch, i)` for the `i`-th of some patches: of the source if `Side` is `source_side`, or else of the
  /// target, where they are the squares. Rows outside the volume lie in `outside`.
  template <int Side, class T, class Visit>
  void for_each_patch(Interval patches, T* volumes, T* outside, Visit visit) const {
    constexpr bool in_source = Side == source_side;
    const Index depth = in_source ? shape_.deep.source : shape_.deep.target;
    const Index height = in_source ? shape_.down.source : shape_.down.target;
    const Index width = in_source ? shape_.across.source : shape_.across.target;
    const Index channels = in_source ? shape_.sources : shape_.targets;
    const Index front = in_source ? shape_.deep.window().begin : 0;
    const Index first_top = in_source ? shape_.down.window().begin : 0;
    const Index first_left = in_source ? shape_.across.window().begin : 0;
    const Index pillar = shape_.deep.target + (in_source ? shape_.deep.taps - 1 : 0);
    for (Index at = patches.begin; at < patches.end;) {
      const Index row = at / (across_ * pillar);
      const Index top = first_top + row % down_ * target_side;
      T* const volume = volumes + row / down_ * depth * height * width * channels;
      Index left = first_left + (at / pillar - row * across_) * target_side;
      for (Index z = front + at % pillar; at < lesser(patches.end, (row + 1) * across_ * pillar); ++at, ++z) {
        if (z == front + pillar) {
          z = front;
          left += target_side;
        }
        Patch<T, Side> patch{{}, {greater(0, -left), lesser(Side, width - left)}, channels, channels};
        const Index x = greater(0, lesser(left, width));
        const Index bottom = z >= 0 && z < depth ? height : 0;
#pragma GCC unroll 6
        for (int i = 0; i < Side; ++i) {
          const Index y = top + i;
          patch.rows[i] = y >= 0 && y < bottom ? volume + ((z * height + y) * width + x) * channels : outside;
        }
        visit(patch, at - patches.begin);
      }
    }
  }

 private:
  [[nodiscard]] Index first_patch(Index square) const {
    return square + square / shape_.deep.target * (shape_.deep.taps - 1);
  }

  Correlation shape_;
  Index down_, across_;
  int threads_;
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::winograd
#endif
