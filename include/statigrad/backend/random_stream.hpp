#pragma once

#include <cstdint>

#include <statigrad/backend/launch.hpp>
#include <statigrad/plan/geometry.hpp>
#include <statigrad/tensor/random.hpp>

// Counter-based random numbers: each is a hash of a key and its position, so neither the back end, nor the number of
// threads, nor the width of vectors changes it.
namespace statigrad::detail {

/// Each block of this many numbers has the key `fold_in(key, block)`, so that 32-bit positions never repeat.
/// The top 24 bits of a position's hash make a float. A double gets 29 more from the hash of the position's complement.
inline constexpr Index random_block = 4096;

/// A key that depends on another and on one more number.
constexpr std::uint64_t fold_in(std::uint64_t key, Index number) {
  return scramble(key + golden_gamma * (static_cast<std::uint64_t>(number) + 1));
}

/// Two rounds of MurmurHash3's finaliser, each after half of the key. Few targets multiply vectors of 64-bit words.
/// It works in place, since a function outside the kernels' namespaces cannot take or return their vectors by value.
template <class Words>
[[gnu::always_inline]] inline void hash_in_place(Words& words, std::uint64_t key) {
  for (int round = 0; round < 2; ++round, key >>= 32U) {
    words ^= static_cast<std::uint32_t>(key);
    words = (words ^ (words >> 16U)) * 0x85ebca6bU;
    words = (words ^ (words >> 13U)) * 0xc2b2ae35U;
    words ^= words >> 16U;
  }
}

/// The key of a Draw step, from its serial and its inputs.
inline std::uint64_t key_of(const ir::DrawGeometry<Index>& draw, const Launch& launch) {
  if (draw.serial == ir::ready_key) return *launch.operand<std::uint64_t>(0);
  std::uint64_t key = fold_in(0, draw.serial);
  for (int i = 0; i < draw.keys; ++i) key = fold_in(key, *launch.operand<Index>(i));
  return key;
}

}  // namespace statigrad::detail
