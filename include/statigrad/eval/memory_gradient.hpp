#pragma once

#include <cstdint>
#include <type_traits>

#include <statigrad/eval/evaluation.hpp>

// The gradient of memory that is only borrowed. Each use of it makes a tensor of its own, perhaps of a part or of the
// transpose, so its gradient is gathered by address.
namespace statigrad::detail {

/// The addresses from a block's lowest element to behind its highest.
struct AddressRange {
  std::intptr_t begin;
  std::intptr_t end;

  explicit AddressRange(const Block& block) : begin(reinterpret_cast<std::intptr_t>(block.data)), end(begin) {
    if (block.size == 0) return;
    end += size_of(block.dtype);
    for (int axis = 0; axis < block.rank; ++axis) {
      const Index reach = (block.extents[axis] - 1) * block.strides[axis] * size_of(block.dtype);
      (reach < 0 ? begin : end) += reach;
    }
  }
};

inline bool may_share_elements(const Block& a, const Block& b) {
  const AddressRange first(a);
  const AddressRange second(b);
  return a.dtype == b.dtype && first.begin < second.end && second.begin < first.end;
}

template <class T>
[[gnu::noinline]] Handle gradient_of_memory(const auto& evaluation, const Block& variable) {
  const AddressRange range(variable);
  const auto position_of = [&](const Block& block) {
    return (reinterpret_cast<std::intptr_t>(block.data) - range.begin) / Index{sizeof(T)};
  };
  const Index size = (range.end - range.begin) / Index{sizeof(T)};
  const Handle mirror = Handle::zeros(dtype_of<T>, {&size, 1});
  T* const sums = static_cast<T*>(mirror->data);
  for (int result = 0; result < evaluation.result_count(); ++result) {
    const Block* leaf = evaluation.differentiated(result);
    if (leaf == nullptr || !may_share_elements(*leaf, variable)) continue;
    const Handle terms = evaluation.copy_of(result);
    for (Index i = 0; i < leaf->size; ++i) {
      const Index at = position_of(*leaf) + offset_at(*leaf, i);
      if (at >= 0 && at < size) sums[at] += static_cast<const T*>(terms->data)[i];
    }
  }
  return Handle::view(dtype_of<T>, sums + position_of(variable), variable.shape(), variable.strides, {}).clone();
}

}  // namespace statigrad::detail
