#pragma once

#include <type_traits>

#include <statigrad/tensor/tensor.hpp>

namespace statigrad {

/// A layer's run-time number, such as a rate. It is not trained, and expressions read it when they are evaluated.
template <detail::Element T>
class Scalar {
 public:
  using value_type = T;

  constexpr Scalar(T value = 0) : handle_(cell(value)) {}
  constexpr Scalar(const Scalar& other) : handle_(std::is_constant_evaluated() ? other.handle_ : cell(other.item())) {}
  constexpr Scalar(Scalar&&) noexcept = default;
  constexpr ~Scalar() = default;

  Scalar& operator=(T value) {
    if (!handle_) handle_ = cell(value);
    *static_cast<T*>(handle_->data()) = value;
    return *this;
  }
  Scalar& operator=(const Scalar& other) {
    if (this != &other) *this = other.item();
    return *this;
  }

  [[nodiscard]] T item() const { return *static_cast<const T*>(handle_->data()); }

 private:
  friend detail::Access;

  static constexpr detail::Handle cell(T value) {
    const Tensor<T> storage(value);
    return detail::Access::handle(storage);
  }

  detail::Handle handle_;
};

}  // namespace statigrad
