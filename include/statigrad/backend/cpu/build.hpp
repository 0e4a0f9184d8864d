#ifndef STATIGRAD_ISA

#include <cstddef>
#include <utility>

#include <statigrad/backend/cpu/map.hpp>
#include <statigrad/backend/cpu/op_kernels.hpp>
#include <statigrad/plan/plan.hpp>
#if STATIGRAD_DISPATCHES
#include <statigrad/backend/cpu/fallback.hpp>
#endif

// From a plan, which is a value, to kernels, which are templates instantiated from it.
namespace statigrad::detail::cpu {

struct Kernel {
  void (*run)(const Launch&, Finish) = nullptr;
  Rows rows = nullptr;  ///< Only maps have it.
  int rank = 0;
};

template <int Count>
using Upto = std::make_integer_sequence<int, Count>;

}  // namespace statigrad::detail::cpu

#define STATIGRAD_KERNELS "build.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// A class, so that the compiler looks the op and the element type up once for all equal instructions.
template <const ir::Kind* K, DType D, Index Payload, bool IsShared, int... Inputs>
struct InstructionFor {
  using type = Instruction<ir::OpOf<K>, TypeOf<D>, Payload, IsShared, Inputs...>;
};

/// Makes each step's kernel. Its template arguments say nothing of buffers, so equal steps share their code, within a
/// program and between programs. It reads `items` directly, as each call is slow in the compiler.
template <const auto& P>
struct Kernels {
  static constexpr Index known(int size) { return P.sizes[size].is_static() ? P.sizes[size].factor : unknown; }

  template <int At, int... I>
  static auto instruction(std::integer_sequence<int, I...>) ->
      typename InstructionFor<P.instructions.items[At].kind, P.instructions.items[At].dtype,
                              P.instructions.items[At].payload, P.instructions.items[At].is_shared,
                              P.instructions.items[At].registers[I]...>::type;

  template <int S, int... I, int... N>
  static constexpr Kernel map(std::integer_sequence<int, I...> /*sizes*/, std::integer_sequence<int, N...> /*code*/) {
    constexpr int rank = P.specs.items[S].rank;
    constexpr int sizes = P.steps.items[S].sizes.first;
    constexpr int code = P.specs.items[S].instructions.first;
#if STATIGRAD_IN_FALLBACK
    // Loops are one if they differ only in extents and in strides other than 0 and 1 along the row.
    using Sizes =
        std::integer_sequence<Index, (I >= rank && I % rank == rank - 1 ? if_unit(known(sizes + I)) : unknown)...>;
#else
    // The outermost extent comes with each call, so loops that differ only in it are one.
    using Sizes = std::integer_sequence<Index, (I == 0 ? unknown : known(sizes + I))...>;
#endif
    using Loop = Map<rank, P.specs.items[S].is_serial, Sizes, std::integer_sequence<int, N...>,
                     decltype(instruction<code + N>(Upto<P.instructions.items[code + N].arity>{}))...>;
    return {Loop::run, Loop::rows, rank};
  }

  template <int S, int... I>
  static constexpr Kernel kernel(std::integer_sequence<int, I...> sizes) {
    if constexpr (P.steps.items[S].form == ir::StepForm::map) {
      return map<S>(sizes, Upto<P.specs.items[S].instructions.count>{});
    } else if constexpr (P.steps.items[S].form == ir::StepForm::kernel) {
#if STATIGRAD_IN_FALLBACK
      using Code = FallbackOf<ir::OpOf<P.specs.items[S].kind>>;
#else
      using Code = KernelOf<ir::OpOf<P.specs.items[S].kind>>;
#endif
      return {Code::template run<TypeOf<P.specs.items[S].dtype>,
                                 (P.steps.items[S].sizes.first + I == P.steps.items[S].division.rows
                                      ? unknown
                                      : known(P.steps.items[S].sizes.first + I))...>};
    } else {
      return {};
    }
  }

  struct All {
    Kernel items[static_cast<std::size_t>(P.steps.size) + 1];
  };
  template <int... S>
  static constexpr All all(std::integer_sequence<int, S...> /*steps*/) {
    return {{kernel<S>(Upto<P.steps.items[S].sizes.count>{})...}};
  }
};

template <const auto& P>
inline constexpr auto kernels_of = Kernels<P>::all(Upto<P.steps.size>{});

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
