#pragma once

#include <cmath>

#include <statigrad/support/floats.hpp>

// The derivatives of the logarithm of the gamma function, which the C library lacks. Order 0 is digamma.
namespace reference {

using statigrad::detail::infinity;
using statigrad::detail::is_nan;
using statigrad::detail::not_a_number;

/// A recurrence moves x, which is not negative, out to where the asymptotic series converges quickly.
inline double polygamma_from_zero_on(int order, double x) {
  const auto power = [order](double base) {
    double product = 1;
    for (int i = 0; i < order; ++i) product *= base;
    return product;
  };
  // The sum of 1 / (x + k)^(order + 1) over all k from 0 on; at order 0, what is left of it after its divergence.
  double sum = 0;
  for (; x < 10 + 2 * order; x += 1) sum += power(1 / x) / x;

  constexpr double bernoulli[] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6, -3617. / 510};
  const double inverse = 1 / x;
  double series = inverse / 2;
  double factor = (order + 1) * inverse * inverse / 2;
  for (int k = 2; const double number : bernoulli) {
    series += number * factor;
    factor *= (order + k) * (order + k + 1) * inverse * inverse / ((k + 1) * (k + 2));
    k += 2;
  }
  sum += order == 0 ? series - std::log(x) : (series + 1. / order) * power(inverse);
  for (int i = 1; i <= order; ++i) sum *= -i;
  return -sum;
}

inline double polygamma(int order, double x) {
  const bool is_odd = order % 2 != 0;
  if (is_nan(x)) return x;
  if (x == 0) return is_odd ? infinity<double> : std::copysign(infinity<double>, -x);
  if (x > 0) return polygamma_from_zero_on(order, x);
  if (x == std::floor(x)) return is_odd ? infinity<double> : not_a_number;
  // The cotangent in the reflection formula has the period 1, so it is that of the fraction of x.
  const double mirrored = polygamma_from_zero_on(order, 1 - x) - polygamma_from_zero_on(order, std::ceil(x) - x);
  return polygamma_from_zero_on(order, x - std::floor(x)) + (is_odd ? -mirrored : mirrored);
}

}  // namespace reference
