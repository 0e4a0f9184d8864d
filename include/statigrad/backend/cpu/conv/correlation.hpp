// The geometry that a convolution and its input gradient share: a target image whose every pixel is a weighted sum over
// a window of a source image.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>

#define STATIGRAD_KERNELS "conv/correlation.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// One axis of a correlation.
///
/// Forwards, target `y` reads source `y * stride + tap * dilation - padding`. Backwards, it reads source
/// `(y + padding - tap * dilation) / stride`, through the taps for which that divides; which those are depends only on
/// the *phase* `y % stride`. So the target is cut into *cells* with one position of each phase. Every phase is then a
/// dense correlation of its own over the cells, and no inserted zero is ever multiplied. Forwards there is one phase.
struct CorrelationAxis {
  Index source, target, taps, stride, padding, dilation;
  bool backwards;

  [[nodiscard]] constexpr Index phases() const { return backwards ? stride : 1; }
  [[nodiscard]] constexpr Index cells() const { return divide_up(target, phases()); }

  /// How many cells have a position of this phase: the last may be cut short.
  [[nodiscard]] constexpr Index cells_with(Index phase) const { return divide_up(target - phase, phases()); }

  /// How far the window moves in the source from one cell to the next.
  [[nodiscard]] constexpr Index step() const { return backwards ? 1 : stride; }

  [[nodiscard]] constexpr Index phase_of(Index tap) const {
    return ((tap * dilation - padding) % phases() + phases()) % phases();
  }

  /// The source position that a tap reads for the first cell.
  [[nodiscard]] constexpr Index shift(Index tap) const {
    return backwards ? (phase_of(tap) + padding - tap * dilation) / stride : tap * dilation - padding;
  }

  /// The source positions that the first cell reads.
  [[nodiscard]] constexpr Interval window() const {
    return backwards ? Interval{shift(taps - 1), shift(0) + 1} : Interval{shift(0), shift(taps - 1) + 1};
  }

  /// Whether the axis has a single tap, which never leaves the source.
  [[nodiscard]] constexpr bool is_pointwise() const {
    return taps == 1 && padding == 0 && (cells() - 1) * step() < source;
  }

  /// Whether each position of the target reads the same one of the source, and no other.
  [[nodiscard]] constexpr bool is_identity() const { return is_pointwise() && stride == 1 && source == target; }
};

/// A volume is a stack of *slices*, and an image is a volume of one. Slices are numbered through the whole batch. Only
/// rows and columns are gathered into cells: each slice of the target has its own, and one phase of the depth.
struct Correlation {
  Index batch;
  CorrelationAxis deep, down, across;
  Index groups;
  Index sources, targets;  ///< Channels in one group.

  [[nodiscard]] constexpr bool backwards() const { return down.backwards; }
  [[nodiscard]] constexpr Index taps() const { return deep.taps * down.taps * across.taps; }
  [[nodiscard]] constexpr Index phases_in_slice() const { return down.phases() * across.phases(); }
  [[nodiscard]] constexpr Index phases() const { return deep.phases() * phases_in_slice(); }
  [[nodiscard]] constexpr Index source_channels() const { return groups * sources; }
  [[nodiscard]] constexpr Index target_channels() const { return groups * targets; }
  [[nodiscard]] constexpr Index source_pixels() const { return batch * deep.source * down.source * across.source; }
  [[nodiscard]] constexpr Index target_pixels() const { return batch * deep.target * down.target * across.target; }
  [[nodiscard]] constexpr Index source_size() const { return source_pixels() * source_channels(); }
  [[nodiscard]] constexpr Index target_size() const { return target_pixels() * target_channels(); }
  [[nodiscard]] constexpr Index weight_size() const { return target_channels() * sources * taps(); }

  /// Rows of cells are numbered through all slices.
  [[nodiscard]] constexpr Index cell_rows() const { return batch * deep.target * down.cells(); }

  [[nodiscard]] constexpr Index flops() const {
    return 2 * cell_rows() * across.cells() * weight_size() / deep.phases();
  }

  [[nodiscard]] constexpr Index phase_of_slice(Index slice) const { return slice % deep.target % deep.phases(); }

  /// The slice of the source that a slice of the target reads through a tap of its phase, or -1 for the padding.
  [[nodiscard]] constexpr Index source_slice(Index slice, Index tap) const {
    const Index z = slice % deep.target / deep.phases() * deep.step() + deep.shift(tap);
    return z >= 0 && z < deep.source ? slice / deep.target * deep.source + z : -1;
  }

  /// The offset in the target at which a row of cells starts.
  [[nodiscard]] constexpr Index target_offset(Index cell_row) const {
    const Index row = cell_row / down.cells() * down.target + cell_row % down.cells() * down.phases();
    return row * across.target * target_channels();
  }

  /// Where the taps that join two channels of a group start, in weights of PyTorch's layout.
  [[nodiscard]] constexpr Index weight_offset(Index group, Index source, Index target) const {
    return (group * sources * targets + (backwards() ? source * targets + target : target * sources + source)) * taps();
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
