#pragma once

#include <string>

#include <statigrad/onnx/importer/operation.hpp>

namespace statigrad::detail::onnx::importer {

inline double epsilon_of(Operation& op) {
  op.find("stash_type");  // Nothing here has less precision than float.
  return op.real("epsilon", 1e-5F);
}

inline Value scaled_by_channel(Value y, Value scale, Value bias) {
  return y * along(scale, 1, y.rank()) + along(bias, 1, y.rank());
}

inline Values batch_normalization(Operation& op) {
  const Value x = require_real(op[0]);
  const double epsilon = epsilon_of(op);
  const double momentum = op.real("momentum", 0.9F);
  if (op.flag("training_mode")) {
    const Integers axes = Integers{0} + counting(2, x.rank());
    const Value deviation = x - mean(x, axes);
    const auto moved = [&](Value old, Value terms) {
      return old * momentum + mean(terms, axes, false) * (1 - momentum);
    };
    return {scaled_by_channel(standardized(x, axes, epsilon), op[1], op[2]), moved(op[3], x),
            moved(op[4], deviation * deviation)};
  }
  const bool is_layer = is_weight(op[1]) && is_weight(op[2]) && op[3]->parameter && op[4]->parameter && x.rank() <= 5 &&
                        std::ranges::all_of(op.inputs.part(1, 5), [&](Value each) {
                          return each.dtype() == x.dtype() && each.shape() == Sizes{x[1]};
                        });
  if (!is_layer) {
    const Value scale = op[1] / sqrt(op[4] + epsilon);
    return {scaled_by_channel(x, scale, op[2] - op[3] * scale)};
  }
  const std::string given = options_and_type(options({epsilon_option(epsilon, x.dtype())}), x.dtype());
  const Layer layer{joined("sg::BatchNorm", std::max<Index>(x.rank() - 2, 1), "d<", x[1].value(), ", ", given, ">"),
                    {{"weight", op[1]}, {"bias", op[2]}, {"running_mean", op[3]}, {"running_var", op[4]}}};
  // The graph is one function, in `train` and `grad` too.
  return {emit({.op = "norm", .text = "sg::eval_mode(@)($0)", .inputs = {x}, .layer = layer}, x.dtype(), x.shape())};
}

/// Whether a tensor that was never a parameter holds this number throughout.
inline bool is_filler(Value tensor, double element) {
  if (tensor->known) return uniform_of(tensor) == element;
  if (!tensor->parameter || !tensor->parameter->name.starts_with("val_") || !is_small(tensor.shape())) return false;
  return std::ranges::all_of(elements_of(tensor), [=](const Number& each) { return each.real() == element; });
}

inline Value normalize_groups(Operation& op, const Size& groups) {
  const Value x = require_real(op[0]);
  const double epsilon = epsilon_of(op);
  const Size channels = op[1].shape() == Sizes{groups} && groups != x[1] ? x[1] : op.program.equal(x[1], op[1][0]);
  const bool has_layer =
      x.rank() < max_rank && x[1].is_static() && groups.is_at_least(1) && channels / groups * groups == channels;
  if (has_layer && is_filler(op[1], 1) && is_filler(op[2], 0)) return group_norm(x, groups.value(), epsilon);
  if (has_layer && is_weight(op[1]) && is_weight(op[2]) && op[1].shape() == Sizes{channels} &&
      op[2].shape() == op[1].shape())
    return group_norm(x, groups.value(), epsilon, op[1], op[2]);
  const Value y =
      standardized(reshape(x, {x[0], groups, channels / groups * product(x.shape().part(2))}), {2}, epsilon);
  // Before opset 21, GroupNormalization has one scale for each group.
  if (op[1][0] == groups) return reshape(scaled_by_channel(y, op[1], op[2]), x.shape());
  return scaled_by_channel(reshape(y, x.shape()), op[1], op[2]);
}

inline Integers last_axes(Operation& op) { return counting(op[0].axis(op.integer("axis", -1)), op[0].rank()); }

inline Values layer_normalization(Operation& op) {
  const Value x = require_real(op[0]);
  const Integers axes = last_axes(op);
  const double epsilon = epsilon_of(op);
  const Value y = multiply(standardized(x, axes, epsilon), op[1]);
  const Value deviation = x - mean(x, axes);
  const Value inverse = 1 / sqrt(mean(deviation * deviation, axes) + epsilon);
  return {op.optional(2) ? add(y, op[2]) : y, cast(mean(x, axes), DType::float32), cast(inverse, DType::float32)};
}

inline Value lp_normalization(Operation& op) {
  const Value x = require_real(op[0]);
  const Integers axis{op.integer("axis", -1)};
  const Value norm = op.integer("p", 2) == 1 ? sum(abs(x), axis) : reduce("norm", x, axis, true, x.dtype());
  return x / where(greater(norm, 0), norm, 1);
}

inline Value local_response_normalization(Operation& op) {
  const Value x = require_real(op[0]);
  const Index size = op.integer("size");
  if (size < 1 || size > most_known) fail("its size must be from 1 to ", most_known);
  const Sizes none = Sizes::filled(x.rank(), 0);
  const Value squares = pad(x * x, none.with(1, (size - 1) / 2), none.with(1, size / 2), number(x, 0));
  Value total = narrow(squares, 1, 0, x[1]);
  for (Index i = 1; i < size; ++i) total = total + narrow(squares, 1, i, x[1]);
  return x / pow(total * (op.real("alpha", 1e-4F) / static_cast<double>(size)) + op.real("bias", 1),
                 number(x, op.real("beta", 0.75F)));
}

inline Rules normalization_rules() {
  return {
      {"BatchNormalization", batch_normalization},
      {"GroupNormalization", [](Operation& op) { return normalize_groups(op, op.integer("num_groups")); }},
      {"InstanceNormalization", [](Operation& op) { return normalize_groups(op, op[1][0]); }},
      {"LRN", local_response_normalization},
      {"LayerNormalization", layer_normalization},
      {"LpNormalization", lp_normalization},
      {"MeanVarianceNormalization",
       [](Operation& op) {
         const Integers axes = op.integers("axes", {0, 2, 3});
         const Value deviation = require_real(op[0]) - mean(op[0], axes);
         return deviation / (sqrt(mean(deviation * deviation, axes)) + 1e-9);
       }},
      {"RMSNormalization",
       [](Operation& op) {
         return multiply(standardized(require_real(op[0]), last_axes(op), epsilon_of(op), false), op[1]);
       }},
  };
}

}  // namespace statigrad::detail::onnx::importer
