#ifndef STATIGRAD_ISA

#include <cstdint>
#include <type_traits>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/backend/random_stream.hpp>

#define STATIGRAD_KERNELS "random.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// The top `Bits` of each word's hash, as a fraction in [0, 1).
template <class T, unsigned Bits, class Words>
[[gnu::always_inline]] inline Vector<T> fraction_of(Words words, std::uint64_t key) {
  hash_in_place(words, key);
  const auto top = __builtin_bit_cast(Vector<std::int32_t, lanes<T>>, words >> (32U - Bits));
  return __builtin_convertvector(top, Vector<T>) / static_cast<T>(1U << Bits);
}

/// Fills the target with the stream's numbers from `start` on. They are uniform in [0, 1), with all the bits that T
/// has.
template <class T>
void fill_uniform(T* target, Index start, Index count, std::uint64_t key) {
  using Words = Vector<std::uint32_t, lanes<T>>;
  parallel_for(count, threads_for(32 * count), [&](Index i, Index last, int /*thread*/) {
    for (Index end = i; end < last; i = end) {
      const std::uint64_t block_key = fold_in(key, (start + i) / random_block);
      const Index position = (start + i) % random_block;
      end = lesser(last, i + random_block - position);
      Words positions{};
      for (int lane = 0; lane < lanes<T>; ++lane) positions[lane] = static_cast<std::uint32_t>(position + lane);
      for (; i < end; i += lanes<T>, positions += std::uint32_t{lanes<T>}) {
        Vector<T> values = fraction_of<T, 24>(positions, block_key);
        if constexpr (std::is_same_v<T, double>) values += fraction_of<T, 29>(~positions, block_key) * 0x1p-24;
        if (end - i >= lanes<T>) {
          store(target + i, values);
        } else {
          store_first(target + i, values, end - i);
        }
      }
    }
  });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
