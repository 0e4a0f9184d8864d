#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <statigrad/backend/gpu/text/reduction.hpp>

namespace statigrad::detail::gpu {

/// An ir::Instruction, with what its op's type says.
struct Instruction {
  enum Action : std::uint8_t { constant, load, store, accumulate, compute, reduce };

  Action action = constant;
  DType dtype = DType::float32;
  Index payload = 0;
  int registers[3]{};
  Formula apply = nullptr;
  Formula refuses = nullptr;
  bool is_checked = false;  ///< Whether it has `refuses`. Under UBSan, GCC cannot compare that in a constant.
  bool needs_host = false;  ///< Whether it is a user's function of numbers.
  Index identity = 0;       ///< Of a reduction, in the form of a constant's payload.
};

/// A fused loop as kernels. Reductions along the same axes share one, and each other set of axes takes a further pass.
/// The last pass also stores, since an output may lie where an input did.
class MapWriter {
 public:
  MapWriter(const StepSpec& step, int rank, Table<Instruction> code) : step_(step), rank_(rank), code_(code) {}

  [[nodiscard]] Starter write() const {
    std::vector<unsigned> passes;
    for (const Instruction& instruction : code_) {
      const unsigned axes = reduced_axes(instruction);
      if (axes != 0 && std::find(passes.begin(), passes.end(), axes) == passes.end()) passes.push_back(axes);
    }
    if (passes.empty()) return write_plain();
    std::vector<std::pair<unsigned, Reduction>> kernels;
    kernels.reserve(passes.size());
    for (const unsigned axes : passes) kernels.emplace_back(axes, write_pass(axes, axes == passes.back()));
    return [kernels, rank = rank_](Queue& queue, const Launch& launch) {
      for (const auto& [axes, reduction] : kernels)
        reduction.start(queue, launch, count_of(launch, rank, ~axes), count_of(launch, rank, axes));
    };
  }

 private:
  static constexpr unsigned all_axes = ~0U;

  static bool has(unsigned axes, int axis) { return ((axes >> static_cast<unsigned>(axis)) & 1U) != 0; }

  static Index count_of(const Launch& launch, int rank, unsigned axes) {
    Index count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= has(axes, axis) ? launch.sizes[axis] : 1;
    return count;
  }

  [[nodiscard]] Size stride(Index operand, int axis) const {
    return step_.size((1 + static_cast<int>(operand)) * rank_ + axis);
  }

  [[nodiscard]] unsigned reduced_axes(const Instruction& instruction) const {
    unsigned axes = 0;
    for (int axis = 0; axis < rank_ && instruction.action == Instruction::reduce; ++axis)
      axes |= stride(instruction.payload, axis).is(0) ? 1U << static_cast<unsigned>(axis) : 0;
    return axes;
  }

  [[nodiscard]] std::string positions(const char* index, unsigned axes) const {
    std::vector<NamedAxis> named;
    for (int axis = 0; axis < rank_; ++axis) {
      if (has(axes, axis)) named.push_back({joined("at", axis), joined("extent", axis)});
    }
    return unravel(index, named);
  }

  [[nodiscard]] KernelText begin_kernel() const {
    KernelText kernel(DType::float32);
    for (int axis = 0; axis < rank_; ++axis) kernel.size(joined("extent", axis), step_.size(axis));
    return kernel;
  }

  /// Makes the instruction's operand a parameter, and gives its element at the present position.
  std::string element(KernelText& kernel, const Instruction& instruction) const {
    const std::string array = joined("array", instruction.payload);
    kernel.operand(static_cast<int>(instruction.payload), array, type_text(instruction.dtype));
    std::string offset = "0";
    for (int axis = 0; axis < rank_; ++axis) {
      if (stride(instruction.payload, axis).is(0)) continue;
      const std::string name = joined(array, "_stride", axis);
      kernel.size(name, stride(instruction.payload, axis));
      append_all(offset, {" + at", axis, " * ", name});
    }
    return joined(array, "[", offset, "]");
  }

  /// The statements of one position, and the totals of the reductions along these axes.
  Reduction::Text write_body(KernelText& kernel, unsigned axes, bool stores) const {
    Reduction::Text text;
    Statements code;
    std::string writes;
    std::vector<Term> registers(static_cast<std::size_t>(code_.size));
    for (Term* result = registers.data(); const Instruction& own : code_) {
      const Term inputs[] = {registers.data()[own.registers[0]], registers.data()[own.registers[1]],
                             registers.data()[own.registers[2]]};
      if (own.refuses != nullptr) code.text += kernel.fault_if(own.refuses(inputs).text);
      if (own.action == Instruction::constant) {
        *result = code.define(own.dtype, literal_of(own.dtype, own.payload));
      } else if (own.action == Instruction::load) {
        *result = code.define(own.dtype, element(kernel, own));
      } else if (own.action == Instruction::compute) {
        *result = own.apply != nullptr ? own.apply(inputs) : inputs[0];
        if (result->dtype != own.dtype) *result = code.define(own.dtype, result->text);
      } else if (axes != 0 && reduced_axes(own) == axes) {
        text.totals.push_back(
            {own.dtype, literal_of(own.dtype, own.identity), own.apply, inputs[0].text, element(kernel, own)});
      } else if (stores && reduced_axes(own) == 0) {
        const char* assignment = own.action == Instruction::accumulate ? " += " : " = ";
        append_all(writes, {element(kernel, own), assignment, inputs[0].text, ";\n"});
      }
      ++result;
    }
    text.at_term = code.text + writes;
    return text;
  }

  [[nodiscard]] Starter write_plain() const {
    KernelText kernel = begin_kernel();
    const std::string body = write_body(kernel, 0, true).at_term;
    kernel.numbers({"count"});
    kernel.for_each("count");
    kernel.add(positions("i", all_axes), body);
    return [&loop = step_.module.add(kernel), rank = rank_](Queue& queue, const Launch& launch) {
      const Index count = count_of(launch, rank, all_axes);
      loop.start(queue, groups_for(count), launch, {}, {count});
    };
  }

  [[nodiscard]] Reduction write_pass(unsigned axes, bool stores) const {
    KernelText kernel = begin_kernel();
    Reduction::Text text = write_body(kernel, axes, stores);
    text.is_reduced_inside = has(axes, rank_ - 1);
    text.at_kept = positions("kept", ~axes);
    text.at_term.insert(0, positions("reduced", axes));
    return {step_.module, kernel, text};
  }

  const StepSpec& step_;
  int rank_;
  Table<Instruction> code_;
};

}  // namespace statigrad::detail::gpu
