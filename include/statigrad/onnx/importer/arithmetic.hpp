#pragma once

#include <cmath>
#include <optional>
#include <string>

#include <statigrad/onnx/importer/emit.hpp>

// Pointwise ops on values, with ONNX's element types. Those on known values are worked out at once.
namespace statigrad::detail::onnx::importer {

inline Sizes broadcast_shape(Program& program, const Sizes& a, const Sizes& b) {
  Sizes shape = a.count() >= b.count() ? a : b;
  for (Index axis = -std::min(a.count(), b.count()); axis < 0; ++axis)
    shape[axis] = a[axis] == 1 ? b[axis] : b[axis] == 1 ? a[axis] : program.equal(a[axis], b[axis]);
  return shape;
}

inline Sizes broadcast_shape(const Values& values) {
  Sizes shape;
  for (const Value value : values) shape = broadcast_shape(value.program(), shape, value.shape());
  return shape;
}

/// Gives an element of the result from those of the operands, if it can.
using Fold = std::optional<Number> (*)(const Numbers& elements, DType dtype);

inline std::optional<Value> folded(Fold fold, const Values& inputs, DType dtype, const Sizes& shape) {
  const bool are_uniform = std::ranges::all_of(inputs, is_uniform);
  if (fold == nullptr || !std::ranges::all_of(inputs, [](Value x) { return x->known.has_value(); })) return {};
  if (!are_uniform && !is_small(shape)) return {};
  bool is_whole = true;
  const auto pick = [&](const Integers& position) {
    Numbers elements;
    for (const Value input : inputs) elements.push_back(element_at(input, position));
    const std::optional<Number> element = fold(elements, inputs[-1].dtype());
    is_whole = is_whole && element;
    return element.value_or(Number{});
  };
  Program& program = inputs[0].program();
  const Value value = are_uniform ? known(program, dtype, shape, {pick({})}) : tabulated(program, dtype, shape, pick);
  return is_whole ? std::optional(value) : std::nullopt;
}

inline Value pointwise(Statement statement, DType dtype, Fold fold = nullptr) {
  Values& inputs = statement.inputs;
  const Sizes shape = broadcast_shape(inputs);
  if (const std::optional<Value> value = folded(fold, inputs, dtype, shape)) return *value;
  Program& program = inputs[0].program();
  for (Index i = 0; i < inputs.count(); ++i) {
    if (!is_uniform(inputs[i])) continue;
    const Value one = known(program, inputs[i].dtype(), {}, *inputs[i]->known);
    if (broadcast_shape(inputs.with(i, one)) == shape) inputs[i] = one;
  }
  const bool has_array = !std::ranges::all_of(inputs, [](Value x) { return is_uniform(x) && x.rank() == 0; });
  for (const Value input : inputs) statement.operands.push_back(spelled(input, has_array));
  return program.add(statement, dtype, shape);
}

inline void require_same_type(Value a, Value b) {
  if (a.dtype() != b.dtype()) fail("its inputs are ", name_of(a.dtype()), " and ", name_of(b.dtype()));
}

/// A function of statigrad that keeps the element type.
inline Value function(const std::string& name, const Values& inputs, Fold fold = nullptr) {
  for (const Value input : inputs) require_same_type(inputs[0], input);
  return pointwise({name, joined("sg::", name, "(", holes(inputs.count()), ")"), inputs}, inputs[0].dtype(), fold);
}

inline Value infix(const char* op, const char* symbol, Precedence precedence, Value a, Value b, Fold fold) {
  require_same_type(a, b);
  const DType dtype = precedence == Precedence::relation ? DType::boolean : a.dtype();
  return pointwise({op, joined("$0 ", symbol, " $1"), {a, b}, {}, precedence}, dtype, fold);
}

inline bool are_constants(const Numbers& x) {
  return std::ranges::all_of(x, [](const Number& each) { return each.whole.is_static(); });
}

/// A Fold that takes constant floats by `Real`, and whole numbers, constant or not, by `Whole`.
template <auto Real, auto Whole>
std::optional<Number> fold_by(const Numbers& x, DType dtype) {
  if (is_floating(dtype) && are_constants(x)) return Number{1, static_cast<double>(Real(x[0].real(), x[-1].real()))};
  if (!x[0].as_size() || !x[-1].as_size()) return {};
  const std::optional<Size> whole = Whole(*x[0].as_size(), *x[-1].as_size());
  return whole ? std::optional(Number{*whole}) : std::nullopt;
}

/// A size times a fraction, rounded down, as resizing asks for. A float that lies just above a simple fraction, as the
/// nearest to 1/3 does, gives the same whole numbers. One just below may not, depending on how a runtime rounds.
inline std::optional<Number> fold_floor(const Numbers& x, DType /*dtype*/) {
  const auto& [whole, factor] = x[0];
  if (are_constants(x)) return factor == 1 ? x[0] : Number{1, std::floor(x[0].real())};
  for (Index denominator = 1; denominator <= 1024; ++denominator) {
    const double scaled = factor * static_cast<double>(denominator);
    const double excess = scaled / std::round(scaled) - 1;
    const bool is_just_above = denominator <= 64 && scaled > 0 && excess > 0 && excess < 1e-7 && whole.is_at_least(0);
    const std::optional<Size> numerator = Number{whole, std::round(scaled)}.as_size();
    if (numerator && (std::abs(excess) < 1e-15 || is_just_above)) return Number{*numerator / denominator};
  }
  return {};
}

/// As `fold_floor`, but towards 0.
inline std::optional<Number> fold_truncation(const Numbers& x, DType dtype) {
  const Size size = x[0].whole * (x[0].factor < 0 ? -1 : 1);
  const auto part = [&](const Size& own) { return fold_floor({{maximum(own, 0), std::abs(x[0].factor)}}, dtype); };
  const std::optional<Number> above = part(size);
  const std::optional<Number> below = part(size * -1);
  if (x[0].as_size()) return Number{*x[0].as_size()};
  if (!above || !below || !above->as_size() || !below->as_size()) return {};
  return Number{*above->as_size() - *below->as_size()};
}

inline Value natural_if(bool is_natural, Value value) {
  value->is_natural = value->is_natural || (is_natural && is_wide(value.dtype()));
  return value;
}

inline Value cast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  Fold fold = [](const Numbers& elements, DType /*from*/) { return std::optional(elements[0]); };
  if (dtype == DType::boolean || (is_floating(x.dtype()) && !is_floating(dtype))) {
    const bool is_constant = x->known && are_constants(*x->known);
    if (!is_constant) fold = dtype == DType::boolean ? nullptr : fold_truncation;
  }
  return natural_if(x->is_natural,
                    pointwise({"cast", joined("sg::cast<", type_name(dtype), ">($0)"), {x}}, dtype, fold));
}

/// Integers are computed in double, since statigrad would take float.
inline Value as_real(Value x) { return is_floating(x.dtype()) ? x : cast(x, DType::float64); }

inline Value operator+(Value a, Value b) {
  constexpr auto add = [](const auto& x, const auto& y) { return x + y; };
  return natural_if(a->is_natural && b->is_natural, infix("sum", "+", Precedence::sum, a, b, fold_by<add, add>));
}

inline Value operator-(Value a, Value b) {
  constexpr auto subtract = [](const auto& x, const auto& y) { return x - y; };
  return infix("difference", "-", Precedence::sum, a, b, fold_by<subtract, subtract>);
}

inline Value operator*(Value a, Value b) {
  if (uniform_of(b) == 1 && b.rank() == 0 && a.dtype() == b.dtype()) return a;
  const Fold fold = [](const Numbers& x, DType /*dtype*/) {
    return std::optional(Number{x[0].whole * x[1].whole, x[0].factor * x[1].factor});
  };
  return natural_if(a->is_natural && b->is_natural, infix("product", "*", Precedence::product, a, b, fold));
}

inline Value operator-(Value x) {
  const Fold fold = [](const Numbers& elements, DType dtype) {
    const auto& [whole, factor] = elements[0];
    return std::optional(is_floating(dtype) ? Number{whole, -factor} : Number{whole * -1});
  };
  return pointwise({"negative", "-$0", {x}, {}, Precedence::prefix}, x.dtype(), fold);
}

/// What is left of a division that rounds down, or with `truncates` towards 0.
inline Value remainder(Value a, Value b, bool truncates = false) {
  const Fold fold = [](const Numbers& x, DType /*dtype*/) {
    return std::optional(Number{x[0].whole - x[0].whole / x[1].whole * x[1].whole});
  };
  const bool rounds_down = !truncates || (a->is_natural && b->is_natural);
  return function(truncates ? "fmod" : "remainder", {a, b}, rounds_down && !is_floating(a.dtype()) ? fold : nullptr);
}

/// Integers round towards 0.
inline Value operator/(Value a, Value b) {
  const Fold fold = [](const Numbers& x, DType dtype) -> std::optional<Number> {
    if (is_floating(dtype) && x[1].whole.is_static()) return Number{x[0].whole, x[0].factor / x[1].factor};
    if (is_floating(dtype) || x[1].whole == 0) return {};
    const Size down = x[0].whole / x[1].whole;
    if (down * x[1].whole == x[0].whole) return Number{down};
    const Size sign = x[1].whole.is_at_least(0) ? 1 : minimum(maximum(x[1].whole, -1), 1);
    const Size divisor = x[1].whole * sign;
    return Number{(maximum(x[0].whole, 0) / divisor - maximum(x[0].whole * -1, 0) / divisor) * sign};
  };
  if (is_floating(a.dtype())) return infix("quotient", "/", Precedence::product, a, b, fold);
  if (const auto value = folded(fold, {a, b}, a.dtype(), broadcast_shape({a, b}))) return *value;
  return function("floor_divide", {a->is_natural && b->is_natural ? a : a - remainder(a, b, true), b});
}

inline Value operator+(Value a, double b) { return a + number(a, b); }
inline Value operator-(Value a, double b) { return a - number(a, b); }
inline Value operator*(Value a, double b) { return a * number(a, b); }
inline Value operator/(Value a, double b) { return a / number(a, b); }
inline Value operator-(double a, Value b) { return number(b, a) - b; }
inline Value operator/(double a, Value b) { return number(b, a) / b; }

/// Whether a size is below another, if that is so for all inputs or for none.
inline std::optional<Size> is_below(const Size& a, const Size& b) {
  if (a.is_static() && b.is_static()) return Index{a.value() < b.value()};
  if (a.is_at_least(b)) return 0;
  return b.is_at_least(a + 1) ? std::optional<Size>(1) : std::nullopt;
}

inline Value less(Value a, Value b) {
  constexpr auto real = [](double x, double y) { return x < y; };
  return infix("is_less", "<", Precedence::relation, a, b, fold_by<real, is_below>);
}

inline Value less_equal(Value a, Value b) {
  constexpr auto real = [](double x, double y) { return x <= y; };
  constexpr auto whole = [](const Size& x, const Size& y) { return x == y ? Size(1) : is_below(x, y); };
  return infix("is_at_most", "<=", Precedence::relation, a, b, fold_by<real, whole>);
}

inline Value equal(Value a, Value b) {
  constexpr auto real = [](double x, double y) { return x == y; };
  constexpr auto whole = [](const Size& x, const Size& y) -> std::optional<Size> {
    if (x == y) return 1;
    return is_below(x, y) == Size(1) || is_below(y, x) == Size(1) ? std::optional<Size>(0) : std::nullopt;
  };
  return infix("is_equal", "==", Precedence::relation, a, b, fold_by<real, whole>);
}

inline Value less(Value a, double b) { return less(a, number(a, b)); }
inline Value greater(Value a, double b) { return less(number(a, b), a); }

inline Value logical(const char* op, const char* symbol, Value a, Value b, Fold fold) {
  if (a.dtype() != DType::boolean) fail("it is supported on bools only");
  return infix(op, symbol, Precedence::relation, a, b, fold);
}

inline Value operator&(Value a, Value b) {
  if (uniform_of(a) == 1 && a.rank() == 0 && b.dtype() == DType::boolean) return b;
  return logical("both", "&", a, b,
                 [](const Numbers& x, DType) { return std::optional(Number{x[0].whole * x[1].whole}); });
}

inline Value operator|(Value a, Value b) {
  return logical("either", "|", a, b,
                 [](const Numbers& x, DType) { return std::optional(Number{x[0].whole + x[1].whole}); });
}

inline Value operator~(Value x) {
  if (x.dtype() != DType::boolean) fail("it is supported on bools only");
  const Fold fold = [](const Numbers& elements, DType) { return std::optional(Number{Size(1) - elements[0].whole}); };
  return pointwise({"opposite", "~$0", {x}, {}, Precedence::prefix}, DType::boolean, fold);
}

inline Value where(Value condition, Value yes, Value no) {
  require_same_type(yes, no);
  const Fold fold = [](const Numbers& x, DType) { return std::optional(x[0].whole != 0 ? x[1] : x[2]); };
  return pointwise({"chosen", "sg::where($0, $1, $2)", {condition, yes, no}}, yes.dtype(), fold);
}
inline Value where(Value condition, Value yes, double no) { return where(condition, yes, number(yes, no)); }

inline Value maximum(Value a, Value b) {
  constexpr auto real = [](double x, double y) { return x > y || is_nan(x) ? x : y; };
  constexpr auto whole = [](const Size& x, const Size& y) { return maximum(x, y); };
  return function("maximum", {a, b}, fold_by<real, whole>);
}

inline Value minimum(Value a, Value b) {
  constexpr auto real = [](double x, double y) { return x < y || is_nan(x) ? x : y; };
  constexpr auto whole = [](const Size& x, const Size& y) { return minimum(x, y); };
  return function("minimum", {a, b}, fold_by<real, whole>);
}

inline Value clamp(Value x, Value low, Value high) {
  return x->known ? minimum(maximum(x, low), high) : function("clamp", {x, low, high});
}

inline Value floor(Value x) { return function("floor", {x}, fold_floor); }
inline Value abs(Value x) { return x->is_natural ? x : x->known ? maximum(x, -x) : function("abs", {x}); }
inline Value exp(Value x) { return function("exp", {x}); }

inline Value sqrt(Value x) {
  return function("sqrt", {x}, [](const Numbers& elements, DType) {
    return are_constants(elements) ? std::optional(Number{1, std::sqrt(elements[0].real())}) : std::nullopt;
  });
}

inline Value pow(Value base, Value exponent) {
  return function("pow", {base, exponent}, [](const Numbers& x, DType) {
    return are_constants(x) ? std::optional(Number{1, std::pow(x[0].real(), x[1].real())}) : std::nullopt;
  });
}

}  // namespace statigrad::detail::onnx::importer
