#pragma once

#include <array>
#include <cstddef>
#include <string_view>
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

  constexpr auto operator>>(const auto& layer) const { return Flow<decltype(layer(value))>{layer(value)}; }
};

template <class X>
using Entered = decltype(operand(std::declval<X>()).enter(std::declval<ir::Graph&>()));

}  // namespace detail

/// Layers applied one after another. Their names are their positions, as in PyTorch.
template <class... Layers>
class Sequential {
 public:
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
    return forward(detail::Flow<X>{x}, std::index_sequence_for<Layers...>{});
  }

  template <class X>
  constexpr auto operator()(X&& x) const {
    if constexpr (detail::Array<X>) {
      // A shape error is found here first, where its backtrace spells this long type once, and not five times.
      using Start = detail::Flow<detail::Entered<X>>;
      using Checked [[maybe_unused]] = decltype((std::declval<Start>() >> ... >> std::declval<const Layers&>()));
    }
    return detail::call_layer(*this, std::forward<X>(x));
  }

  static constexpr auto statigrad_members(auto& self, auto&& visit) {
    return detail::hana::unpack(self.layers_, visit);
  }
  static constexpr std::string_view statigrad_names{};
  using StatigradSelf = Sequential;
  using StatigradLayer = Sequential;

 private:
  template <std::size_t... I>
  constexpr auto forward(auto flow, std::index_sequence<I...> /*positions*/) const {
    return (flow >> ... >> get<I>()).value;
  }

  detail::hana::basic_tuple<Layers...> layers_;
};

/// `Count` layers of one type, each with weights of its own, applied one after another. They must keep the shape.
template <class Layer, std::size_t Count>
class Repeat {
 public:
  constexpr Layer& operator[](std::size_t i) { return layers_.at(i); }
  constexpr const Layer& operator[](std::size_t i) const { return layers_.at(i); }

  constexpr auto forward(auto x) const {
    if constexpr (Count == 0) {
      return x;
    } else {
      auto y = layers_[0](x);
      if constexpr (Count > 1) {
        using Next = decltype(layers_[0](y));
        constexpr bool keeps_shape = std::is_convertible_v<Next, decltype(y)>;
        static_assert(keeps_shape, "Repeat: the layer must give the shape and element type that it takes");
        if constexpr (keeps_shape) {
          for (std::size_t i = 1; i < Count; ++i) y = layers_[i](y);
        }
      }
      return y;
    }
  }

  template <class X>
  constexpr auto operator()(X&& x) const {
    return detail::call_layer(*this, std::forward<X>(x));
  }

  static constexpr auto statigrad_members(auto& self, auto&& visit) { return visit(self.layers_); }
  static constexpr std::string_view statigrad_names = "*";
  using StatigradSelf = Repeat;
  using StatigradLayer = Repeat;

 private:
  std::array<Layer, Count> layers_;
};

}  // namespace statigrad
