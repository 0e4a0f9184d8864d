// A planar correlation into few channels, which shifts sums rather than sources.
//
// Each column of the filter is first applied with no shift along the rows, as if it were a target channel of its own.
// That reads the source where it lies, with all rows as one run of pixels, whatever the padding and the width. The
// results, which are far fewer than the sources, are then added with their shifts.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/conv/planar.hpp>

#define STATIGRAD_KERNELS "conv/planar_shifts.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::planar {

/// Whether a group has so many more sources than targets that this is the quicker way.
constexpr bool suits_shifts(Index sources, Index targets, Index taps_across) {
  return sources >= 4 * targets && taps_across >= 2 && taps_across <= 7;
}

/// Taps are counted in the order in which they lie in the source.
constexpr Index position_read(const CorrelationAxis& axis, Index position, Index tap) {
  return position + axis.window().begin + tap * axis.dilation;
}

/// The taps by which a position of the target meets the source.
inline Interval taps_inside(const CorrelationAxis& axis, Index position) {
  const Index first = position_read(axis, position, 0);
  const auto before = [&](Index end) { return lesser(axis.taps, divide_up(greater(0, end - first), axis.dilation)); };
  return {before(0), before(axis.source)};
}

constexpr bool are_equal(Interval a, Interval b) { return a.begin == b.begin && a.end == b.end; }

/// The terms of one group whose taps meet the source, with their weights as `[block][term][channel]`. A channel is a
/// target and a column of the filter.
template <class T>
struct ColumnFilters {
  Index* offsets;  ///< From the first term.
  T* weights;
  Index group = -1;
  Interval deep{}, down{};

  [[nodiscard]] Index terms(const Correlation& shape) const { return shape.sources * deep.size() * down.size(); }

  [[gnu::noinline]] void pack(const Correlation& shape, const T* all_weights, Index block_size) {
    const Index slice_size = shape.down.source * shape.across.source;
    const Index columns = shape.across.taps;
    const Index channels = shape.targets * columns;
    const Index target_stride = shape.weight_offset(0, 0, 1);
    const Index block_stride = terms(shape) * block_size;
    const Index direction = shape.backwards() ? -1 : 1;
    if (channels % block_size != 0) clear(weights + channels / block_size * block_stride, block_stride);
    for (Index source = 0, term = 0; source < shape.sources; ++source) {
      const T* filter =
          all_weights + shape.weight_offset(group, source, 0) + (shape.backwards() ? shape.taps() - 1 : 0);
      for (Index z = deep.begin; z < deep.end; ++z) {
        for (Index y = down.begin; y < down.end; ++y, ++term) {
          offsets[term] = (source * shape.deep.source + (z - deep.begin) * shape.deep.dilation) * slice_size +
                          (y - down.begin) * shape.down.dilation * shape.across.source;
          const T* const row = filter + direction * (z * shape.down.taps + y) * columns;
          Index place = term * block_size;
          for (Index target = 0, room = block_size; target < shape.targets; ++target) {
            for (Index x = 0; x < columns; ++x, ++place, --room) {
              if (room == 0) {
                room = block_size;
                place += block_stride - block_size;
              }
              weights[place] = row[target * target_stride + direction * x];
            }
          }
        }
      }
    }
  }
};

/// The unshifted sums of one target channel within a band: a plane for each column of the filter.
template <class T>
struct ColumnSums {
  const T* planes;  ///< With a vector of slack on either side.
  Index plane_size;
  Index rows;
  Interval columns;  ///< Those of the source that it holds.
};

/// Writes some columns of the target's rows.
template <class T, int Taps>
[[gnu::noinline]] void add_shifted(const CorrelationAxis& across, const ColumnSums<T> sums, Interval columns,
                                   T* target) {
  using Mask = Vector<MaskLane<T>>;
  const Index pitch = sums.columns.size();
  const Index target_pitch = across.target;
  const Index count = columns.size();
  Mask lane{};
#pragma GCC unroll 16
  for (int i = 0; i < lanes<T>; ++i) lane[i] = i;
  for (Index start = 0; start < count; start += lanes<T>) {
    const Index x = columns.begin + greater(0, lesser(start, count - lanes<T>));
    const T* terms[Taps];
    Mask inside[Taps];
#pragma GCC unroll 8
    for (int tap = 0; tap < Taps; ++tap) {
      const Index column = position_read(across, x, tap) - sums.columns.begin;
      const Index first = greater(-lanes<T>, lesser(column, pitch));
      terms[tap] = sums.planes + tap * sums.plane_size + first;
      inside[tap] = (lane >= static_cast<MaskLane<T>>(-first)) & (lane < static_cast<MaskLane<T>>(pitch - first));
    }
    for (Index y = 0; y < sums.rows; ++y) {
      const auto term = [&](int tap) __attribute__((always_inline)) {
        return __builtin_bit_cast(Vector<T>, __builtin_bit_cast(Mask, load(terms[tap] + y * pitch)) & inside[tap]);
      };
      Vector<T> total = term(0);
#pragma GCC unroll 8
      for (int tap = 1; tap < Taps; ++tap) total += term(tap);
      T* const row = target + y * target_pitch + x;
      count >= lanes<T> ? store(row, total) : store_first(row, total, count);
    }
  }
}

template <class T>
struct ShiftingTile {
  Tile<T> product;
  void (*add)(const CorrelationAxis&, ColumnSums<T>, Interval, T*);
};

template <class T, Index Targets, Index Taps>
constexpr ShiftingTile<T> shifting_tile_for() {
  return {tile_for<T, Targets * Taps, 1>(), add_shifted<T, Taps>};
}

/// The rows of the source must fill a vector.
template <class T>
[[gnu::noinline]] void correlate_by_shifts(const Correlation& shape, const ShiftingTile<T>& tile, const T* source,
                                           const T* weights, T* target) {
  if (shape.target_size() == 0 || shape.source_size() == 0) return clear(target, shape.target_size());
  const CorrelationAxis& deep = shape.deep;
  const CorrelationAxis& down = shape.down;
  const CorrelationAxis& across = shape.across;
  const Index block_size = tile.product.channels;
  const Index channels = shape.targets * across.taps;
  const Index most_pixels = greater(512, 16384 / Index{sizeof(T)} / channels);
  const Cuts columns(across.target, lanes<T>, most_pixels);
  const bool is_cut = columns.count() > 1;
  const Cuts rows(down.target, 1, is_cut ? 1 : most_pixels / across.source);
  const Index count = shape.batch * shape.groups * deep.target * rows.count() * columns.count();
  const int shares = static_cast<int>(lesser(count, threads_for(shape.flops() + 16 * shape.target_size())));

  const Index widest = is_cut ? columns.longest() + across.window().size() + lanes<T> : across.source;
  const Index plane_size = odd_lines<T>(rows.longest() * widest + lanes<T>);
  const Index most_terms = round_up(shape.sources * deep.taps * down.taps, line_elements<T>);
  const Index weights_size = round_up(channels, block_size) * most_terms;
  const Index room_size = weights_size + line_elements<T> + channels * plane_size;
  const Scratch<T> rooms(shares * room_size);
  const Scratch<Index> offsets(shares * most_terms);
  const Scratch<Strip> all_strips(shares * plane_size / lanes<T>);

  parallel_for(count, shares, [&](Index begin, Index end, int share) __attribute__((noinline)) {
    ColumnFilters<T> filters{offsets.data() + share * most_terms, rooms.data() + share * room_size};
    T* const planes = filters.weights + weights_size + line_elements<T>;
    Strip* const strips = all_strips.data() + share * plane_size / lanes<T>;
    for (Index number = begin; number < end; ++number) {
      const Interval own_columns = columns[number % columns.count()];
      const Interval own_rows = rows[number / columns.count() % rows.count()];
      const Index z = number / columns.count() / rows.count() % deep.target;
      const Index image = number / columns.count() / rows.count() / deep.target;  // One for each group.
      Interval held{0, across.source};
      if (is_cut) {
        held.begin = greater(0, lesser(own_columns.begin + across.window().begin, across.source - lanes<T>));
        held.end = greater(held.begin + lanes<T>, lesser(own_columns.end + across.window().end, across.source));
      }
      const Interval deep_taps = taps_inside(deep, z);
      const Index slice = image * shape.sources * deep.source + position_read(deep, z, deep_taps.begin);

      // Rows that have the same taps form one run.
      for (Index y = own_rows.begin, next = 0; y < own_rows.end; y = next) {
        const Interval taps = taps_inside(down, y);
        const Index last_reach = position_read(down, 0, taps.end - 1);
        next = taps.begin > 0 ? y + 1 : greater(y + 1, lesser(own_rows.end, down.source - last_reach));
        if (filters.group != image % shape.groups || !are_equal(filters.deep, deep_taps) ||
            !are_equal(filters.down, taps)) {
          filters = {filters.offsets, filters.weights, image % shape.groups, deep_taps, taps};
          filters.pack(shape, weights, block_size);
        }
        const Index pixels = (next - y) * held.size();
        const Index terms = filters.terms(shape);
        const Index row = terms == 0 ? 0 : slice * down.source + position_read(down, y, taps.begin);
        const Index first = row * across.source + held.begin;
        Band<T> run{source, 0, 1, pixels, strips, 0, 0};
        for (Index pixel = 0; pixel < pixels; pixel += lanes<T>) {
          const Index at = lesser(pixel, pixels - lanes<T>);
          strips[run.all_strips++] = {first + at, (y - own_rows.begin) * held.size() + at};
        }
        for (Index channel = 0; channel < channels; channel += block_size) {
          tile.product.compute({{filters.offsets, terms, 0, 0, plane_size},
                                run,
                                source,
                                planes + channel * plane_size,
                                lesser(block_size, channels - channel)},
                               filters.weights + channel * terms);
        }
      }
      for (Index channel = 0; channel < shape.targets; ++channel) {
        const Index row = ((image * shape.targets + channel) * deep.target + z) * down.target + own_rows.begin;
        tile.add(across, {planes + channel * across.taps * plane_size, plane_size, own_rows.size(), held}, own_columns,
                 target + row * across.target);
      }
    }
  });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::planar
#endif
