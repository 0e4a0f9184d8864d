#pragma once

#include <statigrad/graph/graph.hpp>

// From an op's type to its Kind, for the passes, and back, for the kernels.
namespace statigrad::detail::ir {

template <class Op>
constexpr Value derive_op(const Derivation& derivation, int input) {
  if constexpr (requires { Op::derive(derivation, input); }) {
    return Op::derive(derivation, input);
  } else {
    derivation.output.graph().require(false, "it has no derivative rule, and a gradient must pass through it");
    return {};
  }
}

constexpr void lower_nothing(Lowering& /*lowering*/, const Node& /*node*/) {}

template <class Op>
constexpr auto lowering_of() {
  if constexpr (Op::form == Form::view || Op::form == Form::kernel) {
    return &Op::lower;
  } else {
    return &lower_nothing;
  }
}

template <class Op>
concept CheapOp = Op::is_cheap;
template <class Op>
concept StopsGradient = Op::stops_gradient;

template <class Op>
inline constexpr Kind kind_value{Op::name, Op::form, CheapOp<Op>, StopsGradient<Op>, derive_op<Op>, lowering_of<Op>()};

// The way back is a friend function, declared for an address and defined for its op. A list of all ops would do too,
// but users could not add to it.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
template <const Kind* K>
struct KindTag {
  friend auto op_of(KindTag);
};
#pragma GCC diagnostic pop

template <class Op>
struct Registered {
  friend auto op_of(KindTag<&kind_value<Op>> /*tag*/) { return std::type_identity<Op>{}; }
  static constexpr const Kind* kind = &kind_value<Op>;
};

template <class Op>
constexpr const Kind* kind_of() {
  return Registered<Op>::kind;
}

template <const Kind* K>
using OpOf = typename decltype(op_of(KindTag<K>{}))::type;

template <class Op>
constexpr bool is(const Node* node) {
  return same(node->kind, kind_of<Op>());
}

/// Adds a node of this op, with the element type of its first input unless another is given.
template <class Op>
constexpr Value record(const Dims& dims, const Inputs& inputs, const Attributes& attributes = {}) {
  Graph& graph = *inputs.items[0]->graph;
  return graph.add(kind_of<Op>(), inputs.items[0]->dtype, graph.intern(dims), inputs, attributes);
}
template <class Op>
constexpr Value record(DType dtype, const Dims& dims, const Inputs& inputs, const Attributes& attributes = {}) {
  Graph& graph = *inputs.items[0]->graph;
  return graph.add(kind_of<Op>(), dtype, graph.intern(dims), inputs, attributes);
}

/// A leaf of the expression. Its attribute is the leaf's position.
struct Input {
  static constexpr const char* name = "input";
  static constexpr Form form = Form::input;
};

/// A floating-point constant is the node's `number`; any other is its attribute.
struct Constant {
  static constexpr const char* name = "constant";
  static constexpr Form form = Form::constant;
};

constexpr Value input(Graph& graph, DType dtype, const Dims& dims, int leaf) {
  return graph.add(kind_of<Input>(), dtype, graph.intern(dims), {}, {leaf});
}

template <class Number>
constexpr Value constant(Graph& graph, DType dtype, Number number, const Dims& dims = {}) {
  if (is_floating(dtype)) {
    return graph.add(kind_of<Constant>(), dtype, graph.intern(dims), {}, {}, static_cast<double>(number));
  }
  const Index whole = dtype == DType::boolean ? Index{number != Number{}} : static_cast<Index>(number);
  return graph.add(kind_of<Constant>(), dtype, graph.intern(dims), {}, {whole});
}

constexpr Value full_like(Value like, double number) {
  return constant(like.graph(), like.dtype(), number, like.dims());
}

constexpr bool is_constant(Value value) { return value.node->kind->form == Form::constant; }

/// A constant with another element type or shape.
constexpr Value recast(Value value, DType dtype, const Dims& dims) {
  if (is_floating(value.dtype())) return constant(value.graph(), dtype, value.node->number, dims);
  return constant(value.graph(), dtype, value.node->attribute(0), dims);
}

}  // namespace statigrad::detail::ir
