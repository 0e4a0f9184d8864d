#pragma once

#include <statigrad/ops/softmax.hpp>

namespace statigrad {
namespace detail::ir {

/// A loss never broadcasts: [N, 1] against [N] would compare every pair, and train the wrong thing.
constexpr bool require_same_dims(Graph& graph, const Dims& a, const Dims& b, const char* rule) {
  if (!graph.require(a.size == b.size, rule)) return false;
  for (int axis = 0; axis < a.size; ++axis) graph.require_equal(a[axis], b[axis], rule);
  return true;
}

constexpr Value mean_of_all(Value x) { return reshape(mean(x, all_axes(x.rank())), {}); }

constexpr Value mse_loss(Value input, Value target) {
  require_same_dims(input.graph(), input.dims(), target.dims(), "the input and the target must have the same shape");
  const Value error = input - target;
  return mean_of_all(error * error);
}

/// Checks labels against the number of classes, its attribute. It gives them in the logits' type, so that they can be
/// compared in a loop of full vectors.
struct CheckedLabels {
  static constexpr const char* name = "check_labels";
  static constexpr Form form = Form::kernel;

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Place labels = lowering.packed(node.inputs[0]);
    lowering.emit<CheckedLabels>(node.dtype, {labels}, lowering.allocate(node),
                                 {product(*node.dims), node.attributes[0]});
  }

  template <class T, Index... Known>
  static void run(const cpu::Launch& launch) {
    const Index classes = launch.sizes[1];
    for (Index i = 0; i < launch.sizes[0]; ++i) {
      const Index label = launch.operand<Index>(0)[i];
      if (label < 0 || label >= classes) {
        fail("cross_entropy: label ", label, " at position ", i, " is out of range for ", classes, " classes");
      }
      launch.operand<T>(1)[i] = static_cast<T>(label);
    }
  }
};

constexpr Value cross_entropy(Value logits, Value labels) {
  Graph& graph = logits.graph();
  const int axis = logits.rank() > 1 ? 1 : 0;
  if (!graph.require(is_floating(logits.dtype()) && logits.rank() > 0,
                     "the logits must be floating-point, [N, classes, ...]") ||
      !graph.require(!is_floating(labels.dtype()), "the labels must be integers") ||
      !require_same_dims(graph, without(logits.dims(), only_axis(axis)), labels.dims(),
                         "the labels must have the shape of the logits without their class axis, axis 1")) {
    return logits;
  }
  graph.require_at_least(1 << std::numeric_limits<float>::digits, logits[axis], "there can be at most 2^24 classes");
  Dims one_class = logits.dims();
  one_class[axis] = 1;
  const Value checked =
      record<CheckedLabels>(logits.dtype(), one_class, {cast(labels, DType::int64).node}, {logits[axis]});
  const Value is_label = equal(positions(graph, logits.dtype(), logits[axis], axis, logits.rank()), checked);
  const Value shifted = below_maximum(logits, only_axis(axis));
  const Value total = sum(exp(shifted), only_axis(axis));
  const Value picked = sum(where(is_label, shifted, 0), only_axis(axis));
  return mean_of_all(log(total) - picked);
}

}  // namespace detail::ir

/// The mean of the squared differences. The shapes must be equal.
template <detail::Array X, detail::Array Y>
constexpr auto mse_loss(X&& input, Y&& target) {
  return detail::apply<detail::Op<"mse_loss", detail::ir::mse_loss>>(std::forward<X>(input), std::forward<Y>(target));
}

/// The mean negative log-probability of integer labels `[N, ...]` under logits `[N, classes, ...]`.
template <detail::Array X, detail::Array Y>
constexpr auto cross_entropy(X&& logits, Y&& labels) {
  return detail::apply<detail::Op<"cross_entropy", detail::ir::cross_entropy>>(std::forward<X>(logits),
                                                                               std::forward<Y>(labels));
}

}  // namespace statigrad
