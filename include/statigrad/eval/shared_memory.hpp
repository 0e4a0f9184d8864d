#pragma once

#include <cstdint>
#include <type_traits>

#include <statigrad/eval/arguments.hpp>

// A tensor is a variable by its storage. A view of it is another leaf, through which a gradient would get lost.
namespace statigrad::detail {

/// The addresses from a block's lowest element to behind its highest.
struct AddressRange {
  std::intptr_t begin;
  std::intptr_t end;

  explicit AddressRange(const Block& block) : begin(reinterpret_cast<std::intptr_t>(block.address)), end(begin) {
    if (block.size == 0) return;
    end += size_of(block.dtype);
    for (int axis = 0; axis < block.rank; ++axis) {
      const Index reach = (block.extents[axis] - 1) * block.strides[axis] * size_of(block.dtype);
      (reach < 0 ? begin : end) += reach;
    }
  }

  /// Counts elements of the block's type from the range's start to the block's first.
  [[nodiscard]] Index position_of(const Block& block) const {
    return (reinterpret_cast<std::intptr_t>(block.address) - begin) / size_of(block.dtype);
  }
};

inline bool may_share_elements(const Block& a, const Block& b) {
  const AddressRange first(a);
  const AddressRange second(b);
  return a.dtype == b.dtype && a.size > 0 && b.size > 0 && first.begin < second.end && second.begin < first.end;
}

/// Two columns of one table lie among each other, and yet share nothing.
[[gnu::noinline]] inline bool share_elements(const Block& a, const Block& b) {
  if (!may_share_elements(a, b)) return false;
  if (a.packed && b.packed) return true;
  const AddressRange range(a);
  const Index size = (range.end - range.begin) / size_of(a.dtype);
  const Handle marks = Handle::zeros(DType::boolean, {&size, 1});
  bool* const is_in_a = static_cast<bool*>(marks->address);
  for (Index i = 0, first = range.position_of(a); i < a.size; ++i) is_in_a[first + offset_at(a, i)] = true;
  for (Index i = 0, first = range.position_of(b); i < b.size; ++i) {
    if (const Index at = first + offset_at(b, i); at >= 0 && at < size && is_in_a[at]) return true;
  }
  return false;
}

inline void refuse_view(const char* function, const Block& variable, const Block& leaf, bool has_gradient) {
  if (&leaf == &variable ? has_gradient : !share_elements(variable, leaf)) return;
  fail(function, ": the expression reads a variable of shape ", variable.shape(),
       " through a view or another type, of shape ", leaf.shape(),
       ", which would lose its gradient; write reshape<...>(x), slice<...>(x) or permute<...>(x) for x.reshape<...>() "
       "and the like, or clone the view if it is data");
}

/// Throws if the expression reads the variable's elements through a leaf that has no gradient for it under the goal G.
template <class G, class E>
void refuse_views(const char* function, const E& expression, const auto& evaluation, const Block& variable) {
  [&]<class... L>(mp::mp_list<L...>) {
    static constexpr bool is_wanted[] = {G::template wants<L>..., false};
    static constexpr bool is_tensor[] = {(L::role == Role::tensor)..., false};
    auto visit = [&, leaf = 0]<class Slot>(const Slot& slot) mutable {
      if constexpr (std::is_same_v<Slot, Handle>) {
        if (is_tensor[leaf] && !evaluation.is_detached(leaf)) refuse_view(function, variable, *slot, is_wanted[leaf]);
      }
      ++leaf;
    };
    for_each_slot(expression, visit);
  }(typename E::Leaves{});
  if constexpr (has_subgraphs<E>) {
    evaluation.for_each_tensor([&](const Block& leaf) { refuse_view(function, variable, leaf, true); });
  }
}

}  // namespace statigrad::detail
