#pragma once

#include <cmath>
#include <numbers>
#include <optional>
#include <string>

#include <statigrad/onnx/importer/views.hpp>

// Finds statigrad's layers and fused ops in the simple ops that exporters have made of them. Each function looks at
// what an op's inputs were made of, and gives a value that stands for the whole. The parts are then dead.
namespace statigrad::detail::onnx::importer {

/// If `match` gives a value for the two in either order, that.
Value either_way(Value a, Value b, const auto& match) {
  const Value first = match(a, b);
  return first ? first : match(b, a);
}

inline bool is_about(Value value, double wanted) {
  const double tolerance = value.dtype() == DType::float32 ? 1e-7 : 1e-15;
  const std::optional<double> own = uniform_of(value);
  return own && product(value.shape()) == 1 && std::abs(*own - wanted) <= tolerance * std::abs(wanted);
}

/// The other input of a sum or a product, if one is about this number.
inline Value beside_number(Value value, const char* op, double wanted) {
  const Statement* maker = made_by(value, op);
  if (maker == nullptr) return {};
  return either_way(maker->inputs[0], maker->inputs[1],
                    [&](Value x, Value y) { return is_about(y, wanted) ? x : Value(); });
}

/// A value as a constant times another of its shape.
struct Scaled {
  Value rest;
  double factor = 1;

  explicit Scaled(Value value) : rest(value) {
    const bool divides = made_by(value, "quotient") != nullptr;
    if (!divides && made_by(value, "product") == nullptr) return;
    const Values& inputs = value->statement->inputs;
    const Index at = !divides && uniform_of(inputs[0]) ? 0 : 1;
    const std::optional<double> constant = uniform_of(inputs[at]);
    if (!constant || inputs[1 - at].shape() != value.shape()) return;
    rest = inputs[1 - at];
    factor = divides ? 1 / *constant : *constant;
  }
};

inline Value linear_layer(Value x, const Binding& weight, Value bias = {}) {
  const bool is_transposed = weight.layout == Layout::transposed;
  const Size in = x.program().equal(weight.parameter[is_transposed ? 0 : 1], x[-1]);
  const Size out = weight.parameter[is_transposed ? 1 : 0];
  const std::string type =
      listed({joined(in.value()), joined(out.value()), x.dtype() == DType::float32 ? "" : "double"});
  Layer layer{joined(bias ? "sg::Linear<" : "sg::UnbiasedLinear<", type, ">"), {weight}};
  if (bias) layer.bindings.push_back({"bias", bias});
  return call_member(bias ? "linear" : "unbiased_linear", layer, x, x.dtype(), x.shape().with(-1, out));
}

inline Value as_linear(Value x, Value matrix) {
  if (matrix.rank() != 2) return {};
  if (is_weight(matrix) && matrix->parameter->is_only_right_factor)
    return linear_layer(x, {"weight", matrix, Layout::transposed});
  const Statement* swap = made_by(matrix, "permute");
  return swap != nullptr && is_weight(swap->inputs[0]) ? linear_layer(x, {"weight", swap->inputs[0]}) : Value();
}

/// `softmax(query * key' * scale + mask) * value`. A query that sees nothing gives zeros, as PyTorch's guard makes it.
inline Value as_attention(Value weights, Value value) {
  if (const Statement* guard = made_by(weights, "chosen")) {
    const Statement* test = made_by(guard->inputs[0], "is_nan");
    if (test != nullptr && test->inputs[0] == guard->inputs[2] && uniform_of(guard->inputs[1]) == 0)
      weights = guard->inputs[2];
  }
  const Statement* softmax = made_by(weights, "softmax");
  if (softmax == nullptr || softmax->axes[0] != weights.rank() - 1 || weights.rank() < 2 || value.rank() < 2) return {};
  const auto attend = [&](Value scores, Value mask) -> Value {
    const Scaled outer(scores);
    const Statement* product = made_by(outer.rest, "matmul");
    if (product == nullptr || scores.shape() != weights.shape()) return {};
    const Scaled query(product->inputs[0]);
    const Scaled key(product->inputs[1]);
    const double scale = outer.factor * query.factor * key.factor;
    if (query.rest.rank() < 2 || key.rest.rank() < 2 || !is_finite(static_cast<float>(scale))) return {};
    const Sizes batch = broadcast_shape(value.program(), weights.shape().part(0, weights.rank() - 2),
                                        value.shape().part(0, value.rank() - 2));
    const Values inputs = Values{query.rest, transpose(key.rest), value} + (mask ? Values{mask} : Values{});
    const std::string given = options({".scale = " + digits_of(scale, value.dtype())});
    return regarded_as("attention", inputs,
                       call("scaled_dot_product_attention", given, inputs, batch + Sizes{weights[-2], value[-1]}));
  };
  const Statement* masked = made_by(softmax->inputs[0], "sum");
  return masked != nullptr ? either_way(masked->inputs[0], masked->inputs[1], attend) : attend(softmax->inputs[0], {});
}

inline Value matmul(Value a, Value b) {
  require_same_type(a, b);
  if (!is_floating(a.dtype())) return cast(matmul(as_real(a), as_real(b)), a.dtype());
  a.program().equal(a[-1], b[b.rank() > 1 ? -2 : -1]);
  if (const Value layer = as_linear(a, b)) return layer;
  if (const Value attention = as_attention(a, b)) return attention;
  Sizes shape = broadcast_shape(a.program(), a.shape().part(0, a.rank() - 2), b.shape().part(0, b.rank() - 2));
  if (a.rank() > 1) shape.push_back(a[-2]);
  if (b.rank() > 1) shape.push_back(b[-1]);
  return call("matmul", "", {a, b}, shape);
}

inline std::string epsilon_option(double epsilon, DType dtype) {
  if (!(epsilon >= 0 && epsilon < 1e30)) fail("its epsilon is out of range");
  return ".eps = " + digits_of(epsilon, dtype);
}

/// LayerNorm, or if it is not centred RMSNorm, over the axes that the weight has.
inline Value norm_layer(Value x, bool is_centred, double epsilon, Value weight, Value bias = {}) {
  const std::string given = options({epsilon_option(epsilon, x.dtype()), is_centred && !bias ? ".bias = false" : ""});
  const std::string extents = listed_integers(values_of(weight.shape()));
  const std::string arguments =
      listed({weight.rank() > 1 ? '{' + extents + '}' : extents, options_and_type(given, x.dtype())});
  Layer layer{joined(is_centred ? "sg::LayerNorm<" : "sg::RMSNorm<", arguments, ">"), {{"weight", weight}}};
  if (bias) layer.bindings.push_back({"bias", bias});
  const Value y = call_member(is_centred && !bias ? "unbiased_norm" : "norm", layer, x, x.dtype(), x.shape());
  y->statement->epsilon = epsilon;
  return y;
}

/// GroupNorm. Without weights it is no member.
inline Value group_norm(Value x, Index groups, double epsilon, Value weight = {}, Value bias = {}) {
  const std::string given = options({epsilon_option(epsilon, x.dtype()), weight ? "" : ".affine = false"});
  const std::string type =
      joined("sg::GroupNorm<", listed({joined(groups), joined(x[1].value()), options_and_type(given, x.dtype())}), ">");
  if (!weight)
    return emit({.op = "standardized", .text = type + "{}($0)", .inputs = {x}, .axes = {groups}, .epsilon = epsilon},
                x.dtype(), x.shape());
  const Layout layout = weight.rank() > 1 ? Layout::flattened : Layout::same;
  return call_member("norm", {type, {{"weight", weight, layout}, {"bias", bias, layout}}}, x, x.dtype(), x.shape());
}

/// `x` over the root of its mean square along some axes, after taking away its mean if it `is_centred`.
inline Value standardized(Value x, const Integers& axes, double epsilon, bool is_centred = true) {
  const Value deviation = is_centred ? x - mean(x, axes) : x;
  return deviation / sqrt(mean(deviation * deviation, axes) + epsilon);
}

/// Finds `standardized` over the last axes, times a weight.
inline Value as_norm(Value y, Value weight) {
  if (!is_weight(weight) || weight.rank() == 0 || y.shape().part(y.rank() - weight.rank()) != weight.shape()) return {};
  const Integers axes = counting(y.rank() - weight.rank(), y.rank());
  const auto mean_of = [&](Value value) {
    const Statement* maker = made_by(value, "mean_of");
    return maker != nullptr && maker->axes == axes && value.rank() == y.rank() ? maker->inputs[0] : Value();
  };
  const auto over = [&](Value x, Value root) -> Value {
    const Statement* total = made_by(root, "sqrt") != nullptr ? made_by(root->statement->inputs[0], "sum") : nullptr;
    const Value square = total != nullptr && uniform_of(total->inputs[1]) >= 0 ? mean_of(total->inputs[0]) : Value();
    if (!square || square->statement == nullptr || x.shape() != y.shape()) return {};
    const Values& factors = square->statement->inputs;
    const bool is_square = made_by(square, "pow") != nullptr ? is_about(factors[1], 2)
                                                             : made_by(square, "product") != nullptr && factors[1] == x;
    if (!is_square || factors[0] != x) return {};
    const Statement* centring = made_by(x, "difference");
    const bool is_centred = centring != nullptr && mean_of(centring->inputs[1]) == centring->inputs[0];
    return norm_layer(is_centred ? centring->inputs[0] : x, is_centred, *uniform_of(total->inputs[1]), weight);
  };
  if (const Statement* division = made_by(y, "quotient")) return over(division->inputs[0], division->inputs[1]);
  if (made_by(y, "product") == nullptr) return {};
  return either_way(y->statement->inputs[0], y->statement->inputs[1], [&](Value x, Value inverse) {
    const Statement* division = made_by(inverse, "quotient");
    return division != nullptr && is_about(division->inputs[0], 1) ? over(x, division->inputs[1]) : Value();
  });
}

/// Exporters make GroupNorm of an InstanceNormalization between two reshapes, a product and a sum.
inline Value as_group_norm(Value scaled, Value bias) {
  if (made_by(scaled, "product") == nullptr || !is_weight(bias) || scaled.rank() < 2) return {};
  return either_way(scaled->statement->inputs[0], scaled->statement->inputs[1], [&](Value y, Value weight) -> Value {
    const Statement* norm =
        made_by(y, "reshaped") != nullptr ? made_by(y->statement->inputs[0], "standardized") : nullptr;
    const Statement* grouping = norm != nullptr ? made_by(norm->inputs[0], "reshaped") : nullptr;
    if (grouping == nullptr || !is_weight(weight) || y.shape() != scaled.shape()) return {};
    const Value x = grouping->inputs[0];
    const Sizes channels = Sizes{y[1]} + Sizes::filled(y.rank() - 2, 1);
    if (x.shape() != y.shape() || weight.shape() != channels || bias.shape() != channels || y.rank() == max_rank)
      return {};
    const Index groups = norm->axes[0];
    if (norm->inputs[0][0] != x[0] || norm->inputs[0][1] != groups || x[1].value() % groups != 0) return {};
    return group_norm(x, groups, norm->epsilon, weight, bias);
  });
}

/// `x * (1 + erf(x / sqrt(2))) / 2`, with its factors in any order.
inline Value as_gelu(Value a, Value b) {
  if (made_by(a, "product") == nullptr) return {};
  const Values factors = a->statement->inputs + Values{b};
  for (const Value factor : factors) {
    const Value error = beside_number(factor, "sum", 1);
    if (!error || made_by(error, "erf") == nullptr) continue;
    const Scaled x(error->statement->inputs[0]);
    const bool has_half =
        std::ranges::any_of(factors, [](Value each) { return is_about(each, 0.5) && each.rank() == 0; });
    if (has_half && factors.contains(x.rest) && is_about(number(b, x.factor), 1 / std::numbers::sqrt2) &&
        factor.shape() == x.rest.shape())
      return function("gelu", {x.rest});
  }
  return {};
}

inline Value multiply(Value a, Value b) {
  require_same_type(a, b);
  const Value whole = either_way(a, b, [](Value x, Value y) {
    if (made_by(y, "sigmoid") != nullptr && y->statement->inputs[0] == x) return function("silu", {x});
    const Value gelu = as_gelu(x, y);
    return gelu ? gelu : as_norm(x, y);
  });
  return whole ? whole : a * b;
}

inline Value add(Value a, Value b) {
  require_same_type(a, b);
  const Value whole = either_way(a, b, [](Value y, Value bias) -> Value {
    if (!is_weight(bias) || y->statement == nullptr) return {};
    const Statement& maker = *y->statement;
    if (maker.op == "unbiased_linear" && bias.shape() == Sizes{y[-1]})
      return linear_layer(maker.inputs[0], maker.layer->bindings[0], bias);
    if (maker.op == "unbiased_norm" && bias.shape() == maker.layer->bindings[0].parameter.shape())
      return norm_layer(maker.inputs[0], true, maker.epsilon, maker.layer->bindings[0].parameter, bias);
    return as_group_norm(y, bias);
  });
  return whole ? whole : a + b;
}

}  // namespace statigrad::detail::onnx::importer
