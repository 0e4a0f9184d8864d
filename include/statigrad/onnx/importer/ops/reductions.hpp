#pragma once

#include <statigrad/onnx/importer/ops/pointwise.hpp>

// The ops that work along axes.
namespace statigrad::detail::onnx::importer {

/// The input of a Reduce op, and its attributes.
struct Reduction {
  Value x;
  Integers axes;
  bool keeps_axes;

  explicit Reduction(Operation& op)
      : x(op[0]), axes(values_of(op.sizes("axes", 1))), keeps_axes(op.flag("keepdims", true)) {
    const bool may_do_nothing = op.flag("noop_with_empty_axes");
    axes = checked_axes(x, axes.empty() && !may_do_nothing ? counting(0, x.rank()) : axes);
  }

  [[nodiscard]] Value sum_of(Value terms) const { return sum(terms, axes, keeps_axes); }

  /// A function of reals, on the input as such.
  [[nodiscard]] Value in_reals(const auto& apply) const { return cast(apply(as_real(x)), x.dtype()); }

  /// statigrad refuses to reduce nothing, which here gives the `identity`.
  [[nodiscard]] Value by(const char* name, Value given, double identity) const {
    if (std::ranges::none_of(axes, [&](Index axis) { return x[axis] == 0; }))
      return reduce(name, given, axes, keeps_axes, given.dtype());
    return full(x.program(), require_real(given).dtype(), reduced_shape(x, axes, keeps_axes), identity);
  }

  [[nodiscard]] Value product_of() const {
    if (x->known && x.rank() == 1 && !axes.empty() && is_small(x.shape())) {
      Value result = number(x, 1);
      for (Index i = 0; i < x[0].value(); ++i) result = result * select(x, 0, i);
      return reshape(result, reduced_shape(x, axes, keeps_axes));
    }
    return cast(reduce("prod", x, axes, keeps_axes, total_type(x)), x.dtype());
  }
};

inline Value position_of_extreme(Operation& op, const char* name) {
  const Index axis = op.integer("axis", 0);
  const bool takes_last = op.flag("select_last_index");
  const Value first =
      reduce(name, takes_last ? flip(op[0], axis) : op[0], {axis}, op.flag("keepdims", true), DType::int64);
  return natural_if(true, takes_last ? size_value(op.program, op[0][axis] - 1) - first : first);
}

inline Value running(Operation& op, const char* name, double identity) {
  const Index axis = op[0].axis(sizes_of(op[1])[0].value());
  const bool is_reversed = op.flag("reverse");
  Value x = cast(is_reversed ? flip(op[0], axis) : op[0], total_type(op[0]));
  const Sizes none = Sizes::filled(x.rank(), 0);
  if (op.flag("exclusive")) x = narrow(pad(x, none.with(axis, 1), none, number(x, identity)), axis, 0, x[axis]);
  x = cast(call(name, joined(axis), {x}, x.shape()), op[0].dtype());
  return is_reversed ? flip(x, axis) : x;
}

inline Value softmax(const char* name, Value x, Index axis) {
  return emit({name, joined("sg::", name, "<", x.axis(axis), ">($0)"), {require_real(x)}, {x.axis(axis)}}, x.dtype(),
              x.shape());
}

/// Before opset 13, all axes from the given one on count as one.
Value along_last_axes(Operation& op, const auto& apply) {
  const Value x = op[0];
  const Index axis = x.axis(op.integer("axis", op.opset < 13 ? 1 : -1));
  if (op.opset >= 13) return apply(x, axis);
  return reshape(apply(reshape(x, x.shape().part(0, axis) + Sizes{product(x.shape().part(axis))}), axis), x.shape());
}

inline Value hardmax(Value x, Index axis) {
  const Value positions = along(arange(x.program(), x[axis]), axis, x.rank());
  return cast(equal(positions, reduce("argmax", x, {axis}, true, DType::int64)), x.dtype());
}

inline Values top_k(Operation& op) {
  const Value x = op[0];
  const Index axis = x.axis(op.integer("axis", -1));
  const Size count = op.sizes("k", 1)[0];
  const bool takes_largest = op.flag("largest", true);
  op.find("sorted");  // Otherwise any order will do.
  const Sizes shape = x.shape().with(axis, count.is_static() ? count : x[axis]);
  const Value both =
      count.is_static()
          ? call("topk", listed({joined(count.value()), joined(axis), takes_largest ? "" : "{.largest = false}"}), {x},
                 {})
          : call("sort", listed({joined(axis), takes_largest ? "{.descending = true}" : ""}), {x}, {});
  return {narrow(taken_from(both, "std::get<0>($0)", x.dtype(), shape), axis, 0, count),
          narrow(natural_if(true, taken_from(both, "std::get<1>($0)", DType::int64, shape)), axis, 0, count)};
}

inline Value negative_log_likelihood(Operation& op, Value logarithms) {
  const Value labels = cast(op[1], DType::int64);
  Value counts = full(op.program, DType::boolean, labels.shape(), 1);
  if (op.find("ignore_index") != nullptr) counts = ~equal(labels, size_value(op.program, op.integer("ignore_index")));
  const Value classes = where(counts, labels, 0);
  const Value picked =
      squeeze(call("gather", "1", {logarithms, unsqueeze(classes, 1)}, logarithms.shape().with(1, 1)), {1});
  const Value weights = where(counts, op.optional(2) ? take(op[2], classes, 0) : number(picked, 1), 0);
  const Value losses = where(counts, -picked * weights, 0);
  const Name reduction = op.word("reduction", "mean");
  const Integers all = counting(0, losses.rank());
  if (reduction == "none") return losses;
  return reduction == "sum" ? sum(losses, all, false) : sum(losses, all, false) / sum(weights, all, false);
}

inline Rules reduction_rules() {
  return {
      {"ArgMax", [](Operation& op) { return position_of_extreme(op, "argmax"); }},
      {"ArgMin", [](Operation& op) { return position_of_extreme(op, "argmin"); }},
      {"CumProd", [](Operation& op) { return running(op, "cumprod", 1); }},
      {"CumSum", [](Operation& op) { return running(op, "cumsum", 0); }},
      {"Hardmax", [](Operation& op) { return along_last_axes(op, hardmax); }},
      {"LogSoftmax",
       [](Operation& op) {
         return along_last_axes(op, [](Value x, Index axis) { return softmax("log_softmax", x, axis); });
       }},
      {"NegativeLogLikelihoodLoss", [](Operation& op) { return negative_log_likelihood(op, require_real(op[0])); }},
      {"ReduceL1", [](Operation& op) { return Reduction(op).sum_of(abs(op[0])); }},
      {"ReduceL2",
       [](Operation& op) {
         const Reduction all(op);
         return all.in_reals([&](Value x) { return all.axes.empty() ? abs(x) : all.by("norm", x, 0); });
       }},
      {"ReduceLogSum", [](Operation& op) { return function("log", {require_real(Reduction(op).sum_of(op[0]))}); }},
      {"ReduceLogSumExp",
       [](Operation& op) {
         const Reduction all(op);
         return all.in_reals([&](Value x) { return all.by("logsumexp", x, -infinity<double>); });
       }},
      {"ReduceMax", [](Operation& op) { return Reduction(op).by("max", op[0], -infinity<double>); }},
      {"ReduceMean",
       [](Operation& op) {
         const Reduction all(op);
         return mean(all.x, all.axes, all.keeps_axes);
       }},
      {"ReduceMin", [](Operation& op) { return Reduction(op).by("min", op[0], infinity<double>); }},
      {"ReduceProd", [](Operation& op) { return Reduction(op).product_of(); }},
      {"ReduceSum", [](Operation& op) { return Reduction(op).sum_of(op[0]); }},
      {"ReduceSumSquare", [](Operation& op) { return Reduction(op).sum_of(op[0] * op[0]); }},
      {"Softmax",
       [](Operation& op) {
         return along_last_axes(op, [](Value x, Index axis) { return softmax("softmax", x, axis); });
       }},
      {"SoftmaxCrossEntropyLoss",
       [](Operation& op) {
         const Value logarithms = softmax("log_softmax", op[0], 1);
         return Values{negative_log_likelihood(op, logarithms), logarithms};
       }},
      {"TopK", top_k},
  };
}

}  // namespace statigrad::detail::onnx::importer
