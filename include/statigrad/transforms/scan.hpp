#pragma once

#include <tuple>
#include <utility>

#include <statigrad/graph/loop.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/transforms/structure.hpp>

namespace statigrad {
namespace detail {
namespace ir {

// These three only check shapes and give types. The loop makes the nodes.

constexpr Value shape_of_length(Value x) {
  x.graph().require(x.rank() > 0, "an input must have a first axis, along which the loop runs");
  return constant(x.graph(), x.dtype(), 0, part(x.dims(), 0, 1));
}

constexpr Value shape_of_row(Value x, Value length) {
  if (x.graph().require(x.rank() > 0, "an input must have a first axis, along which the loop runs")) {
    x.graph().require_equal(x[0], length[0], "all inputs must have the same length, their first extent");
  }
  return constant(x.graph(), x.dtype(), 0, part(x.dims(), 1));
}

constexpr Value shape_of_stack(Value y, Value length) {
  if (!y.graph().require(y.rank() < max_rank, "a stacked output has at most 8 axes")) return y;
  return constant(y.graph(), y.dtype(), 0, join(length.dims(), y.dims()));
}

}  // namespace ir

template <auto Length>
struct Scan {
  template <class Inputs>
  static constexpr auto invoke(ir::Graph& graph, const auto& body, const auto& first, const Inputs& inputs,
                               const auto&... operands) {
    const auto length = length_of(graph, inputs);
    const auto rows =
        map_arrays(graph, inputs, [&](auto x, auto) { return apply<Op<"scan", ir::shape_of_row>>(x, length); });
    if constexpr (!all_valid<decltype(length), decltype(rows)>) {
      return std::tuple<Invalid, Invalid>();
    } else {
      const ir::Values arrays = flat(graph, inputs);
      const ir::Extent iterations = (*length.node->dims)[0];
      const ir::Loop loop = ir::Loop::open(ir::value_of(graph, DType::int64, iterations), iterations);
      const auto carry = map_arrays(graph, first, [&](auto x, auto) { return retarget(x, loop.carry({x.node})); });
      const auto row =
          map_arrays(graph, rows, [&](auto x, auto at) { return retarget(x, loop.row(arrays.items[at])); });
      return finish(graph, loop, length, carry, body.invoke(graph, carry, row, operands...));
    }
  }

 private:
  /// A placeholder whose one extent is the number of iterations.
  template <class Inputs>
  static constexpr auto length_of(ir::Graph& graph, const Inputs& inputs) {
    if constexpr (Axis(Length) != Axis(dynamic)) {
      static_assert(static_extent(Length) == unknown || static_extent(Length) >= 0, "scan: the length is negative");
      graph.context = {"scan", {}};
      const ir::Dims dims = resolve(graph, NormalShape<Length>{});
      return Traced<ArrayType<Index, NormalShape<Length>>>(ir::constant(graph, DType::int64, 0, dims));
    } else if constexpr (mp::mp_empty<TypesOf<Inputs>>::value) {
      static_assert(!mp::mp_empty<TypesOf<Inputs>>::value, "scan: without inputs, give the length, as in scan<200>");
      return Invalid{};
    } else {
      return apply<Op<"scan", ir::shape_of_length>>(Traced<mp::mp_front<TypesOf<Inputs>>>(flat(graph, inputs)[0]));
    }
  }

  template <class Next, class Outputs>
  static constexpr auto finish(ir::Graph& graph, const ir::Loop& loop, const auto& length, const auto& carry,
                               const std::tuple<Next, Outputs>& iteration) {
    const auto& [next, outputs] = iteration;
    const auto kept =
        alike<"scan", "the body must return a carry of the shape and element type that it takes">(graph, carry, next);
    if constexpr (!all_valid<decltype(kept), Outputs>) {
      return std::tuple<Invalid, Invalid>();
    } else {
      const ir::Values carries = flat(graph, carry);
      const ir::Values nexts = flat(graph, next);
      for (int i = 0; i < carries.size; ++i) ir::Loop::pass_on(carries[i], nexts[i]);
      loop.close();
      const auto last = map_arrays(graph, carry, [&](auto x, auto) { return retarget(x, loop.final({x.node})); });
      const auto stacks = map_arrays(graph, outputs, [&](auto y, auto) {
        return retarget(apply<Op<"scan", ir::shape_of_stack>>(y, length), loop.stacked({y.node}));
      });
      return AsTuple::make(last, stacks);
    }
  }

  template <class Iteration>
  static constexpr auto finish(ir::Graph& /*graph*/, const ir::Loop& /*loop*/, const auto& /*length*/,
                               const auto& /*carry*/, const Iteration& /*iteration*/) {
    static_assert(!all_valid<Iteration>,
                  "scan: the body must return std::tuple{carry, output}; for no output, std::tuple{}");
    return std::tuple<Invalid, Invalid>();
  }
};

}  // namespace detail

/// A loop whose body is compiled once. For each row `x` along the first axis of `inputs` it calls
/// `body(carry, x, operands...)`, which returns `std::tuple{next_carry, output}`. The result is the tuple of the last
/// carry and the stacked outputs. Each of the three may be a tuple. If `inputs` is an empty one, give the `Length`.
template <auto Length = dynamic, class Body, Differentiable Carry, Differentiable Inputs, class... X>
constexpr auto scan(Body&& body, Carry&& first_carry, Inputs&& inputs, X&&... operands) {
  if constexpr (detail::all_valid<Carry, Inputs>) {
    return detail::bind<detail::Scan<Length>>(std::forward<Body>(body))(
        std::forward<Carry>(first_carry), std::forward<Inputs>(inputs), std::forward<X>(operands)...);
  } else {
    return std::tuple<detail::Invalid, detail::Invalid>();
  }
}

}  // namespace statigrad
