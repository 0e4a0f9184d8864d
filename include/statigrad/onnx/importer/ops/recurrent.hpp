#pragma once

#include <statigrad/onnx/importer/ops/control.hpp>
#include <statigrad/onnx/importer/ops/pointwise.hpp>

// RNN, GRU and LSTM as scans. Their weights have ONNX's order of gates, which is not that of statigrad's layers.
namespace statigrad::detail::onnx::importer {

/// One direction of such an op.
class RecurrentPass {
 public:
  RecurrentPass(Operation& op, Index direction, Index gates)
      : op_(op), direction_(direction), gates_(gates), hidden_(op[2][2]), recurrence_(select(op[2], 0, direction)) {
    op.find("hidden_size");
    if (op.flag("input_forget")) fail("coupled input and forget gates are not supported");
    const Value biases =
        op.optional(3) ? select(op[3], 0, direction) : full(op.program, op[0].dtype(), {hidden_ * 2 * gates}, 0);
    input_bias_ = narrow(biases, 0, 0, hidden_ * gates);
    hidden_bias_ = narrow(biases, 0, hidden_ * gates, hidden_ * gates);
  }

  /// The last state's arrays, and then all outputs. The steps are `[L, N, in]`.
  Values run(Value steps, bool is_reversed, bool is_batch_first) {
    Program& program = op_.program;
    Values first;
    for (Index input = 5; input < (gates_ == 4 ? 7 : 6); ++input) {
      first.push_back(op_.optional(input) ? select(op_[input], is_batch_first ? 1 : 0, direction_)
                                          : full(program, steps.dtype(), {steps[1], hidden_}, 0));
    }
    Values inputs{linear(steps, select(op_[1], 0, direction_), input_bias_)};
    if (op_.optional(4))
      inputs.push_back(less(along(arange(program, steps[0]), 0, 3), along(cast(op_[4], DType::int64), 0, 2)));
    for (Value& input : inputs) input = is_reversed ? flip(input, 0) : input;
    Values results = scan(first, inputs, [&](const Values& state, const Values& row) {
      Values next = gates_ == 4 ? lstm(state[0], state[1], row[0])
                                : Values{gates_ == 3 ? gru(state[0], row[0]) : rnn(state[0], row[0])};
      const Value output = row.count() > 1 ? where(row[1], next[0], 0) : next[0];
      for (Index i = 0; i < next.count() && row.count() > 1; ++i) next[i] = where(row[1], next[i], state[i]);
      return next + Values{output};
    });
    return is_reversed ? results.with(-1, flip(results[-1], 0)) : results;
  }

 private:
  static Value linear(Value x, Value weight, Value bias) {
    x.program().equal(x[-1], weight[1]);
    return call("linear", "", uniform_of(bias) == 0 ? Values{x, weight} : Values{x, weight, bias},
                x.shape().with(-1, weight[0]));
  }

  [[nodiscard]] Value gate(Value all, Index position, Index axis = -1) const {
    return narrow(all, axis, hidden_ * position, hidden_);
  }

  /// The function at that position among a direction's.
  Value activate(Index position, Name usual, Value x) {
    const Attribute* given = op_.find("activations");
    const Name name = given != nullptr ? given->texts[direction_ * std::max<Index>(gates_ - 1, 1) + position] : usual;
    if (op_.find("clip") != nullptr && position < 2)
      x = clamp(x, number(x, -op_.real("clip", 0)), number(x, op_.real("clip", 0)));
    if (name != "Sigmoid" && name != "Tanh" && name != "Relu") Operation::refuse("activation", name);
    return name == "Sigmoid" ? sigmoid(x) : name == "Tanh" ? tanh(x) : relu(x);
  }

  Value rnn(Value state, Value from_input) {
    return activate(0, "Tanh", from_input + linear(state, recurrence_, hidden_bias_));
  }

  Value gru(Value state, Value from_input) {
    const bool resets_last = op_.flag("linear_before_reset");
    const Size rows = hidden_ * (resets_last ? 3 : 2);
    const Value from_state = linear(state, narrow(recurrence_, 0, 0, rows), narrow(hidden_bias_, 0, 0, rows));
    const Value kept = activate(0, "Sigmoid", gate(from_input, 0) + gate(from_state, 0));
    const Value reset = activate(0, "Sigmoid", gate(from_input, 1) + gate(from_state, 1));
    const Value recalled = resets_last ? reset * gate(from_state, 2)
                                       : linear(reset * state, gate(recurrence_, 2, 0), gate(hidden_bias_, 2));
    const Value candidate = activate(1, "Tanh", gate(from_input, 2) + recalled);
    return candidate + kept * (state - candidate);
  }

  Values lstm(Value state, Value cell, Value from_input) {
    const Value all = from_input + linear(state, recurrence_, hidden_bias_);
    const auto opening = [&](Index position, Value seen) {
      const Value own = gate(all, position);
      return activate(0, "Sigmoid", op_.optional(7) ? own + gate(select(op_[7], 0, direction_), position) * seen : own);
    };
    const Value kept = opening(2, cell) * cell;
    const Value next = kept + opening(0, cell) * activate(1, "Tanh", gate(all, 3));
    return {opening(1, next) * activate(2, "Tanh", next), next};
  }

  Operation& op_;
  Index direction_, gates_;
  Size hidden_;
  Value recurrence_, input_bias_, hidden_bias_;
};

template <Index Gates>
Values recurrent(Operation& op) {
  const bool is_batch_first = op.flag("layout");
  const Value steps = require_real(is_batch_first ? transpose(op[0], 0, 1) : op[0]);
  const Name direction = op.word("direction", "forward");
  Several<Values> passes{RecurrentPass(op, 0, Gates).run(steps, direction == "reverse", is_batch_first)};
  if (direction == "bidirectional") passes.push_back(RecurrentPass(op, 1, Gates).run(steps, true, is_batch_first));
  const auto stacked = [&](Index position, Index axis) {
    Values parts;
    for (const Values& pass : passes) parts.push_back(pass[position]);
    return stack(parts, axis);
  };
  Values results{is_batch_first ? permute(stacked(-1, 1), {2, 0, 1, 3}) : stacked(-1, 1)};
  for (Index i = 0; i + 1 < passes[0].count(); ++i) results.push_back(stacked(i, is_batch_first ? 1 : 0));
  return results;
}

inline Rules recurrent_rules() { return {{"GRU", recurrent<3>}, {"LSTM", recurrent<4>}, {"RNN", recurrent<1>}}; }

}  // namespace statigrad::detail::onnx::importer
