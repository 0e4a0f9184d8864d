#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <statigrad/backend/binding.hpp>
#include <statigrad/io/output.hpp>
#include <statigrad/onnx/distinct_names.hpp>
#include <statigrad/onnx/exporter/step.hpp>

namespace statigrad::detail::onnx::exporter {

struct Leaf {
  Argument argument;
  std::string name;
  bool is_input = false;  ///< Otherwise the file holds its value.
};

struct Limits {
  /// Protobuf cannot hold 2 GiB. Weights of more than this go to a second file.
  std::uint64_t most_weight_bytes = 0x78000000;
};

/// Writes a program and the values of its leaves as a model.
class ModelWriter {
 public:
  static constexpr Index opset = 19;
  static constexpr Index ir_version = 9;

  ModelWriter(const Program& program, const std::vector<Leaf>& leaves, const std::vector<std::string>& outputs)
      : step_(program) {
    Writer& writer = step_.writer;
    for (const std::string& output : outputs) names_.claim(output);
    std::set<int> used;
    for (const NodeSpec& node : program.nodes) used.insert(node.inputs.begin(), node.inputs.end());
    for (const ResultSpec& result : program.results) used.insert(result.node);
    for (const ir::Symbol& symbol : program.symbols) used.insert(symbol.leaf);
    for (const bool are_inputs : {true, false}) {
      for (int i = 0; const Leaf& leaf : leaves) {
        if (leaf.is_input == are_inputs && (are_inputs || used.contains(i)))
          step_.values[i] = value_of(leaf, program.nodes[i]);
        ++i;
      }
    }
    for (; step_.position < program.nodes.size; ++step_.position) {
      // A loop's counter opens its body.
      const int own = step_.node().scope;
      const int scope = step_.loops.contains(own) ? own : program.scopes[own].parent;
      writer.scope = scope == 0 ? 0 : step_.loops.at(scope).scope;
      program.forms[step_.position](step_);
    }
    writer.scope = 0;
    for (int i = 0; const std::string& name : outputs) {
      const int node = program.results[i++].node;
      writer.output(step_.values.at(node), step_.dimensions(program.nodes[node].dims), name);
    }
  }

  void write(const std::filesystem::path& path, Limits limits = {}) {
    std::uint64_t total = 0;
    for (const auto& [name, elements] : weights_) total += elements->bytes();
    const std::string beside = total > limits.most_weight_bytes ? path.filename().string() + ".data" : "";
    std::string graph = step_.writer.take_graph("statigrad");
    graph.reserve(graph.size() + (beside.empty() ? total : 0) + 256 * weights_.size());
    io::Pieces external;
    std::uint64_t offset = 0;
    for (const auto& [name, elements] : weights_) {
      protozero::pbf_writer fields(graph);
      protozero::pbf_writer tensor(fields, graph_proto::initializer);
      tensor.add_string(tensor_proto::name, name);
      describe_tensor(tensor, elements->dtype, {elements->extents, elements->extents + elements->rank});
      const std::string_view bytes(static_cast<const char*>(elements->data()), elements->bytes());
      if (beside.empty()) {
        tensor.add_bytes(tensor_proto::raw_data, bytes.data(), bytes.size());
      } else {
        refer(tensor, beside, std::exchange(offset, offset + bytes.size()), bytes.size());
        external.push(bytes);
      }
    }
    const std::string data = path.native() + ".data";
    if (!beside.empty()) io::concerning(data, [&] { io::write_file(data, external); });
    io::concerning(path.native(), [&] { io::write_file(path.native(), {head(graph.size()), graph}); });
  }

 private:
  /// All of the model before its graph's bytes, which need then not be copied.
  static std::string head(std::size_t graph_size) {
    std::string model;
    std::string version;
    protozero::pbf_writer(version).add_int64(opset_proto::version, opset);
    protozero::pbf_writer fields(model);
    fields.add_int64(model_proto::ir_version, ir_version);
    fields.add_string(model_proto::producer_name, "statigrad");
    fields.add_message(model_proto::opset_import, version);
    protozero::add_varint_to_buffer(
        &model, protozero::tag_and_type(Field{model_proto::graph}, protozero::pbf_wire_type::length_delimited));
    protozero::add_varint_to_buffer(&model, graph_size);
    return model;
  }

  static void refer(protozero::pbf_writer& tensor, const std::string& file, std::uint64_t offset,
                    std::uint64_t length) {
    for (const auto& [key, value] :
         {std::pair{"location", file}, {"offset", std::to_string(offset)}, {"length", std::to_string(length)}}) {
      protozero::pbf_writer entry(tensor, tensor_proto::external_data);
      entry.add_string(entry_proto::key, key);
      entry.add_string(entry_proto::value, value);
    }
    tensor.add_enum(tensor_proto::data_location, 1);
  }

  Term value_of(const Leaf& leaf, const NodeSpec& node) {
    Writer& writer = step_.writer;
    Block* const block = leaf.argument.block;
    if (!leaf.is_input && block == nullptr) {
      return visit_dtype(node.dtype, [&]<class T>(std::type_identity<T>) {
        T number{};
        std::memcpy(static_cast<void*>(&number), &leaf.argument.bits, sizeof number);
        return writer.number(number, node.dtype);
      });
    }
    const DType dtype = block != nullptr ? block->dtype : node.dtype;
    const DType computed = visit_dtype(dtype, []<class T>(std::type_identity<T>) { return dtype_of<ComputedAs<T>>; });
    if (leaf.is_input) return cast(writer.input(dtype, step_.dimensions(node.dims), names_.claim(leaf.name)), computed);
    // Tied weights are stored once.
    std::string& name = stored_[block];
    if (name.empty()) {
      const Handle elements = Handle::share(block);
      require_sizes(*elements, leaf.name.c_str());
      weights_.emplace_back(name = names_.claim(leaf.name), io::in_c_order(elements));
    }
    return cast({name, dtype, writer}, computed);
  }

  Step step_;
  DistinctNames<1> names_;
  std::map<const Block*, std::string> stored_;
  std::vector<std::pair<std::string, Handle>> weights_;
};

}  // namespace statigrad::detail::onnx::exporter
