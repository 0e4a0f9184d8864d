#include <statigrad/backend/cpu/simd/vector_math.hpp>

#include <cmath>
#include <limits>
#include <vector>

#include "checks.hpp"

namespace {

using namespace kernel_checks;

template <class T>
std::vector<T> special_numbers() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> numbers{Limits::quiet_NaN()};
  for (const double size : {0.0, 1e-30, 1e-9, 0.5, 1.0, 2.0, 3.0, 4.0, 200.0, 1e4, 1e30, double{Limits::infinity()}}) {
    numbers.push_back(static_cast<T>(size));
    numbers.push_back(static_cast<T>(-size));
  }
  return numbers;
}

/// Compares whole vectors, and the half vectors of a loop that mixes types, with the C library.
template <class T>
void require_close(const char* name, auto of_vectors, auto exact, auto... x) {
  constexpr double tolerance = 4 * std::numeric_limits<T>::epsilon();
  const auto expected = static_cast<T>(exact(double{x}...));
  for (const T actual : {of_vectors(cpu::splat(x)...)[1], of_vectors(cpu::splat<T, cpu::lanes<double>>(x)...)[1]}) {
    const bool is_close = std::isfinite(expected) && std::abs(actual - expected) <= tolerance * std::abs(expected);
    if (actual == expected || is_close || (std::isnan(actual) && std::isnan(expected))) continue;
    FAIL_CHECK(name << " of" << (std::string() + ... + (" " + std::to_string(x))) << " is " << actual << ", not "
                    << expected);
  }
}

}  // namespace

#define COMPARE(function, ...)                                                                                 \
  require_close<TestType>(                                                                                     \
      #function, [](auto... v) { return cpu::function(v...); }, [](auto... v) { return std::function(v...); }, \
      __VA_ARGS__)

TEMPLATE_TEST_CASE("functions of vectors are within a few roundings of the C library, also at 0, infinity and NaN", "",
                   float, double) {
  std::vector<TestType> numbers = special_numbers<TestType>();
  for (int i = -500; i <= 500; ++i) numbers.push_back(static_cast<TestType>(i * 0.0123));
  for (const TestType x : numbers) {
    COMPARE(abs, x);
    COMPARE(sqrt, x);
    COMPARE(exp, x);
    COMPARE(log, x);
    COMPARE(log1p, x);
    COMPARE(sin, x);
    COMPARE(cos, x);
    COMPARE(erf, x);
    for (const TestType y : special_numbers<TestType>()) {
      // Results below the normal range count as zero.
      if (std::fpclassify(std::pow(x, y)) != FP_SUBNORMAL) COMPARE(pow, x, y);
    }
  }
  CHECK_FALSE(std::signbit(cpu::abs(cpu::splat(TestType{-0.0}))[0]));
}
