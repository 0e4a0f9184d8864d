#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <statigrad/onnx/tensor.hpp>

namespace statigrad::detail::onnx {

/// The tensors of a model, and a hash of all else that an imported layer's source was made from.
class Survey {
 public:
  /// The importer reads the elements of no larger tensor.
  static constexpr std::uint64_t most_constant_bytes = 1 << 15;

  [[gnu::cold]] explicit Survey(std::string_view model) {
    if (field_of(model, model_proto::graph).empty()) Message::refuse();
    for (Message fields(model); fields.next();) {
      if (fields.field() == model_proto::graph) add_graph(fields.bytes(), 0);
      if (fields.field() == model_proto::functions) add_nodes(fields.bytes(), function_proto::node, 0);
    }
    for (int i = 0; i < tensors_.size; ++i) index_.entries.push({tensors_[i].name, i});
    index_.sort();
  }

  /// An initializer, or the value of a Constant node under the name of its output.
  [[nodiscard, gnu::cold]] const TensorMessage& tensor(std::string_view name) const {
    const int position = index_.find(name);
    if (position < 0) fail("it lacks ", io::tensor_called(name), "; if the model has changed, import it again");
    return tensors_[position];
  }

  /// Whether no other tensor has the name, as one of another subgraph may.
  [[nodiscard]] bool is_unique(std::string_view name) const {
    const auto* next = std::partition_point(index_.entries.begin(), index_.entries.end(),
                                            [name](const io::NameIndex::Entry& entry) { return entry.name <= name; });
    return next - index_.entries.begin() < 2 || (next - 2)->name != name;
  }

  /// Covers the nodes, and the small tensors that are not `loaded`, since their values may stand in the source.
  [[nodiscard, gnu::cold]] std::uint64_t fingerprint(const io::NameIndex& loaded, io::InputFiles& files) const {
    std::uint64_t sum = nodes_;
    for (const TensorMessage& tensor : tensors_) {
      const io::StoredArray shaped{element_type(tensor.type).stored, tensor.extents, {}};
      if (loaded.find(tensor.name) >= 0 || shaped.type == io::StoredType{}) continue;
      if (shaped.byte_count() <= most_constant_bytes) sum += hash(hash(basis, tensor.name), tensor.array(files).bytes);
    }
    return sum;
  }

 private:
  static constexpr std::uint64_t basis = 0xcbf29ce484222325;

  /// FNV-1a. Generated sources hold its results, so it must never change.
  [[gnu::cold]] static std::uint64_t hash(std::uint64_t state, std::string_view bytes) {
    constexpr std::uint64_t prime = 0x100000001b3;
    for (const char byte : bytes) state = (state ^ static_cast<unsigned char>(byte)) * prime;
    return (state ^ 0xffU) * prime;
  }

  [[gnu::cold]] void add_graph(std::string_view graph, int depth) {
    if (depth > deepest_graph) fail("its graphs are nested more than ", deepest_graph, " deep");
    add_nodes(graph, graph_proto::node, depth);
    for (Message fields(graph); fields.next();) {
      if (fields.field() == graph_proto::initializer) tensors_.push(TensorMessage(fields.bytes()));
      if (fields.field() == graph_proto::output)
        nodes_ = hash(nodes_, field_of(fields.bytes(), value_info_proto::name));
    }
  }

  [[gnu::cold]] void add_nodes(std::string_view parent, Field nodes, int depth) {
    for (Message items(parent); items.next();) {
      if (items.field() != nodes) continue;
      for (Message fields(items.bytes()); fields.next();) {
        const Field field = fields.field();
        if (field == node_proto::attribute) add_attribute(fields.bytes(), items.bytes(), depth);
        if (field == node_proto::input || field == node_proto::output || field == node_proto::op_type)
          nodes_ = hash(nodes_, fields.bytes());
      }
    }
  }

  [[gnu::cold]] void add_attribute(std::string_view attribute, std::string_view node, int depth) {
    for (Message fields(attribute); fields.next();) {
      if (fields.field() == attribute_proto::g) {
        add_graph(fields.bytes(), depth + 1);
      } else if (fields.field() == attribute_proto::t) {
        tensors_.push(TensorMessage(fields.bytes()));
        tensors_[tensors_.size - 1].name = field_of(node, node_proto::output);
      } else if (fields.field() <= attribute_proto::strings) {
        nodes_ = hash(nodes_, fields.bytes());
      }
    }
  }

  List<TensorMessage> tensors_;
  io::NameIndex index_;
  std::uint64_t nodes_ = basis;
};

}  // namespace statigrad::detail::onnx
