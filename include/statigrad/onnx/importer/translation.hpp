#pragma once

#include <map>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include <statigrad/onnx/importer/ops/normalization.hpp>
#include <statigrad/onnx/importer/ops/padding.hpp>
#include <statigrad/onnx/importer/ops/products.hpp>
#include <statigrad/onnx/importer/ops/recurrent.hpp>
#include <statigrad/onnx/importer/ops/reductions.hpp>
#include <statigrad/onnx/importer/ops/resizing.hpp>
#include <statigrad/onnx/importer/ops/shapes.hpp>
#include <statigrad/onnx/importer/scopes.hpp>

namespace statigrad::detail::onnx::importer {

/// Turns a model's nodes into a Program. It goes on after one that it must refuse, so that one message has them all.
class Translation {
 public:
  Program program;
  std::vector<std::string> refusals;

  /// `equal_axes` are those that an earlier translation has found.
  Translation(const Model& model, const Survey& survey, io::InputFiles& files,
              const std::map<std::string, std::string>& equal_axes)
      : program(files), model_(model), survey_(survey), equal_axes_(equal_axes) {
    Frame frame;
    add_initializers(model.graph, frame);
    for (const ValueInfo& input : model.graph.inputs) {
      if (!frame.values.contains(input.name))
        frame.values[input.name] =
            attempt("the input " + io::excerpt(input.name), [&] { return Values{argument(input)}; })[0];
    }
    const Values outputs = run(model.graph, frame);
    program.scope.clear();
    for (Index i = 0; i < outputs.count() && refusals.empty(); ++i) {
      program.node_inputs = {outputs[i]};
      program.forward.results.push_back(
          attempt("the output " + io::excerpt(model.graph.outputs[i]), [&] { return Values{spelled(outputs[i])}; })[0]);
    }
    if (outputs.empty()) refusals.emplace_back("the graph has no output");
  }

 private:
  /// The names of a graph. One that stands for no Value comes from a node that has been refused.
  struct Frame {
    std::map<Name, Value> values;
    const Frame* outer = nullptr;
    const Operation* caller = nullptr;  ///< In a function's body.
    std::set<Name> left_out;            ///< The arguments that the caller has not given.
  };

  /// Thrown where a body has no results because of a refusal that is noted already.
  struct AlreadyRefused {};

  Values attempt(const std::string& subject, const auto& action) {
    try {
      return action();
    } catch (const Error& error) {
      refusals.push_back(subject + ": " + error.what());
    } catch (const AlreadyRefused&) {  // NOLINT(bugprone-empty-catch)
    }
    return {Value()};
  }

  Value argument(const ValueInfo& input) {
    if (input.type < 0) fail("only tensors are supported");
    if (!input.shape) fail("its rank is not declared");
    Sizes shape;
    for (const auto& [value, name] : *input.shape) {
      if (value >= 0) {
        shape.emplace_back(value);
        continue;
      }
      // The names of one extent take at most 39 letters, and those of two axes may have to.
      constexpr std::size_t longest = 17;
      const std::string wish =
          name.empty() ? joined(std::string(input.name.substr(0, longest - 2)), "_", shape.count()) : std::string(name);
      if (name.empty() || !axes_.contains(wish))
        axes_[wish] = axis_names_.claim(identifier(wish, "axis").substr(0, longest));
      std::string own = axes_[wish];
      while (equal_axes_.contains(own)) own = equal_axes_.at(own);
      shape.push_back(Size::axis(own));
    }
    const Value value = program.value(dtype_from(input.type), shape);
    value->name = identifier(input.name, "input");
    return program.forward.arguments.emplace_back(value);
  }

  /// Whether a single number was a parameter of the model, and no constant that an exporter has stored as a tensor.
  [[nodiscard]] bool is_parameter(const Graph& graph, Name name) const {
    if (!graph.kinds.empty()) return graph.kinds.contains(name) && graph.kinds.at(name) == "PARAMETER";
    if (name.ends_with("weight") || name.ends_with("bias")) return true;
    return (model_.producer == "pytorch" || model_.producer == "statigrad") && !is_made_up(name);
  }

  Value tensor_value(const TensorMessage& tensor, Name name, bool is_trained, bool may_be_literal) {
    const bool is_narrow = tensor.type == code_of(DType::float16) || tensor.type == code_of(DType::bfloat16);
    const DType dtype = is_narrow ? DType::float32 : dtype_from(tensor.type);
    const Sizes shape(tensor.extents.begin(), tensor.extents.end());
    Value value = program.value(dtype, shape);
    static_cast<void>(tensor.array(program.files));  // A damaged one is found now, and not when the layer is loaded.
    if (is_small(shape) && (may_be_literal || !is_floating(dtype) || product(shape) == 0))
      value = known(program, dtype, shape, elements_of(tensor, dtype, program.files));
    if (survey_.is_unique(name)) value->parameter = {&tensor, name, name, is_trained && is_floating(dtype)};
    if (!value->known && !value->parameter) fail("two tensors have its name");
    return value;
  }

  void add_initializers(const Graph& graph, Frame& frame) {
    std::map<Name, bool> is_only_right_factor;
    std::set<Name> statistics;
    for (const Node& node : graph.nodes) {
      const bool is_product =
          node.op_type == "MatMul" ||
          (node.op_type == "Gemm" && std::ranges::none_of(node.attributes, [](const Attribute& each) {
             return each.name == "transB" && each.integers != Integers{0};
           }));
      for (Index i = 0; i < node.inputs.count(); ++i) {
        is_only_right_factor.try_emplace(node.inputs[i], true).first->second &= is_product && i == 1;
        if (node.op_type == "BatchNormalization" && i >= 3) statistics.insert(node.inputs[i]);
      }
    }
    const std::set<Name> used = names_read_by(graph);
    for (const TensorMessage& tensor : graph.initializers) {
      const Name name = tensor.name;
      frame.values[name] = !used.contains(name) ? Value() : attempt("the initializer " + io::excerpt(name), [&] {
        const bool is_buffer =
            statistics.contains(name) || (graph.kinds.contains(name) && graph.kinds.at(name) != "PARAMETER");
        const bool is_single = std::ranges::all_of(tensor.extents, [](Index extent) { return extent == 1; });
        const Value value = tensor_value(tensor, name, !is_buffer, is_single && !is_parameter(graph, name));
        if (value->parameter) value->parameter->is_only_right_factor = is_only_right_factor[name];
        return Values{value};
      })[0];
    }
  }

  static void add_names_read_by(const Node& node, std::set<Name>& names) {
    names.insert(node.inputs.begin(), node.inputs.end());
    for (const Attribute& attribute : node.attributes) {
      if (attribute.graph != nullptr) names.merge(names_read_by(*attribute.graph));
    }
  }

  /// All that the graph's outputs depend on.
  static std::set<Name> names_read_by(const Graph& graph) {
    std::set<Name> names(graph.outputs.begin(), graph.outputs.end());
    for (const Node& node : std::views::reverse(graph.nodes)) {
      if (is_needed(node, names)) add_names_read_by(node, names);
    }
    return names;
  }

  static bool is_needed(const Node& node, const std::set<Name>& names) {
    return std::ranges::any_of(node.outputs, [&](Name output) { return !output.empty() && names.contains(output); });
  }

  static Value look_up(const Frame& frame, Name name) {
    if (frame.values.contains(name)) return frame.values.at(name);
    if (frame.outer == nullptr) fail("nothing before it makes the value ", io::excerpt(name));
    return look_up(*frame.outer, name);
  }

  Values run(const Graph& graph, Frame& frame) {
    // Functions that call each other could otherwise stand for any number of nodes.
    constexpr Index most_nodes = 1 << 18;
    const std::set<Name> needed = names_read_by(graph);
    for (const Node& node : graph.nodes) {
      if (!is_needed(node, needed)) continue;
      if (++node_count_ > most_nodes) fail("the graph has more than ", most_nodes, " nodes");
      if (&graph == &model_.graph) program.scope = scope_of(node);
      const std::string op_type =
          io::printable(node.domain.empty() ? std::string(node.op_type)
                                            : joined(std::string(node.domain), ".", std::string(node.op_type)));
      const std::string subject =
          joined(op_type.substr(0, 120), " in the node ", io::excerpt(node.name.empty() ? node.outputs[0] : node.name));
      const Values results = attempt(subject, [&] { return translate(node, frame, needed); });
      for (Index i = 0; i < node.outputs.count(); ++i)
        frame.values[node.outputs[i]] = i < results.count() ? results[i] : Value();
    }
    Values outputs;
    for (const Name name : graph.outputs) outputs.push_back(look_up(frame, name));
    return outputs;
  }

  Values run_body(const Graph& graph, Frame& frame) {
    if (depth_ >= 2 * deepest_graph) fail("its bodies or functions are nested too deeply");
    struct Level {
      int& depth;
      ~Level() { --depth; }
    };
    const Level level{++depth_};
    const Values outputs = run(graph, frame);
    if (outputs.contains(Value())) throw AlreadyRefused();
    return outputs;
  }

  static void add_attribute(Operation& op, Name name, const Attribute* attribute) {
    if (attribute == nullptr || std::ranges::find(op.attribute_names, name) != op.attribute_names.end()) return;
    op.attribute_names.push_back(name);
    op.attributes.push_back(attribute);
  }

  Values translate(const Node& node, const Frame& frame, const std::set<Name>& needed) {
    const auto function = std::ranges::find_if(model_.functions, [&](const Function& each) {
      return each.name == node.op_type && each.domain == node.domain && each.overload == node.overload;
    });
    const auto rule = std::ranges::find(rules_, node.op_type, &Rule::op_type);
    if (function == model_.functions.end() && (rule == rules_.end() || !node.domain.empty()))
      fail("the op is not supported");

    Operation op(node, program, model_.opset);
    for (const Name name : node.inputs) {
      const bool is_given = !name.empty() && !frame.left_out.contains(name);
      op.inputs.push_back(is_given ? look_up(frame, name) : Value());
      if (is_given && !op.inputs[-1]) throw AlreadyRefused();
    }
    for (const Attribute& attribute : node.attributes) {
      const bool refers = !attribute.reference.empty() && frame.caller != nullptr;
      add_attribute(op, attribute.name, refers ? Operation(*frame.caller).find(attribute.reference) : &attribute);
    }
    op.constant = [&](const TensorMessage& tensor) { return tensor_value(tensor, node.outputs[0], false, true); };
    op.translate = [&](const Graph& body, const Values& arguments) {
      Frame inner{{}, &frame, frame.caller, frame.left_out};
      add_initializers(body, inner);
      for (Index i = 0; i < arguments.count(); ++i) inner.values[body.inputs[i].name] = arguments[i];
      return run_body(body, inner);
    };
    program.node_inputs = op.inputs;
    const Values results = function != model_.functions.end() ? call_function(*function, op) : rule->translate(op);
    if (function == model_.functions.end()) op.require_all_asked();
    for (Index i = 0; i < node.outputs.count(); ++i) {
      if (!node.outputs[i].empty() && needed.contains(node.outputs[i]) && (i >= results.count() || !results[i]))
        fail("its output ", i, " is not supported");
    }
    return results;
  }

  Values call_function(const Function& function, Operation& op) {
    for (const Attribute& attribute : function.defaults) add_attribute(op, attribute.name, &attribute);
    Frame frame{{}, nullptr, &op, {}};
    for (Index i = 0; i < function.inputs.count(); ++i) {
      frame.values[function.inputs[i]] = op.optional(i);
      if (!op.optional(i)) frame.left_out.insert(function.inputs[i]);
    }
    return run_body(function.body, frame);
  }

  const Model& model_;
  const Survey& survey_;
  const std::map<std::string, std::string>& equal_axes_;
  const Rules rules_ = pointwise_rules() + reduction_rules() + shape_rules() + padding_rules() + indexing_rules() +
                       window_rules() + resizing_rules() + product_rules() + normalization_rules() + control_rules() +
                       recurrent_rules();
  std::map<std::string, std::string> axes_;
  Identifiers axis_names_;
  Index node_count_ = 0;
  int depth_ = 0;
};

}  // namespace statigrad::detail::onnx::importer
