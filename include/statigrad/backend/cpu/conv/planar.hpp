// A correlation of stride 1 between channels-first images, and its weight gradient. Lanes hold pixels, so none is idle
// however few the channels are.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/conv/planar_bands.hpp>

#define STATIGRAD_KERNELS "conv/planar.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::planar {

/// How many target channels a tile takes, so that the fewest are computed in vain.
constexpr int tile_channels(Index targets) {
  if (targets <= 2) return static_cast<int>(targets);
  int best = vector_registers >= 32 ? 8 : 4;
  for (const int size : {4, 6, 3, 5}) {
    if (round_up(targets, size) < round_up(targets, best)) best = size;
  }
  return best;
}

/// The other side of such a tile: as many as leave registers for the operands.
constexpr int tile_length(int channels) { return static_cast<int>(lesser(8, vector_registers * 3 / 4 / channels)); }

/// Adds `left(i) * right(j)` to `sums[i][j]`. The shorter side stays in registers while the other passes by.
template <class V, std::size_t Rows, std::size_t Columns>
[[gnu::always_inline]] inline void add_outer_product(V (&sums)[Rows][Columns], const auto& left, const auto& right) {
  constexpr bool holds_left = Rows < Columns;
  constexpr std::size_t held_count = holds_left ? Rows : Columns;
  V held[held_count];
#pragma GCC unroll 8
  for (std::size_t i = 0; i < held_count; ++i) held[i] = holds_left ? left(i) : right(i);
#pragma GCC unroll 8
  for (std::size_t j = 0; j < Rows * Columns / held_count; ++j) {
    const V passing = holds_left ? right(j) : left(j);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < held_count; ++i) {
      V& sum = holds_left ? sums[i][j] : sums[j][i];
      sum = multiply_add(held[i], passing, sum);
    }
  }
}

/// Some target channels of one group, within a band.
template <class T, class Target>
struct Block {
  Offsets offsets;
  const Band<T>& band;
  const T* source;
  Target* target;
  Index channels;  ///< Those that exist. A tile's spare ones repeat the last.
};

/// Calls `visit(block, number)` for each block of `size` channels.
template <class T, class Target>
void for_each_block(const Bands<T>& bands, const Band<T>& band, Target* target, Index size, const auto& visit) {
  const Correlation& shape = bands.shape();
  for (Index group = 0, number = 0; group < shape.groups; ++group) {
    for (Index first = 0; first < shape.targets; first += size) {
      visit(Block<T, Target>{bands.offsets(), band, band.source + group * bands.source_group(),
                             target + band.target + (group * shape.targets + first) * bands.target_channel(),
                             lesser(size, shape.targets - first)},
            number++);
    }
  }
}

/// Calls `visit(weight, place)` with the offsets of each weight in PyTorch's layout, and in `[block][term][channel]`.
template <class T>
void for_each_weight(const Bands<T>& bands, Index block_size, Index block_terms, const auto& visit) {
  const Correlation& shape = bands.shape();
  const Index blocks = divide_up(shape.targets, block_size);
  const Index terms = bands.terms();
  const Index* const offsets = bands.term_weights();
  for (Index group = 0; group < shape.groups; ++group) {
    for (Index target = 0; target < shape.targets; ++target) {
      const Index weight = shape.weight_offset(group, 0, target);
      const Index place = (group * blocks + target / block_size) * block_terms * block_size + target % block_size;
      for (Index term = 0; term < terms; ++term) visit(weight + offsets[term], place + term * block_size);
    }
  }
}

/// Writes `count` vectors, `stride` apart, of which no more than `columns` lanes lie in the image.
template <class T>
[[gnu::noinline]] void store_clipped(T* target, Index stride, const Vector<T>* sums, Index count, Index columns) {
  for (Index i = 0; i < count; ++i) {
    columns < lanes<T> ? store_first(target + i * stride, sums[i], columns) : store(target + i * stride, sums[i]);
  }
}

/// Writes the vectors of one strip of a tile.
template <class T, std::size_t Size>
[[gnu::always_inline]] inline void store_strip(T* target, Index stride, const Vector<T> (&sums)[Size], Index count,
                                               Index columns) {
  if (count >= Index{Size} && columns >= lanes<T>) [[likely]] {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Size; ++i, target += stride) store(target, sums[i]);
  } else {
    Vector<T> spilled[Size];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Size; ++i) spilled[i] = sums[i];
    store_clipped(target, stride, spilled, lesser(count, Size), columns);
  }
}

/// Computes a block, from strips of one row. `weights` is `[term][channel]`.
template <class T, int Channels>
[[gnu::noinline]] void multiply_strips(const Block<T, T>& block, const T* weights) {
  constexpr int length = tile_length(Channels);
  const Band<T> band = block.band;
  const Index* const terms = block.offsets.terms;
  const Index* const terms_end = terms + block.offsets.term_count;
  const Index stride = block.offsets.target_channel;
  T* const target = block.target;
  const Index channels = block.channels;
  for (Index first = 0; first < band.all_strips; first += length) {
    const T* windows[length];
    Vector<T> sums[length][Channels]{};
#pragma GCC unroll 8
    for (int i = 0; i < length; ++i) {
      windows[i] = block.source + band.strips[lesser(first + i, band.all_strips - 1)].source;
      asm("" : "+r"(windows[i]));  // As in `multiply_tiles`.
    }
    const T* weight = weights;
    for (const Index* term = terms; term != terms_end; ++term, weight += Channels) {
      add_outer_product(
          sums, [&](std::size_t i) { return opaque(load(windows[i] + *term)); },
          [&](std::size_t channel) { return splat(weight[channel]); });
    }
#pragma GCC unroll 8
    for (int i = 0; i < length; ++i) {
      store_strip(target + band.strips[lesser(first + i, band.all_strips - 1)].target, stride, sums[i], channels,
                  band.columns);
    }
  }
}

inline constexpr int tall_strip = 8;

/// Computes one channel, from tall strips. Too few channels would leave a load for each multiplication, so here a load
/// serves all `Taps` of a column of the window.
template <class T, int Taps>
[[gnu::noinline]] void slide_down_strips(const Block<T, T>& block, const T* weights) {
  const Band<T> band = block.band;
  const Index* const terms = block.offsets.terms;
  const Index count = block.offsets.term_count;
  const Index pitch = block.offsets.source_pitch;
  for (const Strip* strip = band.strips; strip != band.strips + band.all_strips; ++strip) {
    Vector<T> sums[tall_strip]{};
    const T* const window = block.source + strip->source;
    for (Index term = 0; term < count; term += Taps) {
      Vector<T> filter[Taps];
#pragma GCC unroll 8
      for (int tap = 0; tap < Taps; ++tap) filter[tap] = splat(weights[term + tap]);
      const T* row = window + terms[term];
#pragma GCC unroll 16
      for (int y = 0; y < tall_strip + Taps - 1; ++y) {
        if (y > 0) row += pitch;
        asm("" : "+r"(row));  // Or GCC keeps every multiple of the pitch, in more registers than there are.
        const Vector<T> value = opaque(load(row));
#pragma GCC unroll 8
        for (int tap = 0; tap < Taps; ++tap) {
          if (y >= tap && y - tap < tall_strip) sums[y - tap] = multiply_add(value, filter[tap], sums[y - tap]);
        }
      }
    }
    store_strip(block.target + strip->target, block.offsets.target_pitch, sums, band.rows, band.columns);
  }
}

/// The kernel comes as a pointer so that a program compiles only those that it uses.
template <class T>
struct Tile {
  Index channels, strip_height;
  void (*compute)(const Block<T, T>&, const T* weights);
};

/// The tile for this many target channels in a group. `Taps` are those down the window if they are adjacent, or else 1.
template <class T, Index Targets, Index Taps>
constexpr Tile<T> tile_for() {
  if constexpr (Targets <= 2 && Taps >= 2 && Taps <= 7) {
    return {1, tall_strip, slide_down_strips<T, Taps>};
  } else {
    return {tile_channels(Targets), 1, multiply_strips<T, tile_channels(Targets)>};
  }
}

template <class T>
[[gnu::noinline]] void correlate(const Correlation& shape, const Tile<T>& tile, const T* source, const T* weights,
                                 T* target) {
  if (shape.target_size() == 0) return;
  const Bands<T> bands(shape, tile.strip_height, Rest::overlaps);
  const Index size = shape.groups * round_up(shape.targets, tile.channels) * bands.terms();
  const Scratch<T> scratch(size);
  T* const packed = scratch.data();
  clear(packed, size);
  for_each_weight(bands, tile.channels, bands.terms(),
                  [&](Index weight, Index place) { packed[place] = weights[weight]; });
  bands.for_each(source, [&](const Band<T>& band, int) {
    for_each_block(bands, band, target, tile.channels, [&](const Block<T, T>& block, Index number) {
      tile.compute(block, packed + number * bands.terms() * tile.channels);
    });
  });
}

/// Adds a block's part of the weight gradient to `totals`, which is `[term][channel]` and still has a sum in each lane.
template <class T, int Channels, int Terms>
[[gnu::noinline]] void add_up_strips(const Block<T, const T>& block, Vector<T>* totals) {
  const Band<T> band = block.band;
  const Index count = block.offsets.term_count;
  const Index rest = band.columns % lanes<T>;
  const T* gradients[Channels];
#pragma GCC unroll 8
  for (int i = 0; i < Channels; ++i) {
    gradients[i] = block.target + lesser(i, block.channels - 1) * block.offsets.target_channel;
    asm("" : "+r"(gradients[i]));
  }
  for (Index first = 0; first < count; first += Terms, totals += Terms * Channels) {
    const T* sources[Terms];
#pragma GCC unroll 8
    for (int i = 0; i < Terms; ++i) {
      sources[i] = block.source + block.offsets.terms[lesser(first + i, count - 1)];
      asm("" : "+r"(sources[i]));
    }
    Vector<T> sums[Terms][Channels]{};
    const Strip* strip = band.strips;
    for (; strip != band.strips + band.whole_strips; ++strip) {
      add_outer_product(
          sums, [&](std::size_t i) { return opaque(load(sources[i] + strip->source)); },
          [&](std::size_t i) { return opaque(load(gradients[i] + strip->target)); });
    }
    for (; strip != band.strips + band.all_strips; ++strip) {
      add_outer_product(
          sums, [&](std::size_t i) { return load_first(sources[i] + strip->source, rest); },
          [&](std::size_t i) { return load_first(gradients[i] + strip->target, rest); });
    }
#pragma GCC unroll 32
    for (int i = 0; i < Terms * Channels; ++i) totals[i] += sums[i / Channels][i % Channels];
  }
}

template <class T>
struct GradientTile {
  Index channels, terms;
  void (*add)(const Block<T, const T>&, Vector<T>* totals);
};

/// The tile for this many target channels and terms in a group. The terms may be `unknown`.
template <class T, Index Targets, Index Terms>
constexpr GradientTile<T> gradient_tile_for() {
  constexpr int channels = tile_channels(Targets);
  constexpr int terms = Terms == unknown ? tile_length(channels) : even_block(Terms, tile_length(channels));
  return {channels, terms, add_up_strips<T, channels, terms>};
}

template <class T>
[[gnu::noinline]] void weight_gradient(const Correlation& shape, const GradientTile<T>& tile, const T* source,
                                       const T* target_gradient, T* gradient) {
  if (shape.target_size() == 0) return clear(gradient, shape.weight_size());
  const Bands<T> bands(shape, 1, Rest::apart);
  const Index terms = round_up(bands.terms(), tile.terms);
  const Index size = round_up(shape.groups * round_up(shape.targets, tile.channels) * terms, 64 / vector_bytes);
  const Scratch<T> scratch(bands.shares() * size * lanes<T>);
  clear(scratch.data(), bands.shares() * size * lanes<T>);
  auto* const totals = reinterpret_cast<Vector<T>*>(scratch.data());
  bands.for_each(source, [&](const Band<T>& band, int share) {
    for_each_block(bands, band, target_gradient, tile.channels, [&](const Block<T, const T>& block, Index number) {
      tile.add(block, totals + share * size + number * terms * tile.channels);
    });
  });
  for_each_weight(bands, tile.channels, terms, [&](Index weight, Index place) {
    Vector<T> total = totals[place];
    for (int share = 1; share < bands.shares(); ++share) total += totals[share * size + place];
    gradient[weight] = sum_lanes(total);
  });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::planar
#endif
