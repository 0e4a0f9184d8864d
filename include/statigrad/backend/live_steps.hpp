#pragma once

#include <statigrad/backend/binding.hpp>

namespace statigrad::detail {

/// Of the step that closes a loop, only the count and the counter matter: the body names the rows that it uses.
inline int deciding_operands(const ir::PlanStep& step) {
  return step.form == ir::StepForm::loop_end ? ir::loop_operands : step.operands.count;
}

inline bool& is_needed(Binding& binding, int operand) {
  const ir::Tables& program = binding.program;
  return binding.needed_buffers[ir::owner_of(program.buffers.items, program.operands[operand].buffer)];
}

/// Whether a step writes something that is needed, and that its fallback would not write.
[[gnu::cold]] inline bool writes_needed(Binding& binding, int index) {
  const ir::Tables& program = binding.program;
  int spared = -1;
  if (index + 1 < program.steps.size && program.steps[index + 1].is_fallback) {
    const ir::Range fallback = program.steps[index + 1].operands;
    spared = program.operands[fallback.first + fallback.count - 1].buffer;
  }
  const int first = program.steps[index].operands.first;
  for (int i = first; i < first + deciding_operands(program.steps[index]); ++i) {
    if (program.operands[i].is_written && program.operands[i].buffer != spared && is_needed(binding, i)) return true;
  }
  return false;
}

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
      const ir::PlanStep& step = program.steps[index];
      const bool runs = step.form == ir::StepForm::loop_end ||
                        (writes_needed(binding, index) && !(step.is_fallback && writes_needed(binding, index - 1)));
      if (!runs || binding.live_steps[index]) continue;
      binding.live_steps[index] = again = true;
      for (int i = 0; i < deciding_operands(step); ++i) is_needed(binding, step.operands.first + i) = true;
    }
  }
  binding.knows_live_steps = true;
}

}  // namespace statigrad::detail
