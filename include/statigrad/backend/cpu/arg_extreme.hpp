#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/plan/geometry.hpp>

#define STATIGRAD_KERNELS "arg_extreme.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// The position of the first extreme along the middle axis of [outer, length, inner], in one pass.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// The first NaN beats all.
template <bool IsMax, class T>
[[gnu::always_inline]] inline bool beats(T value, T best) {
  return !(IsMax ? value <= best : value >= best) && best == best;  // NOLINT(misc-redundant-expression)
}

/// Few blocks of a long row hold a new extreme, and the test for one vectorises.
template <bool IsMax, class T>
Index extreme_of_row(const T* row, Index length) {
  constexpr Index block = 64;
  Index position = 0;
  T best = row[0];
  for (Index first = 0; first < length; first += block) {
    const Index end = lesser(first + block, length);
    int winners = 0;
    for (Index i = first; i < end; ++i) winners += int{beats<IsMax>(row[i], best)};
    for (Index i = first; i < end && winners > 0; ++i) {
      if (beats<IsMax>(row[i], best)) best = row[position = i];
    }
  }
  return position;
}

template <bool IsMax, class T>
void arg_extreme(const ir::AxisGeometry<Index> geometry, const T* x, Index* positions) {
  constexpr Index block = 64;
  const Index length = geometry.length;
  const Index inner = geometry.inner;
  const Index blocks = divide_up(inner, block);
  parallel_for(geometry.outer * blocks, threads_for(4 * geometry.outer * length * inner),
               [&](Index begin, Index end, int /*thread*/) {
                 for (Index task = begin; task < end; ++task) {
                   const Index first = task % blocks * block;
                   const Index count = lesser(block, inner - first);
                   const T* columns = x + task / blocks * length * inner + first;
                   Index* found = positions + task / blocks * inner + first;
                   if (inner == 1) {
                     *found = extreme_of_row<IsMax>(columns, length);
                     continue;
                   }
                   T best[block];
                   copy_elements(columns, count, best);
                   clear(found, count);
                   for (Index step = 1; step < length; ++step) {
                     for (Index i = 0; i < count; ++i) {
                       const T value = columns[step * inner + i];
                       const bool wins = beats<IsMax>(value, best[i]);
                       found[i] = wins ? step : found[i];
                       best[i] = wins ? value : best[i];
                     }
                   }
                 }
               });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
