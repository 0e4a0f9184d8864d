#pragma once

#include <cmath>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <statigrad/onnx/importer/model.hpp>
#include <statigrad/onnx/importer/size.hpp>
#include <statigrad/onnx/importer/spelling.hpp>
#include <statigrad/onnx/origin.hpp>

// What a graph becomes before it is written out: statements that each call statigrad once, on values whose shapes are
// formulas. A value whose elements the importer knows has no statement, unless one that runs needs it.
namespace statigrad::detail::onnx::importer {

class Program;
struct Statement;
struct ValueData;

/// A known element, `whole * factor`. The factor of an integer is 1, and so is the whole of a constant float.
struct Number {
  Size whole = 1;
  double factor = 1;

  [[nodiscard]] double real() const { return static_cast<double>(whole.value()) * factor; }

  [[nodiscard]] std::optional<Size> as_size() const {
    if (factor != std::trunc(factor) || !(std::abs(factor) < 0x1p31)) return {};
    return whole * static_cast<Index>(factor);
  }

  friend bool operator==(const Number& a, const Number& b) {
    return a.whole == b.whole && a.factor == b.factor && std::signbit(a.factor) == std::signbit(b.factor);
  }
};

using Numbers = Several<Number>;

/// A tensor of the file, which a member will hold.
struct Parameter {
  const TensorMessage* tensor;
  Name source;  ///< Its name in the file.
  Name name;    ///< Members are tied if they have the same. An Identity gives equal weights their own names back.
  bool is_trained;
  bool is_only_right_factor = false;  ///< Whether only matrix products read it, and from the right.
};

class Value {
 public:
  Value() = default;
  explicit Value(ValueData& data) : data_(&data) {}

  explicit operator bool() const { return data_ != nullptr; }
  auto operator<=>(const Value&) const = default;

  ValueData* operator->() const {
    if (data_ == nullptr) fail("it lacks an input");
    return data_;
  }

  [[nodiscard]] Program& program() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Sizes& shape() const;
  [[nodiscard]] Index rank() const { return shape().count(); }
  const Size& operator[](Index axis) const { return shape()[axis]; }

  /// An axis that is not negative.
  [[nodiscard]] Index axis(Index given) const {
    if (given < -rank() || given >= rank()) fail("the axis ", given, " is out of range for a rank of ", rank());
    return given < 0 ? given + rank() : given;
  }

 private:
  ValueData* data_ = nullptr;
};

using Values = Several<Value>;

struct ValueData {
  Program* program = nullptr;
  DType dtype = DType::float32;
  Sizes shape;
  std::optional<Numbers> known{};  ///< All elements in C order, or one that stands for all.
  std::optional<Parameter> parameter{};
  std::optional<Values> sequence{};  ///< If it is no tensor, but a sequence of them.
  Statement* statement = nullptr;
  std::string name{};       ///< Of an argument.
  bool is_natural = false;  ///< Whether no element can be negative.
};

inline Program& Value::program() const { return *(*this)->program; }
inline DType Value::dtype() const { return (*this)->dtype; }
inline const Sizes& Value::shape() const {
  if ((*this)->sequence) fail("it is given a sequence in place of a tensor");
  return (*this)->shape;
}

using Layout = statigrad::onnx::Layout;

/// The dotted name of a weight within a member, and where it comes from.
struct Binding {
  std::string path;
  Value parameter;
  Layout layout = Layout::same;

  bool operator==(const Binding&) const = default;
};

/// A member that a statement calls.
struct Layer {
  std::string type;
  std::vector<Binding> bindings;
  std::string name{};  ///< If it is a module of its own, such as "layer.0".
};

/// The statements of `forward`, or of a lambda.
struct Body {
  Values arguments;
  std::vector<Statement*> statements;
  std::string result;  ///< Text, as a statement's.
  Values results;
};

/// The modules around a node, from the outermost on.
using Scope = Several<std::string>;

/// How tightly an expression holds together.
enum class Precedence : std::uint8_t { call, prefix, product, sum, relation };

struct Statement {
  std::string op;  ///< For patterns, and for the name of its variable.
  /// C++, in which $0 is the first operand, #0 the lambda of the first body, and @ the layer.
  std::string text;
  Values inputs;  ///< What patterns see. The operands are these, but with a statement for each known one.
  Integers axes{};
  Precedence precedence = Precedence::call;
  std::optional<Layer> layer{};
  std::vector<Body> bodies{};
  double epsilon = 0;

  Values operands{};
  Value result{};
  Scope scope{};
};

class Program {
 public:
  Body forward;
  io::InputFiles& files;

  Body* body = &forward;  ///< Where statements go.
  Scope scope;
  Values node_inputs;  ///< Run-time sizes are looked for among these, and among what they were made of.
  /// Pairs of the inputs' axes that have turned out to be equal.
  std::map<std::string, std::string> equal_axes;

  explicit Program(io::InputFiles& open_files) : files(open_files) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() = default;

  Value value(DType dtype, const Sizes& shape) {
    constexpr std::size_t most_values = 1 << 20;
    if (values_.size() >= most_values) fail("the graph has more than ", Index{most_values}, " values");
    if (shape.count() > max_rank) fail("a value has ", shape.count(), " axes; the limit is ", max_rank);
    for (const Size& extent : shape) {
      if (extent.is_static() && (extent.value() < 0 || extent.value() > std::numeric_limits<int>::max()))
        fail("a value has the extent ", extent.value());
    }
    return Value(values_.emplace_back(ValueData{this, dtype, shape}));
  }

  /// Keeps a statement whose operands and result are set, without running it.
  Statement& keep(const Statement& statement) { return statements_.emplace_back(statement); }

  /// Adds a statement whose operands are set.
  Value add(Statement statement, DType dtype, const Sizes& shape) {
    statement.result = value(dtype, shape);
    statement.scope = scope;
    body->statements.push_back(statement.result->statement = &keep(statement));
    return statement.result;
  }

  /// Of two extents that must be equal, the one that says more.
  Size equal(const Size& a, const Size& b) {
    if (a == b) return a;
    if (a.is_static() && b.is_static()) fail("the extents ", a.value(), " and ", b.value(), " do not match");
    if (a.is_axis() && b.is_axis()) equal_axes[std::max(a.key(), b.key())] = std::min(a.key(), b.key());
    return b.is_static() || (!a.is_static() && b.key().size() < a.key().size()) ? b : a;
  }

 private:
  std::deque<ValueData> values_;
  std::deque<Statement> statements_;
};

/// The statement that has made a value, if it is of this op.
inline const Statement* made_by(Value value, std::string_view op) {
  return value->statement != nullptr && value->statement->op == op ? value->statement : nullptr;
}

/// Calls `visit` with each value that a statement reads, inside its lambdas too.
void for_each_read(const Statement& statement, const auto& visit) {
  for (const Value operand : statement.operands) visit(operand);
  for (const Body& body : statement.bodies) {
    for (const Statement* inner : body.statements) for_each_read(*inner, visit);
    for (const Value result : body.results) visit(result);
  }
}

/// "$0, $1" for a count of 2.
inline std::string holes(Index count, Index first = 0) {
  std::string all;
  for (Index i = 0; i < count; ++i) all += joined(i > 0 ? ", $" : "$", first + i);
  return all;
}

}  // namespace statigrad::detail::onnx::importer
