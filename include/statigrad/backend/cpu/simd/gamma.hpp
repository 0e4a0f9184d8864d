#ifndef STATIGRAD_ISA

#include <cmath>
#include <initializer_list>
#include <numbers>

#include <statigrad/backend/cpu/simd/logarithm.hpp>
#include <statigrad/backend/cpu/simd/rounding.hpp>
#include <statigrad/backend/cpu/simd/trigonometric.hpp>

#define STATIGRAD_KERNELS "simd/gamma.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// The logarithm of the gamma function, and its derivatives. Floats are computed in double.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Applies a function of doubles to a register of them at a time.
template <class V>
V in_double(V x, auto function) {
  constexpr int width = lanes<double>;
  if constexpr (lane_count<V> == width) {
    return __builtin_convertvector(function(__builtin_convertvector(x, Vector<double, width>)), V);
  } else {
    float numbers[lane_count<V>];
    store(numbers, x);
    for (float* half : {numbers, numbers + width}) store(half, in_double(load<float, width>(half), function));
    return load<float, lane_count<V>>(numbers);
  }
}

/// For x that is not negative. Below 8, the recurrence leads to 1 + u between the zeros at 1 and 2, which are factored
/// out of the polynomial. From there on it is Stirling's series.
template <class V>
V lgamma_from_zero_on(V x) {
  const V one = splat_like(x, 1);
  const V u = in_order(x - floor(x));
  V product = one;
  for (int k = 1; k < 7; ++k) product = in_order(product * at_least(in_order(x - splat_like(x, k)), 1));
  const auto is_far = x >= 8;
  const V logarithm = log((is_far | (x < 1)) ? x : product);
  const V quotient =
      long_polynomial(in_order(u - 0.5),
                      {0.4831289505409809,    -0.14595989591430594,   0.06291140107456945,    -0.03130848750105282,
                       0.016797098630837448,  -0.009425622444840515,  0.0054464578564080626,  -0.0032120742206338377,
                       0.00192291593680345,   -0.0011644113726070452, 0.0007115239852444802,  -0.0004380352377260672,
                       0.0002712734188596436, -0.0001685711907949519, 0.00010556387816620896, -6.793991350610182e-05,
                       4.236498300139654e-05, -2.148194055315453e-05, 1.4363511424010439e-05, -1.8533063918714584e-05,
                       1.1243309734941206e-05});
  const V near = fused(in_order(u * in_order(u - 1)), quotient, x < 1 ? -logarithm : logarithm);
  const V inverse = divide(one, x);
  const V series =
      polynomial(in_order(inverse * inverse), 0.08333333333333309, -0.002777777777349336, 0.0007936505735051146,
                 -0.0005951892774798045, 0.0008364338008728182, -0.0016328737007392574);
  constexpr double constant = 0.4189385332046727;  // (log(2 pi) - 1) / 2
  return is_far ? fused(in_order(x - 0.5), in_order(logarithm - 1), fused(series, inverse, splat_like(x, constant)))
                : near;
}

template <class V>
V lgamma(V x) {
  return in_double(x, [](auto wide) {
    const auto is_negative = wide < 0;
    const auto y = lgamma_from_zero_on(is_negative ? in_order(1 - wide) : wide);
    if (!any_lane(is_negative)) return y;
    // The reflection formula. Beside the zeros its terms cancel, and the C library takes over.
    const auto fraction = magnitude(in_order(wide - round(wide)));
    const auto pole = -log(in_order(sin(in_order(fraction * std::numbers::pi)) * std::numbers::inv_pi));
    const auto reflected = ((fraction == 0) | (wide < -0x1p52)) ? splat_like(y, infinity<double>) : in_order(pole - y);
    const auto cancels = is_negative & (magnitude(reflected) < pole * (is_float_vector<V> ? 1e-6 : 1));
    const auto result = is_negative ? reflected : y;
    // std::lgamma writes to a global variable, for which threads would race.
    const auto of_number = [](double v) {
      int sign = 0;
      return ::lgamma_r(v, &sign);
    };
    return any_lane(cancels) ? with_rare_lanes(result, cancels, of_number, wide) : result;
  });
}

/// A recurrence moves x, which is not negative, out to where the asymptotic series converges quickly.
template <class V>
V polygamma_from_zero_on(int order, V x) {
  const V one = splat_like(x, 1);
  const auto times_power = [order](V product, V base) {
    for (int i = 0; i < order; ++i) product = in_order(product * base);
    return product;
  };
  // The sum of 1 / (x + k)^(order + 1) over all k from 0 on; at order 0, what is left of it after its divergence. Each
  // lane takes the same number of terms, the least first.
  const int terms = 10 + 2 * order;
  const V far = in_order(x + splat_like(x, terms));
  const V inverse = divide(one, far);
  const V square = in_order(inverse * inverse);
  constexpr double bernoulli[] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6, -3617. / 510};
  V series{};
  for (int k = 16; k > 0; k -= 2) {
    const double factor = (order + k - 1.) * (k == 2 ? 1 : order + k - 2.) / (k * (k - 1));
    series = in_order(in_order(series + bernoulli[k / 2 - 1]) * in_order(square * factor));
  }
  series = fused(inverse, splat_like(x, 0.5), series);
  V sum{};
  for (int k = terms - 1; k >= 0; --k) {
    const V term = divide(one, in_order(x + splat_like(x, k)));
    sum = in_order(sum + times_power(term, term));
  }
  sum =
      in_order(sum + (order == 0 ? in_order(series - log(far)) : times_power(in_order(series + 1. / order), inverse)));
  for (int i = 1; i <= order; ++i) sum = in_order(sum * splat_like(x, -i));
  return -sum;
}

/// The derivative of digamma of this order, which is the same in all lanes.
template <class V>
V polygamma(V orders, V x) {
  return in_double(x, [order = static_cast<int>(orders[0])](auto wide) {
    const auto is_reflected = wide <= 0;
    const auto y = polygamma_from_zero_on(order, is_reflected ? in_order(1 - wide) : wide);
    if (!any_lane(is_reflected)) return y;
    // The cotangent in the reflection formula has the period 1, so it is that of the fraction of x.
    const bool is_odd = order % 2 != 0;
    const auto mirrored = in_order(y - polygamma_from_zero_on(order, in_order(-floor(-wide) - wide)));
    const auto reflected =
        in_order(polygamma_from_zero_on(order, in_order(wide - floor(wide))) + (is_odd ? -mirrored : mirrored));
    const auto endless = splat_like(y, infinity<double>);
    const auto pole = is_odd ? endless : wide == 0 ? copysign(endless, -wide) : splat_like(y, not_a_number);
    return is_reflected ? (wide == floor(wide) ? pole : reflected) : y;
  });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
