#pragma once

#include <string>

#include <statigrad/onnx/importer/operation.hpp>

namespace statigrad::detail::onnx::importer {

/// statigrad's function of the op's own name.
inline Values same_function(Operation& op) {
  const std::string name = io::lower_case(op.node.op_type);
  return {function(name, {name == "sign" ? op[0] : require_real(op[0])})};
}

inline Value relu(Value x) { return is_floating(x.dtype()) ? function("relu", {x}) : maximum(x, number(x, 0)); }
inline Value sigmoid(Value x) { return function("sigmoid", {require_real(x)}); }
inline Value tanh(Value x) { return function("tanh", {require_real(x)}); }
inline Value elu(Value x, double alpha) { return function("elu", {require_real(x), number(x, alpha)}); }

/// Beyond 40 it is `x` in double too.
inline Value softplus(Value x) { return function("softplus", {require_real(x), number(x, 1), number(x, 40)}); }

inline Value hard_sigmoid(Operation& op) {
  const double alpha = op.real("alpha", 0.2F);
  const double beta = op.real("beta", 0.5F);
  const Value x = require_real(op[0]);
  if (is_about(number(x, alpha), 1.0 / 6) && beta == 0.5) return function("hardsigmoid", {x});
  return clamp(x * alpha + beta, number(x, 0), number(x, 1));
}

inline Value power(Value base, Value exponent) {
  if (is_floating(base.dtype())) return pow(base, cast(exponent, base.dtype()));
  const Value real = pow(as_real(base), cast(exponent, DType::float64));
  // The power is not exact, and a result just below a whole number must not be cut off.
  return cast(real->known ? real : real * (1 + 0x1p-51), base.dtype());
}

inline Value clip(Operation& op) {
  const auto bound = [&](Name name, Index input) {
    return op.find(name) != nullptr ? number(op[0], op.real(name, 0)) : op.optional(input);
  };
  const Value low = bound("min", 1);
  const Value high = bound("max", 2);
  return low && high ? clamp(op[0], low, high) : low ? maximum(op[0], low) : high ? minimum(op[0], high) : op[0];
}

inline Value combined(const Values& inputs, Value (*combine)(Value, Value)) {
  Value result = inputs[0];
  for (const Value input : inputs.part(1)) result = combine(result, input);
  return result;
}

inline Value is_inf(Operation& op) {
  const Value x = require_real(op[0]);
  const auto test = [&](Name name, double value) {
    return op.flag(name, true) ? equal(x, number(x, value)) : full(op.program, DType::boolean, x.shape(), 0);
  };
  return test("detect_negative", -infinity<double>) | test("detect_positive", infinity<double>);
}

inline Value cast_to(Operation& op, DType dtype) {
  op.find("saturate");  // only for 8-bit floats
  op.find("round_mode");
  return cast(op[0], dtype);
}

/// The scale or the zero point of a quantisation, shaped to broadcast against `x`.
inline Value spread_over(Operation& op, Value x, Value parameter) {
  const Index axis = op.integer("axis", 1);
  const Index block = op.integer("block_size", 0);
  if (product(parameter.shape()) == 1 && block == 0) return reshape(parameter, {});
  if (block == 0) return along(parameter, x.axis(axis), x.rank());
  return take(parameter, arange(op.program, x[axis]) / static_cast<double>(block), axis);
}

inline Value saturated(Value x, DType dtype) {
  if (dtype != DType::uint8 && dtype != DType::int8 && dtype != DType::int16)
    fail("it cannot quantise to ", name_of(dtype));
  const double lowest = dtype == DType::uint8 ? 0 : dtype == DType::int8 ? -128 : -32768;
  return cast(clamp(x, number(x, lowest), number(x, dtype == DType::uint8 ? 255 : -lowest - 1)), dtype);
}

inline Value quantize(Operation& op) {
  op.find("saturate");
  const Value x = cast(op[0], op[1].dtype());
  const Index code = op.integer("output_dtype", 0);
  const Value zero =
      op.optional(2) ? spread_over(op, x, op[2]) : full(op.program, code != 0 ? dtype_from(code) : DType::uint8, {}, 0);
  return saturated(function("round", {x / spread_over(op, x, op[1])}) + cast(zero, x.dtype()), zero.dtype());
}

inline Value dequantize(Operation& op) {
  Value x = cast(op[0], op[1].dtype());
  if (op.optional(2)) x = x - cast(spread_over(op, x, op[2]), x.dtype());
  return x * spread_over(op, x, op[1]);
}

inline Values quantize_dynamically(Operation& op) {
  const Value x = require_real(op[0]);
  const auto extreme = [&](const char* name) { return reduce(name, x, counting(0, x.rank()), false, x.dtype()); };
  const Value low = minimum(extreme("min"), number(x, 0));
  const Value range = maximum(extreme("max"), number(x, 0)) - low;
  const Value scale = where(greater(range, 0), range / 255, 1);
  const Value zero = function("round", {clamp(-low / scale, number(x, 0), number(x, 255))});
  return {saturated(function("round", {x / scale}) + zero, DType::uint8), scale, cast(zero, DType::uint8)};
}

inline Rules pointwise_rules() {
  Rules rules{
      {"Abs", [](Operation& op) { return abs(op[0]); }},
      {"Add", [](Operation& op) { return add(op[0], op[1]); }},
      {"And", [](Operation& op) { return op[0] & op[1]; }},
      {"Cast", [](Operation& op) { return cast_to(op, dtype_from(op.integer("to"))); }},
      {"CastLike", [](Operation& op) { return cast_to(op, op[1].dtype()); }},
      {"Ceil", [](Operation& op) { return op[0]->known ? -floor(-op[0]) : function("ceil", {op[0]}); }},
      {"Celu", [](Operation& op) { return elu(op[0] / op.real("alpha", 1), 1) * op.real("alpha", 1); }},
      {"Clip", clip},
      {"DequantizeLinear", dequantize},
      {"Div", [](Operation& op) { return op[0] / op[1]; }},
      {"DynamicQuantizeLinear", quantize_dynamically},
      {"Elu", [](Operation& op) { return elu(op[0], op.real("alpha", 1)); }},
      {"Equal", [](Operation& op) { return equal(op[0], op[1]); }},
      {"Floor", [](Operation& op) { return floor(op[0]); }},
      {"Gelu",
       [](Operation& op) {
         return call("gelu", op.word("approximate", "none") == "tanh" ? "\"tanh\"" : "", {require_real(op[0])},
                     op[0].shape());
       }},
      {"Greater", [](Operation& op) { return less(op[1], op[0]); }},
      {"GreaterOrEqual", [](Operation& op) { return less_equal(op[1], op[0]); }},
      {"HardSigmoid", hard_sigmoid},
      {"IsInf", is_inf},
      {"IsNaN",
       [](Operation& op) {
         return pointwise({"is_nan", "$0 != $0", {op[0]}, {}, Precedence::relation}, DType::boolean);
       }},
      {"LeakyRelu",
       [](Operation& op) {
         return function("leaky_relu", {require_real(op[0]), number(op[0], op.real("alpha", 0.01F))});
       }},
      {"Less", [](Operation& op) { return less(op[0], op[1]); }},
      {"LessOrEqual", [](Operation& op) { return less_equal(op[0], op[1]); }},
      {"Max", [](Operation& op) { return combined(op.inputs, maximum); }},
      {"Mean", [](Operation& op) { return combined(op.inputs, add) / static_cast<double>(op.inputs.count()); }},
      {"Min", [](Operation& op) { return combined(op.inputs, minimum); }},
      {"Mish", [](Operation& op) { return op[0] * tanh(softplus(op[0])); }},
      {"Mod", [](Operation& op) { return remainder(op[0], op[1], op.flag("fmod")); }},
      {"Mul", [](Operation& op) { return multiply(op[0], op[1]); }},
      {"Neg", [](Operation& op) { return -op[0]; }},
      {"Not", [](Operation& op) { return ~op[0]; }},
      {"Or", [](Operation& op) { return op[0] | op[1]; }},
      {"PRelu", [](Operation& op) { return function("leaky_relu", {op[0], op[1]}); }},
      {"Pow", [](Operation& op) { return power(op[0], op[1]); }},
      {"QuantizeLinear", quantize},
      {"Reciprocal", [](Operation& op) { return 1 / require_real(op[0]); }},
      {"Relu", [](Operation& op) { return relu(op[0]); }},
      {"Selu", [](Operation& op) { return elu(op[0], op.real("alpha", 1.67326319F)) * op.real("gamma", 1.05070102F); }},
      {"Shrink",
       [](Operation& op) {
         const Value x = require_real(op[0]);
         return where(greater(abs(x), op.real("lambd", 0.5F)), x - function("sign", {x}) * op.real("bias", 0), 0);
       }},
      {"Softplus", [](Operation& op) { return softplus(op[0]); }},
      {"Softsign", [](Operation& op) { return require_real(op[0]) / (abs(op[0]) + 1); }},
      {"Sqrt", [](Operation& op) { return sqrt(require_real(op[0])); }},
      {"Sub", [](Operation& op) { return op[0] - op[1]; }},
      {"Sum", [](Operation& op) { return combined(op.inputs, add); }},
      {"Swish", [](Operation& op) { return multiply(op[0], sigmoid(op[0] * op.real("alpha", 1))); }},
      {"ThresholdedRelu", [](Operation& op) { return where(greater(op[0], op.real("alpha", 1)), op[0], 0); }},
      {"Where", [](Operation& op) { return where(op[0], op[1], op[2]); }},
      {"Xor", [](Operation& op) { return ~equal(op[0], op[1]); }},
  };
  for (const Name name : {"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Erf", "Exp", "HardSwish",
                          "Log", "Round", "Sigmoid", "Sign", "Sin", "Sinh", "Tan", "Tanh"}) {
    rules.emplace_back(name, same_function);
  }
  return rules;
}

}  // namespace statigrad::detail::onnx::importer
