// Cuts a correlation of stride 1 between channels-first images into pieces whose lanes hold neighbouring pixels.
//
// Each slice of the target is cut into rectangular *bands*, which keep their source in cache, and a band into *strips*,
// which are one vector wide. A *term* is a source channel and a tap: what it adds to a strip lies at a fixed offset
// from the strip's window. Only a band whose windows could leave the source is copied, with a border of zeros.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/conv/correlation.hpp>
#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>

#define STATIGRAD_KERNELS "conv/planar_bands.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::planar {

/// Where a strip's window starts in a band's source, and where the strip lies in a channel of its target.
struct Strip {
  Index source, target;
};

template <class T>
struct Band {
  const T* source;
  Index target;  ///< Where it starts in the first channel of its image.
  Index rows, columns;
  const Strip* strips;
  Index whole_strips, all_strips;  ///< Those that hold the columns left over come last.
};

/// Where a group's terms lie from a window, and the strides of a band's source and target.
struct Offsets {
  const Index* terms;
  Index term_count;
  Index source_pitch, target_pitch, target_channel;
};

/// What becomes of the columns that do not fill a strip.
enum class Rest : bool {
  overlaps,  ///< Their strip moves back over its neighbour, if it has one.
  apart,
};

/// Near-equal parts of an extent, in whole units. The last also takes what is left over.
class Cuts {
 public:
  Cuts(Index extent, Index unit, Index limit)
      : extent_(extent),
        unit_(unit),
        units_(greater(1, extent / unit)),
        count_(divide_up(units_, greater(1, limit / unit))) {}

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index longest() const { return lesser(extent_, (divide_up(units_, count_) + 1) * unit_ - 1); }
  [[nodiscard]] Interval operator[](Index part) const {
    return {units_ * part / count_ * unit_, part + 1 == count_ ? extent_ : units_ * (part + 1) / count_ * unit_};
  }

 private:
  Index extent_, unit_, units_, count_;
};

template <class T>
class Bands {
 public:
  [[gnu::noinline]] Bands(const Correlation& shape, Index strip_height, Rest rest)
      : shape_(with_long_rows(shape)),
        strip_height_(strip_height),
        rest_(rest),
        in_place_(stays_inside(shape_.deep) && stays_inside(shape_.down) && stays_inside(shape_.across) &&
                  shape_.across.target >= lanes<T> && shape_.down.target >= strip_height),
        columns_(shape_.across.target, lanes<T>, most_pixels()),
        rows_(shape_.down.target, strip_height, most_pixels() / columns_.longest()),
        count_(shape.batch * shape_.deep.target * rows_.count() * columns_.count()),
        shares_(static_cast<int>(lesser(count_, threads_for(shape.flops() + 16 * shape.target_size())))),
        pitch_(in_place_ ? shape_.across.source : round_up(copied_columns(columns_.longest()), lanes<T>)),
        margin_(round_up(lesser(pitch_, greater(0, -shape_.across.window().begin)), lanes<T>)),
        layer_(in_place_ ? shape_.down.source * pitch_ : odd_lines<T>(margin_ + copied_rows(rows_.longest()) * pitch_)),
        channel_((in_place_ ? shape_.deep.source : shape_.deep.taps) * layer_),
        copy_size_(in_place_ ? 0 : shape.source_channels() * channel_),
        most_strips_(divide_up(rows_.longest(), strip_height) * divide_up(columns_.longest(), lanes<T>)),
        copies_(shares_ * copy_size_),
        strips_(shares_ * most_strips_),
        tables_(2 * terms()) {
    list_terms();
  }

  [[nodiscard]] const Correlation& shape() const { return shape_; }
  [[nodiscard]] int shares() const { return shares_; }
  [[nodiscard]] Index source_group() const { return shape_.sources * channel_; }
  [[nodiscard]] Index target_channel() const { return shape_.deep.target * shape_.down.target * shape_.across.target; }

  /// A group's terms. The taps of one column of a window are neighbours, from the top down.
  [[nodiscard]] Index terms() const { return shape_.sources * shape_.taps(); }
  [[nodiscard]] Offsets offsets() const {
    return {tables_.data(), terms(), pitch_, shape_.across.target, target_channel()};
  }

  /// Where each term's weight lies, from the first weight of its target channel.
  [[nodiscard]] const Index* term_weights() const { return tables_.data() + terms(); }

  /// Calls `visit(band, share)` for every band, on the thread of its share.
  void for_each(const T* source, const auto& visit) const {
    parallel_for(count_, shares_, [&](Index begin, Index end, int share) __attribute__((noinline)) {
      Band<T> band{};
      for (Index number = begin; number < end; ++number) {
        move_to(number, source, share, band);
        visit(band, share);
      }
    });
  }

 private:
  /// Axes along which nothing slides join into one long row.
  static Correlation with_long_rows(const Correlation& shape) {
    Correlation joined = shape;
    for (CorrelationAxis* axis : {&joined.down, &joined.deep}) {
      if (!joined.across.is_identity() || !axis->is_identity()) break;
      joined.across.source = joined.across.target *= axis->target;
      axis->source = axis->target = 1;
    }
    return joined;
  }

  static bool stays_inside(const CorrelationAxis& axis) {
    return axis.window().begin >= 0 && axis.target + axis.window().end - 1 <= axis.source;
  }

  [[nodiscard]] Index most_pixels() const {
    constexpr Index cached_elements = 32768 / sizeof(T);
    return greater(512, cached_elements / greater(4, shape_.source_channels() * shape_.deep.taps));
  }

  [[nodiscard]] Index copied_rows(Index rows) const {
    return greater(rows, strip_height_) + shape_.down.window().size() - 1;
  }
  [[nodiscard]] Index copied_columns(Index columns) const {
    return greater(columns, lanes<T>) + shape_.across.window().size() - 1;
  }

  void list_terms() {
    const auto& [batch, deep, down, across, groups, sources, targets] = shape_;
    Index* offsets = tables_.data();
    Index* weights = offsets + terms();
    for (Index source = 0; source < sources; ++source) {
      for (Index z = 0; z < deep.taps; ++z) {
        for (Index x = 0; x < across.taps; ++x) {
          for (Index y = 0; y < down.taps; ++y) {
            const Index tap = (z * down.taps + y) * across.taps + x;
            *offsets++ = source * channel_ + z * (in_place_ ? deep.dilation : 1) * layer_ + y * down.dilation * pitch_ +
                         x * across.dilation;
            *weights++ = shape_.weight_offset(0, source, 0) + (shape_.backwards() ? shape_.taps() - 1 - tap : tap);
          }
        }
      }
    }
  }

  /// Makes `band` the one of this number. Its strips stay if it keeps its shape.
  [[gnu::noinline]] void move_to(Index number, const T* source, int share, Band<T>& band) const {
    const auto& [batch, deep, down, across, groups, sources, targets] = shape_;
    const Interval columns = columns_[number % columns_.count()];
    const Interval rows = rows_[number / columns_.count() % rows_.count()];
    const Index slice = number / columns_.count() / rows_.count();
    const Index image = slice / deep.target;
    const Index z = slice % deep.target;
    if (band.rows != rows.size() || band.columns != columns.size()) {
      band.rows = rows.size();
      band.columns = columns.size();
      list_strips(band, strips_.data() + share * most_strips_);
    }
    band.target =
        ((image * groups * targets * deep.target + z) * down.target + rows.begin) * across.target + columns.begin;
    const Index front = z + deep.window().begin;
    const Index top = rows.begin + down.window().begin;
    const Index left = columns.begin + across.window().begin;
    const Index slice_size = down.source * across.source;
    source += image * groups * sources * deep.source * slice_size;
    if (in_place_) {
      band.source = source + front * slice_size + top * across.source + left;
      return;
    }
    // The first column that exists starts a vector, since stores across two are slow.
    const Index border = lesser(greater(0, -left), copied_columns(band.columns));
    const Index count = greater(0, lesser(across.source, left + copied_columns(band.columns)) - left - border);
    T* copy = copies_.data() + share * copy_size_ + margin_;
    band.source = copy - border;
    for (Index channel = 0; channel < groups * sources; ++channel, source += deep.source * slice_size) {
      for (Index tap = 0; tap < deep.taps; ++tap, copy += layer_) {
        const Index level = front + tap * deep.dilation;
        const bool exists = level >= 0 && level < deep.source && count > 0;
        copy_rows(source + (exists ? level * slice_size : 0), exists ? down.source : 0,
                  {top, top + copied_rows(band.rows)}, left + border, count, copy);
      }
    }
  }

  void list_strips(Band<T>& band, Strip* strips) const {
    const Index whole = band.columns / lanes<T> * lanes<T>;
    const Index last_row = greater(0, band.rows - strip_height_);
    const Index source_pitch = pitch_;
    const Index target_pitch = shape_.across.target;
    Index count = 0;
    const auto list = [&](Index begin, Index end) {
      for (Index row = 0; row < band.rows; row += strip_height_) {
        const Index y = lesser(row, last_row);
        for (Index x = begin; x < end; x += lanes<T>) strips[count++] = {y * source_pitch + x, y * target_pitch + x};
      }
    };
    list(0, whole);
    band.whole_strips = count;
    const Index rest = rest_ == Rest::overlaps ? greater(0, band.columns - lanes<T>) : whole;
    if (whole < band.columns) list(rest, rest + 1);
    band.all_strips = count;
    band.strips = strips;
  }

  /// Copies `count` columns from `left` on, for some rows. The rest of each row of the copy is zero, and serves as the
  /// right border of that row and the left border of the next.
  void copy_rows(const T* slice, Index height, Interval rows, Index left, Index count, T* copy) const {
    const Index width = shape_.across.source;
    const Index pitch = pitch_;
    const Index whole = count / lanes<T> * lanes<T>;
    const Vector<T> zero = opaque(Vector<T>{});  // Or each short run of zeros becomes a call of memset.
    for (Index x = -margin_; x < 0; x += lanes<T>) store(copy + x, zero);
    for (Index y = rows.begin; y < rows.end; ++y, copy += pitch) {
      Index x = 0;
      if (y >= 0 && y < height) {
        const T* const row = slice + (y * width + left);
#pragma GCC unroll 4
        for (; x < whole; x += lanes<T>) store(copy + x, opaque(load(row + x)));
        if (x < count) {
          store(copy + x, load_first(row + x, count - x));
          x += lanes<T>;
        }
      }
      for (; x < pitch; x += lanes<T>) store(copy + x, zero);
    }
  }

  Correlation shape_;
  Index strip_height_;
  Rest rest_;
  bool in_place_;
  Cuts columns_, rows_;
  Index count_;
  int shares_;
  Index pitch_;            ///< From a row of a band's source to the next.
  Index margin_;           ///< The room before a copy's first row, for its left border.
  Index layer_, channel_;  ///< The other strides of a band's source.
  Index copy_size_, most_strips_;
  Scratch<T> copies_;
  Scratch<Strip> strips_;
  Scratch<Index> tables_;
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::planar
#endif
