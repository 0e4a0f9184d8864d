#pragma once

#include <cstddef>
#include <utility>

#include <statigrad/backend/binding.hpp>
#include <statigrad/backend/cpu/dispatch.hpp>
#include <statigrad/backend/cpu/threads.hpp>

// A small network at batch 1 takes a few hundred nanoseconds, and a Run's bookkeeping would add half as much again.
// The compiler can do that bookkeeping for constant extents, and for the case that each of the others is 1.
namespace statigrad::detail::cpu {

/// What a Binding works out if every symbol is 1, so that each extent is its factor.
template <std::size_t Sizes, std::size_t Buffers>
struct ConstantBinding {
  Index sizes[Sizes + 1]{};
  Index buffer_offsets[Buffers + 1]{};
  Index workspace_bytes = 0;

  constexpr explicit ConstantBinding(const auto& plan) {
    Index bytes[Buffers + 1]{};
    int sorted[Buffers + 1]{};
    for (int i = 0; i < plan.sizes.size; ++i) sizes[i] = plan.sizes[i].factor;
    for (int i = 0; i < plan.buffers.size; ++i) bytes[i] = plan.buffers[i].size.factor * size_of(plan.buffers[i].dtype);
    workspace_bytes = ir::assign_offsets(plan.buffers.items, plan.buffers.size, bytes, buffer_offsets, sorted);
  }
};

template <const auto& P>
inline constexpr ConstantBinding<P.sizes.size, P.buffers.size> constant_binding_of(P);

/// Whether every symbol is an extent of a leaf, and no rule is broken if all are 1.
constexpr bool allows_unit_symbols(const auto& plan) {
  for (int i = 0; i < plan.symbols.size; ++i) {
    if (plan.symbols[i].formula != ir::Formula::leaf_axis) return false;
  }
  for (int i = 0; i < plan.checks.size; ++i) {
    const Index excess = plan.checks[i].left.factor - plan.checks[i].right.factor;
    if (excess < 0 || (excess > 0 && !plan.checks[i].allows_greater)) return false;
  }
  return true;
}

/// Whether the plan is a few steps in a row that change no layer's state.
constexpr bool is_few_steps(const auto& plan) {
  constexpr int most_steps = 32;
  if (plan.failed || plan.steps.size > most_steps) return false;
  for (int i = 0; i < plan.steps.size; ++i) {
    if (!plan.steps[i].is_launched()) return false;
  }
  for (int i = 0; i < plan.results.size; ++i) {
    if (plan.results[i].purpose != ir::Purpose::output) return false;
  }
  return true;
}

inline constexpr Index short_workspace_bytes = 4096;

template <const auto& P>
concept ShortPlan =
    is_few_steps(P) && allows_unit_symbols(P) && (constant_binding_of<P>.workspace_bytes <= short_workspace_bytes);

/// Runs a ShortPlan on packed leaves on the host, as direct calls of its kernels, and is itself the workspace.
template <const auto& P>
class ShortRun {
 public:
  /// Whether the leaves have the extents that the run was worked out for.
  [[gnu::always_inline]] static bool fits(const Argument* arguments) {
    for (int i = 0; i < tables.leaf_axes.size; ++i) {
      const ir::LeafAxis& axis = tables.leaf_axes[i];
      if (arguments[axis.leaf].block->extents[axis.axis] != axis.extent.factor) return false;
    }
    return true;
  }

  [[gnu::always_inline]] explicit ShortRun(Argument* arguments) {
    const KernelMode mode;
    perform_all(arguments, Upto<P.steps.size>{});
  }

  [[nodiscard]] void* data(int result) const {
    return workspace_ + binding.buffer_offsets[tables.results[result].buffer];
  }
  [[nodiscard]] static DType dtype(int result) { return tables.buffers[tables.results[result].buffer].dtype; }
  [[nodiscard]] static Extents shape(int result) {
    return {binding.sizes + tables.results[result].extents.first, tables.results[result].extents.count};
  }

 private:
  static constexpr const auto& tables = ir::run_time_lists<P>;
  static constexpr const auto& binding = constant_binding_of<P>;

  template <int... S>
  STATIGRAD_CALLS_KERNELS void perform_all([[maybe_unused]] Argument* arguments, std::integer_sequence<int, S...>) {
    (perform<S>(arguments, Upto<P.steps[S].operands.count>{}), ...);
  }

  template <int S, int... I>
  [[gnu::always_inline]] void perform(Argument* arguments, std::integer_sequence<int, I...> /*operands*/) {
    const Kernel& kernel = chosen_kernels<P>()[S];
    constexpr ir::PlanStep step = P.steps[S];
    void* const operands[] = {address<step.operands.first + I>(arguments)...};
    const Index* sizes = binding.sizes + step.sizes.first;
    // The whole workspace stays in the cache, so an epilogue can wait for its kernel to end.
    if constexpr (S > 0 && P.steps[S > 0 ? S - 1 : 0].has_epilogue) {
      kernel.rows(operands, sizes, 0, sizes[0]);
    } else {
      kernel.run({operands, sizes}, {});
    }
  }

  template <int Operand>
  [[gnu::always_inline]] void* address([[maybe_unused]] Argument* arguments) {
    constexpr int buffer = P.operands[Operand].buffer;
    constexpr Index offset = P.operands[Operand].offset.factor * size_of(P.buffers[buffer].dtype);
    if constexpr (buffer < P.leaf_count) {
      return static_cast<std::byte*>(arguments[buffer].address()) + offset;
    } else {
      return workspace_ + binding.buffer_offsets[buffer] + offset;
    }
  }

  alignas(64) mutable std::byte workspace_[static_cast<std::size_t>(greater(binding.workspace_bytes, 1))];
};

}  // namespace statigrad::detail::cpu
