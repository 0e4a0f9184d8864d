#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <protozero/pbf_writer.hpp>

#include <statigrad/onnx/schema.hpp>

// Writes the nodes of an ONNX graph, and of the bodies of its loops.
namespace statigrad::detail::onnx::exporter {

class Writer;

using Integers = std::vector<Index>;

/// A value of the graph, or a whole number, which has no node yet and takes the element type of the term beside it.
struct Term {
  std::string name;
  DType dtype = DType::int64;
  Writer* writer = nullptr;
  Index literal = 0;
  unsigned reads = 0;  ///< A bit for each input of a pointwise formula that it depends on.

  Term(Index whole = 0) : literal(whole) {}
  Term(std::string own, DType type, Writer& graph) : name(std::move(own)), dtype(type), writer(&graph) {}

  [[nodiscard]] bool is_literal() const { return writer == nullptr; }
  [[nodiscard]] bool is(Index whole) const { return is_literal() && literal == whole; }
};

using Terms = std::vector<Term>;

/// An encoded AttributeProto.
struct Attribute {
  std::string message;

  Attribute(const char* name, Index value) {
    begin(name, attribute_proto::of_int).add_int64(attribute_proto::i, value);
  }
  Attribute(const char* name, const char* text)
      : Attribute(name, attribute_proto::of_string, attribute_proto::s, text) {}
  Attribute(const char* name, const Integers& values) {
    protozero::pbf_writer fields = begin(name, attribute_proto::of_ints);
    for (const Index value : values) fields.add_int64(attribute_proto::ints, value);
  }
  Attribute(const char* name, attribute_proto::Type type, Field field, const std::string& bytes) {
    begin(name, type).add_bytes(field, bytes);
  }

 private:
  protozero::pbf_writer begin(const char* name, attribute_proto::Type type) {
    protozero::pbf_writer fields(message);
    fields.add_string(attribute_proto::name, name);
    fields.add_enum(attribute_proto::type, type);
    return fields;
  }
};

using Attributes = std::vector<Attribute>;

/// The fields of a TensorProto but its name and its data.
inline void describe_tensor(protozero::pbf_writer& tensor, DType dtype, const Integers& extents) {
  for (const Index extent : extents) tensor.add_int64(tensor_proto::dims, extent);
  tensor.add_int64(tensor_proto::data_type, code_of(dtype));
}

/// An extent as a graph declares it: a number, a name, or neither.
struct Dimension {
  Index value = -1;
  std::string name{};
};

using Dimensions = std::vector<Dimension>;

class Writer {
 public:
  std::size_t scope = 0;  ///< Where nodes go: the main graph, or a body that `open_body` has given.

  /// An equal node of the same scope is written once.
  std::vector<std::string> add_node(const char* op_type, const Terms& inputs, const Attributes& attributes,
                                    std::size_t results) {
    std::string node;
    protozero::pbf_writer fields(node);
    for (const Term& input : inputs)
      fields.add_string(node_proto::input, input.is_literal() ? number(input.literal).name : input.name);
    fields.add_string(node_proto::op_type, op_type);
    for (const Attribute& attribute : attributes) fields.add_message(node_proto::attribute, attribute.message);
    std::vector<std::string>& names = bodies_[scope].known[node];
    if (!names.empty()) return names;
    while (names.size() < results) fields.add_string(node_proto::output, names.emplace_back(new_name()));
    protozero::pbf_writer(bodies_[scope].message).add_message(graph_proto::node, node);
    return names;
  }

  Term add(const char* op_type, DType dtype, const Terms& inputs, const Attributes& attributes = {}) {
    Term term(add_node(op_type, inputs, attributes, 1)[0], dtype, *this);
    for (const Term& input : inputs) term.reads |= input.reads;
    return term;
  }

  /// Calls `write` for nodes of the main graph, which every body can read.
  Term in_main_graph(const auto& write) {
    const std::size_t inner = std::exchange(scope, 0);
    Term term = write();
    scope = inner;
    return term;
  }

  template <class Number>
  Term number(Number value, DType dtype = DType::int64) {
    return visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
      const T element = static_cast<T>(+value);
      return constant(dtype, {}, &element, sizeof element);
    });
  }

  Term integers(const Integers& values) {
    return constant(DType::int64, {std::ssize(values)}, values.data(), values.size() * sizeof(Index));
  }

  /// In place of an optional input.
  Term nothing() { return {"", DType::int64, *this}; }

  std::size_t open_body() {
    bodies_.emplace_back();
    return bodies_.size() - 1;
  }

  /// Declares an input of the present scope. Without a name, it gets one.
  Term input(DType dtype, const Dimensions& shape, const std::string& name = "") {
    Term term(name.empty() ? new_name() : name, dtype, *this);
    declare(graph_proto::input, term, shape);
    return term;
  }

  void output(const Term& value, const Dimensions& shape, const std::string& name = "") {
    const Term term(name.empty() ? new_name() : name, value.dtype, *this);
    std::string node;
    protozero::pbf_writer fields(node);
    fields.add_string(node_proto::input, value.is_literal() ? number(value.literal).name : value.name);
    fields.add_string(node_proto::output, term.name);
    fields.add_string(node_proto::op_type, "Identity");
    protozero::pbf_writer(bodies_[scope].message).add_message(graph_proto::node, node);
    declare(graph_proto::output, term, shape);
  }

  /// The GraphProto of the present scope, which is then finished.
  std::string take_graph(const char* name) {
    protozero::pbf_writer(bodies_[scope].message).add_string(graph_proto::name, name);
    return std::move(bodies_[scope].message);
  }

 private:
  struct Body {
    std::string message;
    std::map<std::string, std::vector<std::string>> known;
  };

  /// No member of a layer has a name like these.
  std::string new_name() { return std::to_string(next_name_++).insert(0, "val_:"); }

  Term constant(DType dtype, const Integers& extents, const void* elements, std::size_t bytes) {
    std::string tensor;
    protozero::pbf_writer fields(tensor);
    describe_tensor(fields, dtype, extents);
    if (bytes > 0) fields.add_bytes(tensor_proto::raw_data, static_cast<const char*>(elements), bytes);
    return in_main_graph([&] {
      return add("Constant", dtype, {}, {{"value", attribute_proto::of_tensor, attribute_proto::t, tensor}});
    });
  }

  void declare(Field role, const Term& term, const Dimensions& shape) {
    std::string axes;
    for (const auto& [value, name] : shape) {
      std::string axis;
      if (value >= 0) protozero::pbf_writer(axis).add_int64(type_proto::dim_value, value);
      if (!name.empty()) protozero::pbf_writer(axis).add_string(type_proto::dim_param, name);
      protozero::pbf_writer(axes).add_message(type_proto::dim, axis);
    }
    protozero::pbf_writer graph(bodies_[scope].message);
    protozero::pbf_writer info(graph, role);
    info.add_string(value_info_proto::name, term.name);
    protozero::pbf_writer type(info, value_info_proto::type);
    protozero::pbf_writer tensor(type, type_proto::tensor_type);
    tensor.add_int64(type_proto::elem_type, code_of(term.dtype));
    tensor.add_message(type_proto::shape, axes);
  }

  std::vector<Body> bodies_{1};
  Index next_name_ = 0;
};

/// The body of a Loop. It begins with the iteration and the condition, and the carries follow.
class LoopBody {
 public:
  std::size_t scope;
  Term iteration, condition;

  /// The writer's scope becomes the body.
  explicit LoopBody(Writer& writer)
      : scope(writer.open_body()), writer_(writer), outer_(std::exchange(writer.scope, scope)) {
    iteration = writer.input(DType::int64, {});
    condition = writer.input(DType::boolean, {});
  }

  /// Once the body's outputs are declared, gives what the loop gives: the last carries, and then the stacks.
  std::vector<std::string> close(const Term& count, const Term& begins, const Terms& firsts, std::size_t stacks) {
    const Attribute body("body", attribute_proto::of_graph, attribute_proto::g, writer_.take_graph("body"));
    writer_.scope = outer_;
    Terms inputs{count, begins};
    inputs.insert(inputs.end(), firsts.begin(), firsts.end());
    return writer_.add_node("Loop", inputs, {body}, firsts.size() + stacks);
  }

 private:
  Writer& writer_;
  std::size_t outer_;
};

}  // namespace statigrad::detail::onnx::exporter
