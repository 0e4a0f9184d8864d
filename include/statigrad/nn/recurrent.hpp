#pragma once

#include <tuple>
#include <utility>

#include <statigrad/expr/layer.hpp>
#include <statigrad/nn/sizes.hpp>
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

/// Operands: the steps `[L, N, in]`, the weight `[gates * hidden, hidden]`, and a state, or else it is zeros.
constexpr Value first_state(const Values& operands) {
  constexpr const char* rule = "a state must be [1, N, hidden]";
  const Value steps = operands[0];
  Graph& graph = steps.graph();
  const Dims dims{steps[1], operands[1][1]};
  if (operands.size == 2) return constant(graph, steps.dtype(), 0, dims);
  const Value state = operands[2];
  graph.context.operands = {steps.node, state.node};
  if (!require_same_floating(steps, state) || !graph.require(state.rank() == 3, rule)) return steps;
  for (int axis = 0; axis < 3; ++axis) graph.require_equal(state[axis], axis == 0 ? 1 : dims[axis - 1], rule);
  return reshape(state, dims);
}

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

/// Uniform within 1 / sqrt(hidden), for a weight or bias whose first extent is `gates * hidden`.
inline void fill_recurrent(Block& block, Random& random, double gates, double /*unused*/) {
  if (block.size > 0) fill_default(block, random, static_cast<double>(block.extents[0]) / gates, 0);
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

template <class Cell>
inline constexpr Initializer recurrent_default = Filling{fill_recurrent, Cell::gates};

template <class Cell, auto In, auto Hidden, RecurrentOptions Options, class T>
struct Recurrent {
  Weight<T, Cell::gates * Hidden, In> weight_ih_l0 = recurrent_default<Cell>;
  Weight<T, Cell::gates * Hidden, Hidden> weight_hh_l0 = recurrent_default<Cell>;
  Weight<T, Cell::gates * Hidden> bias_ih_l0 = recurrent_default<Cell>;
  Weight<T, Cell::gates * Hidden> bias_hh_l0 = recurrent_default<Cell>;
  STATIGRAD_LAYER(Recurrent, weight_ih_l0, weight_hh_l0, bias_ih_l0, bias_hh_l0);

  constexpr auto forward(auto x, const auto&... given) const {
    static_assert(sizeof...(given) <= 1, "give the first state as one operand: for an LSTM, std::tuple{h, c}");
    const auto steps = detail::apply<Op<Cell::name, ir::time_first, Options.batch_first>>(x, weight_ih_l0);
    const auto first = Cell::map(
        [&](auto... part) { return detail::apply<Op<Cell::name, ir::first_state>>(steps, weight_hh_l0, part...); },
        given...);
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

template <class Cell, auto In, auto Hidden, RecurrentOptions Options, class T>
constexpr void size_recurrent(Recurrent<Cell, In, Hidden, Options, T>& layer, std::integral auto... sizes) {
  if (std::is_constant_evaluated()) return;
  const auto [in, hidden] = all_sizes(Shape<In, Hidden>{}, sizes...);
  Index rows = 0;
  if (__builtin_mul_overflow(hidden, Cell::gates, &rows)) fail(Cell::name.data(), ": the hidden size is too large");
  size_member(layer.weight_ih_l0, rows, in);
  size_member(layer.weight_hh_l0, rows, hidden);
  size_member(layer.bias_ih_l0, rows);
  size_member(layer.bias_hh_l0, rows);
  draw_weights(layer, unseeded_random());
}

namespace nn {

template <class I, I In, class H, H Hidden, RecurrentOptions Options, class T, class Sizes = Shape<>>
struct LSTM : Recurrent<LstmCell, In, Hidden, Options, T> {};

template <class I, I In, class H, H Hidden, RecurrentOptions Options, class T, RunTimeShape Sizes>
struct LSTM<I, In, H, Hidden, Options, T, Sizes> : LSTM<I, In, H, Hidden, Options, T> {
  constexpr LSTM() = default;
  constexpr LSTM(std::integral auto... sizes) { size_recurrent(*this, sizes...); }
};

template <class I, I In, class H, H Hidden, RecurrentOptions Options, class T, class Sizes = Shape<>>
struct GRU : Recurrent<GruCell, In, Hidden, Options, T> {};

template <class I, I In, class H, H Hidden, RecurrentOptions Options, class T, RunTimeShape Sizes>
struct GRU<I, In, H, Hidden, Options, T, Sizes> : GRU<I, In, H, Hidden, Options, T> {
  constexpr GRU() = default;
  constexpr GRU(std::integral auto... sizes) { size_recurrent(*this, sizes...); }
};

}  // namespace nn
}  // namespace detail

/// One LSTM layer over `[L, N, In]`, where L may be a run-time extent. It takes the input and optionally a first state
/// `std::tuple{h, c}`, each `[1, N, Hidden]`, and gives the tuple of all outputs and the last state. Option:
/// batch_first.
template <auto In, auto Hidden, detail::RecurrentOptions Options = detail::RecurrentOptions{}, class T = float>
using LSTM = detail::nn::LSTM<detail::SizeType<In>, In, detail::SizeType<Hidden>, Hidden, Options, T,
                              detail::RunTimeSizes<In, Hidden>>;

/// The same for a gated recurrent unit, whose state is `h` alone.
template <auto In, auto Hidden, detail::RecurrentOptions Options = detail::RecurrentOptions{}, class T = float>
using GRU = detail::nn::GRU<detail::SizeType<In>, In, detail::SizeType<Hidden>, Hidden, Options, T,
                            detail::RunTimeSizes<In, Hidden>>;

}  // namespace statigrad
