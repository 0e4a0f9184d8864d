// Cumulative sums along the middle axis of [outer, length, inner].
#ifndef STATIGRAD_ISA

#include <type_traits>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/threads.hpp>

#define STATIGRAD_KERNELS "running_sum.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Floats are added up as doubles, so that the error does not grow with the length.
template <class T>
void running_sum(Index outer, Index length, Index inner, const T* x, T* y) {
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, T>;
  constexpr Index block = 64;
  const Index blocks = divide_up(inner, block);
  parallel_for(outer * blocks, threads_for(4 * outer * length * inner), [&](Index begin, Index end, int /*thread*/) {
    for (Index task = begin; task < end; ++task) {
      const Index first = task % blocks * block;
      const Index count = lesser(block, inner - first);
      Total totals[block];
      clear(totals, count);
      for (Index step = 0, at = task / blocks * length * inner + first; step < length; ++step, at += inner) {
        for (Index i = 0; i < count; ++i) y[at + i] = static_cast<T>(totals[i] += x[at + i]);
      }
    }
  });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
