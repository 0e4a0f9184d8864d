#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

#include <statigrad/backend/launch.hpp>
#include <statigrad/ops/primitive.hpp>

namespace statigrad::detail {

/// Calls the kernel of a user's primitive, which is host code whatever the back end.
template <class Rules, class... A>
struct HostCall {
  template <class T>
  static void run(Launch next) {
    using Output = ResultType<ValueOp<PrimitiveDefinition<Rules>, A...>, A...>;
    // Braces, unlike a call, take the operands in order.
    Call{take<const typename A::value_type, typename A::Shape>(next)..., take<T, typename Output::Shape>(next)};
  }

 private:
  template <class T, class S>
  static TensorOf<T, S> take(Launch& next) {
    constexpr bool is_output = !std::is_const_v<T>;
    typename TensorOf<T, S>::Indices extents{};
    for (std::size_t axis = 0; axis != extents.size(); ++axis) {
      extents[axis] = axes_of<S>[axis].is_static && !is_output ? axes_of<S>[axis].dim.factor : *next.sizes++;
    }
    auto tensor = TensorOf<T, S>::borrow(static_cast<T*>(*next.operands++), extents);
    if constexpr (is_output) std::memset(tensor.data(), 0, tensor.span().size_bytes());
    return tensor;
  }

  struct Call {
    explicit Call(const auto&... tensors) {
      if constexpr (requires { Rules::kernel(tensors...); }) {
        Rules::kernel(tensors...);
      } else {
        static_assert(
            requires { Rules::kernel(tensors.span()...); },
            "the kernel of a primitive must take its operands and then its output, as tensors or as spans");
        Rules::kernel(tensors.span()...);
      }
    }
  };
};

}  // namespace statigrad::detail
