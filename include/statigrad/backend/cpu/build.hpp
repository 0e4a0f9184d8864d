#pragma once

#include <cstddef>
#include <utility>

#include <statigrad/backend/cpu/map.hpp>
#include <statigrad/graph/shape_error.hpp>
#include <statigrad/plan/plan.hpp>
#include <statigrad/support/frozen.hpp>

// From a plan, which is a value, to kernels, which are templates instantiated from it.
namespace statigrad::detail::cpu {

template <class T>
struct Table {
  const T* items;
  int size;

  constexpr const T& operator[](int i) const { return items[i]; }
  [[nodiscard]] constexpr const T* begin() const { return items; }
  [[nodiscard]] constexpr const T* end() const { return items + size; }
};

/// A program as it lies in the binary.
struct Executable {
  Table<ir::PlanStep> steps;
  const Kernel* kernels;
  Table<ir::BufferRef> operands;
  Table<ir::Extent> sizes;
  Table<ir::Buffer> buffers;
  Table<ir::Result> results;
  Table<ir::Check> checks;
  Table<ir::LeafAxis> leaf_axes;
  Table<ir::Symbol> symbols;
  int leaf_count;
  bool has_guards;
};

/// A plan that has left its constant evaluation, or the reason why there is none.
struct FrozenPlan {
  Frozen<ir::PlanStep> steps;
  Frozen<ir::KernelSpec> specs;
  Frozen<ir::Instruction> instructions;
  Frozen<ir::BufferRef> operands;
  Frozen<ir::Extent> sizes;
  Frozen<ir::Buffer> buffers;
  Frozen<ir::Result> results;
  Frozen<ir::Check> checks;
  Frozen<ir::LeafAxis> leaf_axes;
  Frozen<ir::Symbol> symbols;
  int leaf_count;
  bool has_guards;
  bool failed;
  ir::Message message;

  constexpr void assign(const ir::Plan& plan) {
    steps.assign(plan.steps);
    specs.assign(plan.specs);
    instructions.assign(plan.instructions);
    operands.assign(plan.operands);
    sizes.assign(plan.sizes);
    buffers.assign(plan.buffers);
    results.assign(plan.results);
    checks.assign(plan.checks);
    leaf_axes.assign(plan.leaf_axes);
    symbols.assign(plan.symbols);
    leaf_count = plan.leaf_count;
    has_guards = plan.has_guards;
  }
};

/// The lists that a program needs at run time.
template <int Steps, int Operands, int Sizes, int Buffers, int Results, int Checks, int LeafAxes, int Symbols>
struct Tables {
  Trimmed<ir::PlanStep, Steps> steps;
  Trimmed<ir::BufferRef, Operands> operands;
  Trimmed<ir::Extent, Sizes> sizes;
  Trimmed<ir::Buffer, Buffers> buffers;
  Trimmed<ir::Result, Results> results;
  Trimmed<ir::Check, Checks> checks;
  Trimmed<ir::LeafAxis, LeafAxes> leaf_axes;
  Trimmed<ir::Symbol, Symbols> symbols;
};

template <class Base, int Steps, int Instructions>
struct TrimmedPlan : Base {
  using RunTime = Base;
  Trimmed<ir::KernelSpec, Steps> specs;
  Trimmed<ir::Instruction, Instructions> instructions;
  int leaf_count;
  bool has_guards;
  bool failed;
  ir::Message message;
};

/// The plan that `Make()` gives, at its true size. See `trim`.
template <auto Make>
consteval auto trim_plan() {
  constexpr FrozenPlan p = Make();
  using RunTime = Tables<p.steps.size, p.operands.size, p.sizes.size, p.buffers.size, p.results.size, p.checks.size,
                         p.leaf_axes.size, p.symbols.size>;
  return TrimmedPlan<RunTime, p.specs.size, p.instructions.size>{
      {p.steps, p.operands, p.sizes, p.buffers, p.results, p.checks, p.leaf_axes, p.symbols},
      p.specs,
      p.instructions,
      p.leaf_count,
      p.has_guards,
      p.failed,
      p.message};
}

template <int Count>
using Upto = std::make_integer_sequence<int, Count>;

/// Makes each step's kernel. Its template arguments say nothing of buffers, so equal steps share their code, within a
/// program and between programs.
template <const auto& P>
struct Kernels {
  static constexpr Index known(int size) { return P.sizes[size].is_static() ? P.sizes[size].factor : unknown; }

  template <int At, int... I>
  static auto instruction(std::integer_sequence<int, I...>)
      -> Instruction<ir::OpOf<P.instructions[At].kind>, TypeOf<P.instructions[At].dtype>, P.instructions[At].payload,
                     P.instructions[At].registers[I]...>;

  template <int S, int... I, int... N>
  static constexpr Kernel map(std::integer_sequence<int, I...> /*sizes*/, std::integer_sequence<int, N...> /*code*/) {
    constexpr int rank = P.specs[S].rank;
    constexpr int sizes = P.steps[S].sizes.first;
    constexpr int code = P.specs[S].instructions.first;
    // The outermost extent comes with each call, so loops that differ only in it are one.
    using Loop = Map<rank, P.specs[S].is_serial, std::integer_sequence<Index, (I == 0 ? unknown : known(sizes + I))...>,
                     std::integer_sequence<int, N...>,
                     decltype(instruction<code + N>(Upto<P.instructions[code + N].arity>{}))...>;
    return {Loop::run, Loop::rows, rank};
  }

  template <int S, int... I>
  static constexpr Kernel kernel(std::integer_sequence<int, I...> sizes) {
    if constexpr (P.steps[S].form == ir::StepForm::map) {
      return map<S>(sizes, Upto<P.specs[S].instructions.count>{});
    } else if constexpr (P.steps[S].form == ir::StepForm::kernel) {
      return {ir::OpOf<P.specs[S].kind>::template run<TypeOf<P.specs[S].dtype>, known(P.steps[S].sizes.first + I)...>};
    } else {
      return {};
    }
  }

  struct All {
    Kernel items[static_cast<std::size_t>(P.steps.size) + 1];
  };
  template <int... S>
  static constexpr All all(std::integer_sequence<int, S...> /*steps*/) {
    return {{kernel<S>(Upto<P.steps[S].sizes.count>{})...}};
  }
};

template <const auto& P>
inline constexpr auto kernels_of = Kernels<P>::all(Upto<P.steps.size>{});

/// A copy, because the plan itself points to the ops' rules, which must stay out of the binary.
template <const auto& P>
inline constexpr typename std::remove_cvref_t<decltype(P)>::RunTime tables_of = P;

template <class T, int Size>
constexpr Table<T> table_of(const Trimmed<T, Size>& list) {
  return {list.items, Size};
}

/// Without kernels, a program can still be measured.
template <const auto& P>
constexpr Executable executable_with(const Kernel* kernels) {
  const auto& [steps, operands, sizes, buffers, results, checks, leaf_axes, symbols] = tables_of<P>;
  return {table_of(steps),   kernels,           table_of(operands), table_of(sizes),
          table_of(buffers), table_of(results), table_of(checks),   table_of(leaf_axes),
          table_of(symbols), P.leaf_count,      P.has_guards};
}

template <const auto& P>
inline constexpr Executable executable_of = executable_with<P>(kernels_of<P>.items);

}  // namespace statigrad::detail::cpu
