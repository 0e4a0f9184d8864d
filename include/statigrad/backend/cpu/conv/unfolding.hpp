// Presents the windows of a correlation as the left operand of a product: im2col by tables of offsets.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/conv/correlation.hpp>
#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/matmul/product.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>

#include <cstdint>

#define STATIGRAD_KERNELS "conv/unfolding.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// What the lanes of a vector hold during a correlation.
enum class LanesHold : std::uint8_t {
  targets,  ///< Target channels of one group: the usual way.
  groups,   ///< Target channels of many small groups, as in a depthwise convolution.
  sources,  ///< Source channels, summed at the end: for very few targets, as in the last layer of a decoder.
};

/// The source is read a *band* at a time: as many rows of cells as keep it in cache, copied with a border of zeros, so
/// that all windows have the same shape. A band has one *layer* for each tap along the depth, which holds the rows of
/// the slices that this tap reads. Each thread has room for one band.
template <class T>
class Unfolding {
 public:
  /// The pixels of one phase of a band.
  struct Pixels {
    Index count;
    const Index* windows;  ///< Where each one's window starts in the band.
    const Index* targets;  ///< Where each one lies in the target, from the start of the band.
  };

  [[gnu::noinline]] Unfolding(const Correlation& correlation, LanesHold lanes_hold, int threads)
      : shape_(correlation),
        lanes_hold_(lanes_hold),
        in_place_(lanes_hold != LanesHold::groups && shape_.sources % chunk_size() == 0 && shape_.deep.is_identity() &&
                  shape_.down.is_pointwise() && shape_.across.is_pointwise()),
        window_rows_(shape_.down.window()),
        window_columns_(shape_.across.window()),
        width_(in_place_ ? shape_.across.source
                         : (shape_.across.cells() - 1) * shape_.across.step() + window_columns_.size()),
        pitch_(in_place_ ? shape_.source_channels() : choose_pitch()),
        band_rows_(choose_band_rows()),
        layer_size_(in_place_ ? 0 : measure_layer()),
        bands_(threads * shape_.deep.taps * layer_size_),
        tables_(threads * 2 * most_pixels() + shape_.phases() + 1 + shape_.taps() * (1 + chunks()) +
                shape_.target_channels()),
        phase_starts_(tables_.data() + threads * 2 * most_pixels()),
        sorted_taps_(phase_starts_ + shape_.phases() + 1),
        depth_offsets_(sorted_taps_ + shape_.taps()),
        group_starts_(depth_offsets_ + shape_.taps() * chunks()) {
    sort_taps();
    list_depth_offsets();
    for (Index group = 0; expands() && group < shape_.groups; ++group) {
      fill_offsets(group_starts_ + group * shape_.targets, shape_.targets, group * shape_.sources, 0);
    }
  }

  [[nodiscard]] Index most_pixels() const { return band_rows_ * shape_.across.cells(); }

  /// The first band of some rows of cells.
  [[nodiscard]] Interval first_band(Interval rows) const {
    return {rows.begin, rows.begin + even_block(rows.size(), band_rows_)};
  }

  /// One step along the summed axis takes this many source channels, and a group's channels take this many chunks.
  [[nodiscard]] Index chunk_size() const { return lanes_hold_ == LanesHold::sources ? lanes<T> : 1; }
  [[nodiscard]] Index chunks() const { return divide_up(shape_.sources, chunk_size()); }

  /// The distance between a pixel's chunks in a band.
  [[nodiscard]] Index chunk_stride() const { return expands() ? shape_.target_channels() : chunk_size(); }

  /// A phase's part of `sorted_taps`.
  [[nodiscard]] Interval taps(Index phase) const { return {phase_starts_[phase], phase_starts_[phase + 1]}; }
  [[nodiscard]] const Index* sorted_taps() const { return sorted_taps_; }

  /// A phase's part of `depth_offsets`. It runs over chunks, then taps: the order of PyTorch's weights.
  [[nodiscard]] Interval depths(Index phase) const {
    return {taps(phase).begin * chunks(), taps(phase).end * chunks()};
  }
  [[nodiscard]] const Index* depth_offsets() const { return depth_offsets_; }

  /// The source that follows a band's, as much as the next band will add, spread over this band's tiles.
  [[nodiscard, gnu::noinline]] Lookahead<T> look_ahead(const T* source, Interval band, Index tiles) const {
    const CorrelationAxis& down = shape_.down;
    const Index row_size = shape_.across.source * shape_.source_channels();
    const Index last = band.end - 1;
    const Index slice = shape_.source_slice(last / down.cells(), shape_.backwards() ? 0 : shape_.deep.taps - 1);
    if (slice < 0) return {};
    const Index bottom = last % down.cells() * down.step() + window_rows_.end;
    const Index begin = (slice * down.source + greater(0, lesser(bottom, down.source))) * row_size;
    const Index end = lesser(begin + band.size() * down.step() * row_size, shape_.source_size());
    return {tiles, source + begin, end - begin};
  }

  /// Makes a band ready, and returns where it starts.
  [[gnu::noinline]] const T* load_band(const T* source, Interval band, int thread) const {
    const CorrelationAxis& down = shape_.down;
    if (in_place_) {
      return source + band.begin / down.cells() * down.source * shape_.across.source * shape_.source_channels();
    }
    T* const start = bands_.data() + thread * shape_.deep.taps * layer_size_;
    T* copy = start;
    for (Index row = band.begin; row < band.end;) {
      const Index slice = row / down.cells();
      const Interval cells = cells_in_one_slice({row, band.end});
      const Index top = cells.begin * down.step() + window_rows_.begin;
      for (Index tap = 0; tap < shape_.deep.taps; ++tap) {
        if (is_in_phase(slice, shape_.deep.phase_of(tap))) {
          copy_rows(source, shape_.source_slice(slice, tap), {top, top + copied_rows(cells)}, copy + tap * layer_size_);
        }
      }
      copy += copied_rows(cells) * width_ * pitch_;
      row += cells.size();
    }
    return start;
  }

  [[gnu::noinline]] Pixels list_pixels(Interval band, Index phase, int thread) const {
    const CorrelationAxis& down = shape_.down;
    const CorrelationAxis& across = shape_.across;
    const Index slice_phase = phase / shape_.phases_in_slice();
    const Index row_phase = phase / across.phases() % down.phases();
    const Index column_phase = phase % across.phases();
    const Index rows = down.cells_with(row_phase);
    const Index columns = across.cells_with(column_phase);
    const Index channels = shape_.target_channels();
    const Index band_target = shape_.target_offset(band.begin);
    Index* const windows = tables_.data() + thread * 2 * most_pixels();
    Index* const targets = windows + most_pixels();
    Index count = 0;
    Index slice_top = 0;
    for (Index row = band.begin; row < band.end;) {
      const Interval cells = cells_in_one_slice({row, band.end});
      const Index end = is_in_phase(row / down.cells(), slice_phase) ? lesser(cells.end, rows) : 0;
      Index top = slice_top + (in_place_ ? cells.begin * down.step() : 0);
      Index target = shape_.target_offset(row) - band_target + (row_phase * across.target + column_phase) * channels;
      for (Index cell = cells.begin; cell < end; ++cell, count += columns) {
        fill_offsets(windows + count, columns, top * width_ * pitch_, across.step() * pitch_);
        fill_offsets(targets + count, columns, target, across.phases() * channels);
        top += down.step();
        target += down.phases() * across.target * channels;
      }
      slice_top += in_place_ ? down.source : copied_rows(cells);
      row += cells.size();
    }
    return {count, windows, targets};
  }

 private:
  static constexpr Index line = line_elements<T>;

  /// Whether the copy rearranges a pixel as `[sources][target channels]`, so that each lane finds its own group's.
  [[nodiscard]] bool expands() const { return lanes_hold_ == LanesHold::groups && shape_.sources * shape_.targets > 1; }

  /// The distance between pixels in the copy. An odd number of lines spreads a channel over more of the cache's sets.
  [[nodiscard]] Index choose_pitch() const {
    const Index size =
        expands() ? shape_.sources * shape_.target_channels() : round_up(shape_.source_channels(), chunk_size());
    const bool crowded = size % (2 * line) == 0 && size * shape_.across.step() % (4 * line) == 0;
    return crowded ? size + line : size;
  }

  [[nodiscard]] Index choose_band_rows() const {
    constexpr Index cached_elements = 96 * 1024 / sizeof(T);
    constexpr Index pixels_that_repay_packing = 192;
    constexpr Index most_listed_pixels = 1024;
    const Index cells = shape_.across.cells();
    const Index row_size = shape_.deep.taps * shape_.down.step() * width_ * pitch_ +
                           cells * shape_.phases_in_slice() * shape_.target_channels();
    const Index cached = lesser(cached_elements / row_size, most_listed_pixels / cells);
    const Index least = lanes_hold_ == LanesHold::targets ? divide_up(pixels_that_repay_packing, cells) : 1;
    return lesser(shape_.cell_rows(), greater(cached, greater(least, 2 * window_rows_.size() / shape_.down.step())));
  }

  [[nodiscard]] Index measure_layer() const {
    const Index slices = divide_up(band_rows_ - 1, shape_.down.cells()) + 1;
    const Index rows = band_rows_ * shape_.down.step() + slices * window_rows_.size();
    return odd_lines<T>(rows * width_ * pitch_ + lanes<T>);
  }

  [[nodiscard]] bool is_in_phase(Index slice, Index phase) const {
    return shape_.deep.phases() == 1 || shape_.phase_of_slice(slice) == phase;
  }

  /// The leading rows of cells that lie in one slice, numbered within it.
  [[nodiscard]] Interval cells_in_one_slice(Interval rows) const {
    const Index first = rows.begin % shape_.down.cells();
    return {first, lesser(first + rows.size(), shape_.down.cells())};
  }

  [[nodiscard]] Index copied_rows(Interval cells) const {
    return (cells.size() - 1) * shape_.down.step() + window_rows_.size();
  }

  [[gnu::noinline]] void sort_taps() {
    const CorrelationAxis& down = shape_.down;
    const CorrelationAxis& across = shape_.across;
    Index count = 0;
    for (Index phase = 0; phase < shape_.phases(); ++phase) {
      phase_starts_[phase] = count;
      for (Index row = 0; row < shape_.deep.taps * down.taps; ++row) {
        const Index row_phase = shape_.deep.phase_of(row / down.taps) * down.phases() + down.phase_of(row % down.taps);
        for (Index x = 0; x < across.taps && row_phase == phase / across.phases(); ++x) {
          if (across.phase_of(x) == phase % across.phases()) {
            sorted_taps_[count++] = row * across.taps + x;
          }
        }
      }
    }
    phase_starts_[shape_.phases()] = count;
  }

  [[gnu::noinline]] void list_depth_offsets() {
    const Index stride = chunk_stride();
    const Index chunk_count = chunks();
    for (Index phase = 0; phase < shape_.phases(); ++phase) {
      const Interval phase_taps = taps(phase);
      for (Index i = 0; i < phase_taps.size(); ++i) {
        const Index tap = sorted_taps_[phase_taps.begin + i];
        const Index row = tap / shape_.across.taps;
        const Index y = shape_.down.shift(row % shape_.down.taps) - window_rows_.begin;
        const Index x = shape_.across.shift(tap % shape_.across.taps) - window_columns_.begin;
        Index* const offsets = depth_offsets_ + phase_taps.begin * chunk_count + i;
        const Index first = row / shape_.down.taps * layer_size_ + (y * width_ + x) * pitch_;
        for (Index chunk = 0; chunk < chunk_count; ++chunk) {
          offsets[chunk * phase_taps.size()] = first + chunk * stride;
        }
      }
    }
  }

  /// Rows and slices outside the source are zero.
  void copy_rows(const T* source, Index slice, Interval rows, T* copy) const {
    const Index height = shape_.down.source;
    const Index row_size = shape_.across.source * shape_.source_channels();
    for (Index y = rows.begin; y < rows.end; ++y, copy += width_ * pitch_) {
      if (slice >= 0 && y >= 0 && y < height) {
        copy_row(source + (slice * height + y) * row_size, copy);
      } else {
        clear(copy, width_ * pitch_);
      }
    }
    store(copy, Vector<T>{});  // Lanewise tiles read this far.
  }

  [[gnu::noinline]] void copy_row(const T* source, T* copy) const {
    const Index channels = shape_.source_channels();
    const Index pitch = pitch_;
    const Index left = lesser(width_, greater(0, -window_columns_.begin));
    const Index right = greater(left, lesser(width_, shape_.across.source - window_columns_.begin));
    clear(copy, left * pitch);
    clear(copy + right * pitch, (width_ - right) * pitch);
    if (left == right) {
      return;
    }
    source += (left + window_columns_.begin) * channels;
    copy += left * pitch;
    if (expands()) {
      expand_pixels(source, right - left, copy);
    } else if (pitch == channels) {
      copy_elements(source, (right - left) * channels, copy);
    } else {
      // A pitch that differs is a multiple of the vector, so the last store fits, and zeroes the spare lanes.
      const Index whole = channels / lanes<T> * lanes<T>;
      for (Index x = left; x < right; ++x, source += channels, copy += pitch) {
        for (Index channel = 0; channel < whole; channel += lanes<T>) {
          store(copy + channel, load(source + channel));
        }
        if (whole < channels) {
          store(copy + whole, load_first(source + whole, channels - whole));
        }
      }
    }
  }

  void expand_pixels(const T* source, Index count, T* copy) const {
    const Index channels = shape_.target_channels();
    for (Index x = 0; x < count; ++x, source += shape_.source_channels(), copy += pitch_) {
      for (Index i = 0; i < shape_.sources; ++i) {
        for (Index channel = 0; channel < channels; ++channel) {
          copy[i * channels + channel] = source[group_starts_[channel] + i];
        }
      }
    }
  }

  Correlation shape_;
  LanesHold lanes_hold_;
  bool in_place_;  ///< Whether the source serves as it is, with no copy.
  Interval window_rows_, window_columns_;
  Index width_, pitch_;  ///< A band's pixels in a row, and elements in a pixel.
  Index band_rows_, layer_size_;
  Scratch<T> bands_;
  Scratch<Index> tables_;
  Index* phase_starts_;
  Index* sorted_taps_;
  Index* depth_offsets_;
  Index* group_starts_;  ///< For each target channel, the first source channel of its group.
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
