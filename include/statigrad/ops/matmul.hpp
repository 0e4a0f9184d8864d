#pragma once

#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/permute.hpp>

namespace statigrad {
namespace detail::ir {

constexpr Value matmul(Value a, Value b);

/// The product of two matrices, or of two batches of one shape with up to two axes. It reads any strides.
struct MatMul {
  static constexpr const char* name = "matmul";
  static constexpr Form form = Form::kernel;

  static constexpr Value of(Value a, Value b) {
    Dims dims = a.dims();
    dims[-1] = b[-1];
    const Value product = record<MatMul>(dims, {a.node, b.node});
    return is<MatMul>(product.node) ? reading_narrow_floats(product) : product;
  }

  static constexpr Value derive(const Derivation& d, int input) {
    const Value left = input == 0 ? d.gradient : transposed(d.input[0]);
    const Value right = input == 0 ? transposed(d.input[1]) : d.gradient;
    // For a transposed operand, such as a linear layer's weight, (B' A')' lands in that operand's own layout.
    const Node* operand = d.input[input].node;
    const int last = operand->dims->size - 1;
    if (is<Permute>(operand) && Permute::order_of(*operand)[last - 1] == last)
      return transposed(of(transposed(right), transposed(left)));
    return of(left, right);
  }

  static constexpr Value composite(const Node& node, const Value* input) {
    const int rank = node.dims->size;
    return reshape(reduce<Sum>(unsqueeze(input[0], rank) * unsqueeze(input[1], rank - 2), only_axis(rank - 1)),
                   *node.dims);
  }

  static constexpr Value batch(const Batching& b) {
    const Value left = b.input[0];
    const Value right = b.input[1];
    if (is_one(left[-1])) return reshape(left * right, b.dims());
    // Columns that all meet the same matrix make one large product, as rows do.
    if (left.rank() == 2 && is_one(right[-1])) return transposed(matmul(transposed(right), transposed(left)));
    return matmul(left, right);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Dims& c = *node.dims;
    Places operands{lowering.place(node.inputs[0]), lowering.place(node.inputs[1])};
    const Dims a = broadcast_strides(*node.inputs[0]->dims, operands[0].strides, 4);
    const Dims b = broadcast_strides(*node.inputs[1]->dims, operands[1].strides, 4);
    // One row, or rows that lie side by side, have better kernels than that for panels.
    const Place panels =
        node.scope != 0 && !is_one(c[-2]) && !is_one(a[2]) ? lowering.prepared(node.inputs[1]) : Place{};
    if (panels.buffer >= 0) operands[1] = panels;
    const MatmulGeometry<Extent> geometry{.outer = c.size > 3 ? c[-4] : 1,
                                          .inner = c.size > 2 ? c[-3] : 1,
                                          .m = c[-2],
                                          .n = c[-1],
                                          .k = (*node.inputs[0]->dims)[-1],
                                          .a_outer = a[0],
                                          .a_inner = a[1],
                                          .a_row = a[2],
                                          .a_column = a[3],
                                          .b_outer = b[0],
                                          .b_inner = b[1],
                                          .b_row = b[2],
                                          .b_column = b[3],
                                          .b_is_packed = panels.buffer >= 0 ? 1 : 0};
    lowering.emit<MatMul>(node.dtype, operands, {lowering.allocate(node)}, flattened(geometry), c[-1]);
    divide(lowering, geometry);
  }

 private:
  /// A batch divides into matrices, a weight's gradient into the terms of its sums, and any other product into rows.
  static constexpr void divide(Lowering& lowering, const MatmulGeometry<Extent>& g) {
    constexpr Index many = 256;
    const auto is_long = [](Extent extent) { return !extent.is_static() || extent.factor >= many; };
    if (!is_one(g.outer)) {
      lowering.divide(0, {g.a_outer, g.b_outer, g.inner * g.m * g.n});
    } else if (!is_one(g.inner)) {
      lowering.divide(1, {g.a_inner, g.b_inner, g.m * g.n});
    } else if (is_long(g.k) && (is_one(g.m) ? !is_one(g.b_row) : is_one(g.a_row) && !is_one(g.a_column))) {
      lowering.divide(4, {g.a_column, g.b_row, 0});
    } else {
      lowering.divide(2, {g.a_row, 0, g.n}, is_one(g.b_is_packed) ? 2 : many);
    }
  }

  static constexpr Value transposed(Value x) { return transpose(x, -2, -1); }
};

/// Heavy kernels exist for float and double alone, and convert nothing.
constexpr bool require_same_floating(Value a, Value b) {
  return a.graph().require(is_floating(a.dtype()) && is_floating(b.dtype()), "the operands must be float or double") &&
         a.graph().require(a.dtype() == b.dtype(), "float and double cannot be mixed; convert one with cast");
}

/// All axes but the last two.
constexpr Dims batch_of(Value x) { return part(x.dims(), 0, x.rank() - 2); }

/// Kernels take batches of up to two axes.
constexpr Dims folded(const Dims& batch) {
  return batch.size <= 2 ? batch : Dims{product(batch, 0, batch.size - 1), batch[-1]};
}

/// `x` as one matrix for each position of the folded batch.
constexpr Value batched(Value x, const Dims& batch, const Dims& matrix) {
  return reshape(broadcast(x, join(batch, matrix)), join(folded(batch), matrix));
}

constexpr Value matmul(Value a, Value b) {
  Graph& graph = a.graph();
  if (!require_same_floating(a, b) ||
      !graph.require(a.rank() > 0 && b.rank() > 0, "the operands must have at least one axis"))
    return a;
  const Extent inner = graph.require_equal(a[-1], b[b.rank() > 1 ? -2 : -1], "the inner extents must be equal");
  const Dims columns = b.rank() > 1 ? Dims{b[-1]} : Dims{};
  const Extent width = product(columns);
  if (b.rank() <= 2) {
    // All rows of all matrices meet the same matrix, so they make one large product.
    const Dims rows = part(a.dims(), 0, a.rank() - 1);
    return reshape(MatMul::of(reshape(a, {product(rows), inner}), reshape(b, {inner, width})), join(rows, columns));
  }
  const Dims rows = a.rank() > 1 ? Dims{a[-2]} : Dims{};
  const Dims batch = broadcast_dims(graph, batch_of(a), batch_of(b));
  if (graph.failure.happened) return a;
  return reshape(MatMul::of(batched(a, batch, {product(rows), inner}), batched(b, batch, {inner, width})),
                 join(join(batch, rows), columns));
}

constexpr Value linear_without_bias(Value x, Value weight) {
  Graph& graph = x.graph();
  if (!graph.require(x.rank() > 0 && weight.rank() == 2, "the input must be [..., in] and the weight [out, in]"))
    return x;
  graph.require_equal(x[-1], weight[1], "the last extent of the input must equal that of the weight, [out, in]");
  return matmul(x, transpose(weight, 0, 1));
}

/// Adds one number for each position along an axis of `y`.
constexpr Value add_bias(Value y, Value bias, int axis) {
  constexpr const char* rule = "the bias must be a vector with one element for each output";
  if (!require_same_floating(y, bias) || !y.graph().require(bias.rank() == 1, rule)) return y;
  Dims dims{y.graph().require_equal(bias[0], y[axis], rule)};
  while (dims.size < y.rank() - wrap_axis(axis, y.rank())) dims.push(1);
  return y + reshape(bias, dims);
}

constexpr Value linear(Value x, Value weight, Value bias) { return add_bias(linear_without_bias(x, weight), bias, -1); }

}  // namespace detail::ir

/// The matrix product, as NumPy's: a vector is a row on the left and a column on the right, and batches broadcast.
template <detail::Array A, detail::Array B>
constexpr auto matmul(A&& a, B&& b) {
  return detail::apply<detail::Op<"matmul", detail::ir::matmul>>(std::forward<A>(a), std::forward<B>(b));
}

/// `x` `[..., in]` times the transpose of `weight` `[out, in]`, plus `bias` `[out]` if one is given.
template <detail::Array X, detail::Array W, detail::Array B>
constexpr auto linear(X&& x, W&& weight, B&& bias) {
  return detail::apply<detail::Op<"linear", detail::ir::linear>>(std::forward<X>(x), std::forward<W>(weight),
                                                                 std::forward<B>(bias));
}
template <detail::Array X, detail::Array W>
constexpr auto linear(X&& x, W&& weight) {
  return detail::apply<detail::Op<"linear", detail::ir::linear_without_bias>>(std::forward<X>(x),
                                                                              std::forward<W>(weight));
}

}  // namespace statigrad
