#ifndef STATIGRAD_ISA

#include <cstddef>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/simd/lanes.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/backend/sweep.hpp>

#define STATIGRAD_KERNELS "sweep.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// A Sweep as a vector loop.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

template <class T, class Rules>
class SweepLoop {
 public:
  static void run(const Rules& rules, const SweepArrays& arrays) {
    constexpr Index line = line_elements<T>;
    constexpr Index work_per_element = 8 * Index{1 + Rules::rows};
    parallel_for(
        divide_up(arrays.size, line), threads_for(arrays.size * work_per_element),
        [&](Index begin, Index end, int) { range(rules, arrays, begin * line, lesser(end * line, arrays.size)); });
  }

 private:
  [[gnu::flatten, gnu::noinline]] static void range(const Rules& shared, const SweepArrays& given, Index begin,
                                                    Index end) {
    // No store can reach a copy, so the settings and addresses stay in registers.
    const Rules rules = shared;
    const SweepArrays arrays = given;
    for (; begin + lanes<T> <= end; begin += lanes<T>) {
      at(rules, arrays, begin, [](const T* from) { return load(from); }, [](T* to, auto x) { store(to, x); });
    }
    if (const Index rest = end - begin; rest > 0) {
      at(
          rules, arrays, begin, [&](const T* from) { return load_first(from, rest); },
          [&](T* to, auto x) { store_first(to, x, rest); });
    }
  }

  /// Rows of state are padded, and so always hold a whole vector.
  static void at(const Rules& rules, const SweepArrays& arrays, Index i, auto read, auto write) {
    T* const weights = static_cast<T*>(arrays.weight) + i;
    T* const gradients = static_cast<T*>(arrays.gradient) + i;
    T* const states = static_cast<T*>(arrays.state) + i;
    const Lanes<T> weight = read(weights);
    Lanes<T> gradient = read(gradients);
    Lanes<T> state[std::size_t{Rules::rows} + 1];
#pragma GCC unroll 16
    for (int row = 0; row < Rules::rows; ++row) state[row] = load(states + row * arrays.row_stride);
    rules(gradient, weight, state);
#pragma GCC unroll 16
    for (int row = 0; row < Rules::rows; ++row) store(states + row * arrays.row_stride, state[row].values);
    write(Rules::is_last ? weights : gradients, (Rules::is_last ? weight - gradient : gradient).values);
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
