// The errors that docs/operators.md states. The reference is the C library in long double.
#include <statigrad/backend/cpu/float_mode.hpp>
#include <statigrad/backend/cpu/simd/math.hpp>
#include <statigrad/ops/hyperbolic.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <iomanip>
#include <limits>
#include <numbers>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "checks.hpp"

namespace vector_math_test {

using namespace kernel_checks;
namespace ir = statigrad::detail::ir;
using Real = long double;
using Reference = Real (*)(Real, Real);

/// ULP_SAMPLES=1000000 gives the longer run from which the manual's table comes.
int samples() {
  const char* wanted = std::getenv("ULP_SAMPLES");  // NOLINT(concurrency-mt-unsafe)
  return wanted != nullptr ? std::stoi(wanted) : 2000;
}

template <class T>
using Pairs = std::vector<std::pair<T, T>>;

/// All pairs of special numbers, and seeded ones: of every magnitude, moderate, beside 1, and beside quarter turns.
template <class T>
Pairs<T> arguments() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> special{Limits::quiet_NaN()};
  for (const double size : {0.0, double{Limits::min()}, 1e-30, 1e-9, 0.5, 1.0, 2.0, 3.0, 4.0, 8.0, 200.0, 1e4, 1e30,
                            1 / double{Limits::epsilon()} + 1, double{Limits::max()}, double{Limits::infinity()}}) {
    special.insert(special.end(), {static_cast<T>(size), static_cast<T>(-size)});
  }
  Pairs<T> pairs;
  for (const T a : special) {
    for (const T b : special) pairs.emplace_back(a, b);
  }
  std::mt19937_64 random(15);
  const auto within = [&](Real size) { return size * (std::ldexp(static_cast<Real>(random()), -63) - 1); };
  const auto up_to_power = [&](int power) { return std::copysign(std::exp2(within(power)), within(1)); };
  const Real log_of_most = std::log(Real{Limits::max()});
  for (int i = samples(); i > 0; --i) {
    pairs.emplace_back(up_to_power(-Limits::min_exponent), up_to_power(-Limits::min_exponent));
    pairs.emplace_back(up_to_power(30), up_to_power(6));
    pairs.emplace_back(within(1), within(1));
    pairs.emplace_back(within(10), std::round(within(20)));
    pairs.emplace_back(within(1.01L * log_of_most), within(10));
    pairs.emplace_back(std::round(up_to_power(30)) * std::numbers::pi_v<Real> / 2, within(10));
    // Powers over the whole range.
    const auto base = static_cast<T>(1 + within(0.5) * std::min(1.L, std::abs(up_to_power(20))));
    pairs.emplace_back(base, within(1.01L * log_of_most) / std::log(Real{base}));
  }
  return pairs;
}

/// In units of the last place of the exact result, or of `least_size` if that is larger. Denormal terms count as zero.
template <class T>
Real ulps(T actual, Real exact, Real least_size) {
  using Limits = std::numeric_limits<T>;
  constexpr Real wrong = std::numeric_limits<Real>::infinity();
  if (std::isnan(exact) || std::isnan(actual)) return std::isnan(exact) && std::isnan(actual) ? 0 : wrong;
  if (least_size == 0 && std::signbit(actual) != std::signbit(exact)) return wrong;
  if (actual == static_cast<T>(exact) ||
      (std::abs(exact) < 16 * Limits::min() && std::abs(actual - exact) <= Limits::min()))
    return 0;
  if (std::isinf(exact) || std::isinf(actual) || (exact == 0 && least_size == 0)) return wrong;
  return std::abs(actual - exact) /
         std::ldexp(Real{Limits::epsilon()}, std::ilogb(std::max(std::abs(exact), least_size)));
}

template <class T>
using Kernel = void (*)(const T* a, const T* b, T* y);

template <class T, int Lanes, class Function>
void on_vectors(const T* a, const T* b, T* y) {
  for (int i = 0; i < cpu::lanes<T>; i += Lanes) {
    cpu::store(y + i, Function{}(cpu::load<T, Lanes>(a + i), cpu::load<T, Lanes>(b + i)));
  }
}

template <class T>
std::vector<T> results(Kernel<T> kernel, const Pairs<T>& pairs) {
  constexpr auto width = static_cast<std::size_t>(cpu::lanes<T>);
  std::vector<T> y(pairs.size() + width);
  const cpu::KernelMode mode;
  for (std::size_t first = 0; first < pairs.size(); first += width) {
    T a[width];
    T b[width];
    for (std::size_t i = 0; i < width; ++i) std::tie(a[i], b[i]) = pairs[(first + i) % pairs.size()];
    kernel(a, b, &y[first]);
  }
  return y;
}

template <class T>
void check_error(const char* name, double bound, Kernel<T> whole, Kernel<T> half, Reference exact, Reference terms) {
  static const Pairs<T> pairs = arguments<T>();
  const std::vector<T> y[] = {results(whole, pairs), results(half, pairs)};
  Real worst = 0;
  std::size_t at = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const Real expected = exact(pairs[i].first, pairs[i].second);
    const Real least_size = terms != nullptr ? terms(pairs[i].first, pairs[i].second) : 0;
    const Real error = std::max(ulps(y[0][i], expected, least_size), ulps(y[1][i], expected, least_size));
    if (error > worst) std::tie(worst, at) = std::pair{error, i};
  }
  INFO(name << " of " << std::setprecision(17) << pairs[at].first << ", " << pairs[at].second << " is " << y[0][at]);
  CHECK(static_cast<double>(worst) <= bound);
}

/// Tries whole vectors, and the half vectors of a loop that mixes types.
template <class T, class Function>
void check(const char* name, double bound, Function /*function*/, Reference exact, Reference terms = nullptr) {
  check_error<T>(name, bound, on_vectors<T, cpu::lanes<T>, Function>, on_vectors<T, cpu::lanes<double>, Function>,
                 exact, terms);
}

#define UNARY(function, bound) \
  check<TestType>(             \
      #function, bound, [](auto x, auto) { return cpu::function(x); }, [](Real x, Real) { return std::function(x); })
#define BINARY(function, bound)                                             \
  check<TestType>(                                                          \
      #function, bound, [](auto a, auto b) { return cpu::function(a, b); }, \
      [](Real a, Real b) { return std::function(a, b); })
#define FORMULA(function, Rule, bound)                                                      \
  check<TestType>(                                                                          \
      #function, bound, [](auto x, auto) { return ir::Rule::apply(cpu::VectorMath{}, x); }, \
      [](Real x, Real) { return std::function(x); })

TEMPLATE_TEST_CASE("functions of vectors keep their errors in ulps, and the C library's special cases", "", float,
                   double) {
  UNARY(abs, 0);
  UNARY(floor, 0);
  UNARY(sqrt, 0.51);
  UNARY(exp, 1.5);
  UNARY(expm1, 2.5);
  UNARY(log, 1.5);
  UNARY(log1p, 1.5);
  UNARY(log2, 2);
  UNARY(log10, 2.5);
  UNARY(tanh, 3);
  UNARY(erf, 2.5);
  UNARY(sin, 2.5);
  UNARY(cos, 2.5);
  UNARY(tan, 4);
  UNARY(lgamma, 8);
  BINARY(pow, 1.5);
  BINARY(atan2, 4);
  BINARY(fmod, 0);
  check<TestType>(
      "sigmoid", 3, [](auto x, auto) { return cpu::sigmoid(x); }, [](Real x, Real) { return 1 / (1 + std::exp(-x)); });
}

TEMPLATE_TEST_CASE("the formulas that are made of them keep their errors in ulps", "", float, double) {
  FORMULA(sinh, Hyperbolic<true>, 4);
  FORMULA(cosh, Hyperbolic<false>, 4);
  FORMULA(asinh, Asinh, 4);
  FORMULA(acosh, Acosh, 4);
  FORMULA(atanh, Atanh, 4);
  FORMULA(atan, Atan, 4);
  FORMULA(asin, Arc<true>, 4);
  FORMULA(acos, Arc<false>, 4);
}

/// The C library has none. This is the sum that defines it, with Euler and Maclaurin's formula for its tail.
template <int Order>
Real polygamma(Real x, Real /*unused*/) {
  constexpr Real endless = std::numeric_limits<Real>::infinity();
  if (x == 0) return Order == 1 ? endless : std::copysign(endless, -x);
  if (x < 0 && x == std::floor(x)) return Order == 1 ? endless : std::numeric_limits<Real>::quiet_NaN();
  if (x < 0) {
    const Real angle = std::numbers::pi_v<Real> * (x - std::round(x));
    const Real pole = std::numbers::pi_v<Real> / std::sin(angle);
    return Order == 1 ? pole * pole - polygamma<1>(1 - x, 0) : polygamma<0>(1 - x, 0) - pole * std::cos(angle);
  }
  Real sum = 0;
  for (; x < 100; x += 1) sum += Order == 1 ? 1 / (x * x) : -1 / x;
  const Real z = 1 / (x * x);
  return sum + (Order == 1 ? z / 2 + (1 + z * (1.L / 6 + z * (-1.L / 30 + z * (1.L / 42 - z / 30)))) / x
                           : std::log(x) - 0.5L / x - z * (1.L / 12 + z * (-1.L / 120 + z / 252)));
}

TEMPLATE_TEST_CASE("digamma and its derivative keep their errors in ulps", "", float, double) {
  check<TestType>(
      "digamma", 8, [](auto x, auto) { return cpu::polygamma(cpu::splat_like(x, 0), x); }, polygamma<0>,
      [](Real x, Real) { return 2 + std::log1p(std::abs(x)); });
  check<TestType>("trigamma", 6, [](auto x, auto) { return cpu::polygamma(cpu::splat_like(x, 1), x); }, polygamma<1>);
}

TEMPLATE_TEST_CASE("powers and logarithms are exact where the result is a small whole number", "", float, double) {
  const auto all = [](auto number) { return cpu::splat(static_cast<TestType>(number)); };
  for (int base = 2; base < 100; ++base) {
    double power = 1;
    for (int n = 0; power < 1 / double{std::numeric_limits<TestType>::epsilon()}; ++n, power *= base) {
      if (double{cpu::pow(all(base), all(n))[0]} != power) FAIL_CHECK(base << " to the " << n);
      if (base == 2) CHECK(double{cpu::log2(all(power))[0]} == n);
      if (base == 10) CHECK(double{cpu::log10(all(power))[0]} == n);
    }
  }
}

}  // namespace vector_math_test
