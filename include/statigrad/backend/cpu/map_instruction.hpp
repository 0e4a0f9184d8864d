#ifndef STATIGRAD_ISA

#include <type_traits>

#include <statigrad/backend/cpu/simd/opaque.hpp>
#include <statigrad/backend/cpu/simd/registers.hpp>
#include <statigrad/backend/launch.hpp>
#include <statigrad/ops/broadcast.hpp>
#include <statigrad/plan/plan.hpp>

#define STATIGRAD_KERNELS "map_instruction.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// What each instruction of a fused loop does with one vector.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// An ir::Instruction as a type.
template <class Operation, class T, Index Payload, bool IsShared, int... Inputs>
struct Instruction {
  using Op = Operation;
  using Element = T;
  static constexpr Index payload = Payload;
  static constexpr bool reduces = Op::form == ir::Form::reduction;
  static constexpr bool sums = std::is_same_v<Op, ir::Sum> && std::is_floating_point_v<T>;
  static constexpr bool is_indexed = std::is_same_v<Op, ir::LoadAt> || std::is_same_v<Op, ir::SumAt>;
  static constexpr bool is_wide = sizeof(T) == 8 && !std::is_same_v<Op, ir::Offsets>;
  static constexpr bool has_operand = reduces || Op::form == ir::Form::input;

  static constexpr bool joins_rows(Index length, Index row_stride, Index stride) {
    if (is_indexed) return false;
    if (!has_operand || (stride == 1 && row_stride == length)) return true;
    return (reduces || std::is_same_v<Op, ir::Load>) && row_stride == 0 && (stride == 0 || stride == 1);
  }
};

template <int Number, class V>
struct Register {
  V value;
};
template <int Number, class V>
[[gnu::always_inline]] inline V& value_of(Register<Number, V>& slot) {
  return slot.value;
}

/// One operand's position in the current row.
struct Cursor {
  void* row;
  Index stride;
};

/// Calls a user's function for the first `count` lanes. Those past the end of a row hold no element.
template <class Op, class V, class... More>
V on_host(Index count, V x, More... more) {
  for (int lane = 0; lane < count; ++lane) x[lane] = Op::on_host(x[lane], more[lane]...);
  return x;
}

/// A LoadAt, or with a term a SumAt, whose offset is the same along the row unless the rows lie across the table's.
template <class L, Index Stride>
[[gnu::always_inline]] inline typename L::Register at_offsets(Cursor offsets, Cursor table, Index column, Index count,
                                                              const auto&... term) {
  const Index stride = known_or<Stride>(table.stride);
  const Index* offset = static_cast<const Index*>(offsets.row) + column * offsets.stride;
  auto* first = static_cast<typename L::Stored*>(table.row) + column * stride;
  if (offsets.stride == 0) {
    const auto value = (L::template read<Stride>(first + *offset, stride, count) + ... + term);
    if constexpr (sizeof...(term) > 0) L::template write<Stride>(first + *offset, stride, count, value);
    return value;
  }
  typename L::Memory elements{};
  for (int lane = 0; lane < count; ++lane) {
    auto& element = first[lane * stride + offset[lane * offsets.stride]];
    if constexpr (sizeof...(term) > 0) element = static_cast<typename L::Stored>((element + ... + term[lane]));
    elements[lane] = element;
  }
  return L::from_memory(elements);
}

/// Runs one instruction on the `count` elements from `column` on. `Stride` is its operand's, if that is a constant.
template <int Number, int Count, Index Stride, class Op, class T, Index Payload, bool IsShared, int... Inputs>
[[gnu::always_inline]] inline void execute(Instruction<Op, T, Payload, IsShared, Inputs...> instruction,
                                           auto& registers, const Cursor* cursors, Index column, Index count) {
  using L = InRegister<T, Count>;
  auto& own = value_of<Number>(registers);
  if constexpr (Op::form == ir::Form::constant) {
    own = L::constant(Payload);
  } else if constexpr (requires { Op::on_host(value_of<Inputs>(registers)[0]...); }) {
    own = on_host<Op>(count, value_of<Inputs>(registers)...);
  } else if constexpr (Op::form == ir::Form::pointwise) {
    own = __builtin_convertvector(formula<Op>(value_of<Inputs>(registers)...), typename L::Register);
    // With -ffast-math the compiler would also regroup the ops of a loop, so there each result is rounded.
    if constexpr (std::is_floating_point_v<T> && (IsShared || is_math_relaxed)) own = opaque(own);
  } else if constexpr (std::is_same_v<Op, ir::Offsets>) {
    // The next instruction reads them.
  } else if constexpr (decltype(instruction)::is_indexed) {
    own = at_offsets<L, Stride>(cursors[Payload - 1], cursors[Payload], column, count, value_of<Inputs>(registers)...);
  } else if constexpr (Op::form == ir::Form::reduction && Stride == 0) {
    own = formula<Op>(own, L::first(value_of<Inputs>(registers)..., count, splat<T, Count>(Op::template identity<T>)));
  } else {
    const Index stride = known_or<Stride>(cursors[Payload].stride);
    auto* address = static_cast<typename L::Stored*>(cursors[Payload].row) + column * stride;
    if constexpr (!std::is_same_v<Op, ir::Store>) own = L::template read<Stride>(address, stride, count);
    if constexpr (std::is_same_v<Op, ir::Store>) {
      L::template write<Stride>(address, stride, count, value_of<Inputs>(registers)...);
    } else if constexpr (std::is_same_v<Op, ir::Accumulate>) {
      L::template write<Stride>(address, stride, count, (own + ... + value_of<Inputs>(registers)));
    } else if constexpr (Op::form == ir::Form::reduction) {
      L::template write<Stride>(address, stride, count, formula<Op>(own, value_of<Inputs>(registers)...));
    }
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
