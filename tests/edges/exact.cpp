#include "exact.hpp"

#include <cmath>
#include <cstddef>
#include <limits>
#include <random>
#include <sstream>

#include <boost/math/special_functions/digamma.hpp>

#include "formulas.hpp"

namespace exact {
namespace {

/// Within 8 roundings, or as small as the numbers that are flushed to zero. A gradient is a product of several
/// factors, so it may overflow a little early.
template <class T>
bool is_right(T actual, Expected expected, Real factor) {
  using Limits = std::numeric_limits<T>;
  const Real number = expected.number * factor;
  if (std::isnan(number)) return true;
  const Real overflow = Limits::max() / (factor * factor);
  if (std::isinf(actual)) return std::abs(number) > overflow && (actual > 0) == (number > 0);
  const Real size = std::abs(number) + expected.terms * factor;
  return std::isfinite(number) && std::abs(actual - number) <= 8 * (Limits::epsilon() * size + Real{Limits::min()});
}

}  // namespace

Real digamma(Real x) { return std::isinf(x) ? x : boost::math::digamma(x); }

template <class T>
Arguments<T> arguments(bool with_infinities) {
  using Limits = std::numeric_limits<T>;
  const T most = Limits::max();
  const T least = Limits::min();
  std::vector<T> sizes{least, std::sqrt(least), Limits::epsilon(), std::sqrt(most), most / 4, most};
  // Around the ends of exp's range, and where functions saturate or change their method.
  for (const T end : {std::log(most), -std::log(least)}) {
    sizes.insert(sizes.end(), {end - T{0.25}, std::nextafter(end, T{0}), end, std::nextafter(end, most), end + 1});
  }
  for (const double size : {1e-30, 1e-10, 1e-4, 0.5, 1.0, 2.0, 3.0, 4.0, 8.0, 20.0, 100.0, 3e4, 1e10, 1e20, 1e30}) {
    sizes.push_back(static_cast<T>(size));
  }
  // Around the end of the inverse functions' range, halves, and the last numbers that are not whole.
  sizes.insert(sizes.end(), {std::nextafter(T{1}, T{0}), std::nextafter(T{1}, most), std::nextafter(T{0.5}, T{0}),
                             T{1.5}, T{2.5}, 1 / Limits::epsilon() - T{0.5}, 1 / Limits::epsilon() + 1});
  if (with_infinities) sizes.push_back(Limits::infinity());
  std::vector<T> numbers{0};
  for (const T size : sizes) numbers.insert(numbers.end(), {size, -size});

  Arguments<T> pairs;
  for (const T a : numbers) {
    pairs.a.insert(pairs.a.end(), numbers.size(), a);
    pairs.b.insert(pairs.b.end(), numbers.begin(), numbers.end());
  }
  std::mt19937_64 random(13);
  const auto draw = [&](int widest) {
    const int exponent = static_cast<int>(random() % static_cast<unsigned>(2 * widest)) - widest;
    const Real size = std::ldexp(1 + std::ldexp(static_cast<Real>(random()), -64), exponent);
    return static_cast<T>(random() % 2 == 0 ? size : -size);
  };
  for (int i = 0; i < 4000; ++i) {
    const int widest = i % 2 == 0 ? 10 : -Limits::min_exponent;
    pairs.a.push_back(draw(widest));
    pairs.b.push_back(draw(widest));
  }
  return pairs;
}

template <class T>
std::string faults(std::string_view name, const Arguments<T>& arguments, const Results<T>& results) {
  const Formula formula = formulas.at(name);
  std::ostringstream text;
  text.precision(std::numeric_limits<T>::max_digits10);
  int count = 0;
  for (std::size_t i = 0; i < arguments.a.size() && count < 3; ++i) {
    const T a = arguments.a[i];
    const T b = arguments.b[i];
    const auto judge = [&](const char* what, T actual, Expected expected, Real factor) {
      if (is_right(actual, expected, factor)) return;
      ++count;
      text << name << " at " << a << ", " << b << ": " << what << " is " << actual << ", not "
           << expected.number * factor << '\n';
    };
    const Point point = formula(a, b, {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()});
    judge("the value", results.value[i], point.value, 1);
    judge("the first gradient", results.gradient_of_a[i], point.slope_a, incoming);
    judge("the second gradient", results.gradient_of_b[i], point.slope_b, incoming);
  }
  return text.str();
}

template Arguments<float> arguments(bool);
template Arguments<double> arguments(bool);
template std::string faults(std::string_view, const Arguments<float>&, const Results<float>&);
template std::string faults(std::string_view, const Arguments<double>&, const Results<double>&);

}  // namespace exact
