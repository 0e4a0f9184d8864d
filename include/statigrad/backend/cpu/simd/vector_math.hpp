#ifndef STATIGRAD_ISA

#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

#include <statigrad/backend/cpu/simd/exact.hpp>
#include <statigrad/support/eigen.hpp>

#define STATIGRAD_KERNELS "simd/vector_math.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Functions of whole vectors, for pointwise ops. Where neither this file nor Eigen has one, the C library's runs lane
// by lane.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

template <class V>
inline constexpr int lane_count = sizeof(V) / sizeof(LaneOf<V>);

template <class V>
[[gnu::always_inline]] inline V splat_like(V /*like*/, double value) {
  return splat<LaneOf<V>, lane_count<V>>(static_cast<LaneOf<V>>(value));
}

/// `mask` is the result of a comparison, of vectors of any element type.
template <class Mask, class V>
[[gnu::always_inline]] inline V select(Mask mask, V yes, V no) {
  if constexpr (std::is_same_v<Mask, decltype(yes < no)>) {
    return mask ? yes : no;
  } else {
    return __builtin_convertvector(mask, decltype(yes < no)) != 0 ? yes : no;
  }
}

template <class V, class... More>
V each_lane(auto function, V x, More... more) {
  for (int lane = 0; lane < lane_count<V>; ++lane) x[lane] = static_cast<LaneOf<V>>(function(x[lane], more[lane]...));
  return x;
}

template <class V>
using PacketTraits = Eigen::internal::packet_traits<LaneOf<V>>;

template <class V>
inline constexpr bool is_float_vector = std::is_same_v<LaneOf<V>, float>;

/// Applies a function of Eigen's packets if it `Exists`.
template <int Exists, class V, class... More>
[[gnu::always_inline]] inline V packet_or_lanes(auto of_packet, auto of_number, V x, More... more) {
  using Packet = typename PacketTraits<V>::type;
  if constexpr (Exists != 0 && sizeof(Packet) >= sizeof(V)) {
    return resized<V>(of_packet(resized<Packet>(x), resized<Packet>(more)...));
  } else {
    return each_lane(of_number, x, more...);
  }
}

/// The polynomial with these coefficients, from the constant one up.
template <class V, class... Higher>
[[gnu::always_inline]] inline V polynomial(V x, double constant, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return splat_like(x, constant);
  } else {
    return in_order(multiply_add(polynomial(x, higher...), x, splat_like(x, constant)));
  }
}

/// Subtracting from zero turns -0 into 0.
template <class V>
[[gnu::always_inline]] inline V abs(V x) {
  return x <= 0 ? V{} - x : x;
}

template <class V>
[[gnu::always_inline]] inline V copysign(V size, V sign) {
  using Bits = Vector<BitsOf<LaneOf<V>>, lane_count<V>>;
  const Bits magnitude = ~Bits{} >> 1U;
  return __builtin_bit_cast(
      V, (__builtin_bit_cast(Bits, size) & magnitude) | (__builtin_bit_cast(Bits, sign) & ~magnitude));
}

// These are not forced inline: one copy of each serves every loop, and compiles much faster.

/// 2^n * exp(r), for the n that leaves r = x - n log 2 nearest to 0. The polynomials are Chebyshev fits. Eigen's own
/// stops at 88.38 with AVX-512, never reaches 0, and relies on the order of its products.
template <class V>
V exp(V x) {
  using T = LaneOf<V>;
  using Bits = Vector<BitsOf<T>, lane_count<V>>;
  constexpr bool is_float = is_float_vector<V>;
  // Adding this rounds to a whole number, and leaves that in the lowest bits.
  const V rounder = splat_like(x, is_float ? 0x1.8p23 : 0x1.8p52);
  const V shifted = opaque(multiply_add(x, splat_like(x, std::numbers::log2e), rounder));
  const V n = in_order(shifted - rounder);
  // The first part of log 2 is short, so that its product is exact.
  V r = in_order(multiply_add(n, splat_like(x, -0.693145751953125), x));
  r = in_order(multiply_add(n, splat_like(x, -1.4286068203094172e-6), r));
  V power;
  if constexpr (is_float) {
    power = polynomial(r, 1, 1, 0.5, 0.166665767, 0.0416665542, 0.00836323288, 0.00139262508);
  } else {
    power = polynomial(r, 1, 1, 0.5000000000000001, 0.16666666666666667, 0.041666666666623821, 0.0083333333333300382,
                       0.0013888888917367081, 0.00019841269863171556, 2.4801521057868205e-5, 2.7557268276905696e-6,
                       2.7620201591031549e-7, 2.5100472505694996e-8);
  }
  const Bits exponent = __builtin_bit_cast(Bits, shifted) << (std::numeric_limits<T>::digits - 1);
  const V y = __builtin_bit_cast(V, __builtin_bit_cast(Bits, power) + exponent);
  // The logarithms of the least normal number and of the largest. The sum passes a NaN on.
  const V lowest = splat_like(x, is_float ? -87.33654022216797 : -708.3964185322641);
  const V highest = splat_like(x, is_float ? 88.72283172607422 : 709.782712893384);
  return x < lowest ? V{} : x <= highest ? y : x + splat_like(x, infinity<double>);
}

/// Taylor's series where exp(x) - 1 would cancel.
template <class V>
V expm1(V x) {
  const auto series = [&]<int... Power>(std::integer_sequence<int, Power...> /*powers*/) {
    double factorial = 1;
    const double factors[] = {1 / (factorial *= Power + 1)...};
    return x * polynomial(x, factors[Power]...);
  };
  return abs(x) < splat_like(x, 0.7) ? series(std::make_integer_sequence<int, (is_float_vector<V> ? 9 : 16)>{})
                                     : exp(x) - 1;
}

template <class V>
[[gnu::flatten]] V log(V x) {
  const V y = packet_or_lanes<PacketTraits<V>::HasLog>([](auto p) { return Eigen::internal::plog(p); },
                                                       [](auto v) { return std::log(v); }, x);
  if constexpr (is_math_relaxed) {
    // Clang then drops Eigen's own special cases.
    const V positive = x < splat_like(x, infinity<double>) ? y : x;
    return x == 0 ? splat_like(x, -infinity<double>) : x < 0 ? splat_like(x, not_a_number) : positive;
  } else {
    return y;
  }
}

/// Kahan's method: the quotient makes up for the rounding of 1 + x.
template <class V>
V log1p(V x) {
  const V rounded = in_order(1 + x);
  return ((rounded == 1) | (x == splat_like(x, infinity<double>))) ? x : log(rounded) * divide(x, rounded - 1);
}

template <class V>
V log2(V x) {
  return each_lane([](auto v) { return std::log2(v); }, x);
}

template <class V>
V log10(V x) {
  return each_lane([](auto v) { return std::log10(v); }, x);
}

template <class V>
[[gnu::flatten]] V tanh(V x) {
  const V y = packet_or_lanes<PacketTraits<V>::HasTanh>([](auto p) { return Eigen::internal::ptanh(p); },
                                                        [](auto v) { return std::tanh(v); }, x);
  if constexpr (is_math_relaxed && is_float_vector<V>) {
    // Eigen's quotient is then an estimate, which misses 1 on either side.
    const V one = splat_like(x, 1);
    return ((x > 8) | (y > one)) ? one : ((x < -8) | (y < -one)) ? -one : y;
  } else {
    return y;
  }
}

/// For doubles, Eigen 3.4 has no sine or cosine, and Eigen 5's are off by more than four roundings.
template <class V>
[[gnu::flatten]] V sin(V x) {
  return packet_or_lanes<(is_float_vector<V> && PacketTraits<V>::HasSin != 0)>(
      [](auto p) { return Eigen::internal::psin(p); }, [](auto v) { return std::sin(v); }, x);
}

template <class V>
[[gnu::flatten]] V cos(V x) {
  return packet_or_lanes<(is_float_vector<V> && PacketTraits<V>::HasCos != 0)>(
      [](auto p) { return Eigen::internal::pcos(p); }, [](auto v) { return std::cos(v); }, x);
}

template <class V>
V tan(V x) {
  if constexpr (is_float_vector<V>) {
    return divide(sin(x), cos(x));
  } else {
    return each_lane([](auto v) { return std::tan(v); }, x);
  }
}

/// Reflections and a turn by pi / 4 leave an angle within pi / 8 of 0, where the polynomials are Chebyshev fits.
template <class V>
V atan2(V y, V x) {
  constexpr double pi = std::numbers::pi;
  const V one = splat_like(x, 1);
  const auto is_steep = abs(y) > abs(x);
  const V shorter = abs(is_steep ? x : y);
  const V longer = abs(is_steep ? y : x);
  const V slope = shorter != longer ? divide(shorter, longer) : longer == 0 ? V{} : one;
  const auto is_turned = slope > splat_like(x, std::numbers::sqrt2 - 1);
  const V t = is_turned ? divide(slope - 1, slope + 1) : slope;
  V angle;
  if constexpr (is_float_vector<V>) {
    angle = t * polynomial(t * t, 1, -0.333333318, 0.199995402, -0.142639464, 0.107436316, -0.0645159726);
  } else {
    angle = t * polynomial(t * t, 1, -0.3333333333333333, 0.19999999999995514, -0.1428571428466518, 0.11111111015146715,
                           -0.0909090457366906, 0.076921830873420259, -0.066645099898180445, 0.058581362519061463,
                           -0.050853834888428314, 0.039229744536612231, -0.019174543572021332);
  }
  angle = is_turned ? in_order(angle + splat_like(x, pi / 4)) : angle;
  angle = is_steep ? in_order(splat_like(x, pi / 2) - angle) : angle;
  return copysign(copysign(one, x) < 0 ? splat_like(x, pi) - angle : angle, y);
}

/// Not Eigen's, whose double-word arithmetic loses digits where the compiler fuses multiplications and additions.
template <class V>
V pow(V base, V exponent) {
  return each_lane([](auto a, auto b) { return std::pow(a, b); }, base, exponent);
}

/// For floats, Chebyshev fits of erf(x) / x in x * x below 1, and of log(1 - erf(x)) up to 4, where erf rounds to 1.
template <class V>
V erf(V x) {
  if constexpr (is_float_vector<V>) {
    const V size = abs(x) > 4 ? splat_like(x, 4) : abs(x);
    const V near = x * polynomial(x * x, 1.12837917, -0.376126267, 0.112835947, -0.026854212, 0.00518908742,
                                  -0.000801686429, 7.87587508e-05);
    const V far = 1 - exp(polynomial(size, -0.000552652886, -1.12623574, -0.639556444, -0.101884869, 0.0212546969,
                                     -0.00280209235, 0.000171555527));
    return size < 1 ? near : x < 0 ? -far : far;
  } else {
    return each_lane([](auto v) { return std::erf(v); }, x);
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
