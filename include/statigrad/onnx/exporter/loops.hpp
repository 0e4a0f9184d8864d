#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <statigrad/onnx/exporter/step.hpp>
#include <statigrad/ops/product.hpp>

// Loops, branches and solvers all become ONNX's Loop.
namespace statigrad::detail::onnx::exporter {

inline Term reversed(const Term& x, const Term& length) { return gather(x, length - 1 - range(*x.writer, length), 0); }

/// The nodes of a body go to its scope as they come, and the Loop is written at the loop's end.
inline void write(ir::Counter /*op*/, Step& step) {
  const int scope = step.node().scope;
  const LoopBody& body = step.loops.try_emplace(scope, step.writer).first->second;
  step.give(step.program.scopes[scope].is_reversed ? step[0] - 1 - body.iteration : body.iteration);
}

inline void write(ir::Row /*op*/, Step& step) { step.give(gather(step[0], step[1], 0)); }
inline void write(ir::Carry /*op*/, Step& step) {
  step.give(step.writer.input(step.node().dtype, step.dimensions(step.node().dims)));
}

// The loop's end has given these their values.
inline void write(ir::Final /*op*/, Step& /*step*/) {}
inline void write(ir::Summed /*op*/, Step& /*step*/) {}
inline void write(ir::Stacked /*op*/, Step& /*step*/) {}

class LoopWriter {
 public:
  explicit LoopWriter(Step& step)
      : step_(step), writer_(step.writer), counter_(step.node().inputs[0]), scope_(nodes()[counter_].scope) {}

  void write() {
    LoopBody& body = step_.loops.at(scope_);
    const Term count = value(nodes()[counter_].inputs[0]);
    const bool decides_count = step_.node().inputs.size > 1;
    const Term begins = decides_count ? count > 0 : writer_.number(true, DType::boolean);
    writer_.scope = body.scope;
    writer_.output(decides_count ? body.iteration + 1 < step_[1] : body.condition, {});
    std::vector<int> carries = nodes_in_role(LoopRole::carry);
    for (const int carry : carries) pass_on(value(nodes()[carry].inputs[0]), value(nodes()[carry].inputs[2]), carry);
    for (const int sum : nodes_in_role(LoopRole::summed)) {
      const NodeSpec& node = nodes()[sum];
      const Term none = writer_.in_main_graph([&] { return zeros(writer_, node.dtype, step_.extents(node.dims)); });
      pass_on(none, writer_.input(node.dtype, step_.dimensions(node.dims)) + value(node.inputs[0]), sum);
      carries.push_back(sum);
    }
    if (decides_count) pass_on(0, writer_.input(DType::int64, {}) + 1, carries.emplace_back(counter_));
    const std::vector<int> stacks = nodes_in_role(LoopRole::stacked);
    for (const int stack : stacks)
      writer_.output(value(nodes()[stack].inputs[0]), step_.dimensions(nodes()[nodes()[stack].inputs[0]].dims));

    const std::vector<std::string> results =
        body.close(decides_count ? writer_.nothing() : count, begins, firsts_, stacks.size());
    step_.values[counter_] = count;
    std::size_t next = 0;
    for (const int carry : carries) step_.values[carry] = Term(results[next++], nodes()[carry].dtype, writer_);
    for (const int last : nodes_in_role(LoopRole::final)) step_.values[last] = value(nodes()[last].inputs[0]);
    for (const int stack : stacks)
      step_.values[stack] = completed({results[next++], nodes()[stack].dtype, writer_}, nodes()[stack].dims);
  }

 private:
  [[nodiscard]] const Table<NodeSpec>& nodes() const { return step_.program.nodes; }
  [[nodiscard]] const Term& value(int node) const { return step_.values.at(node); }

  [[nodiscard]] std::vector<int> nodes_in_role(LoopRole role) const {
    std::vector<int> all;
    for (int i = counter_; i < nodes().size; ++i) {
      if (nodes()[i].role == role && nodes()[i].inputs[1] == (role == LoopRole::carry ? counter_ : step_.position))
        all.push_back(i);
    }
    return all;
  }

  void pass_on(const Term& first, const Term& next, int like) {
    firsts_.push_back(first);
    writer_.output(cast(next, nodes()[like].dtype), step_.dimensions(nodes()[like].dims));
  }

  /// A stack has a row for each iteration that the loop could have had, in the order of the counter.
  Term completed(const Term& rows, const ir::Dims& dims) {
    const Term iterations = value(counter_);
    Terms shape = step_.extents(dims);
    Terms widths(2 * shape.size(), 0);
    widths[shape.size()] = shape[0] - iterations;
    shape[0] = iterations;
    // Without an iteration, a runtime cannot know the other extents.
    const Term stack = reshape(rows, shape);
    const Term ordered = step_.program.scopes[scope_].is_reversed ? reversed(stack, iterations) : stack;
    return step_.program.scopes[scope_].may_stop_early ? pad(ordered, widths) : ordered;
  }

  Step& step_;
  Writer& writer_;
  int counter_, scope_;
  Terms firsts_;
};

inline void write(ir::LoopEnd /*op*/, Step& step) { LoopWriter(step).write(); }

template <bool HasTerms, bool IsReversed>
void write(ir::Recurrence<HasTerms, IsReversed> /*op*/, Step& step) {
  Writer& writer = step.writer;
  const DType dtype = step.node().dtype;
  const int axis = step.node().dims.size + static_cast<int>(step.setting(0));
  const ir::Dims row = join(part(step.node().dims, 0, axis), part(step.node().dims, axis + 1));
  const Term length = step.extent(step.node().dims[axis]);
  const Term first = expand(writer.number(HasTerms ? 0 : 1, dtype), step.extents(row));
  LoopBody body(writer);
  const Term position = IsReversed ? length - 1 - body.iteration : body.iteration;
  const Term state = writer.input(dtype, step.dimensions(row));
  const Term scaled = state * gather(step[0], position, axis);
  writer.output(body.condition, {});
  writer.output(cast(HasTerms ? scaled + gather(step[1], position, axis) : scaled, dtype), step.dimensions(row));
  writer.output(state, step.dimensions(row));
  const Term rows(body.close(length, writer.number(true, DType::boolean), {first}, 1)[1], dtype, writer);
  const Term stack = reshape(rows, step.extents(join({step.node().dims[axis]}, row)));
  Integers order;
  for (int i = 0; i <= row.size; ++i) order.push_back(i < axis ? i + 1 : i == axis ? 0 : i);
  step.give(transpose(IsReversed ? reversed(stack, length) : stack, order));
}

}  // namespace statigrad::detail::onnx::exporter
