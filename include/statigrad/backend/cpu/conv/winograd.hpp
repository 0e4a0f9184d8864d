// A dense 3x3 correlation of stride 1, and its weight gradient, in a quarter of the multiplications.
//
// The target is cut into *squares* of 4x4 pixels. A block of squares is transformed into 36 *planes*, one for each
// point, which are matrices of squares by slots of channels; each plane takes one product; the results are transformed
// back. The transforms would smear an infinity or a NaN over its square, so whatever meets one is left to the direct
// method.
//
// Along the depth of a volume the correlation is direct, with any number of taps. The squares that lie behind each
// other form a *pillar*, and are neighbours in a plane. So a square's window is as many consecutive rows of the plane
// as there are taps, and each slice of the source is transformed once for all of them.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/conv/correlate.hpp>
#include <statigrad/backend/cpu/conv/correlation.hpp>
#include <statigrad/backend/cpu/conv/winograd_squares.hpp>
#include <statigrad/backend/cpu/conv/winograd_transform.hpp>
#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/matmul/product.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/backend/cpu/transpose.hpp>

#define STATIGRAD_KERNELS "conv/winograd.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::winograd {

inline constexpr int taps = filter_side * filter_side;

/// Whether the channels are enough to repay the transforms, and so few that the transformed filters,
/// which are four times the size of the weights, stay near the cache.
constexpr bool suits_channels(Index sources, Index targets, Index deep_taps) {
  constexpr Index most_pairs = Index{256} * 256;
  return lesser(sources, targets) >= fewest_channels && deep_taps * sources * targets <= most_pairs;
}

/// How many elements of a plane one square reads, with one slot for each channel.
constexpr Index window_size(const Correlation& shape) { return shape.deep.taps * shape.sources; }

/// The width of the filters' panel that starts at this slot. The last is wider rather than leave a single vector over.
template <class T>
constexpr Index panel_from(Index slot, Index slots) {
  return slots - slot <= Index{most_panel_vectors<Pairing::broadcast>} * lanes<T> ? slots - slot : panel_width<T>;
}

/// Transforms a block of squares of the source or the target into planes.
template <int Side, class T>
[[gnu::noinline]] void expand_squares(const Squares& squares, Interval block, const T* images, const T* zeros,
                                      T* planes, Index plane_size) {
  const Interval patches = Side == source_side ? squares.source_patches(block) : block;
  squares.for_each_patch<Side>(patches, images, zeros, [=](const Patch<const T, Side>& patch, Index i) {
    expand_patch(patch, planes + i * slot_count<T>(patch.channels), plane_size);
  });
}

/// Turns a vector's worth of filters into a vector for each tap. The last group of taps overlaps the one before.
/// Lanes beyond the `last` filter repeat it.
template <class T>
[[gnu::always_inline]] inline void transpose_filters(const T* filters, Index stride, Index last, T* rows, Index pitch) {
  constexpr int group = group_lanes<T>;
#pragma GCC unroll 1
  for (Index start = 0; start < taps; start += group) {
    const Index first = lesser(start, taps - group);
    Vector<T> columns[group];
    load_columns<T>(columns, [=](int i) {
      return load<T, group>(filters + (i < fewest_channels ? i : lesser(i, last)) * stride + first);
    });
#pragma GCC unroll 4
    for (int i = 0; i < group; ++i) store(rows + (first + i) * pitch, columns[i]);
  }
}

/// Lays the transformed filters out as `[point][panel][slice][source][slot within the panel]`, which needs no
/// packing.
template <class T>
[[gnu::noinline]] void expand_filters(const Correlation& shape, const T* weights, T* planes, Index plane_size) {
  constexpr Index work_per_weight = 32;
  const auto expand_sources = [&](Index begin, Index end, int) __attribute__((noinline)) {
    // The processor does not foresee the reads below, which take a few elements from each of many filters.
    const Index fetched = shape.weight_size() <= Index{1} << 16 ? shape.weight_size() : 0;
    for (Index i = 0; i < fetched; i += line_elements<T>) __builtin_prefetch(weights + i, 0, 2);
    alignas(64) T filters[taps * most_panel_vectors<Pairing::broadcast> * lanes<T>];
    const Index slots = slot_count<T>(shape.targets);
    const Index stride = shape.weight_offset(0, 0, 1);
    for (Index first = 0, width = 0; first < slots; first += width) {
      width = panel_from<T>(first, slots);
      const Index pitch = shape.backwards() ? -width : width;  // The adjoint's filter is rotated by half a turn.
      const T* const corner = filters + (shape.backwards() ? (taps - 1) * width : 0);
      const Patch<const T, filter_side> patch{
          {corner, corner + filter_side * pitch, corner + 2 * filter_side * pitch}, {0, filter_side}, pitch, width};
      for (Index source = begin; source < end; ++source) {
        for (Index tap = 0; tap < shape.deep.taps; ++tap) {
          const Index slice = shape.backwards() ? shape.deep.taps - 1 - tap : tap;
          const T* const own = weights + shape.weight_offset(0, source, 0) + tap * taps;
          for (Index slot = 0; slot < width; slot += lanes<T>) {
            transpose_filters(own + channel_in_slot<T>(first + slot, shape.targets) * stride, stride, shape.targets - 1,
                              filters + slot, width);
          }
          expand_vectors(patch, planes + first * window_size(shape) + (slice * shape.sources + source) * width,
                         plane_size);
        }
      }
    }
  };
  parallel_for(shape.sources, threads_for(work_per_weight * shape.weight_size()), expand_sources);
}

/// What the products of all blocks share: offsets into the planes, and a row of zeros for the padding.
template <class T>
class Tables {
 public:
  [[gnu::noinline]] Tables(const Correlation& shape, Index block_size, int shares)
      : widest_(greater(shape.sources, shape.targets)),
        length_(greater(block_size, window_size(shape))),
        offsets_((2 + shares) * length_),
        zeros_(source_side * widest_) {
    for (Index slice = 0; slice < shape.deep.taps; ++slice) {
      for (Index source = 0; source < shape.sources; ++source) {
        offsets_.data()[slice * shape.sources + source] =
            slice * slot_count<T>(shape.sources) + slot_of_channel<T>(source, shape.sources);
      }
    }
    fill_offsets(offsets_.data() + length_, length_, 0, slot_count<T>(shape.targets));
    clear(zeros_.data(), source_side * widest_);
  }

  [[nodiscard]] const Index* in_window() const { return offsets_.data(); }
  [[nodiscard]] const Index* by_targets() const { return offsets_.data() + length_; }
  [[nodiscard]] Index* windows(int share) const { return offsets_.data() + (2 + share) * length_; }
  [[nodiscard]] const T* zeros() const { return zeros_.data(); }

 private:
  Index widest_, length_;
  Scratch<Index> offsets_;
  Scratch<T> zeros_;
};

/// Multiplies one plane of `count` squares by its filters.
template <class T>
void apply_filters(const Correlation& shape, const Tables<T>& tables, int share, Index count, const T* sources,
                   const T* filters, T* targets, Lookahead<T>& lookahead) {
  // The transform back magnifies the rounding of a sum, so a long window is summed a slice at a time.
  constexpr Index longest_window = 64;
  const Index depth = window_size(shape) <= longest_window ? window_size(shape) : shape.sources;
  const Index slots = slot_count<T>(shape.targets);
  for (Index column = 0, width = 0; column < slots; column += width) {
    width = panel_from<T>(column, slots);
    for (Index k = 0; k < window_size(shape); k += depth) {
      multiply_panel<T, Pairing::broadcast>({.rows = count,
                                             .columns = width,
                                             .depth = depth,
                                             .a = sources,
                                             .a_rows = tables.windows(share),
                                             .a_depths = tables.in_window() + k,
                                             .b = filters + column * window_size(shape) + k * width,
                                             .b_row = width,
                                             .b_column = 1,
                                             .c = targets + column,
                                             .c_rows = tables.by_targets(),
                                             .accumulate = k > 0,
                                             .lookahead = &lookahead});
    }
  }
}

/// `cpu::correlate`, with the `direct` method in reserve.
template <class T>
[[gnu::noinline]] void correlate(const Correlation& shape, const Method<T>& direct, const T* source, const T* weights,
                                 T* target, Finish finish) {
  constexpr Index block_size = 24;
  const Squares squares(shape);
  const Tables<T> tables(shape, block_size, squares.shares());
  const Index source_slots = slot_count<T>(shape.sources);
  const Index target_slots = slot_count<T>(shape.targets);
  const Index filter_plane_size = odd_lines<T>(window_size(shape) * target_slots);
  const Scratch<T> filters(points * filter_plane_size);
  expand_filters(shape, weights, filters.data(), filter_plane_size);

  // Each product overwrites the plane that the one before it has just read, which is still in cache.
  const Index plane_size =
      odd_lines<T>(greater(squares.most_source_patches(block_size) * source_slots, block_size * target_slots));
  const Index room_size = (points + 1) * plane_size;
  const Scratch<T> rooms(squares.shares() * room_size);
  const Scratch<Interval> unfinished(squares.shares());
  const Index target_row_size = shape.across.target * shape.targets;

  parallel_for(squares.rows(), squares.shares(), [&](Index begin, Index end, int share) __attribute__((noinline)) {
    T* const planes = rooms.data() + share * room_size;
    const Interval own = squares.in_rows(begin, end);
    Interval rows{begin, end};
    for (Index first = own.begin; first < own.end; first += block_size) {
      const Interval block{first, lesser(first + block_size, own.end)};
      expand_squares<source_side>(squares, block, source, tables.zeros(), planes + plane_size, plane_size);
      squares.list_windows(block, source_slots, tables.windows(share));
      Lookahead<T> ahead[]{squares.look_ahead(source, shape.source_size(), block, block.size()),
                           squares.look_ahead(target, shape.target_size(), block, block.size())};
      for (Index point = 0; point < points; ++point) {
        apply_filters(shape, tables, share, block.size(), planes + (point + 1) * plane_size,
                      filters.data() + point * filter_plane_size, planes + point * plane_size, ahead[point % 2]);
      }
      Vector<T> total{};
      T* const discarded = planes + points * plane_size;
      squares.for_each_patch<target_side>(block, target, discarded, [&](const Patch<T, target_side>& patch, Index i) {
        total += contract_patch(planes + i * target_slots, plane_size, patch);
      });
      if (!is_finite(sum_lanes(total))) {
        break;
      }
      const Index complete = block.end / squares.row_size();
      squares.for_each_run({rows.begin, complete},
                           [&](Interval run) { finish(run.begin * target_row_size, run.end * target_row_size); });
      rows.begin = complete;
    }
    unfinished.data()[share] = rows;
  });
  for (int share = 0; share < squares.shares(); ++share) {
    squares.for_each_run(unfinished.data()[share],
                         [&](Interval run) { correlate_rows(shape, direct, run, source, weights, target, finish); });
  }
}

/// The same as `correlate_weight_gradient`. Returns whether the result is finite, and so of use.
template <class T>
[[gnu::noinline]] bool try_weight_gradient(const Correlation& shape, const T* source, const T* target_gradient,
                                           T* weight_gradient) {
  constexpr Index block_size = 48;
  const Squares squares(shape);
  const Tables<T> tables(shape, block_size, squares.shares());
  const Index source_slots = slot_count<T>(shape.sources);
  const Index target_slots = slot_count<T>(shape.targets);
  const Index source_plane_size = odd_lines<T>(squares.most_source_patches(block_size) * source_slots);
  const Index target_plane_size = odd_lines<T>(block_size * target_slots);
  const Index filter_plane_size = odd_lines<T>(window_size(shape) * target_slots);
  const Index room_size = points * (source_plane_size + target_plane_size + filter_plane_size);
  const Scratch<T> rooms(squares.shares() * room_size);
  const Index sums_size = round_up(shape.weight_size(), line_elements<T>);
  const Scratch<T> sums(squares.shares() * sums_size);
  const Scratch<T> totals(squares.shares());

  parallel_for(squares.rows(), squares.shares(), [&](Index begin, Index end, int share) __attribute__((noinline)) {
    T* const sources = rooms.data() + share * room_size;
    T* const targets = sources + points * source_plane_size;
    T* const filters = targets + points * target_plane_size;
    const Interval own = squares.in_rows(begin, end);
    for (Index first = own.begin; first < own.end; first += block_size) {
      const Interval block{first, lesser(first + block_size, own.end)};
      expand_squares<source_side>(squares, block, source, tables.zeros(), sources, source_plane_size);
      expand_squares<target_side>(squares, block, target_gradient, tables.zeros(), targets, target_plane_size);
      squares.list_windows(block, source_slots, tables.windows(share));
      Lookahead<T> ahead[]{squares.look_ahead(source, shape.source_size(), block, shape.sources),
                           squares.look_ahead(target_gradient, shape.target_size(), block, shape.sources)};
      for (Index point = 0; point < points; ++point) {
        multiply<T, Pairing::broadcast>({.rows = window_size(shape),
                                         .columns = target_slots,
                                         .depth = block.size(),
                                         .a = sources + point * source_plane_size,
                                         .a_rows = tables.in_window(),
                                         .a_depths = tables.windows(share),
                                         .b = targets + point * target_plane_size,
                                         .b_row = target_slots,
                                         .b_column = 1,
                                         .c = filters + point * filter_plane_size,
                                         .c_rows = tables.by_targets(),
                                         .accumulate = first > own.begin,
                                         .lookahead = &ahead[point % 2]});
      }
    }
    Vector<T> total{};
    const Index pitch = shape.backwards() ? -shape.targets : shape.targets;  // As in `expand_filters`.
    for (Index row = 0; row < window_size(shape); ++row) {
      const Index tap = row / shape.sources * taps;
      const Index first = row % shape.sources * shape.taps() + (shape.backwards() ? shape.taps() - 1 - tap : tap);
      T* const corner = sums.data() + share * sums_size + first * shape.targets;
      const Patch<T, filter_side> patch{{corner, corner + filter_side * pitch, corner + 2 * filter_side * pitch},
                                        {0, filter_side},
                                        pitch,
                                        shape.targets};
      total += contract_patch(filters + row * target_slots, filter_plane_size, patch);
    }
    totals.data()[share] = sum_lanes(total);
  });
  for (int share = 0; share < squares.shares(); ++share) {
    if (!is_finite(totals.data()[share])) {
      return false;
    }
  }
  add_into_first(sums.data(), squares.shares(), sums_size);
  unpack_weights(shape, sums.data(), weight_gradient);
  return true;
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::winograd
#endif
