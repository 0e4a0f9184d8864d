// A bundle is up to a vector's worth of the lines that run along the middle axis of `[outer, extent, inner]`. Each lane
// holds one line, so a transform needs no shuffles, whatever its length.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/transpose.hpp>

#define STATIGRAD_KERNELS "fft/bundle.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// The elements of a bundle's lines at each position, side by side. `V` is a vector of `T`, or `T` for a single line.
template <class V, class T>
struct Lines {
  T* data = nullptr;
  Index stride = 0;

  [[gnu::always_inline]] V operator[](Index position) const {
    V value;
    __builtin_memcpy(&value, data + position * stride, sizeof value);
    return value;
  }
  [[gnu::always_inline]] void set(Index position, V value) const {
    __builtin_memcpy(data + position * stride, &value, sizeof value);
  }
};

/// Lines that lie side by side are used where they are. Others pass through a `spare` array of vectors.
template <class V, class T>
class Bundle {
 public:
  static constexpr Index width = sizeof(V) / sizeof(T);

  Bundle(Interval lines, Index inner)
      : lines_(lines), inner_(inner), is_in_place_(lines.size() == width && lines.begin % inner + width <= inner) {}

  /// The first `count` positions.
  Lines<V, const T> read(const T* array, Index extent, Index count, T* spare) const {
    if (is_in_place_) return {array + offset(lines_.begin, extent), inner_};
    if (lines_.size() < width) clear(spare, count * width);
    if (inner_ == 1) {
      transpose_block(array + lines_.begin * extent, extent, lines_.size(), count, spare, width);
    } else {
      for_each_run([&](Index line, Index lane, Index size) {
        copy_rows(array + offset(line, extent), inner_, count, size, spare + lane, width);
      });
    }
    return {spare, width};
  }

  /// Where to put what `write` is to leave in the array.
  Lines<V, T> target(T* array, Index extent, T* spare) const {
    if (is_in_place_) return {array + offset(lines_.begin, extent), inner_};
    return {spare, width};
  }

  void write(T* array, Index extent, const T* spare) const {
    if (is_in_place_) return;
    if (inner_ == 1) {
      transpose_block(spare, width, extent, lines_.size(), array + lines_.begin * extent, extent);
    } else {
      for_each_run([&](Index line, Index lane, Index size) {
        copy_rows(spare + lane, width, extent, size, array + offset(line, extent), inner_);
      });
    }
  }

 private:
  [[nodiscard]] Index offset(Index line, Index extent) const { return line / inner_ * extent * inner_ + line % inner_; }

  /// Calls `visit(line, lane, size)` for each stretch of lines that lie side by side.
  void for_each_run(const auto& visit) const {
    for (Index line = lines_.begin; line < lines_.end;) {
      const Index size = lesser(inner_ - line % inner_, lines_.end - line);
      visit(line, line - lines_.begin, size);
      line += size;
    }
  }

  static void copy_rows(const T* from, Index from_stride, Index rows, Index size, T* to, Index to_stride) {
    for (Index row = 0; row < rows; ++row)
      store_first(to + row * to_stride, load_first(from + row * from_stride, size), size);
  }

  Interval lines_;
  Index inner_;
  bool is_in_place_;
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
