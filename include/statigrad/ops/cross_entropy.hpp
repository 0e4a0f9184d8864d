#pragma once

#include <limits>

#include <statigrad/ops/loss.hpp>

namespace statigrad {
namespace detail {

struct CrossEntropyOptions {
  Index ignore_index = -100;
  Reduction reduction = Reduction::mean;
  double label_smoothing = 0;
};

namespace ir {

/// Checks labels, and turns the ignored ones into -1. It gives them in the logits' type, so that they can be compared
/// in a loop of full vectors.
struct CheckedLabels {
  static constexpr const char* name = "check_labels";
  static constexpr Form form = Form::kernel;
  static constexpr bool takes_batches = true;

  struct Attributes {
    Extent classes;
    Index ignored = 0;

    constexpr bool operator==(const Attributes&) const = default;
    [[nodiscard]] constexpr Numbers numbers() const { return {classes, ignored}; }
  };

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Attributes& own = attributes_of<CheckedLabels>(node);
    const Place labels = lowering.packed(node.inputs[0]);
    const LabelGeometry<Extent> geometry{product(*node.dims), own.classes, own.ignored};
    lowering.emit<CheckedLabels>(node.dtype, {labels}, {lowering.allocate(node)}, flattened(geometry));
  }

  [[noreturn]] static void refuse(Index label, Index position, Index classes) {
    fail("cross_entropy: label ", label, " at position ", position, " is out of range for ", classes, " classes");
  }
};

/// The logits, and the weight of each class: shaped to broadcast against them, or the number 1.
struct Classes {
  Value logits;
  int axis = 0;
  Value weight;

  [[nodiscard]] constexpr Dims samples() const { return without(logits.dims(), only_axis(axis)); }
  [[nodiscard]] constexpr Value count() const { return count_of(logits, only_axis(axis)); }

  /// The sum over the classes of `shares * weight * -log(probability)`.
  [[nodiscard]] constexpr Value surprise(Value shares) const {
    return -sum(log_softmax(logits, axis) * (shares * weight), only_axis(axis));
  }
};

constexpr Value cross_entropy_of_labels(const Classes& classes, Value labels, const CrossEntropyOptions& options) {
  const auto& [logits, axis, weight] = classes;
  Graph& graph = logits.graph();
  if (!require_same_dims(graph, classes.samples(), labels.dims(),
                         "the labels must have the shape of the logits without their class axis, axis 1")) {
    return logits;
  }
  graph.require_at_least(1 << std::numeric_limits<float>::digits, logits[axis], "there can be at most 2^24 classes");
  Dims one_class = logits.dims();
  one_class[axis] = 1;
  const Value checked = record<CheckedLabels>(logits.dtype(), one_class, {cast(labels, DType::int64).node},
                                              {logits[axis], options.ignore_index});
  const Value is_label = equal(positions(graph, logits.dtype(), logits[axis], axis, logits.rank()), checked);
  const Value shifted = below_maximum(logits, only_axis(axis));
  const Value total = sum(exp(shifted), only_axis(axis));
  const Value picked = sum(where(is_label, shifted, 0), only_axis(axis));
  const Value label_weight = weight.is_number ? weight : sum(where(is_label, weight, 0), only_axis(axis));

  Value losses = (log(total) - picked) * label_weight;
  if (const double smoothing = options.label_smoothing; smoothing > 0) {
    const Value uniform = classes.surprise(smoothing / classes.count());
    losses = smoothing < 1 ? (1 - smoothing) * losses + uniform : uniform;
  }
  losses = where(checked < 0, 0, losses);
  if (options.reduction != Reduction::mean) return reduce_loss(reshape(losses, classes.samples()), options.reduction);
  const Value loss = sum_of_all(losses);
  return loss / sum_of_all(where(checked < 0, 0, label_weight));
}

constexpr Value cross_entropy(const Values& operands, const CrossEntropyOptions& options) {
  const Value logits = operands[0];
  const Value target = operands[1];
  Graph& graph = logits.graph();
  Classes classes{logits, logits.rank() > 1 ? 1 : 0, number(logits, 1)};
  const double smoothing = options.label_smoothing;
  if (!graph.require(is_floating(logits.dtype()) && logits.rank() > 0,
                     "the logits must be floating-point, [N, classes, ...]") ||
      !graph.require(smoothing >= 0 && smoothing <= 1, "label_smoothing must be between 0 and 1")) {
    return logits;
  }
  if (operands.size > 2) {
    Dims dims{logits[classes.axis]};
    if (!require_same_dims(graph, operands[2].dims(), dims, "the weight must have one element for each class"))
      return logits;
    while (dims.size < logits.rank() - classes.axis) dims.push(1);
    classes.weight = reshape(operands[2], dims);
  }
  if (!is_floating(target.dtype())) return cross_entropy_of_labels(classes, target, options);

  if (!require_same_dims(graph, logits.dims(), target.dims(),
                         "the labels must be integers, or probabilities with the shape of the logits")) {
    return logits;
  }
  const Value shares = smoothing > 0 ? (1 - smoothing) * target + smoothing / classes.count() : target;
  return reduce_loss(reshape(classes.surprise(shares), classes.samples()), options.reduction);
}

}  // namespace ir
}  // namespace detail

/// The negative log-probability of integer labels `[N, ...]`, or of probabilities, under logits `[N, classes, ...]`.
/// A `weight` `[classes]` may follow.
template <detail::CrossEntropyOptions Options = detail::CrossEntropyOptions{}, detail::Array X, detail::Array Y,
          detail::Array... W>
  requires(sizeof...(W) <= 1)
constexpr auto cross_entropy(X&& logits, Y&& target, W&&... weight) {
  return detail::apply<detail::Op<"cross_entropy", detail::ir::cross_entropy, Options>>(
      std::forward<X>(logits), std::forward<Y>(target), std::forward<W>(weight)...);
}

}  // namespace statigrad
