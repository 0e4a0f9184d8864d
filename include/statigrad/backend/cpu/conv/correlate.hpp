// A correlation, and its gradient with respect to the weights, as products of its unfolded source.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/conv/correlation.hpp>
#include <statigrad/backend/cpu/conv/few_targets.hpp>
#include <statigrad/backend/cpu/conv/unfolding.hpp>
#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/matmul/product.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/backend/cpu/transpose.hpp>

#define STATIGRAD_KERNELS "conv/correlate.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// How to vectorise a correlation. The kernel comes as a pointer so that a program compiles only those that it uses.
template <class T>
struct Method {
  LanesHold lanes_hold;
  void (*multiply)(const Product<T>&);
  Index cost;  ///< Roughly, vector operations for each cell.
};

/// The cheapest method. A weight gradient sums over pixels, so its lanes cannot hold sources.
template <class T>
constexpr Method<T> choose_method(const Correlation& shape, bool for_weight_gradient) {
  constexpr Index width = lanes<T>;
  const Index depth = shape.sources * shape.taps();
  Method<T> best{LanesHold::targets, multiply<T, Pairing::broadcast>,
                 shape.groups * divide_up(shape.targets, width) * depth};
  if (shape.groups > 1) {
    constexpr Index cost_of_moving_an_element = 2;
    const Index copied_pixels = shape.deep.taps * shape.down.step() * shape.across.step();
    const Index moved =
        shape.sources * shape.targets == 1 ? 0 : shape.sources * shape.target_channels() * copied_pixels;
    const Index cost = divide_up(shape.target_channels(), width) * depth + cost_of_moving_an_element * moved;
    if (cost < best.cost) {
      best = {LanesHold::groups, multiply<T, Pairing::lanewise>, cost};
    }
  }
  if (!for_weight_gradient && (shape.groups == 1 || shape.sources % width == 0)) {
    constexpr Index cost_of_summing_lanes = 5;
    const Index cost = shape.target_channels() *
                       (divide_up(shape.sources, width) * shape.taps() + cost_of_summing_lanes * shape.phases());
    if (cost < best.cost) {
      const auto kernel = shape.targets % 3 == 0   ? multiply_and_sum_lanes<T, 3>
                          : shape.targets % 2 == 0 ? multiply_and_sum_lanes<T, 2>
                                                   : multiply_and_sum_lanes<T, 1>;
      best = {LanesHold::sources, kernel, cost};
    }
  }
  return best;
}

/// Threads' shares of a correlation: rows of cells, and the target channels within a group.
inline Shares share_out(const Correlation& shape, LanesHold lanes_hold, Index cell_rows, Index ample_pixels) {
  // Few channels leave lanes idle, so their time is out of proportion to their arithmetic.
  constexpr Index work_per_target = 16;
  return {threads_for(shape.flops() + work_per_target * shape.target_size()), cell_rows,
          divide_up(ample_pixels, shape.across.cells()), lanes_hold == LanesHold::targets ? shape.targets : 1};
}

/// Runs a product that is set up for the first target channel on the given channels of every group.
template <class T>
[[gnu::noinline]] void multiply_groups(const Correlation& shape, const Method<T>& method, Product<T> product,
                                       Interval channels) {
  if (method.lanes_hold == LanesHold::groups) {
    product.columns = shape.target_channels();
    method.multiply(product);
    return;
  }
  for (Index group = 0; group < shape.groups; ++group) {
    const Index first = group * shape.targets + channels.begin;
    Product<T> part = product;
    part.columns = channels.size();
    part.a += group * shape.sources;
    part.b += first * product.b_column;
    part.c += first;
    method.multiply(part);
  }
}

/// Lays weights out as `[depth][target channel][source within the chunk]`, with the depths in the unfolding's order.
template <class T>
[[gnu::noinline]] void pack_weights(const Correlation& shape, const Unfolding<T>& unfolding, const T* weights,
                                    T* packed) {
  const Index chunk = unfolding.chunk_size();
  const Index row_size = shape.target_channels() * chunk;
  const Index target_stride = shape.weight_offset(0, 0, 1);
  if (shape.sources % chunk != 0) {
    clear(packed, unfolding.chunks() * shape.taps() * row_size);
  }
  // An adjoint's rows are gathered the quickest by transposing all weights into `[tap][source][target]` first.
  const bool has_rows = shape.backwards() && shape.groups == 1 && chunk == 1 && shape.targets >= lanes<T>;
  const bool transposes = has_rows && shape.taps() > 1;
  const Scratch<T> by_tap(transposes ? shape.weight_size() : 0);
  if (transposes) transpose_matrices({1, shape.sources * shape.targets, shape.taps()}, weights, by_tap.data());
  const T* const rows = transposes ? by_tap.data() : weights;
  const Index work_per_weight = has_rows ? 8 : 32;
  parallel_for(
      shape.sources, threads_for(work_per_weight * shape.weight_size()),
      [&](Index begin, Index end, int) __attribute__((noinline)) {
        for (Index source = begin; source < end; ++source) {
          for (Index phase = 0; phase < shape.phases(); ++phase) {
            const Interval taps = unfolding.taps(phase);
            T* row =
                packed + (unfolding.depths(phase).begin + source / chunk * taps.size()) * row_size + source % chunk;
            for (Index i = taps.begin; i < taps.end; ++i) {
              if (has_rows) {
                copy_elements(rows + (unfolding.sorted_taps()[i] * shape.sources + source) * row_size, row_size, row);
                row += row_size;
                continue;
              }
              for (Index group = 0; group < shape.groups; ++group) {
                const T* from = weights + shape.weight_offset(group, source, 0) + unfolding.sorted_taps()[i];
                for (Index target = 0; target < shape.targets; ++target, row += chunk) {
                  *row = from[target * target_stride];
                }
              }
            }
          }
        }
      });
}

/// Computes some rows of cells, from a source that is not empty.
template <class T>
[[gnu::noinline]] void correlate_rows(const Correlation& shape, const Method<T>& method, Interval cell_rows,
                                      const T* source, const T* weights, T* target, Finish finish) {
  if (cell_rows.size() == 0) {
    return;
  }
  constexpr Index ample_pixels = 128;
  const Shares shares = share_out(shape, method.lanes_hold, cell_rows.size(), ample_pixels);
  const Unfolding<T> unfolding(shape, method.lanes_hold, shares.count());

  // Forwards, the weights as they are form the transpose of the right operand.
  const bool repacks = shape.backwards() || method.lanes_hold == LanesHold::sources;
  const Index packed_row = shape.target_channels() * unfolding.chunk_size();
  const Scratch<T> packed(repacks ? unfolding.chunks() * shape.taps() * packed_row : 0);
  if (repacks) {
    pack_weights(shape, unfolding, weights, packed.data());
  }

  parallel_for(shares.count(), shares.count(), [&](Index, Index, int share) __attribute__((noinline)) {
    const Interval own = shares.rows(share);
    for (Interval rows{cell_rows.begin + own.begin, cell_rows.begin + own.end}; rows.size() > 0;) {
      const Interval band = unfolding.first_band(rows);
      const T* const windows = unfolding.load_band(source, band, share);
      const Interval written{shape.target_offset(band.begin), shape.target_offset(band.end)};
      constexpr Index elements_per_tile = 12 * lanes<T>;
      Lookahead<T> lookahead = unfolding.look_ahead(source, band, divide_up(written.size(), elements_per_tile));
      for (Index phase = 0; phase < shape.phases(); ++phase) {
        const auto pixels = unfolding.list_pixels(band, phase, share);
        if (pixels.count == 0) continue;
        const Interval depths = unfolding.depths(phase);
        const Product<T> product{.rows = pixels.count,
                                 .columns = 0,
                                 .depth = depths.size(),
                                 .a = windows,
                                 .a_rows = pixels.windows,
                                 .a_depths = unfolding.depth_offsets() + depths.begin,
                                 .b = repacks ? packed.data() + depths.begin * packed_row : weights,
                                 .b_row = repacks ? packed_row : 1,
                                 .b_column = repacks ? unfolding.chunk_size() : depths.size(),
                                 .c = target + written.begin,
                                 .c_rows = pixels.targets,
                                 .accumulate = false,
                                 .lookahead = &lookahead};
        multiply_groups(shape, method, product,
                        method.lanes_hold == LanesHold::sources ? Interval{0, shape.targets} : shares.columns(share));
      }
      if (!shares.splits_columns()) {
        finish(written.begin, written.end);
      }
      rows.begin = band.end;
    }
  });
  shares.finish_split_rows(finish, {shape.target_offset(cell_rows.begin), shape.target_offset(cell_rows.end)},
                           shape.target_channels());
}

/// Computes the whole target.
template <class T>
void correlate(const Correlation& shape, const Method<T>& method, const T* source, const T* weights, T* target,
               Finish finish) {
  if (shape.target_size() == 0) {
    return;
  }
  if (shape.source_size() == 0) {
    clear(target, shape.target_size());
    finish(0, shape.target_size());
    return;
  }
  correlate_rows(shape, method, {0, shape.cell_rows()}, source, weights, target, finish);
}

/// Adds up `count` consecutive arrays, in order, into the first. Their `size` is a whole number of vectors.
template <class T>
void add_into_first(T* arrays, Index count, Index size) {
  constexpr Index work_per_element = 16;
  parallel_for(size / lanes<T>, threads_for(work_per_element * (count - 1) * size), [=](Index begin, Index end, int) {
    for (Index array = 1; array < count; ++array) {
      for (Index i = begin * lanes<T>; i < end * lanes<T>; i += lanes<T>) {
        store(arrays + i, load(arrays + i) + load(arrays + array * size + i));
      }
    }
  });
}

/// Turns `[source][tap][target channel]` into PyTorch's layout.
template <class T>
void unpack_weights(const Correlation& shape, const T* packed, T* weights) {
  const Index taps = shape.taps();
  const Index channels = shape.target_channels();
  if (!shape.backwards()) {
    transpose_matrices({1, shape.sources * taps, channels}, packed, weights);
    return;
  }
  for (Index group = 0; group < shape.groups; ++group) {
    for (Index source = 0; source < shape.sources; ++source) {
      transpose_block(packed + source * taps * channels + group * shape.targets, channels, taps, shape.targets,
                      weights + shape.weight_offset(group, source, 0), taps);
    }
  }
}

/// The gradient of a correlation of one phase with respect to its weights.
template <class T>
[[gnu::noinline]] void correlate_weight_gradient(const Correlation& shape, const Method<T>& method, const T* source,
                                                 const T* target_gradient, T* weight_gradient) {
  if (shape.weight_size() == 0) {
    return;
  }
  if (shape.target_size() == 0 || shape.source_size() == 0) {
    clear(weight_gradient, shape.weight_size());
    return;
  }
  // Each share of the rows has sums of its own, which takes more pixels to repay than packing does.
  constexpr Index ample_pixels = 512;
  const Shares shares = share_out(shape, method.lanes_hold, shape.cell_rows(), ample_pixels);
  const Unfolding<T> unfolding(shape, method.lanes_hold, shares.count());
  const Index depth = shape.sources * shape.taps();
  const Index sums_size = round_up(shape.weight_size(), line_elements<T>);
  const Scratch<T> sums(shares.down() * sums_size);
  // Rows run over taps, then sources, so that the rows of a tile share their cache lines.
  const Scratch<Index> tables(2 * depth);
  Index* const window_rows = tables.data();
  Index* const sum_rows = window_rows + depth;
  for (Index tap = 0; tap < shape.taps(); ++tap) {
    const Index first = tap * shape.sources;
    fill_offsets(window_rows + first, shape.sources, unfolding.depth_offsets()[tap], unfolding.chunk_stride());
    fill_offsets(sum_rows + first, shape.sources, tap * shape.target_channels(),
                 shape.taps() * shape.target_channels());
  }

  parallel_for(shares.count(), shares.count(), [&](Index, Index, int share) __attribute__((noinline)) {
    bool started = false;
    for (Interval rows = shares.rows(share); rows.size() > 0; started = true) {
      const Interval band = unfolding.first_band(rows);
      const auto pixels = unfolding.list_pixels(band, 0, share);
      // The tiles jump from pixel to pixel, which the processor does not foresee.
      Lookahead<T> lookahead = unfolding.look_ahead(source, band, tiles_in<T>(depth, shape.target_channels()));
      const Product<T> product{.rows = depth,
                               .columns = 0,
                               .depth = pixels.count,
                               .a = unfolding.load_band(source, band, share),
                               .a_rows = window_rows,
                               .a_depths = pixels.windows,
                               .b = target_gradient + shape.target_offset(band.begin),
                               .b_row = shape.target_channels(),
                               .b_column = 1,
                               .c = sums.data() + shares.row_share(share) * sums_size,
                               .c_rows = sum_rows,
                               .accumulate = started,
                               .lookahead = &lookahead};
      multiply_groups(shape, method, product, shares.columns(share));
      rows.begin = band.end;
    }
  });
  add_into_first(sums.data(), shares.down(), sums_size);
  unpack_weights(shape, sums.data(), weight_gradient);
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
