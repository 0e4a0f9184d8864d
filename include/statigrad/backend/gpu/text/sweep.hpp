#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include <statigrad/backend/gpu/text/kernel.hpp>

// An optimizer's rules as a kernel. They are traced at every step, since they may branch on their settings. The plain
// numbers in them become arguments, so a schedule compiles nothing new.
namespace statigrad::detail::gpu {

/// The operations of a Sweep on one element.
struct SweepFormula {
  enum class Op : std::uint8_t {
    gradient,
    weight,
    state,
    setting,
    negate,
    add,
    subtract,
    multiply,
    divide,
    min,
    max,
    abs,
    sign,
    sqrt,
    times_or_zero,
    finite_or_zero
  };

  struct Node {
    Op op;
    int a = 0;  ///< A node, or the number of a row of state or of a setting.
    int b = 0;

    auto operator<=>(const Node&) const = default;
  };

  DType dtype = DType::float32;
  bool is_last = false;
  std::vector<Node> nodes;
  std::vector<int> results;  ///< The gradient, and then the rows of state.

  auto operator<=>(const SweepFormula&) const = default;
};

struct SweepTrace {
  SweepFormula formula;
  std::vector<double> settings;
};

/// What the rules compute with.
class TracedNumber {
  using Op = SweepFormula::Op;

 public:
  TracedNumber() : TracedNumber(0) {}
  TracedNumber(double number) : TracedNumber(Op::setting, static_cast<int>(tracing->settings.size())) {
    tracing->settings.push_back(number);
  }

  template <class Rules>
  static void trace(const Rules& rules, DType dtype, SweepTrace& own) {
    tracing = &own;
    own.formula.dtype = dtype;
    own.formula.is_last = Rules::is_last;
    own.formula.nodes.clear();
    own.settings.clear();
    [&]<int... Row>(std::integer_sequence<int, Row...>) {
      TracedNumber values[] = {{Op::gradient, 0}, {Op::state, Row}...};
      rules(values[0], TracedNumber(Op::weight, 0), values + 1);
      own.formula.results.assign({values[0].node_, values[1 + Row].node_...});
    }(std::make_integer_sequence<int, Rules::rows>{});
  }

  friend TracedNumber operator-(TracedNumber x) { return {Op::negate, x.node_}; }
  friend TracedNumber operator+(TracedNumber a, TracedNumber b) { return {Op::add, a.node_, b.node_}; }
  friend TracedNumber operator-(TracedNumber a, TracedNumber b) { return {Op::subtract, a.node_, b.node_}; }
  friend TracedNumber operator*(TracedNumber a, TracedNumber b) { return {Op::multiply, a.node_, b.node_}; }
  friend TracedNumber operator/(TracedNumber a, TracedNumber b) { return {Op::divide, a.node_, b.node_}; }
  TracedNumber& operator+=(TracedNumber other) { return *this = *this + other; }
  TracedNumber& operator-=(TracedNumber other) { return *this = *this - other; }
  TracedNumber& operator*=(TracedNumber other) { return *this = *this * other; }
  TracedNumber& operator/=(TracedNumber other) { return *this = *this / other; }
  friend TracedNumber min(TracedNumber a, TracedNumber b) { return {Op::min, a.node_, b.node_}; }
  friend TracedNumber max(TracedNumber a, TracedNumber b) { return {Op::max, a.node_, b.node_}; }
  friend TracedNumber abs(TracedNumber x) { return {Op::abs, x.node_}; }
  friend TracedNumber sign(TracedNumber x) { return {Op::sign, x.node_}; }
  friend TracedNumber sqrt(TracedNumber x) { return {Op::sqrt, x.node_}; }
  friend TracedNumber times_or_zero(TracedNumber a, TracedNumber b) { return {Op::times_or_zero, a.node_, b.node_}; }
  friend TracedNumber finite_or_zero(TracedNumber x) { return {Op::finite_or_zero, x.node_}; }

 private:
  TracedNumber(Op op, int a, int b = 0) : node_(static_cast<int>(tracing->formula.nodes.size())) {
    tracing->formula.nodes.push_back({op, a, b});
  }

  static inline thread_local SweepTrace* tracing = nullptr;
  int node_;
};

/// One launch updates this many weights. OpenCL may allow a kernel no more than 1,024 bytes of arguments.
inline constexpr int weights_per_sweep = 8;

inline std::string expression_of(const SweepFormula::Node& node, DType dtype) {
  using Op = SweepFormula::Op;
  const std::string a = joined("v", node.a);
  const std::string b = joined("v", node.b);
  switch (node.op) {
    case Op::gradient: return "gradients[i]";
    case Op::weight: return "weights[i]";
    case Op::state: return joined("states[", node.a, " * row_stride + i]");
    case Op::setting: return number_of(dtype, joined("setting", node.a));
    case Op::negate: return "-" + a;
    case Op::add: return joined(a, " + ", b);
    case Op::subtract: return joined(a, " - ", b);
    case Op::multiply: return joined(a, " * ", b);
    case Op::divide: return joined(a, " / ", b);
    case Op::min: return joined(b, " < ", a, " ? ", b, " : ", a);
    case Op::max: return joined(a, " < ", b, " ? ", b, " : ", a);
    case Op::abs: return joined("fabs(", a, ")");
    case Op::sign: return joined(a, " > 0 ? 1 : ", a, " < 0 ? -1 : ", a);
    case Op::sqrt: return joined("sqrt(", a, ")");
    case Op::times_or_zero: return joined(a, " == 0 ? 0 : ", a, " * ", b);
    case Op::finite_or_zero: return joined(a, " - ", a, " == 0 ? ", a, " : 0");
  }
  __builtin_unreachable();
}

/// Buffers: each weight, its gradient and its state. Numbers: each one's size, row stride and first group; then the
/// settings, as the bits of a T.
inline KernelText sweep_text(const SweepFormula& formula) {
  KernelText kernel(formula.dtype);
  for (int slot = 0; slot < weights_per_sweep; ++slot) {
    for (const char* name : {"weights", "gradients", "states"}) kernel.buffer(joined(name, slot));
    kernel.numbers({joined("count", slot), joined("row_stride", slot), joined("first_group", slot)});
  }
  const auto choose = [&](const char* type, const char* name) {
    kernel.add(type, name, " = ");
    for (int slot = weights_per_sweep - 1; slot > 0; --slot)
      kernel.add("GROUP >= first_group", slot, " ? ", name, slot, " : ");
    kernel.add(name, "0;\n");
  };
  for (const char* name : {"weights", "gradients", "states"}) choose("GLOBAL T* const ", name);
  for (const char* name : {"count", "row_stride", "first_group"}) choose("const i64 ", name);
  kernel.define("i", "(GROUP - first_group) * 256 + THREAD");
  kernel.add("if (i >= count) return;\n");
  for (int number = 0; const SweepFormula::Node& node : formula.nodes) {
    if (node.op == SweepFormula::Op::setting) kernel.numbers({joined("setting", node.a)});
    kernel.add("const T v", number++, " = ", expression_of(node, formula.dtype), ";\n");
  }
  for (int row = -1; const int result : formula.results) {
    const std::string target = row >= 0          ? joined("states[", row, " * row_stride + i] =")
                               : formula.is_last ? "weights[i] -="
                                                 : "gradients[i] =";
    kernel.add(target, " v", result, ";\n");
    ++row;
  }
  return kernel;
}

}  // namespace statigrad::detail::gpu
