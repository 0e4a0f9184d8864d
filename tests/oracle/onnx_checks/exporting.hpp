#pragma once

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include <statigrad/onnx.hpp>

namespace oracle {

using AllGradients =
    statigrad::detail::Goal<true, true, statigrad::detail::AnyTensor<float>, statigrad::detail::AnyTensor<double>>;

/// Exports an expression with the values of all its leaves, for exports.py. Each output is named after the reference's
/// array that it is a term of. If it is refused, the message is written instead.
template <class Goal, class X>
void write_onnx(const std::string& reference, const X& x, const std::string& value, const auto&... variables) {
  namespace detail = statigrad::detail;
  namespace exporter = detail::onnx::exporter;
  using E = detail::OperandOf<const X&>;
  using Exported = exporter::Export<E, Goal>;
  const std::string path = reference + "." + value;
  if constexpr (detail::has_subgraphs<E>) {
    std::ofstream(path + ".refused") << "AnyExpr";
  } else if constexpr (Exported::is_refused) {
    std::ofstream(path + ".refused") << Exported::refusal.message.data();
  } else {
    std::map<const detail::Block*, std::string> gradients;
    [[maybe_unused]] int position = 0;
    [[maybe_unused]] const auto note = [&](const std::string& name, const auto& leaf) {
      gradients[&*detail::Access::handle(leaf)] = name;
    };
    (detail::for_each_named_leaf(variables, note, "gradient." + std::to_string(position++)), ...);

    const auto& operand = detail::operand(x);
    detail::Arguments<E> arguments(operand);
    std::vector<exporter::Leaf> leaves;
    while (leaves.size() < detail::slot_count<E>) leaves.push_back({arguments.data()[leaves.size()], "leaf"});
    std::vector<std::string> outputs;
    for (const exporter::ResultSpec& result : Exported::program.results) {
      const std::string& name = result.leaf < 0 ? value : gradients[arguments.data()[result.leaf].block];
      outputs.push_back(name + "#" + std::to_string(outputs.size()));
    }
    exporter::ModelWriter(Exported::program, leaves, outputs).write(path + ".onnx");
  }
}

}  // namespace oracle
