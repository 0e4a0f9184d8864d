#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include <statigrad/backend/binding.hpp>
#include <statigrad/expr/guess.hpp>

namespace statigrad::detail {

template <class L>
using IsSubgraph = mp::mp_bool<L::role == Role::subgraph>;

/// Whether the operand holds an AnyExpr.
template <class E>
inline constexpr bool has_subgraphs = mp::mp_any_of<typename E::Leaves, IsSubgraph>::value;

/// The leaves of an operand, which must outlive them.
template <class E>
class Arguments {
 public:
  explicit Arguments(const E& expression) {
    static_assert(!has_subgraphs<E>, "only predict, grad, value_and_grad, train and gradcheck take an AnyExpr");
    if constexpr (!has_subgraphs<E>) for_each_slot(expression, *this);
  }

  /// From the operand's parts, or from the tensors and models that they would be made of.
  template <class... Part>
  explicit Arguments(std::in_place_t /*tag*/, const Part&... parts) {
    const auto add = [this]<class P>(const P& part) {
      if constexpr (Operand<P>) {
        for_each_slot(part, *this);
      } else {
        for_each_leaf(part, [this](const auto& leaf) { (*this)(Access::handle(leaf)); });
      }
    };
    static_assert(!has_subgraphs<E>, "only predict, grad, value_and_grad, train and gradcheck take an AnyExpr");
    (add(parts), ...);
  }

  [[nodiscard]] Argument* data() { return items_; }
  [[nodiscard]] bool are_packed_on_host() const { return are_packed_on_host_; }

  void operator()(const Handle& handle) {
    are_packed_on_host_ &= handle->packed && !handle->is_on_device();
    items_[count_++] = {&*handle, 0};
  }
  template <class T>
  void operator()(const Number<T>& number) {
    items_[count_] = {};
    std::memcpy(&items_[count_++].bits, &number.value, sizeof(T));
  }
  /// Calls are numbered anew from 0, so that random numbers do not depend on what the program did before.
  void operator()(const CallId& call_id) {
    serials_[calls_] = call_id.serial;
    Index first = 0;
    while (serials_[first] != call_id.serial) ++first;
    if (first == calls_) ++calls_;
    items_[count_++] = {nullptr, first};
  }

 private:
  using CallIds = mp::mp_count<typename E::Leaves, mp::mp_front<CallId::Leaves>>;

  Argument items_[slot_count<E> + 1];
  Index serials_[CallIds::value + 1]{};
  Index calls_ = 0;
  std::size_t count_ = 0;
  bool are_packed_on_host_ = true;
};

/// An argument whose leaves can be read in place. Making an operand of a tensor or a model would count references.
template <class X>
decltype(auto) in_place(X&& x) {
  if constexpr (Leaf<X> || (Listed<X> && is_module<Held<X>>)) {
    return std::as_const(x);
  } else {
    return hold(std::forward<X>(x));
  }
}

}  // namespace statigrad::detail
