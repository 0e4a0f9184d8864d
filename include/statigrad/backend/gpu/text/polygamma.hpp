#pragma once

namespace statigrad::detail::gpu {

/// The derivatives of lgamma, which neither language has. A recurrence moves x out to where the asymptotic series
/// converges, and the reflection formula's cotangent is taken at the fraction of x, since its period is 1.
inline constexpr const char* polygamma_text = R"(
FUNCTION wide power_of(wide base, int exponent) {
  wide product = 1;
  for (int i = 0; i < exponent; ++i) product *= base;
  return product;
}
FUNCTION wide polygamma_from_zero_on(int order, wide x) {
  wide sum = 0;
  for (; x < 10 + 2 * order; x += 1) sum += power_of(1 / x, order) / x;
  const int numerators[8] = {1, -1, 1, -1, 5, -691, 7, -3617};
  const int denominators[8] = {6, 30, 42, 30, 66, 2730, 6, 510};
  const wide inverse = 1 / x;
  wide series = inverse / 2;
  wide factor = (order + 1) * inverse * inverse / 2;
  UNROLL for (int k = 2; k <= 16; k += 2) {
    series += factor * numerators[k / 2 - 1] / denominators[k / 2 - 1];
    factor *= (order + k) * (order + k + 1) * inverse * inverse / ((k + 1) * (k + 2));
  }
  sum += order == 0 ? series - log(x) : (series + (wide)1 / order) * power_of(inverse, order);
  for (int i = 1; i <= order; ++i) sum *= -i;
  return -sum;
}
FUNCTION wide polygamma(int order, wide x) {
  const wide infinite = FLOAT_OF(0x7f800000);
  const bool is_odd = order % 2 != 0;
  if (x != x) return x;
  if (x == 0) return is_odd ? infinite : copysign(infinite, -x);
  if (x > 0) return polygamma_from_zero_on(order, x);
  if (x == floor(x)) return is_odd ? infinite : infinite - infinite;
  const wide mirrored = polygamma_from_zero_on(order, 1 - x) - polygamma_from_zero_on(order, ceil(x) - x);
  return polygamma_from_zero_on(order, x - floor(x)) + (is_odd ? -mirrored : mirrored);
}
)";

}  // namespace statigrad::detail::gpu
