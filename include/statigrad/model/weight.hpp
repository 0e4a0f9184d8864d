#pragma once

#include <concepts>
#include <iosfwd>
#include <type_traits>

#include <statigrad/model/initializer.hpp>
#include <statigrad/model/sizes.hpp>
#include <statigrad/tensor/tensor.hpp>

namespace statigrad {

/// An array that `train` updates, packed in C order. It cannot be copied: share it with `tie_weights`, or `clone` it.
/// Run-time extents get their sizes in the constructor, or else from the file that it is loaded from.
template <class T, auto... E>
class Weight : public detail::methods::Refused<> {
  static_assert(std::same_as<T, float> || std::same_as<T, double> || detail::NarrowFloat<T>,
                "a weight holds float or double, or if it is not trained, bfloat16 or float16");

 public:
  using value_type = T;
  using Shape = typename Tensor<T, E...>::Shape;

  /// Zeros. `initialize` gives a weight of rank 2 or more the random values of a linear layer, and leaves others alone.
  constexpr Weight() : handle_(first_storage()) {
    if (std::is_constant_evaluated()) return;
    if constexpr (Shape::rank >= 2) detail::own_settings(*handle_).filling = detail::layer_default(0).filling_;
    if constexpr (Shape::dynamic_rank > 0) detail::own_settings(*handle_).lacks_sizes = true;
  }

  /// The same, with one size for each run-time extent, or for every extent.
  template <std::integral... I>
    requires(sizeof...(I) > 0 && Shape::dynamic_rank > 0)
  constexpr explicit Weight(I... sizes) : Weight() {
    if (!std::is_constant_evaluated())
      detail::give_sizes(*handle_, {detail::all_sizes(Shape{}, sizes...).data(), Shape::rank});
  }

  /// From nested braces, or at rank 0 from a number. `initialize` leaves such a weight alone.
  constexpr Weight(detail::NestedList<T, sizeof...(E)> values) : Weight(Tensor<T, E...>(values)) {}

  [[gnu::noinline]] constexpr Weight(const Initializer& initializer) : Weight() {
    if (!std::is_constant_evaluated()) *this = initializer;
  }

  template <std::integral... I>
    requires(sizeof...(I) > 0 && Shape::dynamic_rank > 0)
  constexpr Weight(const Initializer& initializer, I... sizes) : Weight(sizes...) {
    if (!std::is_constant_evaluated()) *this = initializer;
  }

  // Each compiler is given the advice where it will quote it.
#if defined(__clang__) && defined(__cpp_deleted_function)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc++26-extensions"
  Weight(const Weight&) = delete("take a weight as const auto&, or copy it with clone");
#pragma clang diagnostic pop
#else
  Weight(const Weight&, detail::Advice<"take a weight as const auto&, or copy it with clone"> = {}) = delete;
#endif
  Weight& operator=(const Weight&) = delete;
  constexpr Weight(Weight&&) noexcept = default;
  constexpr Weight& operator=(Weight&&) noexcept = default;
  constexpr ~Weight() = default;

  /// Follows another rule, in place: at once, and again in `initialize`.
  Weight& operator=(const Initializer& initializer) {
    detail::follow(*handle_, initializer.filling_);
    return *this;
  }

  /// Sets a weight of rank 0 in place, so that expressions and optimizers go on seeing it.
  Weight& operator=(T number)
    requires(sizeof...(E) == 0)
  {
    *data() = number;
    return *this;
  }

  [[nodiscard]] T* data() { return static_cast<T*>(handle_->data()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(handle_->data()); }
  [[nodiscard]] static constexpr Index size()
    requires(Shape::dynamic_rank == 0)
  {
    return (Index{1} * ... * static_cast<Index>(E));
  }
  [[nodiscard]] Index size() const
    requires(Shape::dynamic_rank > 0)
  {
    return handle_->size;
  }
  [[nodiscard]] auto shape() const { return value().shape(); }
  [[nodiscard]] Index extent(int axis) const { return value().extent(axis); }
  /// False until its run-time extents have been given. Until then they read as 0.
  [[nodiscard]] bool has_sizes() const {
    return Shape::dynamic_rank == 0 || !detail::settings_of(*handle_).lacks_sizes;
  }
  [[nodiscard]] T item() const { return value().item(); }
  T& operator()(std::integral auto... index) { return value()(index...); }
  const T& operator()(std::integral auto... index) const { return value()(index...); }

  /// A tensor that shares the elements. In an expression it is data, and gets no gradient.
  [[nodiscard]] constexpr auto value() { return detail::Access::wrap<detail::TensorOf<T, Shape>>(handle_); }
  [[nodiscard]] constexpr auto value() const { return detail::Access::wrap<detail::TensorOf<const T, Shape>>(handle_); }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Weight& weight) {
    return stream << weight.value();
  }

 private:
  friend detail::Access;

  constexpr explicit Weight(const Tensor<T, E...>& storage) : handle_(detail::Access::handle(storage)) {}

  static constexpr detail::Handle first_storage() {
    if (std::is_constant_evaluated()) return detail::Handle::make_placeholder();
    const Index extents[] = {std::max<Index>(detail::static_extent(E), 0)..., 0};
    return detail::new_weight(detail::dtype_of<T>, {extents, Shape::rank});
  }

  detail::Handle handle_;
};

/// Makes `weight` the same weight as `source`: one storage, and one update from the sum of their gradients.
/// If `weight` has its sizes, they must be those of `source`.
template <class T, auto... E, auto... F>
void tie_weights(Weight<T, E...>& weight, Weight<T, F...>& source) {
  static_assert(std::same_as<detail::NormalShape<E...>, detail::NormalShape<F...>>,
                "tie_weights: the shapes must be equal");
  if constexpr (detail::NormalShape<E...>::dynamic_rank > 0) {
    const detail::Block& own = *detail::Access::handle(weight);
    const detail::Block& other = *detail::Access::handle(source);
    if (weight.has_sizes() && !detail::have_one_shape(own, other))
      detail::fail("tie_weights: the shapes must be equal; got ", own.shape(), " and ", other.shape());
  }
  detail::Access::handle(weight) = detail::Access::handle(source);
}

}  // namespace statigrad
