#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

// GCC 12 sees uninitialised values inside Eigen's AVX-512 code, where there are none.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wshadow"
#include <Eigen/Core>

#include <statigrad/cpu/simd.hpp>
#pragma GCC diagnostic pop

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
  return __builtin_convertvector(mask, decltype(yes < no)) != 0 ? yes : no;
}

template <class V, class... More>
V each_lane(auto function, V x, More... more) {
  for (int lane = 0; lane < lane_count<V>; ++lane) x[lane] = static_cast<LaneOf<V>>(function(x[lane], more[lane]...));
  return x;
}

template <class V>
using PacketTraits = Eigen::internal::packet_traits<LaneOf<V>>;

/// Applies a function of Eigen's packets if it `Exists`. A loop that mixes types has vectors too short for one.
template <bool Exists, class V>
[[gnu::always_inline]] inline V packet_or_lanes(V x, auto of_packet, auto of_number) {
  if constexpr (Exists && sizeof(typename PacketTraits<V>::type) == sizeof(V)) {
    return __builtin_bit_cast(V, of_packet(__builtin_bit_cast(typename PacketTraits<V>::type, x)));
  } else {
    return each_lane(of_number, x);
  }
}

// These are not forced inline: one copy of each serves every loop, and compiles much faster.
template <class V>
[[gnu::flatten]] V exp(V x) {
  const V y = packet_or_lanes < PacketTraits<V>::HasExp !=
              0 > (x, [](auto p) { return Eigen::internal::pexp(p); }, [](auto v) { return std::exp(v); });
  // Eigen clamps the argument, which would leave masked logits a share of the probability.
  constexpr double lowest = sizeof(LaneOf<V>) == 4 ? -87.33 : -708.39;
  return x < splat_like(x, lowest) ? V{} : x == x ? y : x;  // NOLINT(misc-redundant-expression)
}

template <class V>
[[gnu::flatten]] V log(V x) {
  return packet_or_lanes < PacketTraits<V>::HasLog !=
         0 > (x, [](auto p) { return Eigen::internal::plog(p); }, [](auto v) { return std::log(v); });
}

template <class V>
[[gnu::flatten]] V tanh(V x) {
  return packet_or_lanes < PacketTraits<V>::HasTanh !=
         0 > (x, [](auto p) { return Eigen::internal::ptanh(p); }, [](auto v) { return std::tanh(v); });
}

}  // namespace statigrad::detail::cpu
