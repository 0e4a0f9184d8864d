// Any number of channels in whole vectors: the last one overlaps the one before. A kernel's own arrays give each lane
// of those vectors a *slot*, so a few channels have two. Only channels that do not fill even one vector need a mask.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>

#define STATIGRAD_KERNELS "conv/channel_slots.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

template <class T>
constexpr Index slot_count(Index channels) {
  return round_up(channels, lanes<T>);
}

template <class T>
constexpr Index slot_of_channel(Index channel, Index channels) {
  const Index whole = greater(1, channels / lanes<T>) * lanes<T>;
  return channel < whole ? channel : channel + slot_count<T>(channels) - channels;
}

/// The first channel of the vector that starts at this slot.
template <class T>
[[gnu::always_inline]] constexpr Index channel_in_slot(Index slot, Index channels) {
  return greater(0, lesser(slot, channels - lanes<T>));
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
