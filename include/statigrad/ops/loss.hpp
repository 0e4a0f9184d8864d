#pragma once

#include <cstdint>

#include <statigrad/ops/activation.hpp>
#include <statigrad/ops/piecewise.hpp>
#include <statigrad/ops/softmax.hpp>

namespace statigrad {

/// What a loss makes of its elements. `batchmean` divides their sum by the first extent.
enum class Reduction : std::uint8_t { mean, sum, none, batchmean };

namespace detail {

struct LossOptions {
  Reduction reduction = Reduction::mean;
};

struct HuberOptions {
  Reduction reduction = Reduction::mean;
  double delta = 1;
};

struct KlDivOptions {
  Reduction reduction = Reduction::mean;
  bool log_target = false;
};

namespace ir {

/// A loss never broadcasts: [N, 1] against [N] would compare every pair, and train the wrong thing.
constexpr bool require_same_dims(Graph& graph, const Dims& a, const Dims& b, const char* rule) {
  if (!graph.require(a.size == b.size, rule)) return false;
  for (int axis = 0; axis < a.size; ++axis) graph.require_equal(a[axis], b[axis], rule);
  return true;
}

constexpr void check_target(Value input, Value target) {
  require_same_dims(input.graph(), input.dims(), target.dims(), "the input and the target must have the same shape");
}

/// Narrow integers would wrap round, so they are widened unless the result must have their type.
constexpr Value error_of(Value input, Value target, bool keeps_type) {
  check_target(input, target);
  if (keeps_type || is_floating(input.dtype()) || is_floating(target.dtype())) return input - target;
  return cast(input, DType::int64) - target;
}

constexpr Value sum_of_all(Value x) { return reshape(sum(x, all_axes(x.rank())), {}); }

constexpr Value reduce_loss(Value losses, Reduction reduction) {
  if (reduction == Reduction::none) return losses;
  const Value total = sum_of_all(losses);
  if (reduction == Reduction::sum) return total;
  return total / count_of(losses, reduction == Reduction::mean ? all_axes(losses.rank()) : only_axis(0));
}

constexpr Value mse_loss(Value input, Value target, const LossOptions& options) {
  const Value error = error_of(input, target, options.reduction == Reduction::none);
  return reduce_loss(error * error, options.reduction);
}

constexpr Value l1_loss(Value input, Value target, const LossOptions& options) {
  return reduce_loss(abs(error_of(input, target, options.reduction == Reduction::none)), options.reduction);
}

/// Of the error and delta. As a choice between two formulas, the one not chosen could turn the gradient into NaN.
struct Huber {
  static constexpr const char* name = "huber";

  static auto apply(auto math, auto error, auto delta) {
    const auto size = math.abs(error);
    const auto slope = math.select(delta < size, delta, size);
    return slope * (size - slope * math.constant(size, 0.5));
  }

  static constexpr Value partial(const Derivation& d, int /*input*/) {
    const Value error = d.input[0];
    const double delta = d.input[1].node->number;
    return d.gradient * where(error >= delta, delta, where(error <= -delta, -delta, error));
  }
};

constexpr Value huber_loss(Value input, Value target, const HuberOptions& options) {
  input.graph().require(options.delta > 0, "delta must be positive");
  const Value error = as_floating(error_of(input, target, false));
  return reduce_loss(binary<Huber>(error, number(error, options.delta), floating_type), options.reduction);
}

constexpr Value kl_div(Value input, Value target, const KlDivOptions& options) {
  check_target(input, target);
  // A target of 0 adds nothing, whatever the input.
  if (options.log_target) {
    const Value share = exp(target);
    return reduce_loss(share * where(share <= 0, 0, target - input), options.reduction);
  }
  const Value is_zero = equal(target, number(target, 0));
  return reduce_loss(target * where(is_zero, 0, log(where(is_zero, 1, target)) - input), options.reduction);
}

/// Operands: the logits, the targets, and optionally a weight and a weight for the positive targets.
constexpr Value binary_cross_entropy(const Values& operands, const LossOptions& options) {
  const Value logits = as_floating(operands[0]);
  const Value target = is_floating(operands[1].dtype()) ? operands[1] : cast(operands[1], logits.dtype());
  check_target(logits, target);
  for (int i = 2; i < operands.size; ++i) {
    require_stretches(operands[i], logits.dims(), "a weight must broadcast to the shape of the input");
  }
  // In terms of the size of the logit, so that nothing cancels. Unlike `abs`, a choice has the right slopes at 0.
  const Value positive = operands.size > 3 ? operands[3] * target : target;
  const Value size = where(logits < 0, -logits, logits);
  const Value surprise = unary<Softplus>(-size);
  const Value losses = where(logits < 0, positive, 1 - target) * size +
                       (operands.size > 3 ? surprise * (1 - target + positive) : surprise);
  return reduce_loss(operands.size > 2 ? losses * operands[2] : losses, options.reduction);
}

}  // namespace ir
}  // namespace detail

/// The squared differences. Like every loss, it takes equal shapes, and by default gives the mean.
template <detail::LossOptions Options = detail::LossOptions{}, detail::Array X, detail::Array Y>
constexpr auto mse_loss(X&& input, Y&& target) {
  return detail::apply<detail::Op<"mse_loss", detail::ir::mse_loss, Options>>(std::forward<X>(input),
                                                                              std::forward<Y>(target));
}

/// The absolute differences.
template <detail::LossOptions Options = detail::LossOptions{}, detail::Array X, detail::Array Y>
constexpr auto l1_loss(X&& input, Y&& target) {
  return detail::apply<detail::Op<"l1_loss", detail::ir::l1_loss, Options>>(std::forward<X>(input),
                                                                            std::forward<Y>(target));
}

/// Half the squared differences up to `delta`, and a straight line from there on.
template <detail::HuberOptions Options = detail::HuberOptions{}, detail::Array X, detail::Array Y>
constexpr auto huber_loss(X&& input, Y&& target) {
  return detail::apply<detail::Op<"huber_loss", detail::ir::huber_loss, Options>>(std::forward<X>(input),
                                                                                  std::forward<Y>(target));
}

/// `target * (log(target) - input)`, for an input of log-probabilities. With `log_target`, the target is such too.
template <detail::KlDivOptions Options = detail::KlDivOptions{}, detail::Array X, detail::Array Y>
constexpr auto kl_div(X&& input, Y&& target) {
  return detail::apply<detail::Op<"kl_div", detail::ir::kl_div, Options>>(std::forward<X>(input),
                                                                          std::forward<Y>(target));
}

/// The negative log-likelihood of targets in [0, 1] under `sigmoid(logits)`. A `weight`, and then a `pos_weight` for
/// the positive targets, may follow.
template <detail::LossOptions Options = detail::LossOptions{}, detail::Array X, detail::Array Y, detail::Array... W>
  requires(sizeof...(W) <= 2)
constexpr auto binary_cross_entropy_with_logits(X&& logits, Y&& target, W&&... weights) {
  return detail::apply<detail::Op<"binary_cross_entropy_with_logits", detail::ir::binary_cross_entropy, Options>>(
      std::forward<X>(logits), std::forward<Y>(target), std::forward<W>(weights)...);
}

}  // namespace statigrad
