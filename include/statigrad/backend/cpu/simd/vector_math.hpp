#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/support/eigen.hpp>

// Functions of whole vectors, for pointwise ops: Eigen's where it has one, and otherwise the C library's, lane by lane.
namespace statigrad::detail::cpu {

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

template <class V>
inline constexpr LaneOf<V> infinity = std::numeric_limits<LaneOf<V>>::infinity();

/// A loop that mixes types has vectors of half a register, and the other half is then zeros.
template <class Packet, class V>
[[gnu::always_inline]] inline Packet resized(V x) {
  Packet packet{};
  __builtin_memcpy(&packet, &x, sizeof x < sizeof packet ? sizeof x : sizeof packet);
  return packet;
}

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
    return multiply_add(polynomial(x, higher...), x, splat_like(x, constant));
  }
}

/// Subtracting from zero turns -0 into 0.
template <class V>
[[gnu::always_inline]] inline V abs(V x) {
  return x <= 0 ? V{} - x : x;
}

/// The processor's own, because Eigen's estimate is wrong at infinity.
template <class V>
[[gnu::always_inline]] inline V sqrt(V x) {
  return resized<V>(square_root(resized<Vector<LaneOf<V>>>(x)));
}

// These are not forced inline: one copy of each serves every loop, and compiles much faster.
template <class V>
[[gnu::flatten]] V exp(V x) {
  const V y = packet_or_lanes<PacketTraits<V>::HasExp>([](auto p) { return Eigen::internal::pexp(p); },
                                                       [](auto v) { return std::exp(v); }, x);
  // Eigen clamps the argument, which would leave masked logits a share of the probability.
  constexpr double lowest = is_float_vector<V> ? -87.33 : -708.39;
  return x < splat_like(x, lowest) ? V{} : x == x ? y : x;  // NOLINT(misc-redundant-expression)
}

template <class V>
[[gnu::flatten]] V log(V x) {
  return packet_or_lanes<PacketTraits<V>::HasLog>([](auto p) { return Eigen::internal::plog(p); },
                                                  [](auto v) { return std::log(v); }, x);
}

/// Kahan's method: the quotient makes up for the rounding of 1 + x.
template <class V>
V log1p(V x) {
  const V rounded = 1 + x;
  return ((rounded == 1) | (x == infinity<V>)) ? x : log(rounded) * (x / (rounded - 1));
}

template <class V>
[[gnu::flatten]] V tanh(V x) {
  return packet_or_lanes<PacketTraits<V>::HasTanh>([](auto p) { return Eigen::internal::ptanh(p); },
                                                   [](auto v) { return std::tanh(v); }, x);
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
V atan2(V y, V x) {
  return each_lane([](auto a, auto b) { return std::atan2(a, b); }, y, x);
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

}  // namespace statigrad::detail::cpu
