#pragma once

#include <cstddef>

#include <statigrad/backend/backend.hpp>
#include <statigrad/backend/binding.hpp>

namespace statigrad::detail {

/// Points the operands of a loop's body at the rows of one iteration.
inline void move_rows(Binding& binding, const ir::PlanStep& end, Index iteration, bool is_swapped) {
  const ir::Tables& program = binding.program;
  void** bases = binding.bases.items;
  void** pointers = binding.pointers.items;
  const int first_row = end.operands.first + ir::loop_operands;
  for (int row = 0; row < end.sizes.count; ++row) {
    const bool swaps = row < end.swapped_rows;
    auto* array = static_cast<std::byte*>(pointers[first_row + 2 * (swaps && is_swapped ? row ^ 1 : row)]);
    bases[program.operands[first_row + 2 * row + 1].buffer] =
        swaps ? array : array + iteration * binding.sizes[end.sizes.first + row];
  }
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
  const Index iteration = step.is_reversed ? count - 1 - done : done;
  backend.write(launch.operands[1], iteration);
  const bool is_swapped = done % 2 != 0;
  if (done < count) {
    move_rows(binding, end, iteration, is_swapped);
    return end.partner + 1;
  }
  for (int row = 0; is_swapped && row < end.swapped_rows; row += 2) {
    const int home = ir::loop_operands + 2 * row;
    backend.copy(launch.operands[home], launch.operands[home + 2], launch.sizes[row]);
  }
  return last + 1;
}

}  // namespace statigrad::detail
