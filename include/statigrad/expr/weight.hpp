#pragma once

#include <concepts>
#include <type_traits>

#include <statigrad/expr/initializer.hpp>
#include <statigrad/tensor/tensor.hpp>

namespace statigrad {

/// An array that `train` updates, packed in C order. It cannot be copied: share it with `tie`, or `clone` it.
template <class T, auto... E>
class Weight {
  static_assert(std::same_as<T, float> || std::same_as<T, double>, "a weight holds float or double");
  static_assert((std::integral<decltype(E)> && ...), "a weight's extents are constants");

 public:
  using value_type = T;
  using Shape = detail::NormalShape<E...>;

  /// Zeros. `initialize` gives a weight of rank 2 or more the random values of a linear layer, and leaves others alone.
  constexpr Weight() : Weight(Tensor<T, E...>()) {
    if (!std::is_constant_evaluated() && Shape::rank >= 2) handle_->filling = detail::layer_default(0).filling;
  }

  /// From nested braces, or at rank 0 from a number. `initialize` leaves such a weight alone.
  constexpr Weight(detail::NestedList<T, sizeof...(E)> values) : Weight(Tensor<T, E...>(values)) {}

  constexpr Weight(const Initializer& initializer) : Weight(Tensor<T, E...>()) {
    if (!std::is_constant_evaluated()) *this = initializer;
  }

  Weight(const Weight&) = delete;  // use statigrad::clone(model) for a deep copy
  Weight& operator=(const Weight&) = delete;
  constexpr Weight(Weight&&) noexcept = default;
  constexpr Weight& operator=(Weight&&) noexcept = default;
  constexpr ~Weight() = default;

  /// Follows another rule, in place: at once, and again in `initialize`.
  Weight& operator=(const Initializer& initializer) {
    const detail::Filling& filling = initializer.filling;
    filling.fill(*handle_, detail::unseeded_random(), filling.first, filling.second);
    handle_->filling = filling;
    return *this;
  }

  /// Sets a weight of rank 0 in place, so that expressions and optimizers go on seeing it.
  Weight& operator=(T number)
    requires(sizeof...(E) == 0)
  {
    *data() = number;
    return *this;
  }

  [[nodiscard]] T* data() { return static_cast<T*>(handle_->data); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(handle_->data); }
  [[nodiscard]] static constexpr Index size() { return (Index{1} * ... * static_cast<Index>(E)); }
  [[nodiscard]] T item() const { return value().item(); }
  T& operator()(std::integral auto... index) { return value()(index...); }
  const T& operator()(std::integral auto... index) const { return value()(index...); }

  /// A tensor that shares the elements. In an expression it is data, and gets no gradient.
  [[nodiscard]] constexpr auto value() { return detail::Access::wrap<detail::TensorOf<T, Shape>>(handle_); }
  [[nodiscard]] constexpr auto value() const { return detail::Access::wrap<detail::TensorOf<const T, Shape>>(handle_); }

 private:
  friend detail::Access;

  constexpr explicit Weight(const Tensor<T, E...>& storage) : handle_(detail::Access::handle(storage)) {}

  detail::Handle handle_;
};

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
    *static_cast<T*>(handle_->data) = value;
    return *this;
  }
  Scalar& operator=(const Scalar& other) {
    if (this != &other) *this = other.item();
    return *this;
  }

  [[nodiscard]] T item() const { return *static_cast<const T*>(handle_->data); }

 private:
  friend detail::Access;

  static constexpr detail::Handle cell(T value) {
    const Tensor<T> storage(value);
    return detail::Access::handle(storage);
  }

  detail::Handle handle_;
};

/// A layer's source of randomness, as dropout needs one. `initialize` seeds it, and each evaluation that draws from
/// it moves it on.
class Generator {
 public:
  constexpr Generator() : handle_(unseeded()) {}
  Generator(const Generator&) = delete;
  Generator& operator=(const Generator&) = delete;
  constexpr Generator(Generator&&) noexcept = default;
  constexpr Generator& operator=(Generator&&) noexcept = default;
  constexpr ~Generator() = default;

  void seed(std::uint64_t seed) { restart(*handle_, seed); }

 private:
  friend detail::Access;

  // The state is one counter. Starting far below the limit, it never overflows.
  static void restart(detail::Block& state, std::uint64_t seed) {
    *static_cast<Index*>(state.data) = static_cast<Index>(Random(seed)() >> 2U);
  }

  static constexpr detail::Handle unseeded() {
    const Tensor<Index> storage;
    if (!std::is_constant_evaluated()) restart(*detail::Access::handle(storage), detail::unseeded_random()());
    return detail::Access::handle(storage);
  }

  detail::Handle handle_;
};

/// Makes `weight` the same weight as `source`: one storage, and one update from the sum of their gradients.
template <class T, auto... E, auto... F>
void tie(Weight<T, E...>& weight, Weight<T, F...>& source) {
  static_assert(std::same_as<detail::NormalShape<E...>, detail::NormalShape<F...>>, "tie: the shapes must be equal");
  detail::Access::handle(weight) = detail::Access::handle(source);
}

}  // namespace statigrad
