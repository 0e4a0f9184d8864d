#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include <statigrad/expr/call.hpp>
#include <statigrad/graph/results.hpp>
#include <statigrad/ops/linalg/matrices.hpp>
#include <statigrad/plan/matrix_geometry.hpp>

// What the ops share that take each matrix of a batch apart: their lowering, and their tuples of results.
namespace statigrad::detail {
namespace ir::linalg {

struct MatrixKernel {
  static constexpr Form form = Form::kernel;
  static constexpr bool takes_batches = true;
};

struct Completion {
  bool is_full = false;  ///< Whether orthogonal factors are completed to square ones.

  constexpr bool operator==(const Completion&) const = default;
  [[nodiscard]] constexpr Numbers numbers() const { return {Index{is_full}}; }
};

constexpr BatchGeometry<Extent> batch_geometry(const Dims& matrices) {
  BatchGeometry<Extent> batch{matrices.size - 2, {1, 1, 1, 1, 1, 1}};
  for (int axis = 0; axis < matrices.size - 2; ++axis) batch.extents[axis] = matrices[axis];
  return batch;
}

constexpr AxisOrder column_major(int rank) {
  AxisOrder order = c_order(rank);
  std::swap(order[-2], order[-1]);
  return order;
}

/// Emits the kernel of an op on packed operands: the node's inputs from `Op::first_operand` on, or all. Its results are
/// packed too, and `Op::column_major_result` may name one that lies column by column.
template <class Op>
constexpr void lower_decomposition(Lowering& lowering, const Node& node) {
  int first_operand = 0;
  if constexpr (requires { Op::first_operand; }) first_operand = Op::first_operand;
  Places operands;
  for (int i = first_operand; i < node.inputs.size; ++i) operands.push(lowering.packed(node.inputs[i]));

  Places results;
  if constexpr (result_count<Op> == 0) {
    results.push(lowering.allocate(node));
  } else {
    for (int i = 0; i < result_count<Op>; ++i) {
      const Node& result = *projection_of(node, i);
      AxisOrder order = c_order(result.dims->size);
      if constexpr (requires { Op::column_major_result; }) {
        if (i == Op::column_major_result) order = column_major(result.dims->size);
      }
      results.push(lowering.new_buffer(result.dtype, *result.dims, order));
    }
    lowering.set_places(node, results);
  }

  const Dims& dims = *node.inputs[first_operand]->dims;
  MatrixGeometry<Extent> geometry{batch_geometry(dims), dims[-2], dims[-1], 0};
  if constexpr (requires { Op::Attributes::is_full; }) geometry.is_full = Index{attributes_of<Op>(node).is_full};
  lowering.emit<Op>(node.dtype, operands, results, flattened(geometry));
}

}  // namespace ir::linalg

/// A public op whose `Rule(operands..., options...)` gives `Count` values, or none after a failure.
template <Text Name, auto Rule, int Count, auto... Options>
struct OpWithResults {
  template <int Position>
  struct Result {
    static constexpr auto name = Name;

    template <std::size_t Operands>
    static constexpr ir::Value trace(const ir::Value* operands) {
      const ir::Values results = spread(operands, std::make_index_sequence<Operands>{});
      return results.size == Count ? results[Position] : operands[0];
    }
  };

  /// The tuple of the results. They come from one call, so the work is done once however they are used.
  template <Array... X>
  static constexpr auto of(X&&... x) {
    // All results check the same rules, and a mistake is to be reported once.
    if constexpr (decltype(apply<Result<0>>(x...))::is_valid) {
      return call(hold(OpWithResults{}), std::forward<X>(x)...);
    } else {
      return mp::mp_repeat_c<std::tuple<Invalid>, std::size_t{Count}>();
    }
  }

  constexpr auto operator()(const auto&... x) const { return all(std::make_integer_sequence<int, Count>{}, x...); }

 private:
  template <std::size_t... I>
  static constexpr ir::Values spread(const ir::Value* operands, std::index_sequence<I...> /*positions*/) {
    return Rule(operands[I]..., Options...);
  }

  template <int... Position>
  static constexpr auto all(std::integer_sequence<int, Position...> /*positions*/, const auto&... x) {
    return AsTuple::make(apply<Result<Position>>(x...)...);
  }
};

}  // namespace statigrad::detail
