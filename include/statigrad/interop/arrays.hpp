#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include <statigrad/ops/concat.hpp>

// The standard library's arrays as operands of rank 1. An lvalue or a span is borrowed, and must outlive the
// expression. A temporary container is copied. Inside a traced function, an array of constant size is a constant.
namespace statigrad {
namespace detail {

/// The eight-byte type in which a placeholder keeps elements of the type T.
template <class T>
using Widened = std::conditional_t<std::is_floating_point_v<T>, double, Index>;

template <class T>
constexpr ir::Node* record_elements(ir::Graph& graph, const Placeholder& array) {
  const List<Index>& bits = array.element_bits;
  ir::Values runs;
  for (int first = 0, end = 0; first < bits.size; first = end) {
    while (end < bits.size && bits[end] == bits[first]) ++end;
    runs.push(ir::constant(graph, dtype_of<T>, std::bit_cast<Widened<T>>(bits[first]), {end - first}));
  }
  return ir::concat(runs, 0).node;
}

template <class T, std::size_t Size>
struct ContiguousInstance {
  template <class U>
  using Vector = std::conditional_t<Size == std::dynamic_extent, Tensor<U, dynamic>, Tensor<U, static_cast<int>(Size)>>;
  using Data = Vector<std::remove_const_t<T>>;
  using Delta = Data;
  static constexpr bool is_foreign = true;

  static auto borrow(auto& range) {
    return Vector<std::remove_pointer_t<decltype(std::data(range))>>::borrow(std::data(range), {std::ssize(range)});
  }

 protected:
  /// A tensor inside the compiler, which stands for a copy of the elements.
  template <class U>
  static constexpr Vector<U> constant(const auto& range) {
    const Vector<U> tensor;
    Placeholder& array = Access::handle(tensor).placeholder();
    for (const auto element : range) array.element_bits.push(std::bit_cast<Index>(static_cast<Widened<T>>(element)));
    array.record = record_elements<std::remove_const_t<T>>;
    return tensor;
  }
};

template <class T, std::size_t Size>
struct ContainerInstance : ContiguousInstance<T, Size> {
  template <class Container>
  static constexpr auto forward(Container&& container) {
    constexpr bool can_be_constant = Size != std::dynamic_extent;
    if constexpr (std::is_lvalue_reference_v<Container>) {
      using U = std::remove_pointer_t<decltype(std::data(container))>;
      if (can_be_constant && std::is_constant_evaluated()) return ContainerInstance::template constant<U>(container);
      return ContainerInstance::borrow(container);
    } else {
      if (can_be_constant && std::is_constant_evaluated())
        return ContainerInstance::template constant<std::remove_const_t<T>>(container);
      return ContainerInstance::borrow(container).clone();
    }
  }
};

}  // namespace detail

template <detail::Element T, std::size_t Size>
struct DeepLearning<std::span<T, Size>> : detail::ContiguousInstance<T, Size> {
  static constexpr auto forward(std::span<T, Size> span) {
    if (Size != std::dynamic_extent && std::is_constant_evaluated()) return DeepLearning::template constant<T>(span);
    return DeepLearning::borrow(span);
  }
};

template <detail::Element T, class Allocator>
  requires(!std::is_same_v<T, bool>)
struct DeepLearning<std::vector<T, Allocator>> : detail::ContainerInstance<T, std::dynamic_extent> {};

template <detail::Element T, std::size_t Size>
struct DeepLearning<std::array<T, Size>> : detail::ContainerInstance<T, Size> {};

template <detail::Element T, std::size_t Size>
struct DeepLearning<T[Size]> : detail::ContainerInstance<T, Size> {};

}  // namespace statigrad
