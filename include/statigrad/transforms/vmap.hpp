#pragma once

#include <utility>

#include <statigrad/transforms/batching.hpp>
#include <statigrad/transforms/rows.hpp>

namespace statigrad {
namespace detail {

struct Vmap {
  template <class Inputs>
  static constexpr bool is_mappable = !is_module<OperandOf<Inputs>> && !std::is_same_v<Inputs, std::tuple<>>;

  template <class Inputs>
    requires(!is_mappable<Inputs>)
  static constexpr auto invoke(ir::Graph& /*graph*/, const auto& /*function*/, const Inputs& /*inputs*/,
                               const auto&... /*operands*/) {
    static_assert(is_mappable<Inputs>,
                  "vmap: the first argument is the array to map, or a tuple of such; a model comes after it");
    return Invalid{};
  }

  template <class Inputs>
  static constexpr auto invoke(ir::Graph& graph, const auto& function, const Inputs& inputs, const auto&... operands) {
    const auto size = first_extent<"vmap">(graph, inputs);
    const auto rows = rows_of<"vmap">(graph, inputs, size);
    if constexpr (!all_valid<decltype(size), decltype(rows)>) {
      return Invalid{};
    } else {
      const ir::Values arrays = flat(graph, inputs);
      const ir::Dims batch{(*size.node->dims)[0]};
      ir::Batcher<Deferred<void, Inputs>> batcher(graph, batch[0]);
      const auto examples =
          map_arrays(graph, rows, [&](auto x, auto at) { return retarget(x, batcher.example_of(arrays.items[at])); });
      ir::Node* outer =
          std::exchange(graph.example, batcher.example_of(ir::constant(graph, DType::int64, 0, batch)).node);
      const auto results = function.invoke(graph, examples, operands...);
      graph.example = outer;
      if constexpr (!all_valid<decltype(results)>) {
        return results;
      } else {
        if (graph.rehearsal.is_dry) return stacks_of<"vmap">(graph, results, size, flat(graph, results));
        return stacks_of<"vmap">(graph, results, size, batcher.map(flat(graph, results)));
      }
    }
  }
};

}  // namespace detail

/// The function that applies `function(x, operands...)` to each row `x` along the first axis of its first argument,
/// which may be a tuple, and stacks the results. All rows share the other operands.
template <class F>
constexpr auto vmap(F&& function) {
  return detail::bind<detail::Vmap>(std::forward<F>(function));
}

}  // namespace statigrad
