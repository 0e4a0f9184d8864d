#pragma once

#include <optional>
#include <ranges>
#include <string>
#include <utility>

#include <statigrad/onnx/importer/known.hpp>

// Adds statements, after those that spell out their known operands.
namespace statigrad::detail::onnx::importer {

/// Writes a run-time size with `sg::size` of values that are at hand.
class SizeWriter {
 public:
  explicit SizeWriter(Program& program) : program_(program) {}

  Value write(const Size& size) {
    if (size.is_static()) return add("constant", integer_literal(size.value()), {});
    if (const auto found = find(size)) return add("size", joined("sg::size<", found->second, ">($0)"), {found->first});
    Value sum;
    // The constant, which comes first, reads better last.
    for (const Size::Term& term : size.terms() | std::views::reverse | std::views::values) {
      const bool subtracts = sum && term.factor < 0;
      const Size factor = subtracts ? Size(term.factor) * -1 : term.factor;
      Value product = factor != 1 || term.atoms.empty() ? write(factor) : Value();
      for (const auto& atom : term.atoms)
        product = product ? add("size", "$0 * $1", {product, write(*atom)}, Precedence::product) : write(*atom);
      sum = sum ? add("size", subtracts ? "$0 - $1" : "$0 + $1", {sum, product}, Precedence::sum) : product;
    }
    return sum;
  }

 private:
  Value write(const Size::Atom& atom) {
    if (find(Size(atom))) return write(Size(atom));
    const char* function = atom.formula == Size::Formula::quotient  ? "sg::floor_divide($0, $1)"
                           : atom.formula == Size::Formula::minimum ? "sg::minimum($0, $1)"
                                                                    : "sg::maximum($0, $1)";
    return add("size", function, {write(atom.parts.at(0)), write(atom.parts.at(1))});
  }

  Value add(const char* op, const std::string& code, const Values& operands, Precedence precedence = Precedence::call) {
    return program_.add({.op = op, .text = code, .inputs = operands, .precedence = precedence, .operands = operands},
                        DType::int64, {});
  }

  /// The nearest value with such an axis. The search stays within the module, so that it needs no further argument.
  [[nodiscard]] std::optional<std::pair<Value, Index>> find(const Size& size) const {
    constexpr Index most_candidates = 64;
    Values candidates = program_.node_inputs;
    for (Index i = 0; i < candidates.count() && i < most_candidates; ++i) {
      const Statement* maker = candidates[i] ? candidates[i]->statement : nullptr;
      if (maker != nullptr && maker->scope.part(0, program_.scope.count()) == program_.scope)
        candidates = candidates + maker->operands;
    }
    for (const Value value : candidates + program_.forward.arguments) {
      if (!value || value->known || value->sequence) continue;
      for (Index axis = 0; axis < value.rank(); ++axis) {
        if (value[axis] == size) return std::pair{value, axis};
      }
    }
    return {};
  }

  Program& program_;
};

/// A shape as template arguments, and the lengths of its `dynamic` extents.
struct SpelledShape {
  std::string extents;
  Values lengths;

  SpelledShape(Program& program, const Sizes& shape) {
    for (const Size& extent : shape) {
      extents = listed({extents, extent.is_static() ? joined(extent.value()) : "sg::dynamic"});
      if (!extent.is_static()) lengths.push_back(SizeWriter(program).write(extent));
    }
  }

  /// The statement of `reshape` or `broadcast_to`.
  [[nodiscard]] Statement apply(const char* function, Value operand) const {
    const std::string code = joined("sg::", function, "<", extents, ">(", holes(1 + lengths.count()), ")");
    return {.op = function, .text = code, .inputs = {operand}, .operands = Values{operand} + lengths};
  }
};

inline std::string literal_of(const Number& element, DType dtype) {
  if (dtype == DType::boolean) return element.real() != 0 ? "true" : "false";
  return is_floating(dtype) ? real_literal(element.real(), dtype) : integer_literal(element.whole.value());
}

/// A plain number `may_be_bare` beside an array, whose type it takes.
inline Value spelled_number(Program& program, DType dtype, const Number& element, bool may_be_bare) {
  const std::string cast = joined("sg::cast<", type_name(dtype), ">");
  if (element.whole.is_static()) {
    const std::string literal = literal_of(element, dtype);
    const bool is_bare = may_be_bare && (is_wide(dtype) || dtype == DType::boolean);
    const Precedence precedence = is_bare && literal[0] == '-' ? Precedence::prefix : Precedence::call;
    return program.add({"constant", is_bare ? literal : joined(cast, "(", literal, ")"), {}, {}, precedence}, dtype,
                       {});
  }
  const Value size = SizeWriter(program).write(element.whole);
  if (dtype == DType::int64) return size;
  const std::string code = cast + "($0)" + (element.factor == 1 ? "" : " * " + real_literal(element.factor, dtype));
  return program.add(
      {.op = "size", .text = code, .inputs = {size}, .precedence = Precedence::product, .operands = {size}}, dtype, {});
}

/// The value itself, unless it is known and has no statement yet.
inline Value spelled(Value value, bool may_be_bare = false) {
  if (value->sequence) fail("a sequence cannot be computed with, or be a result");
  if (!value->known) return value;
  Program& program = value.program();
  const DType dtype = value.dtype();
  const Numbers& elements = *value->known;
  if (is_uniform(value)) {
    const Value one = spelled_number(program, dtype, elements[0], may_be_bare && value.rank() == 0);
    if (value.rank() == 0) return one;
    return program.add(SpelledShape(program, value.shape()).apply("broadcast_to", one), dtype, value.shape());
  }
  Statement vector{"table", "", {}};
  if (std::ranges::all_of(elements, [](const Number& element) { return element.whole.is_static(); })) {
    for (const Number& element : elements) vector.text = listed({vector.text, literal_of(element, dtype)});
    const std::string type = type_name(dtype);
    vector.text = joined("sg::cast<", type, ">(std::array<", type, ", ", elements.count(), ">{", vector.text, "})");
  } else {
    for (const Number& element : elements) vector.operands.push_back(spelled_number(program, dtype, element, false));
    vector.text = joined("sg::stack(", holes(elements.count()), ")");
  }
  const Value flat = program.add(vector, dtype, {elements.count()});
  if (value.rank() == 1) return flat;
  return program.add(SpelledShape(program, value.shape()).apply("reshape", flat), dtype, value.shape());
}

inline Value emit(Statement statement, DType dtype, const Sizes& shape) {
  for (const Value input : statement.inputs) statement.operands.push_back(spelled(input));
  return statement.inputs[0].program().add(statement, dtype, shape);
}

/// A call of a function of statigrad, with these template arguments. The result has the first input's element type.
inline Value call(const std::string& function, const std::string& arguments, const Values& inputs, const Sizes& shape) {
  const std::string code =
      joined("sg::", function, arguments.empty() ? "" : '<' + arguments + '>', "(", holes(inputs.count()), ")");
  return emit({function, code, inputs}, inputs[0].dtype(), shape);
}

/// A call of a member.
inline Value call_member(const char* op, const Layer& layer, Value input, DType dtype, const Sizes& shape) {
  return emit({.op = op, .text = "@($0)", .inputs = {input}, .layer = layer}, dtype, shape);
}

/// One of the arrays in a tuple, which `code` takes out of $0.
inline Value taken_from(Value tuple, const std::string& code, DType dtype, const Sizes& shape) {
  return emit({"part", code, {tuple}}, dtype, shape);
}

/// The same value under another description, for patterns: as an op on these inputs.
inline Value regarded_as(const char* op, const Values& inputs, Value value) {
  if (value->statement != nullptr && !inputs.contains(value)) {
    value->statement->op = op;
    value->statement->inputs = inputs;
  }
  return value;
}

/// The last template argument of a layer, with the options before it.
inline std::string options_and_type(const std::string& given, DType dtype) {
  return dtype == DType::float32 ? given : listed({given.empty() ? "{}" : given, type_name(dtype)});
}

inline bool is_weight(Value value) { return value && value->parameter && value->parameter->is_trained; }

}  // namespace statigrad::detail::onnx::importer
