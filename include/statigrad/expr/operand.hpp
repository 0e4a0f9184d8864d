#pragma once

#include <array>
#include <cstddef>
#include <iosfwd>
#include <tuple>
#include <type_traits>
#include <utility>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <boost/mp11/algorithm.hpp>

#include <statigrad/graph/kind.hpp>
#include <statigrad/model/members.hpp>

// Operands are the few types that every Differentiable comes down to. Each has
//   Leaves        the LeafType of each run-time value that it holds;
//   enter(graph)  itself as a traced function sees it, with placeholders for its arrays;
// and one that stands for a single array also has Type, and `record(graph)`, which records it.
namespace statigrad::detail {

namespace hana = boost::hana;
namespace mp = boost::mp11;

/// All that the compiler knows of an array. A plain number takes the element type of the array beside it.
template <class T, class S, bool IsNumber = false>
struct ArrayType {
  using value_type = T;
  using Shape = S;
  static constexpr bool is_number = IsNumber;
};

struct OperandBase {
  using Leaves = mp::mp_list<>;
  static constexpr bool is_traced = false;  ///< Whether it holds a placeholder.
  static constexpr bool is_valid = true;
  static constexpr bool is_too_large = false;
};

template <class T>
concept Operand = std::is_base_of_v<OperandBase, std::remove_cvref_t<T>>;

template <class T>
concept ArrayOperand = Operand<T> && requires { typename std::remove_cvref_t<T>::Type; };

/// What an op gives after it has reported a mistake. It is accepted everywhere, so that no other errors follow.
struct Invalid : OperandBase, methods::Refused<true> {
  using Type = ArrayType<float, Shape<>>;
  static constexpr bool is_valid = false;

  constexpr Invalid() = default;
  template <ArrayOperand A>
  constexpr Invalid(const A& /*operand*/) {}
  template <class T, auto... E>
  operator Tensor<T, E...>() const {
    return {};
  }

  [[nodiscard]] static constexpr ir::Value record(ir::Graph& /*graph*/) { return {}; }
  [[nodiscard]] static constexpr Invalid enter(ir::Graph& /*graph*/) { return {}; }
  [[nodiscard]] static float item() { return 0; }
  [[nodiscard]] static float* data() { return nullptr; }
  [[nodiscard]] static Index size() { return 0; }
  float operator()(auto... /*index*/) const { return 0; }
};

/// An operand that has no value yet. Whoever treats it as a tensor is told what to write.
struct Unevaluated : OperandBase, methods::Refused<> {
  template <class Tag = void>
  [[nodiscard]] constexpr float item() const {
    static_assert(never<Tag>, "an expression has no value yet: write predict(e).item(), or train(e, optimizer).item()");
    return 0;
  }
  template <class Tag = void>
  constexpr void backward() const {
    static_assert(never<Tag>, "there is no backward: write train(loss, optimizer), or grad(loss, model)");
  }
  template <class Tag = void>
  constexpr explicit operator bool() const {
    static_assert(never<Tag>,
                  "an expression has no value to branch on: write where(condition, a, b) or cond(condition, f, g, x), "
                  "or outside forward, predict(condition).item()");
    return false;
  }
  template <class T, auto... E>
  constexpr operator Tensor<T, E...>() const {
    static_assert(never<T>, "an expression is no Tensor: write predict(e) for its value, or take it as auto");
    return {};
  }
};

template <class Traits, ArrayOperand A>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const A& /*expression*/) {
  static_assert(!A::is_valid,
                "an expression has no value to print: print predict(e), or in forward, see named and log_values");
  return stream;
}

/// A placeholder for an array while a function is traced. An op on it is recorded at once.
template <class A>
struct [[nodiscard]] Traced : Unevaluated {
  using Type = A;
  static constexpr bool is_traced = true;

  ir::Node* node = nullptr;

  constexpr explicit Traced(ir::Value value) : node(value.node) {}
  constexpr Traced(const Invalid& /*invalid*/) {}

  template <ArrayOperand Other>
  constexpr Traced& operator=([[maybe_unused]] const Other& other) {
    if constexpr (Other::is_valid && std::is_same_v<A, typename Other::Type>) {
      node = other.record(*node->graph).node;
    } else {
      static_assert(!Other::is_valid,
                    "a variable keeps its shape and element type: give the result a new name, as in auto y = pool(x)");
    }
    return *this;
  }

  [[nodiscard]] constexpr ir::Value record(ir::Graph& /*graph*/) const { return {node, A::is_number}; }
  [[nodiscard]] constexpr Traced enter(ir::Graph& /*graph*/) const { return *this; }
};

/// A literal: a constant inside a traced function, and a run-time input outside.
template <class T>
struct Number : OperandBase {
  using Type = ArrayType<T, Shape<>, true>;
  using Leaves = mp::mp_list<LeafType<Role::number, T, Shape<>>>;

  T value{};
  int node = -1;

  [[nodiscard]] constexpr ir::Value record(ir::Graph& graph) const {
    return {node >= 0 ? graph.nodes[node] : ir::constant(graph, dtype_of<T>, value).node, true};
  }
  [[nodiscard]] constexpr auto enter(ir::Graph& graph) const { return Traced<Type>(record(graph)); }
};

constexpr ir::Value record_leaf(ir::Graph& graph, const Handle& handle, DType dtype) {
  const Placeholder& leaf = handle.placeholder();
  if (leaf.node >= 0) return {graph.nodes[leaf.node]};
  if (leaf.element_bits.size > 0) return {leaf.record(graph, leaf)};
  graph.context = {"forward", {}};
  graph.require(false, "a traced function cannot make a Tensor, Weight or Scalar; make it a member or an operand");
  return ir::constant(graph, dtype, 0);
}

namespace ir {
/// See ops/widening.hpp.
template <class Narrow>
constexpr Value widened(Value bits);
}  // namespace ir

/// A share of a tensor, a weight or a scalar.
template <class L>
struct Stored : OperandBase {
  using Type = ArrayType<ComputedAs<typename L::value_type>, typename L::Shape, L::role == Role::scalar>;
  using Leaves = mp::mp_list<L>;

  Handle handle;

  [[nodiscard]] constexpr ir::Value record(ir::Graph& graph) const {
    const ir::Value leaf = record_leaf(graph, handle, dtype_of<typename Type::value_type>);
    if constexpr (NarrowFloat<typename L::value_type>) return ir::widened<typename L::value_type>(leaf);
    return {leaf.node, Type::is_number};
  }
  [[nodiscard]] constexpr auto enter(ir::Graph& graph) const { return Traced<Type>(record(graph)); }
};

/// Each leaf takes the compiler about a third of a megabyte, and a value that is used twice counts twice.
inline constexpr std::size_t max_leaves = 12000;

template <bool IsTooLarge>
constexpr void require_within_limit() {
  static_assert(!IsTooLarge,
                "the expression holds more than 12000 tensors, weights, numbers and layer calls, since outside a "
                "traced function each use of a value copies the whole expression that makes it: make the functions "
                "constexpr and trace them, as in "
                "sg::compile([](auto x) { return step(step(x)); })(x), or put them in a layer's forward");
}

/// Stands for an expression that has too many leaves. It is refused only when it is evaluated, because an error in the
/// op that made it would spell out the operands' types, in megabytes.
template <class A>
struct [[nodiscard]] TooLarge : Unevaluated {
  using Type = A;
  static constexpr bool is_too_large = true;

  [[nodiscard]] constexpr ir::Value record(ir::Graph& graph) const {
    require_within_limit<!never<A>>();
    return ir::constant(graph, dtype_of<typename A::value_type>, 0);
  }
  [[nodiscard]] constexpr auto enter(ir::Graph& graph) const { return Traced<Type>(record(graph)); }
};

/// An operand made of others.
template <class... A>
struct Composite : Unevaluated {
  using Parts = mp::mp_list<A...>;
  using Leaves = mp::mp_append<mp::mp_list<>, typename A::Leaves...>;
  static constexpr bool is_traced = (A::is_traced || ...);
  static constexpr bool is_valid = (A::is_valid && ...);
  static constexpr bool is_too_large = (A::is_too_large || ...) || mp::mp_size<Leaves>::value > max_leaves;

  hana::basic_tuple<A...> parts;

  constexpr Composite() = default;
  template <class... X>
  constexpr explicit Composite(std::in_place_t /*tag*/, X&&... operands) : parts(std::forward<X>(operands)...) {}
};

/// Several arrays that travel together. `Maker::make` turns them back into the user's tuple or struct.
template <class Maker, class... A>
struct Group : Composite<A...> {
  using Composite<A...>::Composite;

  [[nodiscard]] constexpr auto enter(ir::Graph& graph) const {
    return hana::unpack(this->parts, [&](const A&... a) { return Maker::make(a.enter(graph)...); });
  }
};

struct AsTuple {
  template <class... X>
  static constexpr std::tuple<X...> make(X... x) {
    return std::tuple<X...>(std::move(x)...);
  }
};

/// The results of one call have different types until they are evaluated, so those come as a tuple.
struct AsArray {
  template <class First, class... X>
  static constexpr auto make(First first, X... x) {
    if constexpr ((std::is_same_v<First, X> && ...)) {
      return std::array<First, 1 + sizeof...(X)>{std::move(first), std::move(x)...};
    } else {
      return AsTuple::make(std::move(first), std::move(x)...);
    }
  }
};

template <template <class...> class Struct>
struct AsStruct {
  template <class... X>
  static constexpr Struct<X...> make(X... x) {
    return {std::move(x)...};
  }
};

/// The arrays of an operand as a flat list, and the way back.
template <class A>
struct Structure {
  static_assert(ArrayOperand<A>,
                "a result must be an array, or a tuple or struct of arrays, and not a model or function");
  using Types = mp::mp_list<typename A::Type>;

  static constexpr void record(const A& operand, ir::Graph& graph, ir::Values& values) {
    values.push(operand.record(graph));
  }

  /// The user's form of the operand, with `make(position, type)` for each array. Both arguments are empty tags.
  template <std::size_t First = 0>
  static constexpr auto build([[maybe_unused]] const auto& make) {
    if constexpr (A::is_valid) {
      return make(mp::mp_size_t<First>{}, typename A::Type{});
    } else {
      return Invalid{};
    }
  }
};

template <class Maker, class... A>
struct Structure<Group<Maker, A...>> {
  using Types = mp::mp_append<mp::mp_list<>, typename Structure<A>::Types...>;

  static constexpr void record(const Group<Maker, A...>& group, ir::Graph& graph, ir::Values& values) {
    hana::unpack(group.parts, [&](const A&... a) { (Structure<A>::record(a, graph, values), ...); });
  }

  template <std::size_t First = 0>
  static constexpr auto build(const auto& make) {
    return build<First>(make, std::index_sequence_for<A...>{});
  }

 private:
  static constexpr std::size_t offset(std::size_t part) {
    const std::size_t counts[] = {mp::mp_size<typename Structure<A>::Types>::value..., 0};
    std::size_t sum = 0;
    while (part > 0) sum += counts[--part];
    return sum;
  }

  template <std::size_t First, std::size_t... I>
  static constexpr auto build([[maybe_unused]] const auto& make, std::index_sequence<I...> /*parts*/) {
    return Maker::make(Structure<A>::template build<First + offset(I)>(make)...);
  }
};

template <class A>
constexpr ir::Values record_all(const A& operand, ir::Graph& graph) {
  ir::Values values;
  Structure<A>::record(operand, graph, values);
  return values;
}

/// Calls `visit` with each Number, Handle and CallId of an operand, in the order of its Leaves.
template <class A>
constexpr void for_each_slot(A& operand, auto& visit) {
  if constexpr (requires { operand.parts; }) {
    hana::unpack(operand.parts, [&](auto&... parts) { (for_each_slot(parts, visit), ...); });
  } else if constexpr (requires { operand.handles; }) {
    for (auto& handle : operand.handles) visit(handle);
  } else if constexpr (requires { operand.handle; }) {
    visit(operand.handle);
  } else if constexpr (mp::mp_size<typename A::Leaves>::value == 1) {
    visit(operand);
  }
}

/// The graph of the first placeholder among these operands.
template <class A>
constexpr ir::Graph& graph_of(const A& first, const auto&... rest) {
  if constexpr (!A::is_traced) {
    return graph_of(rest...);
  } else if constexpr (requires { first.parts; }) {
    return hana::unpack(first.parts, [](const auto&... parts) -> ir::Graph& { return graph_of(parts...); });
  } else {
    return *first.node->graph;
  }
}

}  // namespace statigrad::detail
