#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/plan/geometry.hpp>

#define STATIGRAD_KERNELS "lookup.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Returns the position of the first index that is out of range, or else their count.
template <class T>
Index find_offsets(const ir::OffsetGeometry<Index> geometry, const T* indices, T* offsets) {
  Index i = 0;
  for (; i < geometry.count && indices[i] >= 0 && indices[i] < geometry.length; ++i)
    offsets[i] = indices[i] * geometry.pitch;
  return i;
}

/// Takes picks from a table, or adds them to a table of zeros. The indices are in range. `Inner` and `PerElement`
/// repeat those fields of the geometry if they are constants.
template <bool Takes, Index Inner, bool PerElement, class T>
void look_up(const ir::LookupGeometry<Index> geometry, const T* __restrict source, const Index* indices,
             T* __restrict target) {
  const Index inner = known_or<Inner>(geometry.inner);
  if constexpr (!Takes) clear(target, geometry.outer * geometry.length * inner);
  for (Index block = 0; block < geometry.outer; ++block) {
    for (Index row = 0; row < geometry.count; ++row) {
      for (Index column = 0; column < inner; ++column) {
        const Index pick = (block * geometry.count + row) * inner + column;
        const Index entry = (block * geometry.length + indices[PerElement ? pick : row]) * inner + column;
        if constexpr (Takes) {
          target[pick] = source[entry];
        } else {
          target[entry] = static_cast<T>(target[entry] + source[pick]);
        }
      }
    }
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
