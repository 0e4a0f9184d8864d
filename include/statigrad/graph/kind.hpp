#pragma once

#include <statigrad/graph/graph.hpp>

// From an op's type to its Kind, for the passes, and back, for the kernels.
namespace statigrad::detail::ir {

template <class Op>
concept FusedOp = requires { &Op::composite; };

template <class Op>
constexpr Value derive_op(const Derivation& derivation, int input) {
  if constexpr (requires { Op::derive(derivation, input); }) {
    return Op::derive(derivation, input);
  } else {
    derivation.node.graph->require(false, "it has no derivative rule, and a gradient must pass through it");
    return {};
  }
}

template <class Op>
constexpr Values batch_op([[maybe_unused]] const Batching& batching) {
  if constexpr (requires { Op::batch(batching); }) {
    return Values{Op::batch(batching)};
  } else {
    return {};
  }
}

constexpr void lower_nothing(Lowering& /*lowering*/, const Node& /*node*/) {}

template <class Op>
constexpr auto lowering_of() {
  if constexpr (requires { &Op::lower; }) {
    return &Op::lower;
  } else {
    return &lower_nothing;
  }
}

template <class Op>
concept CheapOp = Op::is_cheap;
template <class Op>
concept RepeatableOp = Op::is_repeatable;
template <class Op>
concept StopsGradient = Op::stops_gradient;
template <class Op>
concept IsSum = Op::is_sum;
template <class Op>
concept TakesBatches = Op::takes_batches;
template <class Op>
concept SlidesWindow = Op::slides_window;
template <class Op>
concept FusesInputs = Op::fuses_inputs;

template <class Op>
inline constexpr int result_count = 0;
template <class Op>
  requires(Op::result_count > 0)
inline constexpr int result_count<Op> = Op::result_count;

template <class Op>
inline constexpr Kind kind_value{Op::name,         Op::form,         CheapOp<Op>,       StopsGradient<Op>,
                                 TakesBatches<Op>, SlidesWindow<Op>, FusesInputs<Op>,   result_count<Op>,
                                 derive_op<Op>,    batch_op<Op>,     lowering_of<Op>(), IsSum<Op>,
                                 RepeatableOp<Op>};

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

template <class Op>
constexpr const typename Op::Attributes& attributes_of(const Node& node) {
  return TypedAttributes<typename Op::Attributes>::of(*node.attributes);
}

constexpr Values inputs_of(const Node& node) {
  Values inputs;
  for (Node* input : node.inputs) inputs.push({input});
  return inputs;
}

/// The node, or if the target has no kernel for it, its composite form. The node then stays behind, dead.
template <FusedOp Op>
constexpr Value runnable(Value fused) {
  if (fused.graph().failure.happened || fused.graph().target.has_kernel(*fused.node)) return fused;
  const Values inputs = inputs_of(*fused.node);
  return Op::composite(*fused.node, inputs.items);
}

/// Adds a node of this op, with the element type of its first input unless another is given.
template <class Op>
constexpr Value record(DType dtype, const Dims& dims, const Inputs& inputs) {
  static_assert(!requires { typename Op::Attributes; }, "this op must be given its attributes");
  Graph& graph = *inputs.items[0]->graph;
  const Value value = graph.add(kind_of<Op>(), dtype, graph.intern(dims), inputs);
  if constexpr (FusedOp<Op>) return runnable<Op>(value);
  return value;
}

template <class Op>
constexpr Value record(DType dtype, const Dims& dims, const Inputs& inputs, const typename Op::Attributes& attributes) {
  Graph& graph = *inputs.items[0]->graph;
  const Value value = graph.add(kind_of<Op>(), dtype, graph.intern(dims), inputs, graph.keep(attributes));
  if constexpr (FusedOp<Op>) return runnable<Op>(value);
  return value;
}

template <class Op>
constexpr Value record(const Dims& dims, const Inputs& inputs) {
  return record<Op>(inputs.items[0]->dtype, dims, inputs);
}

template <class Op>
constexpr Value record(const Dims& dims, const Inputs& inputs, const typename Op::Attributes& attributes) {
  return record<Op>(inputs.items[0]->dtype, dims, inputs, attributes);
}

/// A leaf of the expression. The leaves are the first nodes, in their order.
struct Input {
  static constexpr const char* name = "input";
  static constexpr Form form = Form::input;
};

struct Constant {
  static constexpr const char* name = "constant";
  static constexpr Form form = Form::constant;
};

constexpr Value input(Graph& graph, DType dtype, const Dims& dims) {
  return graph.add(kind_of<Input>(), dtype, graph.intern(dims), {});
}

template <class Number>
constexpr Value constant(Graph& graph, DType dtype, Number number, const Dims& dims = {}) {
  Node* node = new Node{kind_of<Constant>(), dtype, graph.intern(dims), {}, nullptr, 0, 0, &graph, graph.nodes.size};
  if (is_floating(dtype)) {
    node->number = static_cast<double>(number);
  } else {
    node->integer = dtype == DType::boolean ? Index{number != Number{}} : static_cast<Index>(number);
  }
  return graph.insert(node);
}

/// A product or a lookup, or one of the same value that reads 16-bit floats where they lie.
constexpr Value reading_narrow_floats(Value reader) {
  Graph& graph = reader.graph();
  if (!graph.has_narrow_floats || graph.failure.happened) return reader;
  const Value changed = graph.widen_later[0](reader);
  return changed.node->id != reader.node->id ? changed : graph.widen_later[1](reader);
}

constexpr Value full_like(Value like, double number) {
  return constant(like.graph(), like.dtype(), number, like.dims());
}

constexpr bool is_constant(Value value) { return value.node->kind->form == Form::constant; }

/// A constant with another element type or shape.
constexpr Value recast(Value value, DType dtype, const Dims& dims) {
  if (is_floating(value.dtype())) return constant(value.graph(), dtype, value.node->number, dims);
  return constant(value.graph(), dtype, value.node->integer, dims);
}

}  // namespace statigrad::detail::ir
