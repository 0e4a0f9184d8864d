#pragma once

#include <statigrad/backend/binding.hpp>

namespace statigrad::detail {

/// Marks the steps that some wanted result depends on.
[[gnu::cold, gnu::noinline]] inline void find_live_steps(Binding& binding) {
  const ir::Tables& program = binding.program;
  for (bool& needed : binding.needed_buffers) needed = false;
  for (bool& live : binding.live_steps) live = false;
  for (int i = 0; i < program.results.size; ++i)
    binding.needed_buffers[program.results[i].buffer] = !binding.unwanted_results[i];
  // A loop's carry is read before it is written, so one backward pass is not always enough.
  for (bool again = true; again;) {
    again = false;
    for (int index = program.steps.size - 1; index >= 0; --index) {
      const ir::BufferRef* operands = program.operands.items + program.steps[index].operands.first;
      const bool ends_loop = program.steps[index].form == ir::StepForm::loop_end;
      const int count = ends_loop ? ir::loop_operands : program.steps[index].operands.count;
      const auto needed = [&](int i) -> bool& {
        return binding.needed_buffers[ir::owner_of(program.buffers.items, operands[i].buffer)];
      };
      bool is_needed = ends_loop;
      for (int i = 0; i < count; ++i) is_needed = is_needed || (operands[i].is_written && needed(i));
      if (!is_needed || binding.live_steps[index]) continue;
      binding.live_steps[index] = again = true;
      for (int i = 0; i < count; ++i) needed(i) = true;
    }
  }
  binding.knows_live_steps = true;
}

}  // namespace statigrad::detail
