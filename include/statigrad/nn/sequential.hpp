#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <statigrad/expr/layer.hpp>

namespace statigrad {
namespace detail {

/// Lets a fold pass a value through layers: `Flow{x} >> first >> second`. With hana::fold_left, whose frames
/// each spell out all the layers, a shape error in a network of nine takes 10 kB on GCC instead of 4.
template <class X>
struct Flow {
  X value;

  template <class L>
  constexpr auto operator>>(const L& layer) const {
    if constexpr (InheritsCall<L>) {
      return Flow<decltype(call_layer(layer, value))>{call_layer(layer, value)};
    } else {
      return Flow<decltype(layer(value))>{layer(value)};
    }
  }
};

/// Whether a part has a use for further arguments.
template <class L, class... X>
constexpr bool takes_all() {
  if constexpr (sizeof...(X) == 1) {
    return true;
  } else if constexpr (!Listed<L>) {
    return std::is_invocable_v<const L&, const X&...>;
  } else if constexpr (requires { requires std::is_same_v<L, typename L::StatigradContainer>; }) {
    return L::template statigrad_takes_all<X...>;
  } else {
    return requires(const L& layer, const X&... x) { layer.forward(x...); };
  }
}

/// Calls a part of a container, with the further arguments if it takes them.
template <class L, class X, class... More>
constexpr auto call_part(const L& layer, const X& x, [[maybe_unused]] const More&... further) {
  if constexpr (!takes_all<L, X, More...>()) {
    return call_part(layer, x);
  } else if constexpr (InheritsCall<L>) {
    return call_layer(layer, x, further...);
  } else {
    return layer(x, further...);
  }
}

/// A Flow with further arguments.
template <bool AreTaken, class X, class... More>
struct FlowWith {
  static constexpr bool are_taken = AreTaken;

  X value;
  std::tuple<const More&...> further;

  template <class L>
  constexpr auto operator>>(const L& layer) const {
    auto next = std::apply([&](const More&... more) { return call_part(layer, value, more...); }, further);
    return FlowWith<AreTaken || takes_all<L, X, More...>(), decltype(next), More...>{next, further};
  }
};

template <class X>
using Entered = decltype(operand(std::declval<X>()).enter(std::declval<ir::Graph&>()));

}  // namespace detail

/// Layers applied one after another. Their names are their positions, as in PyTorch. Further arguments, such as a mask,
/// go to each layer whose `forward` takes them.
template <class... Layers>
class Sequential {
 public:
  constexpr Sequential() = default;

  /// From its layers, each of which may be given as its sizes in braces, or as `{}`.
  constexpr Sequential(Layers&&... layers)
    requires(sizeof...(Layers) > 0)
      : layers_(std::move(layers)...) {}

  template <std::size_t I>
  [[nodiscard]] constexpr auto& get() {
    return detail::hana::at_c<I>(layers_);
  }
  template <std::size_t I>
  [[nodiscard]] constexpr const auto& get() const {
    return detail::hana::at_c<I>(layers_);
  }

  template <class X>
  constexpr auto forward(X x) const {
    return pass(detail::Flow<X>{x}, std::index_sequence_for<Layers...>{});
  }

  template <class X, class... More>
    requires(sizeof...(More) > 0)
  constexpr auto forward(X x, const More&... further) const {
    static_assert(statigrad_takes_all<X, More...>, "Sequential: no layer takes the further arguments");
    return pass(detail::FlowWith<false, X, More...>{x, {further...}}, std::index_sequence_for<Layers...>{});
  }

#if STATIGRAD_DETAIL_SEES_DERIVED
  STATIGRAD_DETAIL_CALL_OPERATOR
#else
  template <class X, class... More>
  constexpr auto operator()(X&& x, More&&... further) const {
    if constexpr (detail::Array<X> && sizeof...(More) == 0) {
      // A shape error is found here first, where its backtrace spells this long type once, and not five times.
      using Start = detail::Flow<detail::Entered<X>>;
      using Checked [[maybe_unused]] = decltype((std::declval<Start>() >> ... >> std::declval<const Layers&>()));
    }
    return detail::call_layer(*this, std::forward<X>(x), std::forward<More>(further)...);
  }
  void operator()(detail::CallProbe /*probe*/) const {}
#endif

  static constexpr auto statigrad_members(auto& self, auto&& visit) {
    return detail::hana::unpack(self.layers_, visit);
  }
  static constexpr std::string_view statigrad_names{};
  using StatigradSelf = Sequential;
  using StatigradLayer = Sequential;
  using StatigradContainer = Sequential;
  template <class... X>
  static constexpr bool statigrad_takes_all =
      decltype((std::declval<detail::FlowWith<false, X...>>() >> ... >> std::declval<const Layers&>()))::are_taken;

 private:
  template <std::size_t... I>
  constexpr auto pass(auto flow, std::index_sequence<I...> /*positions*/) const {
    return (flow >> ... >> get<I>()).value;
  }

  detail::hana::basic_tuple<Layers...> layers_;
};

/// `Count` layers of one type, each with weights of its own, applied one after another. They must keep the shape. Each
/// gets the further arguments.
template <class Layer, std::size_t Count>
class Repeat {
 public:
  constexpr Repeat() = default;

  /// Makes each layer from these sizes.
  template <std::integral... I>
    requires(sizeof...(I) > 0 && std::constructible_from<Layer, I...>)
  constexpr Repeat(I... sizes) : Repeat(std::make_index_sequence<Count>{}, sizes...) {}

  constexpr Layer& operator[](std::size_t i) { return layers_.at(i); }
  constexpr const Layer& operator[](std::size_t i) const { return layers_.at(i); }

  template <class X, class... More>
  constexpr auto forward(X x, [[maybe_unused]] const More&... further) const {
    if constexpr (Count == 0) {
      return x;
    } else {
      static_assert(statigrad_takes_all<X, More...>, "Repeat: the layer does not take the further arguments");
      auto y = detail::call_part(layers_[0], x, further...);
      if constexpr (Count > 1) {
        using Next = decltype(detail::call_part(layers_[0], y, further...));
        constexpr bool keeps_shape = std::is_convertible_v<Next, decltype(y)>;
        static_assert(keeps_shape, "Repeat: the layer must give the shape and element type that it takes");
        if constexpr (keeps_shape) {
          for (std::size_t i = 1; i < Count; ++i) y = detail::call_part(layers_[i], y, further...);
        }
      }
      return y;
    }
  }

  STATIGRAD_DETAIL_CALL_OPERATOR

  static constexpr auto statigrad_members(auto& self, auto&& visit) { return visit(self.layers_); }
  static constexpr std::string_view statigrad_names = "*";
  using StatigradSelf = Repeat;
  using StatigradLayer = Repeat;
  using StatigradContainer = Repeat;
  template <class... X>
  static constexpr bool statigrad_takes_all = detail::takes_all<Layer, X...>();

 private:
  template <std::size_t... Position>
  constexpr Repeat(std::index_sequence<Position...> /*layers*/, [[maybe_unused]] auto... sizes)
      : layers_{{(static_cast<void>(Position), Layer(sizes...))...}} {}

  std::array<Layer, Count> layers_;
};

}  // namespace statigrad
