#pragma once

#include <cstddef>
#include <vector>

#include <statigrad/backend/gpu/text/map.hpp>
#include <statigrad/plan/tables.hpp>

namespace statigrad::detail::gpu {

/// What the types of a step's ops say of it.
struct StepCode {
  Starter (*write)(const StepSpec&) = nullptr;  ///< Of a kernel step.
  /// The host's code, for a step that has no kernel here, or none for all sizes, or that may refuse its operands.
  void (*on_host)(const Launch&) = nullptr;
  bool (*is_too_large)(const Launch&) = nullptr;
  bool has_kernel = false;
  bool counts = false;  ///< Whether it is an ir::Count.
  DType dtype = DType::float32;
  int rank = 0;  ///< Of a map, like the next.
  ir::Range instructions;
};

struct Code {
  const StepCode* steps;
  const Instruction* instructions;
};

/// A plan's kernels, and what spares its runs a copy or a wait.
struct Program {
  /// One int64 that a step writes and the host knows, such as most loops' counts.
  struct KnownInteger {
    int operand;
    int size;  ///< Its position among the step's sizes, or -1 for the constant.
    Index constant;
  };

  struct Step {
    Starter start;
    std::vector<KnownInteger> known;
  };

  Module module;
  std::vector<Step> steps;
  std::vector<bool> is_used;  ///< For each buffer, whether it is more than a loop's counter that no step reads.
  std::vector<int> counters;  ///< The operands of those loops' counters that the device reads.
  bool has_loops = false;

  Program(const ir::Tables& plan, Code code) : is_used(static_cast<std::size_t>(plan.buffers.size)) {
    for (const StepCode* own = code.steps; const ir::PlanStep& step : plan.steps) {
      const StepSpec spec{module, own->dtype, {plan.sizes.items + step.sizes.first, step.sizes.count}};
      const Table<Instruction> instructions(code.instructions + own->instructions.first, own->instructions.count);
      steps.push_back({!own->has_kernel        ? Starter()
                       : own->write != nullptr ? own->write(spec)
                                               : MapWriter(spec, own->rank, instructions).write(),
                       known_integers(*own, spec, instructions)});
      const bool is_control = step.form == ir::StepForm::loop_begin || step.form == ir::StepForm::loop_end;
      has_loops = has_loops || is_control;
      for (int i = 0; i < step.operands.count; ++i) {
        if (!is_control || i != counter_operand) use(plan.operands[step.operands.first + i].buffer);
      }
      ++own;
    }
    for (const ir::Result& result : plan.results) use(result.buffer);
    for (const ir::PlanStep& step : plan.steps) {
      const int counter = step.operands.first + counter_operand;
      if (step.form == ir::StepForm::loop_begin && uses(plan.operands[counter].buffer)) counters.push_back(counter);
    }
  }

  [[nodiscard]] bool uses(int buffer) const { return is_used[static_cast<std::size_t>(buffer)]; }

 private:
  static constexpr int counter_operand = 1;

  void use(int buffer) { is_used[static_cast<std::size_t>(buffer)] = true; }

  static std::vector<KnownInteger> known_integers(const StepCode& step, const StepSpec& spec, Table<Instruction> code) {
    if (step.counts && step.dtype == DType::int64 && spec.geometry<ir::CountGeometry>().size.is(1)) return {{0, 0, 0}};
    std::vector<KnownInteger> known;
    if (step.rank != 1 || !spec.size(0).is(1)) return known;
    for (const Instruction& own : code) {
      const Instruction& source = code[own.registers[0]];
      if (own.action == Instruction::store && own.dtype == DType::int64 && source.action == Instruction::constant)
        known.push_back({static_cast<int>(own.payload), -1, source.payload});
    }
    return known;
  }
};

}  // namespace statigrad::detail::gpu
