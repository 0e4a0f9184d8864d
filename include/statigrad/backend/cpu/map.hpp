#ifndef STATIGRAD_ISA

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <statigrad/backend/cpu/map_driver.hpp>
#include <statigrad/backend/cpu/map_instruction.hpp>
#include <statigrad/backend/cpu/transpose.hpp>

#define STATIGRAD_KERNELS "map.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// The fused loop: any pointwise ops and reductions over strided operands, vectorised along the innermost axis.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// What a reduction does with whole arrays.
template <class Op, class T>
struct Reducer {
  using L = InRegister<T, lanes<std::conditional_t<sizeof(T) == 8, double, float>>>;
  static constexpr Index width = lane_count<typename L::Register>;

  static void reset(void* values, Index count) {
    for (Index i = 0; i < count; ++i) static_cast<T*>(values)[i] = Op::template identity<T>;
  }
  static void merge(void* into, const void* from, Index count) {
    auto* target = static_cast<typename L::Stored*>(into);
    const auto* source = static_cast<const typename L::Stored*>(from);
    for (Index i = 0; i < count; i += width) {
      const Index n = lesser(width, count - i);
      L::template write<1>(target + i, 1, n,
                           formula<Op>(L::template read<1>(target + i, 1, n), L::template read<1>(source + i, 1, n)));
    }
  }
};

/// Does a copy in register blocks, and says so, if it turns packed matrices into their packed transposes, as a copy
/// between channels first and channels last does.
template <class T>
bool copy_by_transposing(const Launch& launch, int rank) {
  const Index* extents = launch.sizes + rank;  // each of the three points behind its last axis
  const Index* from = extents + rank;
  const Index* to = from + rank;
  const TransposeShape shape{rank == 3 ? extents[-3] : 1, extents[-1], extents[-2]};
  const Index size = shape.rows * shape.columns;
  const bool fits = from[-1] == shape.columns && to[-1] == 1 && to[-2] == shape.rows && shape.rows >= lanes<T> &&
                    (rank == 2 || (from[-3] == size && to[-3] == size));
  if (fits) transpose_matrices(shape, launch.operand<T>(0), launch.operand<T>(1));
  return fits;
}

// These are not members of Map, whose many template arguments would make each of them slow to compile.

template <class I>
constexpr void note_reduction(Reduced*& next, int& table_size) {
  if constexpr (I::reduces) {
    using R = Reducer<typename I::Op, typename I::Element>;
    *next++ = {I::payload, I::sums, R::reset, R::merge, I::is_indexed ? table_size++ : 0};
  }
}

/// `strides` points to the first operand's stride along an axis.
template <class I, int Rank>
[[gnu::always_inline]] inline void move_to(Cursor* inner, const Cursor* outer, const Index* strides, Index position) {
  if constexpr (I::has_operand) {
    const Index offset = position * strides[I::payload * Rank];
    inner[I::payload] = {static_cast<typename I::Element*>(outer[I::payload].row) + offset, outer[I::payload].stride};
  }
}

[[gnu::always_inline]] inline void prefetch_streams(unsigned streams, int operands, const Cursor* cursors,
                                                    const std::uint8_t* element_sizes, Index column) {
  constexpr std::uintptr_t distance = 2048;
#pragma GCC unroll 32
  for (int i = 0; i < operands; ++i) {
    if ((streams >> i & 1U) == 0) continue;
    const auto here = reinterpret_cast<std::uintptr_t>(static_cast<char*>(cursors[i].row) + column * element_sizes[i]);
    __builtin_prefetch(reinterpret_cast<const void*>(here + distance));  // NOLINT(performance-no-int-to-ptr)
  }
}

// A reduction along the row keeps its running value in its register.
template <class I, int Count, Index Stride, class T = typename I::Element>
[[gnu::always_inline]] inline void start_row([[maybe_unused]] auto& running) {
  if constexpr (I::reduces && Stride == 0 && !I::is_indexed) running = splat<T, Count>(I::Op::template identity<T>);
}
template <class I, int Count, Index Stride, class T = typename I::Element>
[[gnu::always_inline]] inline void end_row([[maybe_unused]] auto& running, [[maybe_unused]] const Cursor* cursors) {
  if constexpr (I::reduces && Stride == 0 && !I::is_indexed) {
    T& total = *static_cast<T*>(cursors[I::payload].row);
    const auto row = InRegister<T, Count>::template fold<typename I::Op>(running);
    total = formula<typename I::Op>(splat<T, Count>(total), row)[0];
  }
}

/// Writes `count` copies of a row, one after another.
template <class T, Index Length>
[[gnu::noinline]] void* repeat_row(const void* row, Index count, void* copies) {
#pragma GCC unroll 1
  for (Index i = 0; i < count; ++i) __builtin_memcpy(static_cast<T*>(copies) + i * Length, row, sizeof(T) * Length);
  return copies;
}

/// Reduces `count` rows, by halves, into another.
template <class Op, class T>
[[gnu::noinline]] void merge_rows(void* rows, Index count, Index length, void* into) {
  for (; count > 1; count -= count / 2)
    Reducer<Op, T>::merge(rows, static_cast<T*>(rows) + (count - count / 2) * length, count / 2 * length);
  Reducer<Op, T>::merge(into, rows, length);
}

// While `count` rows run as one, an operand that is the same for all of them is a row as long, in `room`.
template <class I, Index Length, bool IsRepeated>
[[gnu::always_inline]] inline void widen(Cursor* wide, const Cursor* cursors, [[maybe_unused]] auto& room,
                                         [[maybe_unused]] Index count) {
  if constexpr (I::has_operand) wide[I::payload] = cursors[I::payload];
  if constexpr (IsRepeated && I::reduces) {
    Reducer<typename I::Op, typename I::Element>::reset(wide[I::payload].row = room[I::payload], count * Length);
  } else if constexpr (IsRepeated) {
    wide[I::payload].row = repeat_row<typename I::Element, Length>(cursors[I::payload].row, count, room[I::payload]);
  }
}
template <class I, bool IsRepeated>
[[gnu::always_inline]] inline void narrow([[maybe_unused]] const Cursor* wide, [[maybe_unused]] const Cursor* cursors,
                                          [[maybe_unused]] Index count, [[maybe_unused]] Index length) {
  if constexpr (IsRepeated && I::reduces)
    merge_rows<typename I::Op, typename I::Element>(wide[I::payload].row, count, length, cursors[I::payload].row);
}

template <int Rank, bool IsSerial, class Sizes, class Numbers, class... Code>
struct Map;

/// `Known` are the step's sizes, or `unknown` in their place.
template <int Rank, bool IsSerial, Index... Known, int... Number, class... Code>
struct Map<Rank, IsSerial, std::integer_sequence<Index, Known...>, std::integer_sequence<int, Number...>, Code...> {
  static void run(const Launch& launch, Finish /*finish*/) {
    if constexpr (may_transpose) {
      if (copy_by_transposing<typename boost::mp11::mp_front<boost::mp11::mp_list<Code...>>::Element>(launch, Rank))
        return;
    }
    MapDriver(loop, launch).run();
  }

  [[gnu::noinline]] static void rows(void* const* operands, const Index* sizes, Index begin, Index end) {
    rows(operands, sizes, begin, end, std::make_integer_sequence<int, sizeof...(Known)>{});
  }

 private:
  static constexpr Index known[sizeof...(Known)] = {Known...};
  static constexpr int operand_count = (int{Code::has_operand} + ...);
  static constexpr int width = lanes<std::conditional_t<(Code::is_wide || ...), double, float>>;

  static constexpr bool may_transpose =
      std::is_same_v<boost::mp11::mp_list<typename Code::Op...>, boost::mp11::mp_list<ir::Load, ir::Store>> &&
      (std::is_floating_point_v<typename Code::Element> && ...) && (Rank == 2 || Rank == 3) && known[2 * Rank - 2] == 1;

  static constexpr Index inner_strides[sizeof...(Code)] = {
      (Code::has_operand ? known[(Code::has_operand ? Code::payload + 2 : 1) * Rank - 1] : 0)...};

  /// Rows can run as one if each operand goes on from row to row without a gap, or is the same for all of them.
  static constexpr Index joined = [] {
    if constexpr (Rank > 1 && !IsSerial) {
      constexpr Index length = known[Rank - 1];
      if constexpr (length != unknown && length < 8 * width) {
        constexpr Index row_strides[] = {known[(Code::has_operand ? Code::payload + 2 : 1) * Rank - 2]...};
        if ((Code::joins_rows(length, row_strides[Number], inner_strides[Number]) && ...))
          return rows_to_join(length, width,
                              ((Code::reduces && row_strides[Number] == 0 && inner_strides[Number] == 1) || ...));
      }
    }
    return Index{1};
  }();

  struct Registers : Register<Number, typename InRegister<typename Code::Element, width>::Register>... {};

  static constexpr int reduced_count = (int{Code::reduces} + ...);
  struct Reductions {
    Reduced items[std::size_t{reduced_count} + 1];
    constexpr Reductions() {
      [[maybe_unused]] Reduced* next = items;
      [[maybe_unused]] int table_size = Rank * (1 + operand_count);
      if constexpr (reduced_count > 0) (note_reduction<Code>(next, table_size), ...);
    }
  };
  static constexpr Reductions reductions{};

  struct ElementSizes {
    std::uint8_t items[std::size_t{operand_count}]{};
    constexpr ElementSizes() {
      ((Code::has_operand ? items[Code::has_operand ? Code::payload : 0] = sizeof(typename Code::Element) : 0), ...);
    }
  };
  static constexpr ElementSizes element_sizes{};

  /// A long body fills the processor's window of instructions, so its loads begin too late to hide a cache miss.
  static constexpr unsigned streams = sizeof...(Code) >= 12 ? streams_among(operand_count, Rank, known) : 0;

  /// A sum along a row leaves its register after this many elements, so that no lane adds up many terms in a row.
  static constexpr Index segment = 32 * width;
  static constexpr bool has_segments =
      ((Code::sums && inner_strides[Number] == 0) || ...) && (known[Rank - 1] == unknown || known[Rank - 1] > segment);

  /// The driver cuts a long sum along any axis, so those extents come with each call.
  static constexpr int cut_axes = !(Code::sums || ...) ? 0 : has_segments ? Rank : Rank - 1;

  static constexpr MapLoop loop{rows,    Rank,   operand_count,       sizeof...(Known), sizeof...(Code), IsSerial,
                                segment, joined, element_sizes.items, reductions.items, reduced_count};

  template <int... I>
  [[gnu::always_inline]] static void rows(void* const* operands, const Index* actual, Index begin, Index end,
                                          std::integer_sequence<int, I...> /*sizes*/) {
    // Local copies, which no store of the loop can change, so that they stay in registers.
    const Index sizes[] = {known_or<(I < cut_axes ? unknown : Known)>(actual[I])...};
    Cursor cursors[std::size_t{operand_count}];
#pragma GCC unroll 128
    for (int i = 0; i < operand_count; ++i) cursors[i] = {operands[i], sizes[(i + 2) * Rank - 1]};
    nest<0>(cursors, sizes, begin, end);
  }

  template <int Axis>
  [[gnu::always_inline]] static void nest(const Cursor* cursors, const Index* sizes, Index begin, Index end) {
    if constexpr (Axis + 2 == Rank && joined > 1) {
      constexpr Index length = known[Rank - 1];
      constexpr bool is_repeated[] = {
          (inner_strides[Number] == 1 && known[(Code::has_operand ? Code::payload + 2 : 1) * Rank - 2] == 0)...};
      if (begin >= end) return;
      const Index count = lesser(joined, end - begin);
      alignas(vector_bytes) unsigned char room[std::size_t{operand_count}]
                                              [divide_up(joined * length, width) * vector_bytes];
      Cursor wide[std::size_t{operand_count}];
      (widen<Code, length, is_repeated[Number]>(wide, cursors, room, count), ...);
#pragma GCC unroll 1
      for (Index position = begin; position < end; position += joined) {
        Cursor inner[std::size_t{operand_count}];
        (move_to<Code, Rank>(inner, wide, sizes + Rank + Axis, position), ...);
        row(inner, 0, lesser(joined, end - position) * length);
      }
      if constexpr (reduced_count > 0) (narrow<Code, is_repeated[Number]>(wide, cursors, count, length), ...);
    } else if constexpr (Axis + 1 < Rank) {
#pragma GCC unroll 1
      for (Index position = begin; position < end; ++position) {
        Cursor inner[std::size_t{operand_count}];
        (move_to<Code, Rank>(inner, cursors, sizes + Rank + Axis, position), ...);
        nest<Axis + 1>(inner, sizes, 0, sizes[Axis + 1]);
      }
    } else if constexpr (has_segments) {
#pragma GCC unroll 1
      for (; begin < end; begin += segment) row(cursors, begin, lesser(begin + segment, end));
    } else {
      row(cursors, begin, end);
    }
  }

  [[gnu::always_inline]] static void row(const Cursor* cursors, Index begin, Index end) {
    constexpr bool has_tail = known[Rank - 1] == unknown || known[Rank - 1] % width != 0;
    Registers registers;
    if constexpr (reduced_count > 0) (start_row<Code, width, inner_strides[Number]>(value_of<Number>(registers)), ...);
    // One body serves whole vectors and the tail: a second copy would double the time to compile it.
#pragma GCC unroll 1
    for (Index column = begin; column < end; column += width) {
      const Index count = has_tail && __builtin_expect(end - column < width, 0) ? end - column : width;
      if constexpr (streams != 0)
        prefetch_streams(streams, std::bit_width(streams), cursors, element_sizes.items, column);
      (execute<Number, width, inner_strides[Number]>(Code{}, registers, cursors, column, count), ...);
    }
    if constexpr (reduced_count > 0)
      (end_row<Code, width, inner_strides[Number]>(value_of<Number>(registers), cursors), ...);
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
