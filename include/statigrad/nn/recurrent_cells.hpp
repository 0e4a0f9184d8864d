#pragma once

#include <tuple>
#include <utility>

#include <statigrad/ops/activation.hpp>
#include <statigrad/ops/slice.hpp>

namespace statigrad::detail {
namespace ir {

/// One gate's columns of `[N, gates * hidden]`, as wide as the state `[N, hidden]`.
constexpr Value gate(Value all, Value state, int position, int gates) {
  all.graph().require_equal(all[1], state[1] * gates, "the weights must have the hidden size of the state");
  return narrow(all, 1, state[1] * position, state[1]);
}

}  // namespace ir

template <class Cell, int... Position>
constexpr auto split_gates(auto all, auto state, std::integer_sequence<int, Position...> /*gates*/) {
  return std::tuple{detail::apply<Op<Cell::name, ir::gate, Position, Cell::gates>>(all, state)...};
}
template <class Cell>
constexpr auto split_gates(auto all, auto state) {
  return split_gates<Cell>(all, state, std::make_integer_sequence<int, Cell::gates>{});
}

// A cell has a `step` from one state to the next, the `output` that a state shows, and `map(f, state...)`, which makes
// a state from f of each array of the given one, or from f of nothing.

struct LstmCell {
  static constexpr Text name = "LSTM";
  static constexpr int gates = 4;

  static constexpr auto map(auto f, const auto&... state) {
    return std::tuple{f(std::get<0>(state)...), f(std::get<1>(state)...)};
  }
  static constexpr auto output(const auto& state) { return std::get<0>(state); }

  static constexpr auto step(const auto& state, auto from_input, auto from_hidden) {
    const auto [input, forget, candidate, exposed] = split_gates<LstmCell>(from_input + from_hidden, output(state));
    const auto cell =
        statigrad::sigmoid(forget) * std::get<1>(state) + statigrad::sigmoid(input) * statigrad::tanh(candidate);
    return std::tuple{statigrad::sigmoid(exposed) * statigrad::tanh(cell), cell};
  }
};

struct GruCell {
  static constexpr Text name = "GRU";
  static constexpr int gates = 3;

  static constexpr auto map(auto f, const auto&... state) { return f(state...); }
  static constexpr auto output(auto state) { return state; }

  static constexpr auto step(auto state, auto from_input, auto from_hidden) {
    const auto [input_reset, input_keep, input_new] = split_gates<GruCell>(from_input, state);
    const auto [hidden_reset, hidden_keep, hidden_new] = split_gates<GruCell>(from_hidden, state);
    const auto candidate = statigrad::tanh(input_new + statigrad::sigmoid(input_reset + hidden_reset) * hidden_new);
    return candidate + statigrad::sigmoid(input_keep + hidden_keep) * (state - candidate);
  }
};

}  // namespace statigrad::detail
