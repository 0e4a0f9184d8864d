#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include <statigrad/expr/deep_learning.hpp>

// The standard library's arrays as operands of rank 1. An lvalue or a span is borrowed, and must outlive the
// expression. A temporary container is copied.
namespace statigrad {
namespace detail {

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
};

template <class T, std::size_t Size>
struct ContainerInstance : ContiguousInstance<T, Size> {
  template <class Container>
  static constexpr auto forward(Container&& container) {
    if constexpr (std::is_lvalue_reference_v<Container>) {
      return ContainerInstance::borrow(container);
    } else {
      return ContainerInstance::borrow(container).clone();
    }
  }
};

}  // namespace detail

template <detail::Element T, std::size_t Size>
struct DeepLearning<std::span<T, Size>> : detail::ContiguousInstance<T, Size> {
  static auto forward(std::span<T, Size> span) { return DeepLearning::borrow(span); }
};

template <detail::Element T, class Allocator>
  requires(!std::is_same_v<T, bool>)
struct DeepLearning<std::vector<T, Allocator>> : detail::ContainerInstance<T, std::dynamic_extent> {};

template <detail::Element T, std::size_t Size>
struct DeepLearning<std::array<T, Size>> : detail::ContainerInstance<T, Size> {};

template <detail::Element T, std::size_t Size>
struct DeepLearning<T[Size]> : detail::ContainerInstance<T, Size> {};

}  // namespace statigrad
