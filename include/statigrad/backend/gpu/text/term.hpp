#pragma once

#include <bit>
#include <charconv>
#include <cstdint>
#include <iterator>
#include <limits>
#include <string>
#include <utility>

#include <statigrad/backend/gpu/text/dialect.hpp>
#include <statigrad/support/floats.hpp>

// A pointwise op's formula, run on these terms, writes its own statements.
namespace statigrad::detail::gpu {

template <class T>
std::string literal_of(T number) {
  constexpr bool is_float = sizeof(T) == sizeof(float);
  if (!is_finite(number)) {
    using Bits = std::conditional_t<is_float, std::int32_t, std::int64_t>;
    return joined(is_float ? "FLOAT_OF(" : "DOUBLE_OF(", Index{std::bit_cast<Bits>(number)}, "L)");
  }
  char digits[32];
  char* end = std::to_chars(std::begin(digits), std::end(digits), number, std::chars_format::scientific).ptr;
  return std::string(digits, end) + (is_float ? "f" : "");
}

/// A constant as a plan holds it: the bits of a double, or an integer.
inline std::string literal_of(DType dtype, Index payload) {
  if (dtype == DType::float32) return literal_of(static_cast<float>(std::bit_cast<double>(payload)));
  if (dtype == DType::float64) return literal_of(std::bit_cast<double>(payload));
  return payload == std::numeric_limits<Index>::lowest() ? joined(payload + 1, "L - 1") : joined(payload, "L");
}

class Statements;

/// The name of a value, or a whole literal, which has no statements and takes the type of the term beside it.
struct Term {
  std::string text;
  DType dtype = DType::int32;
  Statements* code = nullptr;

  Term() = default;
  Term(int literal) : text(joined("(", literal, ")")) {}
  Term(std::string name, DType type, Statements& statements) : text(std::move(name)), dtype(type), code(&statements) {}
};

class Statements {
 public:
  std::string text;

  explicit Statements(const char* prefix = "v") : prefix_(prefix) {}

  /// Names the value of an expression, converted to this type.
  Term define(DType dtype, const auto&... expression) {
    Term term(joined(prefix_, count_++), dtype, *this);
    append_all(text, {"const ", type_text(dtype), " ", term.text, " = (", type_text(dtype), ")(",
                      MessagePart(expression)..., ");\n"});
    return term;
  }

 private:
  const char* prefix_;
  int count_ = 0;
};

inline Term infix(const Term& a, const char* symbol, const Term& b, bool compares = false) {
  const Term& typed = a.code != nullptr ? a : b;
  return typed.code->define(compares ? DType::boolean : typed.dtype, a.text, " ", symbol, " ", b.text);
}

inline Term operator-(const Term& x) { return x.code->define(x.dtype, "-", x.text); }
inline Term operator+(const Term& a, const Term& b) { return infix(a, "+", b); }
inline Term operator-(const Term& a, const Term& b) { return infix(a, "-", b); }
inline Term operator*(const Term& a, const Term& b) { return infix(a, "*", b); }
inline Term operator&(const Term& a, const Term& b) { return infix(a, "&", b); }
inline Term operator|(const Term& a, const Term& b) { return infix(a, "|", b); }
inline Term operator==(const Term& a, const Term& b) { return infix(a, "==", b, true); }
/// Formulas find NaN by `x != x`, of which the compilers warn for an integer.
inline Term operator!=(const Term& a, const Term& b) {
  return a.text == b.text && !is_floating(a.dtype) ? a.code->define(DType::boolean, "0") : infix(a, "!=", b, true);
}
inline Term operator<(const Term& a, const Term& b) { return infix(a, "<", b, true); }
inline Term operator<=(const Term& a, const Term& b) { return infix(a, "<=", b, true); }
inline Term operator>(const Term& a, const Term& b) { return infix(a, ">", b, true); }
inline Term operator>=(const Term& a, const Term& b) { return infix(a, ">=", b, true); }

/// The `math` of ops/pointwise.hpp.
struct Math {
  static Term constant(const Term& like, double number) {
    const Index payload = is_floating(like.dtype) ? std::bit_cast<Index>(number) : static_cast<Index>(number);
    return like.code->define(like.dtype, literal_of(like.dtype, payload));
  }
  static Term select(const Term& condition, const Term& yes, const Term& no) {
    return yes.code->define(yes.dtype, condition.text, " ? ", yes.text, " : ", no.text);
  }
  static Term polynomial(const Term& x, double first, auto... higher) {
    if constexpr (sizeof...(higher) == 0) {
      return constant(x, first);
    } else {
      const Term rest = polynomial(x, higher...);
      return x.code->define(x.dtype, "fma(", x.text, ", ", rest.text, ", ", constant(x, first).text, ")");
    }
  }
  static Term divide(const Term& a, const Term& b) { return infix(a, "/", b); }
  static Term abs(const Term& x) { return is_floating(x.dtype) ? call("fabs", x) : select(x < 0, -x, x); }
  static Term copysign(const Term& size, const Term& sign) { return call("copysign", size, sign); }
  static Term floor(const Term& x) { return call("floor", x); }
  static Term round(const Term& x) { return call("rint", x); }
  /// An integer divisor of 0 is refused, and must not trap before that is known.
  static Term fmod(const Term& a, const Term& b) {
    if (is_floating(a.dtype)) return call("fmod", a, b);
    return a.code->define(a.dtype, b.text, " == 0 ? 0 : ", a.text, " % ", b.text);
  }
  static Term sqrt(const Term& x) { return call("sqrt", x); }
  static Term pow(const Term& base, const Term& exponent) { return call("pow", base, exponent); }
  static Term exp(const Term& x) { return call("exp", x); }
  static Term expm1(const Term& x) { return call("expm1", x); }
  static Term log(const Term& x) { return call("log", x); }
  static Term log1p(const Term& x) { return call("log1p", x); }
  static Term log2(const Term& x) { return call("log2", x); }
  static Term log10(const Term& x) { return call("log10", x); }
  static Term tanh(const Term& x) { return call("tanh", x); }
  static Term sigmoid(const Term& x) { return divide(1, 1 + exp(-x)); }
  static Term erf(const Term& x) { return call("erf", x); }
  static Term sin(const Term& x) { return call("sin", x); }
  static Term cos(const Term& x) { return call("cos", x); }
  static Term tan(const Term& x) { return call("tan", x); }
  static Term atan2(const Term& y, const Term& x) { return call("atan2", y, x); }
  static Term lgamma(const Term& x) { return call("lgamma", x); }
  static Term polygamma(const Term& order, const Term& x) {
    return x.code->define(x.dtype, "polygamma((int)", order.text, ", ", x.text, ")");
  }

 private:
  static Term call(const char* function, const Term& x) { return x.code->define(x.dtype, function, "(", x.text, ")"); }
  static Term call(const char* function, const Term& a, const Term& b) {
    return a.code->define(a.dtype, function, "(", a.text, ", ", b.text, ")");
  }
};

/// A formula of as many terms as its op has inputs.
using Formula = Term (*)(const Term* inputs);

}  // namespace statigrad::detail::gpu
