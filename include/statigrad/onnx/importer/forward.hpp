#pragma once

#include <cstddef>
#include <map>
#include <string>

#include <statigrad/onnx/importer/members.hpp>

namespace statigrad::detail::onnx::importer {

/// Writes the statements of a `forward`. A short one whose value is read once becomes a part of its reader.
class ForwardWriter {
 public:
  std::string parameters;
  std::string lines;

  /// Without `takes_names`, the arguments are named by their position alone.
  ForwardWriter(const Body& body, const Members& members, Identifiers identifiers, bool takes_names)
      : members_(members), identifiers_(std::move(identifiers)) {
    count_reads(body, 0);
    for (const Value argument : body.arguments) {
      const std::string wish = takes_names && !argument->name.empty() ? argument->name : "x";
      const bool is_described = takes_names && argument != body.arguments[0] && argument->statement != nullptr;
      parameters = listed({parameters, "auto " + bind(argument, is_described ? argument->statement->op : wish)});
    }
    lines = write(body, "    ");
  }

  [[nodiscard]] const std::string& name_of(Value argument) const { return expressions_.at(argument).text; }

 private:
  struct Expression {
    std::string text;
    Precedence precedence = Precedence::call;
  };

  /// What a lambda reads from outside counts twice, so that it stays outside.
  void count_reads(const Body& body, int depth) {
    const auto count = [&](const std::string& code, const Values& operands) {
      for (std::size_t at = code.find('$'); at != std::string::npos; at = code.find('$', at + 1)) {
        const Value value = operands[std::stol(code.substr(at + 1, 8))];
        reads_[value] += depths_[value] == depth ? 1 : 2;
      }
    };
    for (const Statement* statement : body.statements) {
      depths_[statement->result] = depth;
      count(statement->text, statement->operands);
      for (const Body& inner : statement->bodies) count_reads(inner, depth + 1);
    }
    count(body.result, body.results);
  }

  const std::string& bind(Value value, const std::string& wish) {
    return (expressions_[value] = {identifiers_.claim(identifier(wish, "value"))}).text;
  }

  std::string write(const Body& body, const std::string& indent) {
    constexpr std::size_t longest_part = 56;
    std::string code;
    for (const Statement* statement : body.statements) {
      const Expression own{fill(*statement, indent), statement->precedence};
      const bool is_result = statement == body.statements.back() && body.result == "$0";
      if (reads_[statement->result] == 1 && (own.text.size() <= longest_part || is_result)) {
        expressions_[statement->result] = own;
      } else {
        const std::string wish = statement->layer ? members_.access(*statement) + "_out" : statement->op;
        code += wrapped(joined(indent, "const auto ", bind(statement->result, wish), " = ", own.text, ";\n"), indent);
      }
    }
    return code +
           wrapped(joined(indent, "return ",
                          fill({.op = "", .text = body.result, .inputs = {}, .operands = body.results}, indent), ";\n"),
                   indent);
  }

  /// Breaks a long line after commas.
  static std::string wrapped(std::string line, const std::string& indent) {
    constexpr std::size_t width = 120;
    std::string done;
    while (line.size() > width + 1 && line.find('\n') > width && line.rfind(", ", width - 1) != std::string::npos) {
      const std::size_t end = line.rfind(", ", width - 1) + 1;
      done.append(line, 0, end) += '\n';
      line.replace(0, end, indent + "   ");
    }
    return done + line;
  }

  std::string lambda(const Body& body, const std::string& indent) {
    std::string arguments;
    for (const Value argument : body.arguments)
      arguments = listed({arguments, reads_[argument] > 0 ? "auto " + bind(argument, argument->name) : "auto"});
    return joined("[&](", arguments, ") {\n", write(body, indent + "  "), indent, "}");
  }

  /// An operand of an operator needs parentheses if it holds together less tightly, or no more and stands on the right.
  [[nodiscard]] std::string operand(const Statement& statement, Index number, bool is_argument) const {
    const Value value = statement.operands[number];
    if (value->parameter) return members_.access(value);
    const Expression& own = expressions_.at(value);
    const Precedence outer = statement.precedence;
    const bool chains = number == 0 && (outer == Precedence::sum || outer == Precedence::product);
    const bool is_loose = own.precedence > outer || (own.precedence == outer && !chains);
    return is_loose && !is_argument && outer != Precedence::call ? '(' + own.text + ')' : own.text;
  }

  std::string fill(const Statement& statement, const std::string& indent) {
    const std::string& code = statement.text;
    std::string filled;
    for (std::size_t at = 0; at < code.size();) {
      const char mark = code[at++];
      if (mark != '$' && mark != '#') {
        filled += mark == '@' ? members_.access(statement) : std::string(1, mark);
        continue;
      }
      std::size_t digits = 0;
      const Index number = std::stol(code.substr(at, 8), &digits);
      filled += mark == '$' ? operand(statement, number, filled.ends_with('('))
                            : lambda(statement.bodies.at(static_cast<std::size_t>(number)), indent);
      at += digits;
    }
    return filled;
  }

  const Members& members_;
  Identifiers identifiers_;
  std::map<Value, Expression> expressions_;
  std::map<Value, int> reads_;
  std::map<Value, int> depths_;
};

}  // namespace statigrad::detail::onnx::importer
