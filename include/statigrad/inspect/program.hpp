#pragma once

#include <string>

#include <statigrad/inspect/format.hpp>
#include <statigrad/inspect/recorder.hpp>
#include <statigrad/support/quoting.hpp>

namespace statigrad {
namespace detail {

/// A node that some result needs, or a result.
struct Line {
  Text<200> statement;  ///< "%3 = matmul(%0, %2) : float[batch, 8]"
  int value = -1;       ///< Its number; a result has none.
  Small<int, ir::max_inputs> operands;
  int layer = -1;
  int depth = 0;  ///< In loops.
  bool is_backward = false;
};

/// Writes down the nodes of a traced graph.
class Lister {
 public:
  List<Line> lines;

  constexpr Lister(ir::Graph& graph, const List<ir::Request>& requests, const List<Origin>& origins, Table<Part> parts)
      : parts_(parts), numbers_(graph.nodes.size) {
    List<ir::Node*> results;
    for (const ir::Request& request : requests) results.push(request.node);
    ir::remove_aliases(graph, results);
    const List<int> uses = ir::count_uses(graph, results);
    int count = 0;
    for (const ir::Node* node : graph.nodes) numbers_[node->id] = uses[node->id] > 0 ? count++ : -1;
    for (const ir::Node* node : graph.nodes) {
      if (uses[node->id] > 0) add_node(*node, origins[node->id]);
    }
    for (int i = 0; i < results.size; ++i) add_result(*results[i], requests[i].result);
  }

 private:
  constexpr void append_leaf(Line& line, int leaf) const {
    for (const Part& part : parts_) {
      if (part.is_layer || part.first_leaf != leaf) continue;
      line.statement.append(part.name.data());
      return;
    }
    line.statement.append("#").append_number(leaf);
  }

  constexpr void add_node(const ir::Node& node, const Origin& origin) {
    Line line{{}, numbers_[node.id], {}, origin.layer, node.graph->scopes[node.scope].depth, origin.is_backward};
    auto& text = line.statement.append("%").append_number(line.value).append(" = ").append(node.kind->name).append("(");
    if (node.kind->form == ir::Form::input) append_leaf(line, node.id);
    if (node.kind->form == ir::Form::constant) {
      append_real(text, is_floating(node.dtype) ? node.number : static_cast<double>(node.integer));
    }
    for (const ir::Node* input : node.inputs) {
      text.append(line.operands.size > 0 ? ", %" : "%").append_number(numbers_[input->id]);
      line.operands.push(numbers_[input->id]);
    }
    if (ir::is<Marker>(&node)) {
      text.append(origin.is_backward ? "; gradient of " : "; ").append(origin.op);
    } else if (node.attributes != nullptr && node.inputs.size > 0 && node.kind->form != ir::Form::loop) {
      const ir::Numbers numbers = node.attributes->numbers(*node.attributes);
      for (int i = 0; i < numbers.size; ++i) {
        append_axis(text.append(i == 0 ? "; " : ", "), node.graph->symbols.spell(numbers[i]));
      }
    }
    text.append(")");
    if (node.kind->result_count == 0) ir::append_type(text.append(" : "), node);
    lines.push(line);
  }

  constexpr void add_result(const ir::Node& node, const ir::Result& result) {
    constexpr const char* purposes[] = {"output", "gradient of ", "kept share of ", "added to "};
    Line line{{}, -1, {numbers_[node.id]}};
    line.statement.append(purposes[static_cast<int>(result.purpose)]);
    if (result.leaf >= 0) append_leaf(line, result.leaf);
    line.statement.append(" = %").append_number(numbers_[node.id]);
    lines.push(line);
  }

  Table<Part> parts_;
  List<int> numbers_;
};

template <class E, class G, Guess Level>
constexpr List<Line> list_lines() {
  Recorder<E> recorder(Inspection::named_values);
  ir::Graph graph;
  graph.target = Host::target;
  graph.observer = &recorder;
  const List<ir::Request> requests = trace<E, G, Level>(graph);
  graph.observer = nullptr;
  if (graph.failure.happened) return {};
  const Lister lister(graph, requests, recorder.origins, part_table<E>);
  return lister.lines;
}

/// Asks for the listing of the operand E. It is chosen as a program is, by the guess that the leaves bear out.
template <class E>
struct ToList : Composite<E> {};

struct ListedProgram : ir::Tables {
  Table<Line> lines;
};

template <class E, class G, Guess Level>
inline constexpr ListedProgram listed_program{{}, table_from<Line, list_lines<E, G, Level>>};

template <class E, class G, Guess Level>
inline constexpr auto plan_of<ToList<E>, G, Level> = plan_of<E, G, Level>;

template <class E, class G, Guess Level>
inline constexpr const ir::Tables& program_of<ToList<E>, G, Level> = listed_program<E, G, Level>;

template <class G, class E>
Table<Line> lines_of(const E& expression) {
  const Binding& binding = choose_binding<ToList<E>, G>(Arguments<E>(expression).data());
  return static_cast<const ListedProgram&>(binding.program).lines;
}

}  // namespace detail

/// The ops that the compiler has made of an expression, before it fuses them.
class Program {
 public:
  /// One line for each op, with its layer, and one for each result.
  [[nodiscard]] std::string text() const {
    std::string result;
    for (const detail::Line& line : lines_) {
      result.append(2 * static_cast<std::size_t>(line.depth), ' ').append(line.statement.data());
      result.append(line.layer >= 0 ? "  // " : "").append(detail::label_of(parts_, line.layer)).append("\n");
    }
    return result;
  }

  /// The same for Graphviz. The derivative's ops are red.
  [[nodiscard]] std::string dot() const {
    std::string result = "digraph program {\n  node [shape=box];\n";
    for (const detail::Line& line : lines_) {
      std::string label = line.statement.data();
      label.append(line.layer >= 0 ? "\n" : "").append(detail::label_of(parts_, line.layer));
      // A value's number is that of its line.
      const std::string name = std::to_string(&line - lines_.begin());
      result.append("  ").append(name).append(" [label=").append(detail::quoted_in(detail::Language::dot, label));
      result.append(line.value < 0 ? ", shape=ellipse" : line.is_backward ? ", color=red" : "").append("];\n");
      for (const int operand : line.operands) {
        result.append("  ").append(std::to_string(operand)).append(" -> ").append(name).append(";\n");
      }
    }
    return result + "}\n";
  }

 private:
  template <Differentiable X>
  friend Program forward_program(const X& x);
  template <Differentiable X>
  friend Program derivative_program(const X& x);

  template <class G, class E>
  Program(G /*goal*/, const E& expression) : lines_(detail::lines_of<G>(expression)), parts_(detail::part_table<E>) {}

  detail::Table<detail::Line> lines_;
  detail::Table<detail::Part> parts_;
};

/// What `predict(x)` computes.
template <Differentiable X>
Program forward_program(const X& x) {
  return {detail::Prediction{}, detail::operand(x)};
}

/// What `train(x, optimizer)` computes: the value, and the gradient of each weight.
template <Differentiable X>
Program derivative_program(const X& x) {
  return {detail::Training{}, detail::operand(x)};
}

}  // namespace statigrad
