#pragma once

#include <statigrad/eval/evaluation.hpp>
#include <statigrad/eval/shared_memory.hpp>

// The gradient of memory that is only borrowed. Each use of it makes a tensor of its own, perhaps of a part or of the
// transpose, so its gradient is gathered by address.
namespace statigrad::detail {

template <class T>
[[gnu::noinline]] Handle gradient_of_memory(const auto& evaluation, const Block& variable) {
  const AddressRange range(variable);
  const Index size = (range.end - range.begin) / Index{sizeof(T)};
  const Handle mirror = Handle::zeros(dtype_of<T>, {&size, 1});
  T* const sums = static_cast<T*>(mirror->data());
  for (int result = 0; result < evaluation.result_count(); ++result) {
    const Block* leaf = evaluation.differentiated(result);
    if (leaf == nullptr || !may_share_elements(*leaf, variable)) continue;
    const Handle terms = evaluation.copy_of(result);
    for (Index i = 0; i < leaf->size; ++i) {
      const Index at = range.position_of(*leaf) + offset_at(*leaf, i);
      if (at >= 0 && at < size) sums[at] += static_cast<const T*>(terms->data())[i];
    }
  }
  return Handle::view(dtype_of<T>, sums + range.position_of(variable), variable.shape(), variable.strides, {}).clone();
}

}  // namespace statigrad::detail
