// First-order linear recurrences along the middle axis of [outer, length, inner].
#ifndef STATIGRAD_ISA

#include <cstdint>
#include <type_traits>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/plan/geometry.hpp>

#define STATIGRAD_KERNELS "recurrence.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Each step waits for the one before it, so a block of sequences advances together: neighbouring columns, or if there
/// is only one, a few rows. The state of floats is a double, and that of integers wraps round.
template <bool HasTerms, bool IsReversed, class T>
void recur(const ir::AxisGeometry<Index> geometry, const T* factors, const T* terms, T* before) {
  using State = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
  constexpr Index most_columns = 64;
  constexpr Index most_rows = 4;
  const Index length = geometry.length;
  const Index inner = geometry.inner;
  const auto advance = [=](Index first, auto count, auto gap) {
    State states[most_columns];
    for (Index i = 0; i < count; ++i) states[i] = HasTerms ? 0 : 1;
    for (Index step = 0; step < length; ++step) {
      const Index start = first + (IsReversed ? length - 1 - step : step) * inner;
      for (Index i = 0; i < count; ++i) {
        const Index at = start + i * gap;
        before[at] = static_cast<T>(states[i]);
        states[i] *= static_cast<State>(factors[at]);
        if constexpr (HasTerms) states[i] += static_cast<State>(terms[at]);
      }
    }
  };
  constexpr std::integral_constant<Index, 1> one;
  const Index blocks = divide_up(inner, most_columns);
  parallel_for(geometry.outer * blocks, threads_for(4 * geometry.outer * length * inner),
               [&](Index task, Index end, int /*thread*/) {
                 if (inner == 1) {
                   for (; task + most_rows <= end; task += most_rows)
                     advance(task * length, std::integral_constant<Index, most_rows>{}, length);
                   for (; task < end; ++task) advance(task * length, one, one);
                 }
                 for (; task < end; ++task) {
                   const Index column = task % blocks * most_columns;
                   advance(task / blocks * length * inner + column, lesser(most_columns, inner - column), one);
                 }
               });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
