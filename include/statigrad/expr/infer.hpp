#pragma once

#include <array>

#include <statigrad/expr/operand.hpp>
#include <statigrad/graph/shape_error.hpp>

// An op's shape rule is written once, on untyped values. To find the type of its result, the compiler traces it alone,
// on a graph of its own.
namespace statigrad::detail {

/// A Shape as a value.
struct ShapeSpec {
  const Axis* axes = nullptr;
  int rank = 0;

  constexpr ShapeSpec() = default;
  template <auto... E>
  constexpr ShapeSpec(Shape<E...> /*shape*/) : axes(axes_of<Shape<E...>>.data()), rank(sizeof...(E)) {}
};

struct InputSpec {
  DType dtype = DType::float32;
  ShapeSpec shape;
  bool is_number = false;
};

/// An op's own graph never runs, so there every name counts as known.
constexpr void assume_names(ir::Graph& graph, const Axis& axis) {
  if (!graph.checks_names) return;
  for_each_name(axis.dim.names, [&](const Names& name) { graph.symbols.declare(Dim{1, name}, 0, 0); });
}

/// The extents that an op's option spells.
constexpr ir::Dims resolve(ir::Graph& graph, ShapeSpec shape) {
  ir::Dims dims;
  if (!graph.require(shape.rank <= max_rank, "a shape has at most 8 axes")) return dims;
  for (int position = 0; position < shape.rank; ++position) {
    const Axis& axis = shape.axes[position];
    if (!axis.is_static) assume_names(graph, axis);
    dims.push(graph.symbols.find(axis));
    graph.require(axis.is_static || dims[-1] != 0, "a run-time extent must be named after one that some operand has");
  }
  return dims;
}

/// Adds the input nodes to an empty graph.
constexpr void add_inputs(ir::Graph& graph, const InputSpec* inputs, int count) {
  // Single names first, so that "batch*time" is their product wherever both are known.
  for (int leaf = 0; leaf < count; ++leaf) {
    for (int position = 0; position < inputs[leaf].shape.rank; ++position) {
      const Axis& axis = inputs[leaf].shape.axes[position];
      if (axis.is_static) continue;
      assume_names(graph, axis);
      int names = 0;
      for_each_name(axis.dim.names, [&](const Names&) { ++names; });
      if (names == 1) graph.symbols.declare(axis, leaf, position);
    }
  }
  for (int leaf = 0; leaf < count; ++leaf) {
    ir::Dims dims;
    for (int position = 0; position < inputs[leaf].shape.rank; ++position) {
      const Axis& axis = inputs[leaf].shape.axes[position];
      dims.push(axis.is_static ? axis.dim.factor : graph.symbols.declare(axis, leaf, position));
    }
    ir::input(graph, inputs[leaf].dtype, dims).node->is_number = inputs[leaf].is_number;
  }
}

/// A graph knows 16-bit floats only as their bits: see ops/widening.hpp.
template <class T>
inline constexpr DType leaf_dtype = NarrowFloat<T> ? DType::int16 : dtype_of<T>;

constexpr bool is_plain_number(Role role) { return role == Role::scalar || role == Role::number; }

template <class... L>
constexpr void add_leaves(ir::Graph& graph, mp::mp_list<L...> /*leaves*/) {
  const InputSpec inputs[] = {{leaf_dtype<typename L::value_type>, typename L::Shape{}, is_plain_number(L::role)}...,
                              {}};
  add_inputs(graph, inputs, sizeof...(L));
}

/// Tells a leaf of a twin which node it is.
constexpr void place(Handle& handle, ir::Graph& graph, int node) {
  handle = Handle::make_placeholder();
  handle.placeholder().node = node;
  handle.placeholder().graph = &graph;
}
constexpr void place(auto& slot, ir::Graph& /*graph*/, int node) { slot.node = node; }

using OpTrace = ir::Value (*)(const ir::Value* operands);

constexpr ir::Value trace_op(const char* name, OpTrace trace, const ir::Value* operands, int count) {
  ir::Graph& graph = operands[0].graph();
  if (graph.rehearsal.is_dry) return {operands[0].node};
  graph.context = {name, {}};
  for (int i = 0; i < count && i < ir::max_inputs; ++i) graph.context.operands.push(operands[i].node);
  return {trace(operands).node};
}

struct Inferred {
  DType dtype = DType::float32;
  int rank = 0;
  std::array<Axis, max_rank> axes;
  bool failed = false;
  ir::Message message;
};

constexpr Inferred infer(const char* name, OpTrace trace, const InputSpec* inputs, int count) {
  ir::Graph graph;
  graph.checks_names = true;
  graph.is_training = true;
  add_inputs(graph, inputs, count);
  ir::Values operands(count);
  for (int i = 0; i < count; ++i) operands.items[i] = {graph.nodes.items[i], inputs[i].is_number};
  const ir::Value result = trace_op(name, trace, operands.items, count);

  Inferred inferred{result.dtype(), result.rank(), {}, graph.failure.happened, {}};
  if (inferred.failed) inferred.message = ir::describe_failure(graph);
  for (int axis = 0; axis < inferred.rank; ++axis) {
    inferred.axes[static_cast<std::size_t>(axis)] = graph.symbols.spell(result[axis]);
  }
  return inferred;
}

template <class Op, class... A>
inline constexpr Inferred inferred = [] {
  const InputSpec inputs[] = {{dtype_of<typename A::value_type>, typename A::Shape{}, A::is_number}...};
  return infer(Op::name.letters, Op::template trace<sizeof...(A)>, inputs, sizeof...(A));
}();

template <class Op, class... A>
inline constexpr auto inferred_axes = inferred<Op, A...>.axes;

/// Arithmetic on plain numbers gives a plain number.
template <class Op, class... A>
using ResultType =
    ArrayType<TypeOf<inferred<Op, A...>.dtype>, ShapeFrom<inferred_axes<Op, A...>, inferred<Op, A...>.rank>,
              inferred<Op, A...>.rank == 0 && (A::is_number && ...)>;

}  // namespace statigrad::detail
