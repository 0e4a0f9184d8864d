#pragma once

#include <tuple>

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/activation.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/slice.hpp>
#include <statigrad/transforms/scan.hpp>

namespace statigrad {
namespace detail {

struct RecurrentOptions {
  bool batch_first = false;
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

/// Operands: the steps `[L, N, in]`, and a state, or else it is zeros.
constexpr Value first_state(const Values& operands, int hidden) {
  constexpr const char* rule = "a state must be [1, N, hidden]";
  const Value steps = operands[0];
  Graph& graph = steps.graph();
  const Dims dims{steps[1], hidden};
  if (operands.size == 1) return constant(graph, steps.dtype(), 0, dims);
  const Value state = operands[1];
  if (!require_same_floating(steps, state) || !graph.require(state.rank() == 3, rule)) return steps;
  for (int axis = 0; axis < 3; ++axis) graph.require_equal(state[axis], axis == 0 ? 1 : dims[axis - 1], rule);
  return reshape(state, dims);
}

}  // namespace ir

// A cell has a `step` from one state to the next, the `output` that a state shows, and `map(f, state...)`, which makes
// a state from f of each array of the given one, or from f of nothing.

template <int Hidden>
struct LstmCell {
  static constexpr Text name = "LSTM";
  static constexpr int gates = 4;

  static constexpr auto map(auto f, const auto&... state) {
    return std::tuple{f(std::get<0>(state)...), f(std::get<1>(state)...)};
  }
  static constexpr auto output(const auto& state) { return std::get<0>(state); }

  static constexpr auto step(const auto& state, auto from_input, auto from_hidden) {
    const auto [input, forget, candidate, exposed] = statigrad::split<1, Hidden>(from_input + from_hidden);
    const auto cell =
        statigrad::sigmoid(forget) * std::get<1>(state) + statigrad::sigmoid(input) * statigrad::tanh(candidate);
    return std::tuple{statigrad::sigmoid(exposed) * statigrad::tanh(cell), cell};
  }
};

template <int Hidden>
struct GruCell {
  static constexpr Text name = "GRU";
  static constexpr int gates = 3;

  static constexpr auto map(auto f, const auto&... state) { return f(state...); }
  static constexpr auto output(auto state) { return state; }

  static constexpr auto step(auto state, auto from_input, auto from_hidden) {
    const auto [input_reset, input_keep, input_new] = statigrad::split<1, Hidden>(from_input);
    const auto [hidden_reset, hidden_keep, hidden_new] = statigrad::split<1, Hidden>(from_hidden);
    const auto candidate = statigrad::tanh(input_new + statigrad::sigmoid(input_reset + hidden_reset) * hidden_new);
    return candidate + statigrad::sigmoid(input_keep + hidden_keep) * (state - candidate);
  }
};

template <class Cell, int In, int Hidden, RecurrentOptions Options, class T>
struct Recurrent {
  Weight<T, Cell::gates * Hidden, In> weight_ih_l0 = layer_default(Hidden);
  Weight<T, Cell::gates * Hidden, Hidden> weight_hh_l0 = layer_default(Hidden);
  Weight<T, Cell::gates * Hidden> bias_ih_l0 = layer_default(Hidden);
  Weight<T, Cell::gates * Hidden> bias_hh_l0 = layer_default(Hidden);
  STATIGRAD_LAYER(Recurrent, weight_ih_l0, weight_hh_l0, bias_ih_l0, bias_hh_l0);

  constexpr auto forward(auto x, const auto&... given) const {
    static_assert(sizeof...(given) <= 1, "give the first state as one operand: for an LSTM, std::tuple{h, c}");
    const auto steps = detail::apply<Op<Cell::name, ir::time_first, Options.batch_first>>(x, weight_ih_l0);
    const auto first = Cell::map(
        [&](auto... part) { return detail::apply<Op<Cell::name, ir::first_state, Hidden>>(steps, part...); }, given...);
    if constexpr (all_valid<decltype(first)>) {
      // What the inputs add does not depend on the state, so for all steps it is one large product.
      const auto [last, outputs] = statigrad::scan(
          [this](const auto& state, auto from_input) {
            const auto next =
                Cell::step(state, from_input, statigrad::linear(Cell::output(state), weight_hh_l0, bias_hh_l0));
            return std::make_tuple(next, Cell::output(next));
          },
          first, statigrad::linear(steps, weight_ih_l0, bias_ih_l0));
      return std::make_tuple(statigrad::transpose<0, Options.batch_first ? 1 : 0>(outputs),
                             Cell::map([](auto part) { return statigrad::unsqueeze<0>(part); }, last));
    } else {
      return std::make_tuple(Invalid{}, first);
    }
  }
};

}  // namespace detail

/// One LSTM layer over `[L, N, In]`, where L may be a run-time extent. It takes the input and optionally a first state
/// `std::tuple{h, c}`, each `[1, N, Hidden]`, and gives the tuple of all outputs and the last state. Option:
/// batch_first.
template <int In, int Hidden, detail::RecurrentOptions Options = detail::RecurrentOptions{}, class T = float>
struct LSTM : detail::Recurrent<detail::LstmCell<Hidden>, In, Hidden, Options, T> {};

/// The same for a gated recurrent unit, whose state is `h` alone.
template <int In, int Hidden, detail::RecurrentOptions Options = detail::RecurrentOptions{}, class T = float>
struct GRU : detail::Recurrent<detail::GruCell<Hidden>, In, Hidden, Options, T> {};

}  // namespace statigrad
