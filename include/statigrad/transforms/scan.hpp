#pragma once

#include <concepts>
#include <tuple>
#include <utility>

#include <statigrad/graph/loop.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/ranges.hpp>
#include <statigrad/transforms/chunked_loop.hpp>
#include <statigrad/transforms/loop_passes.hpp>
#include <statigrad/transforms/recompute.hpp>
#include <statigrad/transforms/rows.hpp>

namespace statigrad {
namespace detail {
namespace ir {

/// An array whose extent is the number of steps.
constexpr Value shape_of_steps(Value steps) {
  Graph& graph = steps.graph();
  if (!graph.require(!is_floating(steps.dtype()), "the number of steps must be an integer"))
    return constant(graph, DType::int64, 0, {0});
  return constant(graph, DType::int64, 0, {length_behind(steps, "the number of steps must not be negative")});
}

}  // namespace ir

/// A plain number or a `size` in place of a scan's inputs.
template <class Inputs>
concept StepCount =
    Inputs::Type::is_number || (Inputs::Type::Shape::rank == 0 && std::integral<typename Inputs::Type::value_type>);

template <auto Length>
struct Scan {
  template <class Body, class Inputs>
  static constexpr auto invoke(ir::Graph& graph, const Body& body, const auto& first, const Inputs& inputs,
                               const auto&... operands) {
    const auto length = length_of(graph, inputs);
    const auto rows = row_types(graph, inputs, length);
    if constexpr (!all_valid<decltype(length), decltype(rows)>) {
      return std::tuple<Invalid, Invalid>();
    } else {
      const ir::Values arrays = flat(graph, inputs);
      const ir::Extent iterations = (*length.node->dims)[0];
      graph.optimize_loops = ir::optimize_loops<Deferred<void, Body>>;
      using Loop = std::conditional_t<has_two_levels<Body>, ir::ChunkedLoop, ir::Loop>;
      const Loop loop = Loop::open(ir::value_of(graph, DType::int64, iterations), iterations);
      const auto carry = map_arrays(graph, first, [&](auto x, auto) { return retarget(x, loop.carry({x.node})); });
      const auto row = map_arrays(graph, rows, [&](auto x, auto at) {
        return retarget(x, StepCount<Inputs> ? loop.counter() : loop.row(arrays.items[at]));
      });
      return finish(graph, loop, length, carry, body.invoke(graph, carry, row, operands...));
    }
  }

 private:
  /// A placeholder whose one extent is the number of iterations.
  template <class Inputs>
  static constexpr auto length_of(ir::Graph& graph, const Inputs& inputs) {
    if constexpr (StepCount<Inputs>) {
      static_assert(Axis(Length) == Axis(dynamic),
                    "scan: give the length once, as scan<200> or in place of the inputs");
      return apply<Op<"scan", ir::shape_of_steps>>(inputs);
    } else if constexpr (Axis(Length) != Axis(dynamic)) {
      static_assert(static_extent(Length) == unknown || static_extent(Length) >= 0, "scan: the length is negative");
      graph.context = {"scan", {}};
      const ir::Dims dims = resolve(graph, NormalShape<Length>{});
      return Traced<ArrayType<Index, NormalShape<Length>>>(ir::constant(graph, DType::int64, 0, dims));
    } else if constexpr (mp::mp_empty<TypesOf<Inputs>>::value) {
      static_assert(!mp::mp_empty<TypesOf<Inputs>>::value, "scan: without inputs, give the length, as in scan<200>");
      return Invalid{};
    } else {
      return first_extent<"scan">(graph, inputs);
    }
  }

  template <class Inputs>
  static constexpr auto row_types(ir::Graph& graph, const Inputs& inputs, [[maybe_unused]] const auto& length) {
    if constexpr (StepCount<Inputs>) {
      return Traced<ArrayType<Index, Shape<>>>(inputs.record(graph));
    } else {
      return rows_of<"scan">(graph, inputs, length);
    }
  }

  template <class Next, class Outputs>
  static constexpr auto finish(ir::Graph& graph, const auto& loop, const auto& length, const auto& carry,
                               const std::tuple<Next, Outputs>& iteration) {
    const auto& [next, outputs] = iteration;
    const auto kept =
        alike<"scan", "the body must return a carry of the shape and element type that it takes">(graph, carry, next);
    if constexpr (!all_valid<decltype(kept), Outputs>) {
      return std::tuple<Invalid, Invalid>();
    } else {
      ir::Loop::pass_on(flat(graph, carry), flat(graph, next));
      loop.close();
      const auto last = map_arrays(graph, carry, [&](auto x, auto) { return retarget(x, loop.final({x.node})); });
      ir::Values stacks = flat(graph, outputs);
      for (ir::Value& y : stacks) y = y.rank() < max_rank ? loop.stacked(y) : y;
      return AsTuple::make(last, stacks_of<"scan">(graph, outputs, length, stacks));
    }
  }

  template <class Iteration>
  static constexpr auto finish(ir::Graph& /*graph*/, const auto& /*loop*/, const auto& /*length*/,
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
/// If it is an integer, that is the number of steps, and `x` counts them from 0.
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
