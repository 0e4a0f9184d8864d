#pragma once

#include <cstddef>

#include <statigrad/backend/backend.hpp>
#include <statigrad/backend/binding.hpp>

namespace statigrad::detail {

/// Where a loop is after `done` of its `count` iterations.
struct Iteration {
  Index counter = 0;
  bool is_swapped = false;

  Iteration() = default;
  Iteration(const ir::PlanStep& end, Index count, Index done)
      : counter(end.is_reversed ? count - 1 - done : done), is_swapped(done % 2 != 0) {}
};

inline std::byte* row_address(const Binding& binding, const ir::PlanStep& end, int row, Iteration iteration) {
  const bool swaps = row < end.swapped_rows;
  const int array = end.operands.first + ir::loop_operands + 2 * (swaps && iteration.is_swapped ? row ^ 1 : row);
  return static_cast<std::byte*>(binding.pointers[array]) +
         (swaps ? 0 : iteration.counter * binding.sizes[end.sizes.first + row]);
}

/// Points the operands of a loop's body at the rows of one iteration.
inline void move_rows(Binding& binding, const ir::PlanStep& end, Iteration iteration) {
  const ir::Tables& program = binding.program;
  void** bases = binding.bases.items;
  void** pointers = binding.pointers.items;
  const int first_row = end.operands.first + ir::loop_operands;
  for (int row = 0; row < end.sizes.count; ++row)
    bases[program.operands[first_row + 2 * row + 1].buffer] = row_address(binding, end, row, iteration);
  for (int i = program.steps[end.partner].operands.first; i < first_row; ++i) {
    const int buffer = program.operands[i].buffer;
    if (program.buffers[buffer].stack >= 0)
      pointers[i] = static_cast<std::byte*>(bases[buffer]) + binding.operand_offsets[i];
  }
}

/// Performs a step that opens or closes a loop, and returns the next step. The host keeps the count.
[[gnu::noinline]] int control_loop(const Backend auto& backend, Binding& binding, const Launch& launch, int index) {
  const ir::PlanStep& step = binding.program.steps[index];
  const bool begins = step.form == ir::StepForm::loop_begin;
  const int last = begins ? step.partner : index;
  const ir::PlanStep& end = binding.program.steps[last];
  const Index count = backend.read(launch.operands[0]);
  const Index previous = begins ? 0 : backend.read(launch.operands[1]);
  const Index done = begins ? 0 : step.is_reversed ? count - previous : previous + 1;
  const Iteration iteration(end, count, done);
  backend.write(launch.operands[1], iteration.counter);
  if (done < count) {
    move_rows(binding, end, iteration);
    return end.partner + 1;
  }
  for (int row = 0; iteration.is_swapped && row < end.swapped_rows; row += 2) {
    const int home = ir::loop_operands + 2 * row;
    backend.copy(launch.operands[home], launch.operands[home + 2], launch.sizes[row]);
  }
  return last + 1;
}

}  // namespace statigrad::detail
