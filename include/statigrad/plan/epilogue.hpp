#pragma once

#include <statigrad/plan/plan.hpp>

namespace statigrad::detail::ir {

/// Makes the map that has just ended the epilogue of the kernel before it, if it can follow that kernel row by row.
/// `row` is the length of the rows that the kernel reports, or 0.
constexpr void attach_epilogue(Plan& plan, Extent row) {
  const int index = plan.steps.size - 1;
  if (index == 0 || row.factor == 0 || plan.steps[index - 1].form != StepForm::kernel) return;
  const PlanStep& step = plan.steps[index];
  const int rank = plan.specs[index].rank;
  if (rank > 2 || (rank == 2 && !divides(plan.sizes[step.sizes.first + 1], row))) return;
  const int output = plan.operands[step.operands.first - 1].buffer;
  bool reads_output = false;
  for (int i = 0; i < step.operands.count; ++i) {
    const BufferRef& operand = plan.operands[step.operands.first + i];
    if (operand.buffer == output && (operand.is_written || !operand.is_whole)) return;
    for (int k = plan.steps[index - 1].operands.first; operand.is_written && k < step.operands.first; ++k) {
      if (plan.operands.items[k].buffer == operand.buffer) return;
    }
    reads_output = reads_output || operand.buffer == output;
  }
  const Range& code = plan.specs[index].instructions;
  for (int i = 0; i < code.count; ++i) {
    if (plan.instructions[code.first + i].kind->form == Form::reduction) return;
  }
  plan.steps[index - 1].has_epilogue = reads_output;
}

}  // namespace statigrad::detail::ir
