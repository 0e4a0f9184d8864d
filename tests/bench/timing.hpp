#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <ctime>
#include <limits>
#include <vector>

#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>

namespace bench {

/// The median seconds of one call of each action, over at least ten calls and that many seconds. The actions take
/// turns, so that a change in the machine's speed meets them all.
template <class... Action>
std::array<double, sizeof...(Action)> medians_in_turns(double duration, Action&&... actions) {
  using Clock = std::chrono::steady_clock;
  std::array<std::vector<double>, sizeof...(Action)> samples;
  const auto time = [](auto& action, std::vector<double>& own) {
    const auto start = Clock::now();
    action();
    own.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  };
  const auto deadline = Clock::now() + std::chrono::duration<double>(duration);
  while (samples[0].size() < 10 || Clock::now() < deadline) {
    auto own = samples.begin();
    (time(actions, *own++), ...);
  }
  std::array<double, sizeof...(Action)> medians{};
  std::ranges::transform(samples, medians.begin(), [](std::vector<double>& own) {
    const auto middle = own.begin() + std::ssize(own) / 2;
    std::nth_element(own.begin(), middle, own.end());
    return *middle;
  });
  return medians;
}

double median_seconds(double duration, auto&& action) { return medians_in_turns(duration, action)[0]; }

/// The least processor time of one call, in seconds, over at least five calls and that many seconds. On one thread,
/// other programs hardly disturb it.
double least_cpu_seconds(double duration, auto&& action) {
  const auto now = [] { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; };
  const double deadline = now() + duration;
  double least = std::numeric_limits<double>::infinity();
  for (int calls = 0; calls < 5 || now() < deadline; ++calls) {
    const double start = now();
    action();
    least = std::min(least, now() - start);
  }
  return least;
}

inline void use_one_thread() {
#if defined(_OPENMP)
  omp_set_num_threads(1);
#endif
}

/// The float operations per second of a loop of bare multiply-adds, on as many threads as kernels may use.
inline double peak_flops() {
  namespace cpu = statigrad::detail::cpu;
  constexpr int chains = 12;
  constexpr int rounds = 100000;
  const int threads = cpu::available_threads();
  const double seconds = median_seconds(0.2, [&] {
    cpu::parallel_for(threads, threads, [](statigrad::Index, statigrad::Index, int) {
      const volatile float half = 0.5F;
      const auto factor = cpu::splat<float>(half);
      cpu::Vector<float> sums[chains];
      for (auto& sum : sums) sum = cpu::splat<float>(half);
      for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
        for (auto& sum : sums) sum = cpu::multiply_add(sum, factor, factor);
      }
      [[maybe_unused]] volatile float sink = 0;
      for (const auto& sum : sums) sink = cpu::sum_lanes(sum);
    });
  });
  return 2.0 * chains * rounds * cpu::lanes<float> * threads / seconds;
}

}  // namespace bench
