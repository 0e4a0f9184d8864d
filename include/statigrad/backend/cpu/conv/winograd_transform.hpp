// The changes of basis of Winograd's F(4x4, 3x3), after Lavin and Gray, "Fast Algorithms for Convolutional Neural
// Networks" (2016).
//
// Along one axis, four targets take three taps and six sources. In the basis of a polynomial's values at six points,
// the twelve multiplications become six; on both axes, 144 become 36. Lanes hold channels throughout.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/conv/channel_slots.hpp>
#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>

#include <type_traits>

#define STATIGRAD_KERNELS "conv/winograd_transform.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::winograd {

inline constexpr int filter_side = 3;
inline constexpr int target_side = 4;
inline constexpr int source_side = target_side + filter_side - 1;
inline constexpr int points = source_side * source_side;

/// Fewer channels do not repay the transforms.
inline constexpr int fewest_channels = 12;

/// The transforms of one axis. The points are, in order, 0, a, -a, b, -b and infinity.
template <class T>
class Basis {
  using V = Vector<T>;

 public:
  /// From `Side` sources, targets or taps to the points.
  template <int Side>
  [[gnu::always_inline]] static void expand(const V (&in)[Side], V (&out)[source_side]) {
    if constexpr (Side == source_side) {
      out[0] = scale_add(a * a * b * b, in[0], scale_add(-a * a - b * b, in[2], in[4]));
      both_signs(scale_add(-b * b, in[2], in[4]), a, scale_add(-b * b, in[1], in[3]), out + 1);
      both_signs(scale_add(-a * a, in[2], in[4]), b, scale_add(-a * a, in[1], in[3]), out + 3);
      out[5] = scale_add(a * a * b * b, in[1], scale_add(-a * a - b * b, in[3], in[5]));
    } else {
      constexpr bool cubic = Side == target_side;
      out[0] = in[0];
      both_signs(scale_add(a * a, in[2], in[0]), a, cubic ? scale_add(a * a, in[Side - 1], in[1]) : in[1], out + 1);
      both_signs(scale_add(b * b, in[2], in[0]), b, cubic ? scale_add(b * b, in[Side - 1], in[1]) : in[1], out + 3);
      out[5] = in[Side - 1];
      if constexpr (Side == filter_side) {
        normalize(out);
      }
    }
  }

  /// The adjoint of `expand`, from the points to targets or taps. Overwrites `in`.
  template <int Side>
  [[gnu::always_inline]] static void contract(V (&in)[source_side], V (&out)[Side]) {
    if constexpr (Side == filter_side) {
      normalize(in);
    }
    const V even_a = in[1] + in[2];
    const V odd_a = in[1] - in[2];
    const V even_b = in[3] + in[4];
    const V odd_b = in[3] - in[4];
    out[0] = in[0] + even_a + even_b;
    out[1] = scale_add(a, odd_a, b * odd_b);
    if constexpr (Side == filter_side) {
      out[2] = scale_add(a * a, even_a, scale_add(b * b, even_b, in[5]));
    } else {
      out[2] = scale_add(a * a, even_a, b * b * even_b);
      out[3] = scale_add(a * a * a, odd_a, scale_add(b * b * b, odd_b, in[5]));
    }
  }

 private:
  // Nearly reciprocal points round far less than the customary 1 and 2, and the powers of these are exact.
  static constexpr T a = 0.6875;
  static constexpr T b = 1.4375;

  [[gnu::always_inline]] static V scale_add(T factor, V x, V y) { return multiply_add(splat(factor), x, y); }

  [[gnu::always_inline]] static void both_signs(V even, T point, V odd, V* pair) {
    pair[0] = scale_add(point, odd, even);
    pair[1] = scale_add(-point, odd, even);
  }

  /// Divides by Lagrange's denominators. They go with the filters, which are transformed least often.
  [[gnu::always_inline]] static void normalize(V (&values)[source_side]) {
    constexpr T at_a = 1 / (2 * a * a * (a * a - b * b));
    constexpr T at_b = 1 / (2 * b * b * (b * b - a * a));
    values[0] *= 1 / (a * a * b * b);
    values[1] *= at_a;
    values[2] *= at_a;
    values[3] *= at_b;
    values[4] *= at_b;
  }
};

/// A square of pixels, of which some columns may lie outside their image.
template <class T, int Side>
struct Patch {
  T* rows[Side];     ///< Each row's pixel in the first column that exists.
  Interval columns;  ///< Those that exist. The others read as zero, and are not written.
  Index pitch;       ///< From a pixel to the next in its row.
  Index channels;

  /// The same square in an array that has a whole vector for each pixel.
  [[nodiscard]] Patch widened(T* pixels) const {
    constexpr Index width = lanes<std::remove_const_t<T>>;
    Patch wide{{}, columns, width, width};
    for (int y = 0; y < Side; ++y) wide.rows[y] = pixels + y * Side * width;
    return wide;
  }
};

template <class T, int Side>
[[gnu::noinline]] void expand_vectors(const Patch<const T, Side>& patch, T* __restrict planes, Index plane_size) {
  for (Index slot = 0; slot < patch.channels; slot += lanes<T>) {
    Vector<T> halfway[Side][source_side];
    Index at = channel_in_slot<T>(slot, patch.channels);
#pragma GCC unroll 6
    for (int x = 0; x < Side; ++x) {
      Vector<T> column[Side]{};
      if (x >= patch.columns.begin && x < patch.columns.end) {
#pragma GCC unroll 6
        for (int y = 0; y < Side; ++y) {
          column[y] = load(patch.rows[y] + at);
        }
        at += patch.pitch;
      }
      Basis<T>::expand(column, halfway[x]);
    }
    T* out = planes + slot;
#pragma GCC unroll 1
    for (int y = 0; y < source_side; ++y) {
      Vector<T> row[Side];
      Vector<T> values[source_side];
#pragma GCC unroll 6
      for (int x = 0; x < Side; ++x) {
        row[x] = halfway[x][y];
      }
      Basis<T>::expand(row, values);
#pragma GCC unroll 6
      for (int x = 0; x < source_side; ++x) {
        store(out + x * plane_size, values[x]);
      }
      out += source_side * plane_size;
    }
  }
}

template <class T, int Side>
[[gnu::noinline]] Vector<T> contract_vectors(const T* planes, Index plane_size,
                                             const Patch<T, Side>& __restrict patch) {
  Vector<T> total{};
  for (Index slot = 0; slot < patch.channels; slot += lanes<T>) {
    Vector<T> halfway[source_side][Side];
    const T* in = planes + slot;
#pragma GCC unroll 1
    for (int y = 0; y < source_side; ++y, in += source_side * plane_size) {
      Vector<T> values[source_side];
#pragma GCC unroll 6
      for (int x = 0; x < source_side; ++x) {
        values[x] = load(in + x * plane_size);
      }
      Basis<T>::contract(values, halfway[y]);
    }
    Index at = channel_in_slot<T>(slot, patch.channels);
    for (Index x = patch.columns.begin; x < patch.columns.end; ++x, at += patch.pitch) {
      Vector<T> values[source_side];
      Vector<T> column[Side];
#pragma GCC unroll 6
      for (int y = 0; y < source_side; ++y) {
        values[y] = halfway[y][x];
      }
      Basis<T>::contract(values, column);
      Vector<T> sum = column[0];
      store(patch.rows[0] + at, sum);
#pragma GCC unroll 4
      for (int y = 1; y < Side; ++y) {
        store(patch.rows[y] + at, column[y]);
        sum += column[y];
      }
      total += sum;
    }
  }
  return total;
}

/// Channels that do not fill a vector pass through a copy, since masks in the transforms would slow all others by 3%.
template <class T, int Side>
[[gnu::noinline]] void expand_narrow(const Patch<const T, Side>& patch, T* planes, Index plane_size) {
  alignas(vector_bytes) T pixels[Side * Side * lanes<T>];
  for (Index x = 0; x < patch.columns.size(); ++x) {
#pragma GCC unroll 6
    for (int y = 0; y < Side; ++y) {
      store(pixels + (y * Side + x) * lanes<T>, load_first(patch.rows[y] + x * patch.pitch, patch.channels));
    }
  }
  expand_vectors(patch.widened(pixels), planes, plane_size);
}

template <class T, int Side>
[[gnu::noinline]] Vector<T> contract_narrow(const T* planes, Index plane_size, const Patch<T, Side>& patch) {
  alignas(vector_bytes) T pixels[Side * Side * lanes<T>];
  const Vector<T> total = contract_vectors(planes, plane_size, patch.widened(pixels));
  for (Index x = 0; x < patch.columns.size(); ++x) {
#pragma GCC unroll 6
    for (int y = 0; y < Side; ++y) {
      store_first(patch.rows[y] + x * patch.pitch, load(pixels + (y * Side + x) * lanes<T>), patch.channels);
    }
  }
  return total;
}

/// Writes the slots of point `p` at `planes + p * plane_size`.
template <class T, int Side>
[[gnu::always_inline]] inline void expand_patch(const Patch<const T, Side>& patch, T* planes, Index plane_size) {
  if constexpr (lanes<T> > fewest_channels) {
    if (patch.channels < lanes<T>) return expand_narrow(patch, planes, plane_size);
  }
  expand_vectors(patch, planes, plane_size);
}

/// The adjoint of `expand_patch`. Returns the sum of what it writes, which is finite only if all of that is.
template <class T, int Side>
[[gnu::always_inline]] inline Vector<T> contract_patch(const T* planes, Index plane_size, const Patch<T, Side>& patch) {
  if constexpr (lanes<T> > fewest_channels) {
    if (patch.channels < lanes<T>) return contract_narrow(planes, plane_size, patch);
  }
  return contract_vectors(planes, plane_size, patch);
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::winograd
#endif
