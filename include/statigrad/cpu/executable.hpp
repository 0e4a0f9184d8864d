#pragma once

#include <cstddef>
#include <utility>

#include <statigrad/cpu/map.hpp>
#include <statigrad/graph/frozen.hpp>
#include <statigrad/graph/message.hpp>
#include <statigrad/graph/plan.hpp>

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
  Table<ir::Step> steps;
  const Kernel* kernels;
  Table<ir::Operand> operands;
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
  Frozen<ir::Step> steps;
  Frozen<ir::Recipe> recipes;
  Frozen<ir::Instruction> instructions;
  Frozen<ir::Operand> operands;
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
    recipes.assign(plan.recipes);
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

template <int Count>
using Upto = std::make_integer_sequence<int, Count>;

/// Makes each step's kernel. Its template arguments say nothing of buffers, so equal steps share their code, within a
/// program and between programs.
template <const FrozenPlan& P>
struct Kernels {
  static constexpr Index known(int size) { return P.sizes[size].is_static() ? P.sizes[size].factor : unknown; }

  template <int At, int... I>
  static auto instruction(std::integer_sequence<int, I...>)
      -> Instruction<ir::OpOf<P.instructions[At].kind>, TypeOf<P.instructions[At].dtype>, P.instructions[At].payload,
                     P.instructions[At].registers[I]...>;

  template <int S, int... I, int... N>
  static constexpr Kernel map(std::integer_sequence<int, I...> /*sizes*/, std::integer_sequence<int, N...> /*code*/) {
    constexpr int rank = P.recipes[S].rank;
    constexpr int sizes = P.steps[S].sizes.first;
    constexpr int code = P.recipes[S].instructions.first;
    // The outermost extent comes with each call, so loops that differ only in it are one.
    using Loop =
        Map<rank, P.recipes[S].is_serial, std::integer_sequence<Index, (I == 0 ? unknown : known(sizes + I))...>,
            std::integer_sequence<int, N...>,
            decltype(instruction<code + N>(Upto<P.instructions[code + N].arity>{}))...>;
    return {Loop::run, Loop::rows, rank};
  }

  template <int S, int... I>
  static constexpr Kernel kernel(std::integer_sequence<int, I...> sizes) {
    if constexpr (P.steps[S].form == ir::StepForm::map) {
      return map<S>(sizes, Upto<P.recipes[S].instructions.count>{});
    } else if constexpr (P.steps[S].form == ir::StepForm::kernel) {
      return {
          ir::OpOf<P.recipes[S].kind>::template run<TypeOf<P.recipes[S].dtype>, known(P.steps[S].sizes.first + I)...>};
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

template <const FrozenPlan& P>
inline constexpr auto kernels_of = Kernels<P>::all(Upto<P.steps.size>{});

template <const FrozenPlan& P, class T, Frozen<T> FrozenPlan::* Member>
inline constexpr Trimmed<T, (P.*Member).size> trimmed{P.*Member};

template <const FrozenPlan& P, class T, Frozen<T> FrozenPlan::* Member>
inline constexpr Table<T> table_of{trimmed<P, T, Member>.items, (P.*Member).size};

/// Without kernels, a program can still be measured.
template <const FrozenPlan& P>
constexpr Executable executable_with(const Kernel* kernels) {
  return {table_of<P, ir::Step, &FrozenPlan::steps>,
          kernels,
          table_of<P, ir::Operand, &FrozenPlan::operands>,
          table_of<P, ir::Extent, &FrozenPlan::sizes>,
          table_of<P, ir::Buffer, &FrozenPlan::buffers>,
          table_of<P, ir::Result, &FrozenPlan::results>,
          table_of<P, ir::Check, &FrozenPlan::checks>,
          table_of<P, ir::LeafAxis, &FrozenPlan::leaf_axes>,
          table_of<P, ir::Symbol, &FrozenPlan::symbols>,
          P.leaf_count,
          P.has_guards};
}

template <const FrozenPlan& P>
inline constexpr Executable executable_of = executable_with<P>(kernels_of<P>.items);

}  // namespace statigrad::detail::cpu
