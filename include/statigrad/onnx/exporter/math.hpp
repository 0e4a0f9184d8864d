#pragma once

#include <numbers>

#include <statigrad/onnx/exporter/writer.hpp>

// A pointwise op's formula, run on terms, writes its own nodes. Extents are computed with the same operators.
namespace statigrad::detail::onnx::exporter {

inline Term cast(const Term& x, DType dtype) {
  return x.dtype == dtype ? x : x.writer->add("Cast", dtype, {x}, {{"to", code_of(dtype)}});
}

/// Runtimes have few kernels for bools and short integers.
inline Term widened(const Term& x) { return size_of(x.dtype) < 4 ? cast(x, DType::int32) : x; }

inline Term apply_op(const char* op_type, const Term& x, const Attributes& attributes = {}) {
  return x.writer->add(op_type, x.dtype, {x}, attributes);
}

/// An op on two numbers of one type, of which one may be a literal.
inline Term apply_op(const char* op_type, const Term& a, const Term& b, const Attributes& attributes = {}) {
  const Term& typed = a.is_literal() ? b : a;
  const DType dtype = widened(typed).dtype;
  const auto alike = [&](const Term& x) {
    return x.is_literal() ? typed.writer->number(x.literal, dtype) : cast(x, dtype);
  };
  return typed.writer->add(op_type, dtype, {alike(a), alike(b)}, attributes);
}

inline Term compare(const char* op_type, const Term& a, const Term& b) {
  Term holds = apply_op(op_type, a, b);
  holds.dtype = DType::boolean;
  return holds;
}

inline bool are_literals(const Term& a, const Term& b) { return a.is_literal() && b.is_literal(); }
inline bool is_index(const Term& x) { return x.dtype == DType::int64; }

inline Term operator+(const Term& a, const Term& b) {
  if (are_literals(a, b)) return a.literal + b.literal;
  return a.is(0) && is_index(b) ? b : b.is(0) && is_index(a) ? a : apply_op("Add", a, b);
}

inline Term operator-(const Term& a, const Term& b) {
  return are_literals(a, b) ? Term(a.literal - b.literal) : b.is(0) ? a : apply_op("Sub", a, b);
}

inline Term operator*(const Term& a, const Term& b) {
  return are_literals(a, b) ? Term(a.literal * b.literal) : a.is(1) ? b : b.is(1) ? a : apply_op("Mul", a, b);
}

inline Term operator-(const Term& x) { return x.is_literal() ? Term(-x.literal) : apply_op("Neg", widened(x)); }
inline Term operator&(const Term& a, const Term& b) { return a.writer->add("And", DType::boolean, {a, b}); }
inline Term operator|(const Term& a, const Term& b) { return a.writer->add("Or", DType::boolean, {a, b}); }
inline Term operator==(const Term& a, const Term& b) { return compare("Equal", a, b); }
inline Term operator!=(const Term& a, const Term& b) { return apply_op("Not", a == b); }
inline Term operator<(const Term& a, const Term& b) { return compare("Less", a, b); }
inline Term operator<=(const Term& a, const Term& b) { return compare("LessOrEqual", a, b); }
inline Term operator>(const Term& a, const Term& b) { return b < a; }
inline Term operator>=(const Term& a, const Term& b) { return b <= a; }

/// The `math` of ops/pointwise.hpp. ONNX has nothing for the gamma functions.
struct Math {
  static Term constant(const Term& like, double number) { return like.writer->number(number, like.dtype); }

  static Term select(const Term& condition, const Term& yes, const Term& no) {
    const DType dtype = widened(yes).dtype;
    const Term chosen =
        yes.writer->add("Where", dtype, {cast(condition, DType::boolean), widened(yes), cast(no, dtype)});
    return yes.dtype == DType::boolean ? cast(chosen, yes.dtype) : chosen;
  }

  static Term polynomial(const Term& x, double first, auto... higher) {
    if constexpr (sizeof...(higher) == 0) {
      return constant(x, first);
    } else {
      return x * polynomial(x, higher...) + constant(x, first);
    }
  }

  static Term divide(const Term& a, const Term& b) { return apply_op("Div", a, b); }
  static Term abs(const Term& x) { return apply_op("Abs", widened(x)); }
  static Term copysign(const Term& size, const Term& sign) { return select(is_negative(sign), -abs(size), abs(size)); }
  static Term floor(const Term& x) { return apply_op("Floor", x); }
  static Term round(const Term& x) { return apply_op("Round", x); }
  static Term fmod(const Term& a, const Term& b) {
    return is_floating(a.dtype) ? apply_op("Mod", a, b, {{"fmod", 1}}) : a - divide(a, b) * b;
  }
  static Term sqrt(const Term& x) { return apply_op("Sqrt", x); }
  static Term pow(const Term& base, const Term& exponent) { return apply_op("Pow", base, exponent); }
  static Term exp(const Term& x) { return apply_op("Exp", x); }
  static Term expm1(const Term& x) { return tanh(divide(x, 2)) * (exp(x) + 1); }
  static Term log(const Term& x) { return apply_op("Log", x); }
  /// The quotient undoes the rounding of the sum.
  static Term log1p(const Term& x) {
    const Term sum = x + 1;
    return select(sum == 1, x, select(sum == x, log(sum), log(sum) * divide(x, sum - 1)));
  }
  static Term log2(const Term& x) { return log(x) * constant(x, std::numbers::log2e); }
  static Term log10(const Term& x) { return log(x) * constant(x, std::numbers::log10e); }
  static Term tanh(const Term& x) { return apply_op("Tanh", x); }
  static Term sigmoid(const Term& x) { return apply_op("Sigmoid", x); }
  static Term erf(const Term& x) { return apply_op("Erf", x); }
  static Term sin(const Term& x) { return apply_op("Sin", x); }
  /// ONNX Runtime has Cos and Atan for floats alone.
  static Term cos(const Term& x) {
    return x.dtype == DType::float32 ? apply_op("Cos", x) : 1 - 2 * sin(divide(x, 2)) * sin(divide(x, 2));
  }
  static Term tan(const Term& x) { return divide(sin(x), cos(x)); }
  static Term atan2(const Term& y, const Term& x) {
    const Term is_steep = abs(y) > abs(x);
    const Term ratio = abs(select(is_steep, divide(x, y), divide(y, x)));
    const Term flat = atan(select(abs(y) == abs(x), select(y == 0, abs(y), constant(x, 1)), ratio));
    const Term angle = select(is_steep, constant(x, std::numbers::pi / 2) - flat, flat);
    return copysign(select(is_negative(x), constant(x, std::numbers::pi) - angle, angle), y);
  }

 private:
  /// For doubles, the tangent of the error corrects the angle of floats.
  static Term atan(const Term& x) {
    const Term rough = cast(apply_op("Atan", cast(x, DType::float32)), x.dtype);
    return x.dtype == DType::float32 ? rough : rough + divide(x - tan(rough), 1 + x * tan(rough));
  }

  /// Also for -0.
  static Term is_negative(const Term& x) { return (x < 0) | (divide(1, x) < 0); }
};

}  // namespace statigrad::detail::onnx::exporter
