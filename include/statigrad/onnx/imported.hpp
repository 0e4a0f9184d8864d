#pragma once

// All that the source of an imported layer needs.
#include <array>
#include <cstdint>
#include <limits>
#include <tuple>

#include <statigrad/io/model.hpp>
#include <statigrad/onnx/origin.hpp>
#include <statigrad/statigrad.hpp>

namespace statigrad {
namespace detail::ir {

template <class... Declared>
constexpr Value check_declared(const Values& inputs) {
  const InputSpec declared[] = {{dtype_of<typename Declared::value_type>, typename Declared::Shape{}}...};
  Graph& graph = inputs[0].graph();
  for (int i = 0; i < inputs.size; ++i) {
    const ShapeSpec shape = declared[i].shape;
    graph.context.operands = {inputs[i].node};
    if (!graph.require(inputs[i].dtype() == declared[i].dtype && inputs[i].rank() == shape.rank,
                       "an input must have the element type and the rank that the ONNX graph declares")) {
      return inputs[0];
    }
    for (int axis = 0; axis < shape.rank; ++axis) {
      const Axis& own = shape.axes[axis];
      graph.context.operands = {inputs[i].node};
      if (own.is_static)
        graph.require_equal(inputs[i][axis], own.dim.factor,
                            "an input must have the extents that the ONNX graph declares");
      for (int earlier = 0; earlier <= i && !own.is_static; ++earlier) {
        graph.context.operands = {inputs[earlier].node, inputs[i].node};
        for (int other = 0; other < declared[earlier].shape.rank; ++other) {
          if (declared[earlier].shape.axes[other] == own)
            graph.require_equal(inputs[earlier][other], inputs[i][axis],
                                "axes of one name in the ONNX graph must be equal");
        }
      }
    }
  }
  return inputs[0];
}

}  // namespace detail::ir

namespace onnx {

/// Checks the inputs of an imported layer against the Tensor types that its graph declares. A named axis takes any
/// extent, under any name, but those of one name must be equal.
template <class... Declared>
constexpr void check_inputs(const auto&... inputs) {
  static_cast<void>(detail::apply<detail::Op<"check_inputs", detail::ir::check_declared<Declared...>>>(inputs...));
}

}  // namespace onnx
}  // namespace statigrad
