#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <statigrad/inspect/format.hpp>
#include <statigrad/inspect/recorder.hpp>
#include <statigrad/support/deferred.hpp>
#include <statigrad/support/quoting.hpp>

namespace statigrad {

/// One layer. Its counts include the layers inside it.
struct LayerSummary {
  std::string_view name;    ///< Dotted; empty for the model.
  std::string_view type;    ///< With its options: "Conv2d<1, 32, 3, {.padding = 1}>".
  std::string_view output;  ///< "float[batch, 10]"; empty if the layer is never called.
  int depth = 0;
  Index parameters = 0;
  Index parameter_bytes = 0;
};

/// What `summary` gives. A figure that the compiler cannot know is -1.
template <std::size_t Count>
struct Summary {
  std::array<LayerSummary, Count> layers;  ///< The model first, and each layer before its members.
  Index parameters = 0;
  Index parameter_bytes = 0;
  Index predict_bytes = -1;  ///< The workspace of `predict`.
  Index train_bytes = -1;    ///< That of a gradient of the output for every weight.

  /// The layer with this dotted name.
  constexpr const LayerSummary& operator[](std::string_view name) const {
    for (const LayerSummary& layer : layers) {
      if (layer.name == name) return layer;
    }
    detail::fail("summary: there is no layer \"", std::string(name), "\"");
  }

  [[nodiscard]] std::string text() const {
    detail::Deferred<std::vector<std::string>, Summary> cells{"layer", "type", "output", "parameters"};
    for (const LayerSummary& layer : layers) {
      const std::string indent(2 * static_cast<std::size_t>(layer.depth > 0 ? layer.depth - 1 : 0), ' ');
      cells.insert(cells.end(), {indent + std::string(layer.name), std::string(layer.type), std::string(layer.output),
                                 known(layer.parameters, "unknown")});
    }
    return detail::tabulate("lllr", cells) + "bytes: parameters " + known(parameter_bytes, "unknown") + ", predict " +
           known(predict_bytes, "unknown") + ", train " + known(train_bytes, "unknown") + "\n";
  }

  [[nodiscard]] std::string json() const {
    const auto quoted = [](std::string_view text) { return detail::quoted_in(detail::Language::json, text); };
    const auto counts = [](const auto& of) {
      return "\"parameters\": " + known(of.parameters, "null") +
             ", \"parameter_bytes\": " + known(of.parameter_bytes, "null");
    };
    std::string result = "{" + counts(*this) + ", \"predict_bytes\": " + known(predict_bytes, "null") +
                         ", \"train_bytes\": " + known(train_bytes, "null") + ", \"layers\": [";
    for (const LayerSummary& layer : layers) {
      result += (&layer == layers.data() ? "\n  {\"name\": " : ",\n  {\"name\": ") + quoted(layer.name) +
                ", \"type\": " + quoted(layer.type) + ", \"output\": " + quoted(layer.output) +
                ", \"depth\": " + std::to_string(layer.depth) + ", " + counts(layer) + "}";
    }
    return result + "\n]}\n";
  }

 private:
  static std::string known(Index figure, const char* otherwise) {
    return figure < 0 ? otherwise : std::to_string(figure);
  }
};

namespace detail {

template <class M, class... X>
using CallOf = OperandOf<decltype(std::declval<const M&>()(std::declval<const X&>()...))>;

/// The output of each Part of the expression.
template <class E>
constexpr List<Spelling> list_outputs() {
  Recorder<E> recorder(Inspection::nothing_more);
  ir::Graph graph;
  graph.observer = &recorder;
  trace<E, Prediction, Guess::all_nodes>(graph);
  return recorder.outputs;
}

template <class E, class G>
constexpr Index constant_workspace() {
  constexpr auto& plan = plan_of<E, G, Guess::all_nodes>;
  if constexpr (plan.failed || plan.symbols.size > 0) return -1;
  const Table<ir::Buffer> buffers = plan.buffers;
  List<Index> bytes;
  for (const ir::Buffer& buffer : buffers) bytes.push(buffer.size.factor * size_of(buffer.dtype));
  const List<Index> offsets(buffers.size);
  const List<int> sorted(buffers.size);
  return ir::assign_offsets(buffers.items, buffers.size, bytes.items, offsets.items, sorted.items);
}

template <class G, class E>
Index measured_workspace(const E& expression) {
  if constexpr (plan_of<E, G, Guess::all_nodes>.failed) return -1;
  Binding binding(ir::tables_of<plan_of<E, G, Guess::all_nodes>>);
  binding.bind(Arguments<E>(expression).data());
  return binding.workspace_bytes;
}

/// Counts the parameters of a model that has run-time extents.
template <class M, std::size_t Count>
void count_parameters(Summary<Count>& summary, const M& model) {
  LayerSummary* next = summary.layers.data();
  statigrad::for_each_layer(model, [&](const std::string& /*name*/, const auto& layer) {
    LayerSummary& counts = *next++;
    counts.parameters = counts.parameter_bytes = 0;
    for_each_leaf(layer, [&]<class L>(const L& leaf) {
      if constexpr (role_of<L> == Role::weight) {
        counts.parameters += leaf.size();
        counts.parameter_bytes += static_cast<Index>(Access::handle(leaf)->bytes());
      }
    });
  });
  summary.parameters = summary.layers[0].parameters;
  summary.parameter_bytes = summary.layers[0].parameter_bytes;
}

template <class M, class E>
inline constexpr auto summary_of = [] {
  // The model's parts come first in the expression too, but there it may go by the type that it derives from.
  constexpr Table<Part> parts = part_table<Module<M>>;
  constexpr auto count = std::count_if(parts.begin(), parts.end(), [](const Part& part) { return part.is_layer; });
  Summary<static_cast<std::size_t>(count)> summary{{},
                                                   parts[0].parameters,
                                                   parts[0].parameter_bytes,
                                                   constant_workspace<E, Prediction>(),
                                                   constant_workspace<E, Training>()};
  std::size_t next = 0;
  for (int i = 0; i < parts.size; ++i) {
    const Part& part = parts[i];
    if (!part.is_layer) continue;
    summary.layers[next++] = {part.name.data(), part.type,       table_from<Spelling, list_outputs<E>>[i].data(),
                              part.depth,       part.parameters, part.parameter_bytes};
  }
  return summary;
}();

}  // namespace detail

/// The layers of a model of type M, with their options, outputs and sizes, for inputs of these types.
template <detail::Listed M, Differentiable... X>
consteval auto summary() {
  return detail::summary_of<M, detail::CallOf<M, X...>>;
}

/// The same for this model and these inputs, whose run-time extents then give all figures. The model does not run.
template <detail::Listed M, Differentiable... X>
auto summary(const M& model, const X&... inputs) {
  auto result = detail::summary_of<M, detail::CallOf<M, X...>>;
  const auto call = detail::operand(model(inputs...));
  result.predict_bytes = detail::measured_workspace<detail::Prediction>(call);
  result.train_bytes = detail::measured_workspace<detail::Training>(call);
  if constexpr (detail::summary_of<M, detail::CallOf<M, X...>>.parameters < 0) detail::count_parameters(result, model);
  return result;
}

}  // namespace statigrad
