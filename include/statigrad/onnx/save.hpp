#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include <statigrad/io/model.hpp>
#include <statigrad/onnx/exporter/forms.hpp>
#include <statigrad/onnx/exporter/model.hpp>

namespace statigrad {
namespace detail::onnx::exporter {

/// Adds the leaves of an operand, without their values. A model's are stored under their names, wherever it stands, as
/// in `grad_of(model)`. Other tensors and numbers are inputs.
template <class A>
void describe_leaves(std::vector<Leaf>& leaves) {
  if constexpr (is_module<A>) {
    const auto model = io::without_first_values<mp::mp_front<A>>(FirstValues::unset);
    for_each_named_leaf(model, [&](const std::string& name, const auto& /*leaf*/) { leaves.push_back({{}, name}); });
  } else if constexpr (requires { typename A::Parts; }) {
    [&]<class... P>(mp::mp_list<P...>) { (describe_leaves<P>(leaves), ...); }(typename A::Parts{});
  } else {
    mp::mp_for_each<typename A::Leaves>([&]<class L>(L /*leaf*/) {
      constexpr bool is_input = L::role == Role::tensor || L::role == Role::number;
      leaves.push_back({{}, is_input ? "input" : "weight", is_input});
    });
  }
}

template <class F, class... X>
void save_call(const F& function, const std::filesystem::path& path, Limits limits, const X&... inputs) {
  using Whole = HeldCall<Held<const F&>, const X&...>;
  using Exported = Export<Whole, Prediction>;
  if constexpr (Exported::is_refused) {
    ir::report<ir::ErrorOf<Exported::refusal>>();
  } else {
    std::vector<Leaf> leaves;
    describe_leaves<Whole>(leaves);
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
  using Whole = detail::HeldCall<detail::Held<const Model&>, const X&...>;
  if constexpr (detail::has_subgraphs<Whole>) {
    static_assert(detail::never<Model>, "save_onnx: ONNX has no form for an AnyExpr");
  } else if constexpr (!detail::captures_nothing<Whole>) {
    detail::require_no_captures<Whole>();
  } else if constexpr (Result::is_valid) {
    detail::onnx::exporter::save_call(model, path, {}, inputs...);
  }
}

}  // namespace statigrad
