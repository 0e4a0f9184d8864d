#pragma once

#include <utility>

#include <statigrad/graph/recomputation.hpp>
#include <statigrad/transforms/structure.hpp>

namespace statigrad {
namespace detail {

template <int Levels>
struct Recompute {
  static constexpr auto invoke(ir::Graph& graph, const auto& function, const auto&... x) {
    const int first = graph.nodes.size;
    const auto results = function.invoke(graph, x...);
    ir::mark_recomputed(graph, first);
    // The results are stored, for whoever reads them next.
    return map_arrays(graph, results, [](auto y, auto) {
      return retarget(y, ir::is_recomputed(y.node) ? ir::barrier({y.node}) : ir::Value{y.node});
    });
  }
};

template <class Body>
inline constexpr bool has_two_levels = false;
template <class F>
inline constexpr bool has_two_levels<Bound<Recompute<2>, F>> = true;

}  // namespace detail

/// The function or layer, except that a derivative stores only its arguments, and runs it again for the rest. As the
/// body of a `scan` of n steps, `recompute<2>` stores about 2 * sqrt(n) carries, and runs each step once more.
template <int Levels = 1, class F>
constexpr auto recompute(F&& function) {
  static_assert(Levels == 1 || Levels == 2, "recompute: there are one or two levels");
  return detail::bind<detail::Recompute<Levels>>(std::forward<F>(function));
}

}  // namespace statigrad
