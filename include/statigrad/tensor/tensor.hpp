#pragma once

#include <array>
#include <concepts>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

#include <statigrad/tensor/dtype.hpp>
#include <statigrad/tensor/handle.hpp>
#include <statigrad/tensor/methods.hpp>
#include <statigrad/tensor/nested_list.hpp>
#include <statigrad/tensor/random.hpp>
#include <statigrad/tensor/shape.hpp>
#include <statigrad/tensor/sizes.hpp>
#include <statigrad/tensor/view.hpp>

namespace statigrad {

template <class T, auto... E>
class Tensor;

namespace detail {

template <class T, auto... E>
Tensor<T, E...> tensor_of(Shape<E...>);
template <class T, class S>
using TensorOf = decltype(tensor_of<T>(S{}));

/// Whether every axis of two shapes of one rank satisfies `relation`.
template <class A, class B>
constexpr bool all_axes(auto relation) {
  if (A::rank != B::rank) return false;
  for (std::size_t axis = 0; axis < A::rank; ++axis) {
    if (!relation(axes_of<A>[axis], axes_of<B>[axis])) return false;
  }
  return true;
}

template <class A, class B>
inline constexpr bool constants_agree =
    all_axes<A, B>([](const Axis& a, const Axis& b) { return a == b || !a.is_static || !b.is_static; });
template <class A, class B>
inline constexpr bool names_agree =
    all_axes<A, B>([](const Axis& a, const Axis& b) { return a == b || !a.is_named() || !b.is_named(); });

/// Whether run-time extents are of the form that the shape S asks for.
template <class S>
bool fits(Extents shape) {
  if (shape.count != S::rank) return false;
  for (int axis = 0; axis < S::rank; ++axis) {
    const Axis& wanted = axes_of<S>[static_cast<std::size_t>(axis)];
    if (wanted.is_static ? shape.values[axis] != wanted.dim.factor : shape.values[axis] % wanted.dim.factor != 0) {
      return false;
    }
  }
  return true;
}

/// A shape as the user wrote it: "[batch, 10]".
template <class S>
inline constexpr auto shape_text = [] {
  Text<64 * S::rank + 3> text;
  text.append("[");
  for (std::size_t i = 0; i < S::rank; ++i) append_axis(text.append(i > 0 ? ", " : ""), axes_of<S>[i]);
  return text.append("]");
}();

}  // namespace detail

/// A counted handle to an array with any strides. Copies share the elements, and `const` does not reach them: for that,
/// use a const element type. Where `run_time` extents are asked for, give one for each axis that is not a constant.
template <class T, auto... E>
class Tensor : public detail::methods::Refused<> {
  static_assert(detail::Storable<T>,
                "a tensor holds float, double, bfloat16, float16, bool, uint8_t or a signed integer of 8 to 64 bits");
  static_assert(sizeof...(E) <= detail::max_rank, "a tensor has at most 8 axes");
  static_assert(((detail::static_extent(E) == detail::unknown || detail::static_extent(E) >= 0) && ...),
                "a tensor's extent cannot be negative; for one that is known at run time, use statigrad::dim");

 public:
  using value_type = std::remove_const_t<T>;
  using Shape = detail::NormalShape<E...>;
  static constexpr int rank = sizeof...(E);
  using Indices = std::array<Index, sizeof...(E)>;

  /// Zeros; run-time extents are 0.
  constexpr Tensor() : handle_(zeroed(Indices{std::max<Index>(detail::static_extent(E), 0)...})) {}

  /// Zeros.
  template <std::integral... I>
    requires(sizeof...(I) > 0 && sizeof...(I) == Shape::dynamic_rank)
  constexpr explicit Tensor(I... run_time) : handle_(zeroed(extents_from(run_time...))) {}

  /// From nested braces, `{{1, 2}, {3, 4}}`, which also give the run-time extents.
  constexpr Tensor(detail::NestedList<value_type, rank> values) : handle_(listed(values)) {}

  /// The same elements under another type. Renaming an extent takes an explicit conversion.
  template <class U, auto... F>
    requires(std::same_as<U, T> || std::same_as<const U, T>) &&
            detail::constants_agree<Shape, detail::NormalShape<F...>>
  constexpr explicit(!detail::names_agree<Shape, detail::NormalShape<F...>>) Tensor(const Tensor<U, F...>& other)
      : handle_(detail::Access::handle(other)) {
    if (!std::is_constant_evaluated()) check(handle_->shape());
  }

  static constexpr Tensor zeros(std::integral auto... run_time) { return Tensor(zeroed(extents_from(run_time...))); }
  static constexpr Tensor ones(std::integral auto... run_time) { return full(1, run_time...); }
  static constexpr Tensor full(value_type value, std::integral auto... run_time) {
    return generate([&] { return value; }, run_time...);
  }
  /// 0, 1, 2, ... in C order.
  static constexpr Tensor arange(std::integral auto... run_time) {
    return generate([next = Index{0}]() mutable { return next++; }, run_time...);
  }
  /// Uniform in [0, 1).
  static Tensor rand(Random& random, std::integral auto... run_time)
    requires std::floating_point<value_type>
  {
    // Rounding to float could otherwise give 1.
    constexpr double largest = 1 - std::numeric_limits<value_type>::epsilon() / 2;
    return generate([&] { return std::min(random.uniform(), largest); }, run_time...);
  }
  /// Standard normal.
  static Tensor randn(Random& random, std::integral auto... run_time)
    requires std::floating_point<value_type>
  {
    return generate([&] { return random.normal(); }, run_time...);
  }

  /// A copy of a sized range, in C order. A single run-time extent may be left out.
  static Tensor from(auto&& range, std::integral auto... run_time) {
    const Indices extents = extents_holding(static_cast<Index>(std::ranges::size(range)), run_time...);
    Tensor result(zeroed(extents));
    auto* out = static_cast<value_type*>(result.handle_->data());
    for (auto&& value : range) *out++ = static_cast<value_type>(value);
    return result;
  }

  /// A view of the caller's packed memory, which must outlive it and every expression that uses it.
  static Tensor borrow(std::span<T> elements, std::integral auto... run_time) {
    return borrow(elements.data(), extents_holding(static_cast<Index>(elements.size()), run_time...));
  }
  static Tensor borrow(T* data, const Indices& extents, Order order = Order::c) {
    Indices strides{};
    detail::default_strides(extents.data(), rank, order, strides.data());
    return borrow(data, extents, strides);
  }
  /// Strides count elements, and may be zero or negative.
  static Tensor borrow(T* data, const Indices& extents, const Indices& strides) {
    check({extents.data(), rank});
    return Tensor(detail::Handle::view(dtype, data, {extents.data(), rank}, strides.data(), {}));
  }

  /// The first element. The others follow it in C order only if `is_contiguous()`.
  [[nodiscard]] T* data() const { return static_cast<T*>(handle_->data()); }
  [[nodiscard]] Index size() const { return handle_->size; }
  [[nodiscard]] detail::Sizes<sizeof...(E)> shape() const { return indices(handle_->extents); }
  [[nodiscard]] detail::Sizes<sizeof...(E)> strides() const { return indices(handle_->strides); }
  /// A negative axis counts from the last.
  [[nodiscard]] Index extent(int axis) const {
    if (!detail::is_axis(axis, rank)) detail::fail("a tensor of shape ", handle_->shape(), " has no axis ", axis);
    return handle_->extents[detail::wrap_axis(axis, rank)];
  }
  [[nodiscard]] bool is_view() const { return handle_->is_view; }
  /// Whether the strides are the default ones of that order. Axes of extent 1 do not count.
  [[nodiscard]] bool is_contiguous(Order order = Order::c) const { return has_default_strides(*handle_, order); }

  /// The elements in C order. Throws unless they are contiguous.
  [[nodiscard]] std::span<T> span() const {
    if (!handle_->packed) detail::fail("span: the tensor is not contiguous; call contiguous() first");
    return {data(), static_cast<std::size_t>(size())};
  }

  /// One element. The indices are checked.
  T& operator()(std::integral auto... index) const {
    static_assert(sizeof...(index) == rank, "a tensor takes one index for each axis");
    const Indices position{static_cast<Index>(index)...};
    const detail::Block& block = *handle_;
    Index offset = 0;
    for (int axis = 0; const Index i : position) {
      if (i < 0 || i >= block.extents[axis]) {
        detail::fail("index ", detail::Extents{position.data(), rank}, " is outside the shape ", block.shape());
      }
      offset += i * block.strides[axis++];
    }
    return data()[offset];
  }

  /// The only element.
  [[nodiscard]] value_type item() const {
    static_assert(((detail::static_extent(E) == 1 || detail::static_extent(E) == detail::unknown) && ...),
                  "item: the tensor must have exactly one element");
    if (size() != 1) detail::fail("item: the tensor must have exactly one element; got ", handle_->shape());
    return *data();
  }

  /// A copy that shares nothing.
  [[nodiscard]] Tensor<value_type, E...> clone(Order order = Order::c) const {
    return detail::Access::wrap<Tensor<value_type, E...>>(handle_.clone(order));
  }
  /// This tensor if it is contiguous in that order, and otherwise a copy that is.
  [[nodiscard]] Tensor contiguous(Order order = Order::c) const {
    return is_contiguous(order) ? *this : Tensor(handle_.clone(order));
  }

  void fill(value_type value) const {
    for (Index i = 0; i < size(); ++i) data()[detail::offset_at(*handle_, i)] = value;
  }

  /// Overwrites the elements with those of a tensor of the same shape, which may overlap this one.
  void copy_from(const Tensor<const value_type, E...>& source) const {
    static_assert(!std::is_const_v<T>, "copy_from: the tensor's elements are const");
    const detail::Handle& from = detail::Access::handle(source);
    if (source.shape() != shape()) {
      detail::fail("copy_from: the shapes must be equal; got ", handle_->shape(), " and ", from->shape());
    }
    copy_elements(from->packed && handle_->packed ? *from : *from.clone(), *handle_);
  }

  /// A view with the axes in another order.
  template <int... Axes>
  [[nodiscard]] auto permute() const {
    static_assert(detail::is_permutation<rank, Axes...>, "permute: name each axis exactly once");
    constexpr int axes[] = {Axes..., 0};
    return as<detail::ShapeFrom<detail::permuted_axes<Shape, Axes...>, rank>>(detail::permuted(handle_, axes));
  }

  /// A view of Python's `[Begin:End:Step]` along an axis.
  template <int Axis, Index Begin, Index End, Index Step = 1>
  [[nodiscard]] auto slice() const {
    static_assert(Step > 0, "slice: the step must be positive");
    if constexpr (constexpr detail::Axis whole = axis_at<Axis>(); whole.is_static) {
      return slice_as<Axis, detail::clip_slice(Begin, End, Step, whole.dim.factor).count>(Begin, End, Step);
    } else {
      return slice<Axis>(Begin, End, Step);
    }
  }
  /// The same with run-time bounds. A named axis keeps its name, so that part of a batch is a batch.
  template <int Axis>
  [[nodiscard]] auto slice(Index begin, Index end, Index step = 1) const {
    constexpr detail::Axis whole = axis_at<Axis>();
    return slice_as<Axis, (whole.is_named() && whole.dim.factor == 1 ? whole.dim : dynamic)>(begin, end, step);
  }

  /// The same elements in C order under other extents: a view, or a copy where the strides force one.
  /// One extent may be -1, or a name that this tensor does not have.
  template <auto... To>
  [[nodiscard]] auto reshape() const {
    using Target = detail::NormalShape<To...>;
    constexpr auto& axes = detail::reshaped_axes<Shape, Target>;
    static_assert(Shape::dynamic_rank + Target::dynamic_rank > 0 ||
                      detail::static_size(axes) == detail::static_size(detail::axes_of<Shape>),
                  "reshape: the number of elements must not change");
    Index extents[] = {extent_of(To)..., 0};
    return as<detail::ShapeFrom<axes, Target::rank>>(detail::reshaped(handle_, extents, Target::rank));
  }

 private:
  friend detail::Access;
  static constexpr detail::DType dtype = detail::dtype_of<T>;

  constexpr explicit Tensor(detail::Handle handle) : handle_(std::move(handle)) {}

  static void check(detail::Extents shape) {
    if (!detail::fits<Shape>(shape)) {
      detail::fail("a tensor of shape ", detail::shape_text<Shape>.data(), " cannot have the extents ", shape);
    }
  }

  static constexpr Indices extents_from(std::integral auto... run_time) {
    static_assert(sizeof...(run_time) == Shape::dynamic_rank, "give one extent for each axis that is not a constant");
    const Index given[] = {static_cast<Index>(run_time)..., 0};
    [[maybe_unused]] const Index* next = given;
    return {(detail::static_extent(E) == detail::unknown ? *next++ : detail::static_extent(E))...};
  }

  static Indices extents_holding(Index size, std::integral auto... run_time) {
    Indices extents{detail::static_extent(E)...};
    if constexpr (sizeof...(run_time) > 0 || Shape::dynamic_rank > 1) extents = extents_from(run_time...);
    if (!detail::complete_extents(extents.data(), rank, size)) {
      detail::fail(size, " values do not fill a tensor of shape ", detail::shape_text<Shape>.data());
    }
    return extents;
  }

  static constexpr detail::Handle zeroed(const Indices& extents) {
    if (std::is_constant_evaluated()) return detail::Handle::make_placeholder();
    if constexpr (Shape::dynamic_rank > 0) check({extents.data(), rank});
    return detail::Handle::zeros(dtype, {extents.data(), rank});
  }

  static constexpr detail::Handle listed(detail::NestedList<value_type, rank> values) {
    if (std::is_constant_evaluated()) return detail::Handle::make_placeholder();
    Indices extents{std::max<Index>(detail::static_extent(E), 0)...};
    detail::measure_list(values, extents.data());
    check({extents.data(), rank});
    detail::Handle handle = zeroed(extents);
    detail::copy_list(values, extents.data(), static_cast<value_type*>(handle->data()));
    return handle;
  }

  [[gnu::noinline]] static constexpr Tensor generate(auto next, std::integral auto... run_time) {
    Tensor result = zeros(run_time...);
    if (std::is_constant_evaluated()) return result;
    auto* out = static_cast<value_type*>(result.handle_->data());
    for (Index i = 0; i < result.size(); ++i) out[i] = static_cast<value_type>(next());
    return result;
  }

  static detail::Sizes<sizeof...(E)> indices(const Index* values) {
    detail::Sizes<sizeof...(E)> result{};
    std::copy_n(values, rank, result.begin());
    return result;
  }

  template <int Axis>
  static constexpr detail::Axis axis_at() {
    static_assert(detail::is_axis(Axis, rank), "the axis must be within the tensor's rank");
    return detail::axes_of<Shape>[static_cast<std::size_t>(std::clamp(detail::wrap_axis(Axis, rank), 0, rank))];
  }

  /// What an extent of `reshape` stands for; `unknown` if it is to be worked out.
  [[nodiscard]] Index extent_of(const detail::Axis& wanted) const {
    if (wanted.is_static) return wanted.dim.factor == -1 ? detail::unknown : wanted.dim.factor;
    for (int axis = 0; axis < rank; ++axis) {
      if (wanted.is_named() && detail::axes_of<Shape>[static_cast<std::size_t>(axis)] == wanted) return extent(axis);
    }
    return detail::unknown;
  }

  template <class S>
  static auto as(detail::Handle handle) {
    return detail::Access::wrap<detail::TensorOf<T, S>>(std::move(handle));
  }

  template <int Axis, auto Extent>
  [[nodiscard]] auto slice_as(Index begin, Index end, Index step) const {
    using Part = detail::ShapeFrom<detail::replaced_axes<Shape, Axis, Extent>, rank>;
    return as<Part>(detail::sliced(handle_, detail::wrap_axis(Axis, rank), begin, end, step));
  }

  detail::Handle handle_;
};

}  // namespace statigrad
