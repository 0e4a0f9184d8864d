#ifndef STATIGRAD_ISA

#include <cstdint>
#include <type_traits>

#include <statigrad/backend/cpu/simd/math.hpp>

#define STATIGRAD_KERNELS "simd/registers.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// How a fused loop holds values of type T, `Count` at a time, and moves them to and from memory at any stride.
/// A bool is a byte in memory and a comparison's mask in a register.
template <class T, int Count>
struct InRegister {
  static constexpr bool is_mask = std::is_same_v<T, bool>;
  using Stored = std::conditional_t<is_mask, std::int8_t, T>;
  using Memory = Vector<Stored, Count>;
  using Mask = Vector<std::conditional_t<vector_bytes / Count == 8, std::int64_t, std::int32_t>, Count>;
  using Register = std::conditional_t<is_mask, Mask, Memory>;

  [[gnu::always_inline]] static Register constant(Index bits) {
    if constexpr (std::is_floating_point_v<T>) {
      return splat<T, Count>(static_cast<T>(__builtin_bit_cast(double, bits)));
    } else {
      return from_memory(splat<Stored, Count>(static_cast<Stored>(bits)));
    }
  }

  /// Reads `count` elements. `Known` is the stride if that is a constant.
  template <Index Known>
  [[gnu::always_inline]] static Register read(const Stored* source, Index stride, Index count) {
    if constexpr (Known == 0) {
      return from_memory(splat<Stored, Count>(*source));
    } else if constexpr (Known == 1) {
      return from_memory(count == Count ? load<Stored, Count>(source) : load_first<Stored, Count>(source, count));
    } else {
      return from_memory(count == Count ? gather(source, stride, std::make_integer_sequence<Index, Count>{})
                                        : gather_first(source, stride, count));
    }
  }

  template <Index Known>
  [[gnu::always_inline]] static void write(Stored* target, Index stride, Index count, Register value) {
    if (Known == 1 && count == Count) {
      store(target, to_memory(value));
    } else if constexpr (Known == 1) {
      write_first(target, to_memory(value), count);
    } else {
      scatter(target, stride, to_memory(value), count);
    }
  }

  /// `value` in the first `count` lanes, and `rest` in the others.
  [[gnu::always_inline]] static Register first(Register value, Index count, Register rest) {
    if (count == Count) return value;
    return select(numbers(std::make_integer_sequence<LaneOf<Mask>, Count>{}) < static_cast<LaneOf<Mask>>(count), value,
                  rest);
  }

  /// Combines all lanes with `Op`, by halves. Every lane gets the result.
  template <class Op, int Distance = Count / 2>
  [[gnu::always_inline]] static Register fold(Register value) {
    value = formula<Op>(value, swapped<Distance>(value, std::make_integer_sequence<int, Count>{}));
    if constexpr (Distance > 1) value = fold<Op, Distance / 2>(value);
    return value;
  }

  [[gnu::always_inline]] static Register from_memory(Memory value) {
    if constexpr (is_mask) {
      return __builtin_convertvector(value, Mask) != 0;
    } else {
      return value;
    }
  }

 private:
  [[gnu::always_inline]] static Memory to_memory(Register value) {
    if constexpr (is_mask) {
      return __builtin_convertvector(-(value != 0), Memory);
    } else {
      return value;
    }
  }

  template <Index... Lane>
  [[gnu::always_inline]] static Memory gather(const Stored* source, Index stride,
                                              std::integer_sequence<Index, Lane...>) {
    return Memory{source[Lane * stride]...};
  }
  [[gnu::noinline]] static Memory gather_first(const Stored* source, Index stride, Index count) {
    Memory value{};
    for (int lane = 0; lane < count; ++lane) value[lane] = source[lane * stride];
    return value;
  }
  [[gnu::noinline]] static void scatter(Stored* target, Index stride, Memory value, Index count) {
    for (int lane = 0; lane < count; ++lane) target[lane * stride] = value[lane];
  }
  static void write_first(Stored* target, Memory value, Index count) { store_first(target, value, count); }

  template <class I, I... Lane>
  [[gnu::always_inline]] static Mask numbers(std::integer_sequence<I, Lane...>) {
    return Mask{Lane...};
  }
  template <int Distance, int... Lane>
  [[gnu::always_inline]] static Register swapped(Register value, std::integer_sequence<int, Lane...>) {
    return __builtin_shufflevector(value, value, (Lane ^ Distance)...);
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
