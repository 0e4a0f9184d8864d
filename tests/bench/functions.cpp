// The time of each function of vectors beside the C library's, in nanoseconds for an element of an array in the cache.
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <random>
#include <vector>

#include <statigrad/backend/cpu/float_mode.hpp>
#include <statigrad/backend/cpu/simd/math.hpp>

#include "timing.hpp"

namespace {

namespace cpu = statigrad::detail::cpu;

template <class T>
void compare_in(double low, double high, auto of_vectors, auto of_numbers) {
  constexpr std::size_t size = 1024;
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(low, high);
  std::vector<T> numbers(3 * size);
  for (T& number : numbers) number = static_cast<T>(uniform(random));
  const T* a = numbers.data();
  const T* b = a + size;
  T* y = &numbers[2 * size];
  const auto [ours, theirs] = bench::medians_in_turns(
      0.03,
      [=] {
        for (std::size_t i = 0; i < size; i += cpu::lanes<T>) {
          cpu::store(y + i, of_vectors(cpu::load(a + i), cpu::load(b + i)));
        }
        asm volatile("" : : "r"(y) : "memory");
      },
      [=] {
        for (std::size_t i = 0; i < size; ++i) y[i] = of_numbers(a[i], b[i]);
        asm volatile("" : : "r"(y) : "memory");
      });
  std::printf(" %6.2f | %6.2f |", ours * 1e9 / size, theirs * 1e9 / size);
}

void compare(const char* name, double low, double high, auto of_vectors, auto of_numbers) {
  std::printf("| %-7s |", name);
  compare_in<float>(low, high, of_vectors, of_numbers);
  compare_in<double>(low, high, of_vectors, of_numbers);
  std::puts("");
}

}  // namespace

#define COMPARE(function, low, high, ...)                                                               \
  compare(                                                                                              \
      #function, low, high, [](auto a, [[maybe_unused]] auto b) { return cpu::function(__VA_ARGS__); }, \
      [](auto a, [[maybe_unused]] auto b) { return std::function(__VA_ARGS__); })

int main() {
  const cpu::KernelMode mode;
  std::puts("| function | float | C library | double | C library |\n|---|---|---|---|---|");
  compare(
      "sigmoid", -5, 5, [](auto x, auto) { return cpu::sigmoid(x); },
      [](auto x, auto) { return 1 / (1 + std::exp(-x)); });
  COMPARE(tanh, -5, 5, a);
  COMPARE(exp, -5, 5, a);
  COMPARE(expm1, -5, 5, a);
  COMPARE(erf, -3, 3, a);
  COMPARE(log, 0.01, 10, a);
  COMPARE(log1p, 0.01, 10, a);
  COMPARE(log2, 0.01, 10, a);
  COMPARE(log10, 0.01, 10, a);
  COMPARE(pow, 0.01, 10, a, b);
  COMPARE(sin, -10, 10, a);
  COMPARE(cos, -10, 10, a);
  COMPARE(tan, -10, 10, a);
  COMPARE(atan2, -10, 10, a, b);
  COMPARE(fmod, -10, 10, a, b);
  COMPARE(lgamma, 0.01, 20, a);  // NOLINT(concurrency-mt-unsafe)
}
