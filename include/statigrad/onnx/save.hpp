#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include <statigrad/onnx/exporter/forms.hpp>
#include <statigrad/onnx/exporter/model.hpp>

namespace statigrad {
namespace detail::onnx::exporter {

/// Adds the leaves of an operand of `save_onnx`. A model's are stored under their names, and any others are inputs.
template <class X>
void describe_leaves(std::vector<Leaf>& leaves, const X& x) {
  if constexpr (is_module<Held<const X&>> && Listed<X>) {
    for_each_named_leaf(x, [&](const std::string& name, const auto& /*leaf*/) { leaves.push_back({{}, name}); });
  } else {
    [&]<class... L>(mp::mp_list<L...>) {
      [[maybe_unused]] constexpr auto is_input = [](Role role) { return role == Role::tensor || role == Role::number; };
      (leaves.push_back({{}, is_input(L::role) ? "input" : "weight", is_input(L::role)}), ...);
    }(typename Held<const X&>::Leaves{});
  }
}

template <class F, class... X>
void save_call(const F& function, const std::filesystem::path& path, Limits limits, const X&... inputs) {
  using Whole = HeldCall<Held<const F&>, const X&...>;
  using Exported = Export<Whole, Prediction>;
  if constexpr (Exported::is_refused) {
    ir::report<ir::ErrorOf<Exported::refusal>>();
  } else {
    std::vector<Leaf> leaves(1);  // the call's id
    describe_leaves(leaves, function);
    (describe_leaves(leaves, inputs), ...);
    std::vector<std::string> outputs{"output"};
    while (std::ssize(outputs) < Exported::program.results.size)
      outputs.push_back("output_" + std::to_string(outputs.size()));
    [&](const auto&... parts) {
      Arguments<Whole> arguments(std::in_place, CallId::issue(), parts...);
      for (std::size_t i = 0; i < leaves.size(); ++i) leaves[i].argument = arguments.data()[i];
      ModelWriter(Exported::program, leaves, outputs).write(path, limits);
    }(hold(function), hold(inputs)...);
  }
}

}  // namespace detail::onnx::exporter

/// Writes `predict(model(inputs...))` as an ONNX file. Only the types of the inputs matter, and their named extents
/// become dynamic axes. The model may be a traced function, which takes any layers among its inputs.
template <class Model, class... X>
void save_onnx(const Model& model, const std::filesystem::path& path, const X&... inputs) {
  using Result = detail::OperandOf<decltype(detail::call(detail::hold(model), inputs...))>;
  if constexpr (detail::has_subgraphs<Result>) {
    static_assert(detail::never<Model>, "save_onnx: ONNX has no form for an AnyExpr");
  } else if constexpr (Result::is_valid) {
    detail::onnx::exporter::save_call(model, path, {}, inputs...);
  }
}

}  // namespace statigrad
