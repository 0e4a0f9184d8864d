#pragma once

#include <statigrad/plan/plan.hpp>

// Which buffers may share space. Lifetimes are found by the compiler; offsets follow once the extents are known.
namespace statigrad::detail::ir {

/// A kernel and its epilogue run interleaved, so both count as the kernel's step.
constexpr int time_of(const Plan& plan, int step) {
  return step > 0 && plan.steps[step - 1].has_epilogue ? step - 1 : step;
}

constexpr void find_lifetimes(Plan& plan) {
  for (int index = 0; index < plan.steps.size; ++index) {
    const Range operands = plan.steps.items[index].operands;
    const int time = time_of(plan, index);
    const bool ends_loop = plan.steps.items[index].form == StepForm::loop_end;
    for (int i = 0; i < operands.count; ++i) {
      const int used = plan.operands.items[operands.first + i].buffer;
      Buffer& buffer = plan.buffers.items[used];
      if (used < plan.leaf_count || buffer.stack >= 0) continue;
      // A stack is named at the end of the loop that fills it.
      if (buffer.first_step < 0) buffer.first_step = ends_loop ? plan.steps.items[index].partner : time;
      buffer.last_step = time;
    }
  }
  for (const Result& result : plan.results) plan.buffers[result.buffer].last_step = plan.steps.size;

  // What enters or leaves a loop must last for all its iterations. Inner loops end first.
  for (int end = 0; end < plan.steps.size; ++end) {
    if (plan.steps.items[end].form != StepForm::loop_end) continue;
    const int begin = plan.steps[end].partner;
    for (Buffer& buffer : plan.buffers) {
      if (buffer.first_step < begin && buffer.last_step >= begin && buffer.last_step < end) buffer.last_step = end;
      if (buffer.first_step > begin && buffer.first_step <= end && buffer.last_step > end) buffer.first_step = begin;
    }
  }
}

/// Lets a map write over an input that dies there, which keeps the data in the cache.
constexpr void overwrite_inputs(Plan& plan) {
  for (int index = 0; index < plan.steps.size; ++index) {
    if (plan.steps.items[index].form != StepForm::map) continue;
    const int time = time_of(plan, index);
    const BufferRef* all = plan.operands.items + plan.steps[time].operands.first;
    const BufferRef* begin = plan.operands.items + plan.steps[index].operands.first;
    const BufferRef* end = begin + plan.steps[index].operands.count;
    for (const BufferRef* output = begin; output != end; ++output) {
      Buffer& written = plan.buffers.items[output->buffer];
      if (!output->is_written || !output->is_whole || written.first_step != time) continue;
      for (const BufferRef* input = begin; input != end && written.overwrites < 0; ++input) {
        const Buffer& read = plan.buffers.items[input->buffer];
        bool is_free = !input->is_written && read.last_step == time && read.dtype == written.dtype;
        for (const BufferRef* other = all; is_free && other != end; ++other) {
          const bool is_harmless = other->is_whole || (other->is_written && other < begin);
          is_free =
              (other->buffer != input->buffer || is_harmless) &&
              (!other->is_written || other < begin || plan.buffers.items[other->buffer].overwrites != input->buffer);
        }
        if (is_free) written.overwrites = input->buffer;
      }
    }
  }
  // The first of the buffers that overwrite one another stands for them all.
  for (Buffer& buffer : plan.buffers) {
    if (buffer.overwrites < 0) continue;
    if (const int first = plan.buffers[buffer.overwrites].overwrites; first >= 0) buffer.overwrites = first;
    plan.buffers[buffer.overwrites].last_step = buffer.last_step;
    buffer.first_step = -1;
  }
}

/// Gives each buffer the lowest offset at which it meets none that lives at the same time, and returns the workspace's
/// size. `bytes` holds the buffers' sizes; `sorted` is room for as many integers.
constexpr Index assign_offsets(const Buffer* buffers, int count, const Index* bytes, Index* offsets, int* sorted) {
  constexpr Index alignment = 64;
  // Buffers that lie a multiple of a page apart compete for the same sets of the cache, so large ones get a gap.
  const auto end_of = [&](int i) {
    return (offsets[i] + bytes[i] + alignment - 1) / alignment * alignment + (bytes[i] >= 16384 ? 5 * alignment : 0);
  };
  Index total = 0;
  int placed = 0;
  for (int i = 0; i < count; ++i) {
    const Buffer& buffer = buffers[i];
    offsets[i] = buffer.overwrites >= 0 ? offsets[buffer.overwrites] : 0;
    if (buffer.first_step < 0) continue;
    for (int k = 0; k < placed; ++k) {
      const int other = sorted[k];
      if (buffers[other].last_step < buffer.first_step || buffers[other].first_step > buffer.last_step) continue;
      if (end_of(i) <= offsets[other]) break;
      if (end_of(other) > offsets[i]) offsets[i] = end_of(other);
    }
    int at = placed++;
    for (; at > 0 && offsets[sorted[at - 1]] > offsets[i]; --at) sorted[at] = sorted[at - 1];
    sorted[at] = i;
    if (end_of(i) > total) total = end_of(i);
  }
  return total;
}

}  // namespace statigrad::detail::ir
