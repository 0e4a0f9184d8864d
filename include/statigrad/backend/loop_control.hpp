#pragma once

#include <cstddef>

#include <statigrad/backend/backend.hpp>

namespace statigrad::detail {

/// Performs a step that opens or closes a loop, or moves a row for it. Returns the next step. The host keeps the count.
int control_loop(const Backend auto& backend, const ir::PlanStep& step, const Launch& launch, int index) {
  Index& iteration = *launch.operand<Index>(1);
  if (step.form == ir::StepForm::read_row || step.form == ir::StepForm::write_row) {
    const Index bytes = launch.sizes[0];
    const bool reads = step.form == ir::StepForm::read_row;
    backend.copy(launch.operand<std::byte>(2) + (reads ? 0 : iteration * bytes),
                 launch.operand<std::byte>(0) + (reads ? iteration * bytes : 0), bytes);
    return index + 1;
  }
  backend.wait();  // for the steps that compute the count, or read the counter
  const Index count = *launch.operand<Index>(0);
  if (step.form == ir::StepForm::loop_begin) {
    iteration = step.is_reversed ? count - 1 : 0;
    return (count > 0 ? index : step.partner) + 1;
  }
  iteration += step.is_reversed ? -1 : 1;
  return (iteration >= 0 && iteration < count ? step.partner : index) + 1;
}

}  // namespace statigrad::detail
