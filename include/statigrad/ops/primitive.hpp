#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <statigrad/ops/custom.hpp>
#include <statigrad/ops/shape_rule.hpp>

namespace statigrad {
namespace detail {

template <auto... E>
Shape<dynamic, E...> with_batch(Shape<E...>);
template <class S>
using WithBatch = decltype(with_batch(S{}));

/// What a user's batching rule has given, if it has not reported a mistake.
constexpr ir::Values checked_batch(const ir::Batching& b, ir::Value result, const char* name) {
  constexpr const char* rule = "its batch rule must give the op's own result for each row of the operands";
  if (!result) return {};
  ir::Graph& graph = result.graph();
  const ir::Dims dims = b.dims();
  graph.context = {name, {result.node}};
  ir::quote_shape(graph, b.node.dtype, dims);
  if (!graph.require(result.dtype() == b.node.dtype && result.rank() == dims.size, rule)) return {};
  for (int axis = 0; axis < dims.size; ++axis) graph.require_equal(result[axis], dims[axis], rule);
  return {ir::reshape(result, dims)};
}

/// A user's kernel as an op. Its sizes are the extents that the types of its operands leave open, and the output's.
template <class Rules, class... A>
struct UserKernel {
  static constexpr const char* name = Rules::name;
  static constexpr ir::Form form = ir::Form::kernel;

  template <class Type>
  using Batched = ArrayType<typename Type::value_type, WithBatch<typename Type::Shape>>;

  static constexpr ir::Values batch([[maybe_unused]] const ir::Batching& b) {
    if constexpr (((A::Shape::rank < max_rank) && ...)) {
      if constexpr (requires(Traced<Batched<A>>... x) { Rules::batch(x...); }) {
        ir::Value inputs[sizeof...(A)];
        for (int i = 0; i < b.node.inputs.size; ++i) inputs[i] = ir::whole_batch(b, i);
        const auto result = call_traced<Batched<A>...>([](auto... x) { return Rules::batch(x...); }, inputs);
        return checked_batch(b, pick<1>(result, 0, *b.node.graph), name);
      }
    }
    return {};
  }

  static constexpr void lower(ir::Lowering& lowering, const ir::Node& node) {
    const ShapeSpec shapes[] = {typename A::Shape{}...};
    ir::Numbers sizes;
    ir::Places operands;
    for (int i = 0; i < node.inputs.size; ++i) {
      operands.push(lowering.packed(node.inputs[i]));
      for (int axis = 0; axis < shapes[i].rank; ++axis) {
        if (!shapes[i].axes[axis].is_static) sizes.push((*node.inputs[i]->dims)[axis]);
      }
    }
    for (const ir::Extent extent : *node.dims) sizes.push(extent);
    lowering.emit<UserKernel>(node.dtype, operands, {lowering.allocate(node)}, sizes);
  }
};

template <class Rules>
struct PrimitiveDefinition {
  static constexpr auto name = Text<64>().append(Rules::name);

  template <class... A>
  static constexpr ir::Value value(const ir::Value* operands) {
    const ShapeCheck check(operands[0].graph());
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      const ir::Dims dims = check.dims_of(Rules::shape(check, check.shape_of(operands[I])...));
      return ir::record<UserKernel<Rules, A...>>(element_type(operands[0].dtype()), dims, {operands[I].node...});
    }(std::index_sequence_for<A...>{});
  }

  template <class Y, class... A>
  static constexpr ir::Value derive(const ir::Derivation& d, int position) {
    if constexpr (requires(Traced<Y> y, Traced<A>... x) { Rules::derivative(y, y, x...); }) {
      return trace_derivative<Derivative, Y, A...>(d, position);
    } else {
      return ir::derive_op<UserKernel<Rules, A...>>(d, position);
    }
  }

 private:
  struct Derivative {
    constexpr auto operator()(auto... x) const { return Rules::derivative(x...); }
  };

  static constexpr DType element_type([[maybe_unused]] DType of_first) {
    if constexpr (requires { typename Rules::value_type; }) {
      return dtype_of<typename Rules::value_type>;
    } else {
      return of_first;
    }
  }
};

}  // namespace detail

/// An op with a kernel of its own, as a function object. `Rules` has the static members
///   name;
///   shape(check, shapes...)                    constexpr, from a ShapeCheck and SymbolicShapes to a SymbolicShape;
///   kernel(operands..., output)                on packed tensors or on spans; the output starts as zeros;
///   derivative(gradient, output, operands...)  constexpr and optional, as in `custom_gradient`;
///   batch(operands...)                         constexpr and optional: for `vmap`, the op on each row of the operands.
/// The output has the element type of the first operand, or `Rules::value_type` if there is one.
template <class Rules>
struct Primitive : detail::CustomOp<detail::PrimitiveDefinition<Rules>> {};

}  // namespace statigrad
