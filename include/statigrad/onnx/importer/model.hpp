#pragma once

#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <statigrad/onnx/importer/several.hpp>
#include <statigrad/onnx/tensor.hpp>

// An ONNX model as plain structs. Their texts are views of the file.
namespace statigrad::detail::onnx::importer {

using Name = std::string_view;

struct Graph;

struct Attribute {
  Name name;
  Name reference;  ///< In a function's body, the attribute of the call that it stands for.
  Integers integers;
  Several<double> reals;
  Several<Name> texts;
  std::optional<TensorMessage> tensor;
  std::shared_ptr<const Graph> graph;

  Attribute(std::string_view message, int depth);
};

/// The value under a key among a message's metadata.
inline Name metadata_of(std::string_view message, Field entries, Name key) {
  for (Message fields(message); fields.next();) {
    if (fields.field() == entries && field_of(fields.bytes(), entry_proto::key) == key)
      return field_of(fields.bytes(), entry_proto::value);
  }
  return {};
}

struct Node {
  Name name, op_type, domain, overload;
  Name scopes;  ///< The modules around it, as a Python list, if PyTorch's newer exporter has written it.
  Several<Name> inputs, outputs;
  std::vector<Attribute> attributes;

  Node(std::string_view message, int depth)
      : scopes(metadata_of(message, node_proto::metadata_props, "pkg.torch.onnx.name_scopes")) {
    for (Message fields(message); fields.next();) {
      switch (fields.field()) {
        case node_proto::input: inputs.push_back(fields.bytes()); break;
        case node_proto::output: outputs.push_back(fields.bytes()); break;
        case node_proto::name: name = fields.bytes(); break;
        case node_proto::op_type: op_type = fields.bytes(); break;
        case node_proto::domain: domain = fields.bytes() == "ai.onnx" ? "" : fields.bytes(); break;
        case node_proto::overload: overload = fields.bytes(); break;
        case node_proto::attribute: attributes.emplace_back(fields.bytes(), depth); break;
        default: break;
      }
    }
  }
};

struct ValueInfo {
  /// It is dynamic if its value is negative.
  struct Dimension {
    Index value = -1;
    Name name;
  };

  Name name;
  Index type = -1;  ///< Stays so unless it is a tensor.
  std::optional<std::vector<Dimension>> shape;

  explicit ValueInfo(std::string_view message) : name(field_of(message, value_info_proto::name)) {
    for (Message fields(field_of(field_of(message, value_info_proto::type), type_proto::tensor_type)); fields.next();) {
      if (fields.field() == type_proto::elem_type) type = fields.integer();
      if (fields.field() != type_proto::shape) continue;
      shape.emplace();
      for (Message axes(fields.bytes()); axes.next();) {
        if (axes.field() == type_proto::dim) shape->push_back(dimension_of(axes.bytes()));
      }
    }
  }

 private:
  static Dimension dimension_of(std::string_view message) {
    Dimension dimension{-1, {}};
    for (Message fields(message); fields.next();) {
      if (fields.field() == type_proto::dim_value) dimension.value = fields.integer();
      if (fields.field() == type_proto::dim_param) dimension.name = fields.bytes();
    }
    return dimension;
  }
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<TensorMessage> initializers;
  Several<ValueInfo> inputs;
  Several<Name> outputs;
  /// What PyTorch's newer exporter says that each initializer was: "PARAMETER", "BUFFER" and so on.
  std::map<Name, Name> kinds;

  Graph() = default;
  Graph(std::string_view message, int depth) {
    if (depth > deepest_graph) Message::refuse();
    for (Message fields(message); fields.next();) {
      const std::string_view bytes = fields.bytes();
      if (fields.field() == graph_proto::node) nodes.emplace_back(bytes, depth);
      if (fields.field() == graph_proto::initializer) initializers.emplace_back(bytes);
      if (fields.field() == graph_proto::input) inputs.emplace_back(bytes);
      if (fields.field() == graph_proto::output) outputs.push_back(field_of(bytes, value_info_proto::name));
      if (fields.field() != graph_proto::value_info && fields.field() != graph_proto::input) continue;
      const Name kind =
          metadata_of(bytes, value_info_proto::metadata_props, "pkg.torch.export.graph_signature.InputSpec.kind");
      if (!kind.empty()) kinds[field_of(bytes, value_info_proto::name)] = kind;
    }
  }
};

inline Attribute::Attribute(std::string_view message, int depth) {
  for (Message fields(message); fields.next();) {
    std::string_view bytes = fields.bytes();
    switch (fields.field()) {
      case attribute_proto::name: name = bytes; break;
      case attribute_proto::ref_attr_name: reference = bytes; break;
      case attribute_proto::t: tensor.emplace(bytes); break;
      case attribute_proto::g: graph = std::make_shared<const Graph>(bytes, depth + 1); break;
      case attribute_proto::s:
      case attribute_proto::strings: texts.push_back(bytes); break;
      case attribute_proto::i:
      case attribute_proto::ints:
        while (!bytes.empty()) integers.push_back(Message::take_varint(bytes));
        break;
      case attribute_proto::f:
      case attribute_proto::floats:
        for (float real = 0; bytes.size() >= sizeof real; bytes.remove_prefix(sizeof real)) {
          std::memcpy(&real, bytes.data(), sizeof real);
          reals.push_back(real);
        }
        break;
      default: break;
    }
  }
}

/// An op that the model defines by a graph.
struct Function {
  Name name, domain, overload;
  Several<Name> inputs;
  Graph body;
  std::vector<Attribute> defaults;

  explicit Function(std::string_view message) {
    for (Message fields(message); fields.next();) {
      switch (fields.field()) {
        case function_proto::name: name = fields.bytes(); break;
        case function_proto::domain: domain = fields.bytes(); break;
        case function_proto::overload: overload = fields.bytes(); break;
        case function_proto::input: inputs.push_back(fields.bytes()); break;
        case function_proto::output: body.outputs.push_back(fields.bytes()); break;
        case function_proto::node: body.nodes.emplace_back(fields.bytes(), 0); break;
        case function_proto::attribute_proto: defaults.emplace_back(fields.bytes(), 0); break;
        default: break;
      }
    }
  }
};

struct Model {
  Name producer;
  Index opset = 0;  ///< Of the standard's own ops.
  Graph graph;
  std::vector<Function> functions;

  explicit Model(std::string_view message)
      : producer(field_of(message, model_proto::producer_name)), graph(field_of(message, model_proto::graph), 0) {
    for (Message fields(message); fields.next();) {
      if (fields.field() == model_proto::functions) functions.emplace_back(fields.bytes());
      if (fields.field() != model_proto::opset_import) continue;
      const Name domain = field_of(fields.bytes(), opset_proto::domain);
      std::string_view version = field_of(fields.bytes(), opset_proto::version);
      if (domain.empty() || domain == "ai.onnx") opset = Message::take_varint(version);
    }
  }
};

}  // namespace statigrad::detail::onnx::importer
