#pragma once

#include <concepts>
#include <tuple>

#include <statigrad/nn/recurrent_cells.hpp>
#include <statigrad/ops/checked.hpp>
#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/transforms/scan.hpp>

// Running a cell over a sequence: in one direction, and in several layers and both directions.
namespace statigrad::detail {

struct RecurrentOptions {
  int num_layers = 1;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;

  [[nodiscard]] constexpr int directions() const { return bidirectional ? 2 : 1; }
  [[nodiscard]] constexpr int passes() const { return num_layers * directions(); }
};

namespace ir {

constexpr Value time_first(Value x, Value weight, bool batch_first) {
  Graph& graph = x.graph();
  if (!require_same_floating(x, weight) ||
      !graph.require(x.rank() == 3, batch_first ? "the input must be [N, L, in]" : "the input must be [L, N, in]")) {
    return x;
  }
  graph.require_equal(x[2], weight[1], "the last extent of the input must be the input size of the layer");
  return batch_first ? transpose(x, 0, 1) : x;
}

/// The state from which one of so many passes starts. Operands: the steps `[L, N, in]`, the weight
/// `[gates * hidden, hidden]`, and the states of all passes, or else they are zeros.
constexpr Value first_state(const Values& operands, int pass, int passes) {
  const char* rule =
      passes == 1 ? "a state must be [1, N, hidden]" : "a state must be [layers * directions, N, hidden]";
  const Value steps = operands[0];
  Graph& graph = steps.graph();
  const Dims dims{steps[1], operands[1][1]};
  if (operands.size == 2) return constant(graph, steps.dtype(), 0, dims);
  const Value state = operands[2];
  graph.context.operands = {steps.node, state.node};
  if (!require_same_floating(steps, state) || !graph.require(state.rank() == 3, rule)) return steps;
  for (int axis = 0; axis < 3; ++axis) graph.require_equal(state[axis], axis == 0 ? passes : dims[axis - 1], rule);
  return graph.failure.happened ? steps : reshape(narrow(state, 0, pass, 1), dims);
}

/// Which of the steps `[L, N, in]` lie within their sequence's length, as `[L, N, 1]`.
template <class = void>
constexpr Value within_lengths(Value steps, Value lengths) {
  constexpr const char* rule = "the lengths must be a vector with one integer for each sequence";
  Graph& graph = steps.graph();
  if (!graph.require(lengths.rank() == 1, rule)) return steps;
  const Extent count = graph.require_equal(steps[1], lengths[0], rule);
  lengths = reshape(cast(lengths, DType::int64), {count, 1});
  const Value is_wrong = logical_or(lengths < 0, greater(lengths, value_of(graph, DType::int64, steps[0])));
  return less(positions(graph, DType::int64, steps[0], 0, 3),
              checked<"a recurrent layer's lengths must be from 0 to the number of steps">(lengths, is_wrong));
}

}  // namespace ir

/// The last state and all outputs of one pass. Outside its length, a sequence keeps its state and gives zeros.
template <class Cell>
constexpr auto recur(const auto& weights, auto steps, const auto& first, auto... is_within) {
  const auto advance = [&weights](const auto& state, auto from_input) {
    return Cell::step(state, from_input,
                      statigrad::linear(Cell::output(state), std::get<1>(weights), std::get<3>(weights)));
  };
  // What the inputs add does not depend on the state, so for all steps it is one large product.
  const auto project = [&weights](auto x) { return statigrad::linear(x, std::get<0>(weights), std::get<2>(weights)); };
  if constexpr (sizeof...(is_within) == 0) {
    const auto body = [&advance](const auto& state, auto from_input) {
      const auto next = advance(state, from_input);
      return std::make_tuple(next, Cell::output(next));
    };
    return statigrad::scan(body, first, project(steps));
  } else {
    const auto body = [&advance](const auto& state, const auto& row) {
      const auto next = advance(state, std::get<0>(row));
      const auto choose = [&row](auto yes, auto no) { return statigrad::where(std::get<1>(row), yes, no); };
      return std::make_tuple(Cell::map(choose, next, state), choose(Cell::output(next), 0));
    };
    return statigrad::scan(body, first,
                           std::make_tuple(project(statigrad::where(is_within..., steps, 0)), is_within...));
  }
}

template <class X>
concept SequenceLengths = Array<X> && std::integral<ElementOf<X>>;

/// What a layer's `forward` does. The layer has `statigrad_pass<Pass>()`, which ties the four weights of a pass, and
/// if it has several layers, `statigrad_between(x)`.
template <class Cell, RecurrentOptions Options>
struct Recurrence {
  template <class... Given>
  static constexpr auto forward(const auto& layer, auto x, const Given&... given) {
    const auto steps = detail::apply<Op<Cell::name, ir::time_first, Options.batch_first>>(
        x, std::get<0>(layer.template statigrad_pass<0>()));
    constexpr bool has_lengths = SequenceLengths<mp::mp_back<mp::mp_list<void*, Given...>>>;
    static_assert(sizeof...(given) <= (has_lengths ? 2 : 1),
                  "give the first state as one operand: for an LSTM, std::tuple{h, c}");
    if constexpr (has_lengths) {
      using Within = Op<Cell::name, ir::within_lengths<Deferred<void, Given...>>>;
      const auto all = std::tie(given...);
      const auto mask = std::make_tuple(detail::apply<Within>(steps, std::get<sizeof...(given) - 1>(all)));
      if constexpr (sizeof...(given) == 1) {
        return from_state(layer, steps, mask);
      } else {
        return from_state(layer, steps, mask, std::get<0>(all));
      }
    } else {
      return from_state(layer, steps, std::tuple{}, given...);
    }
  }

 private:
  template <int Pass>
  static constexpr auto first_of(const auto& layer, auto steps, const auto&... state) {
    using First = Op<Cell::name, ir::first_state, Pass, Options.passes()>;
    const auto& weight = std::get<1>(layer.template statigrad_pass<Pass>());
    return Cell::map([&](auto... part) { return detail::apply<First>(steps, weight, part...); }, state...);
  }

  template <class Mask>
  static constexpr auto from_state(const auto& layer, auto steps, const Mask& mask, const auto&... state) {
    if constexpr (all_valid<decltype(first_of<0>(layer, steps, state...)), Mask>) {
      const auto result = from_pass<0>(layer, steps, mask, std::tuple{}, state...);
      const auto joined = [](const auto&... last) {
        return Cell::map([](auto... part) { return statigrad::stack(part...); }, last...);
      };
      return std::make_tuple(statigrad::transpose<0, Options.batch_first ? 1 : 0>(std::get<0>(result)),
                             std::apply(joined, std::get<1>(result)));
    } else {
      return std::make_tuple(Invalid{}, first_of<0>(layer, steps, state...));
    }
  }

  template <int Pass>
  static constexpr auto one_pass(const auto& layer, auto steps, const auto& mask, const auto&... state) {
    const auto in_order = []<class X>(X x) {
      if constexpr (Pass % Options.directions() == 0) {
        return x;
      } else {
        return statigrad::flip<0>(x);
      }
    };
    const auto run = [&](auto... is_within) {
      return recur<Cell>(layer.template statigrad_pass<Pass>(), in_order(steps), first_of<Pass>(layer, steps, state...),
                         in_order(is_within)...);
    };
    const auto result = std::apply(run, mask);
    return std::make_tuple(in_order(std::get<1>(result)), std::make_tuple(std::get<0>(result)));
  }

  template <int Pass>
  static constexpr auto one_layer(const auto& layer, auto steps, const auto& mask, const auto&... state) {
    const auto ahead = one_pass<Pass>(layer, steps, mask, state...);
    if constexpr (Options.bidirectional) {
      const auto back = one_pass<Pass + 1>(layer, steps, mask, state...);
      return std::make_tuple(statigrad::concat<2>(std::get<0>(ahead), std::get<0>(back)),
                             std::tuple_cat(std::get<1>(ahead), std::get<1>(back)));
    } else {
      return ahead;
    }
  }

  /// The outputs of the last layer, and a tuple of the last states of all passes, given those of the earlier ones.
  template <int Pass>
  static constexpr auto from_pass(const auto& layer, auto steps, const auto& mask, const auto& earlier,
                                  const auto&... state) {
    const auto own = one_layer<Pass>(layer, steps, mask, state...);
    const auto lasts = std::tuple_cat(earlier, std::get<1>(own));
    if constexpr (constexpr int next = Pass + Options.directions(); next == Options.passes()) {
      return std::make_tuple(std::get<0>(own), lasts);
    } else {
      return from_pass<next>(layer, layer.statigrad_between(std::get<0>(own)), mask, lasts, state...);
    }
  }
};

}  // namespace statigrad::detail
