#pragma once

#include <bit>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <statigrad/backend/gpu/linalg_kernels.hpp>
#include <statigrad/backend/gpu/op_kernels.hpp>
#include <statigrad/eval/host_step.hpp>
#include <statigrad/gpu/program.hpp>

// Looks up the op of each step and instruction of a plan. All else that writes kernels is the same for all plans.
namespace statigrad::detail::gpu {

template <class Op>
Starter write_op(const StepSpec& step) {
  return write(Op{}, step);
}

template <class Op, std::size_t... I>
Term apply_op(const Term* inputs) {
  return Op::apply(Math{}, inputs[I]...);
}

template <class Op, std::size_t... I>
Term refusal_of(const Term* inputs) {
  return Op::refuses(inputs[I]...);
}

template <class Op, DType D, std::size_t... I>
constexpr Instruction instruction_of(std::index_sequence<I...> /*inputs*/) {
  Instruction own{.dtype = D};
  if constexpr (Op::form == ir::Form::reduction) {
    constexpr TypeOf<D> identity = Op::template identity<TypeOf<D>>;
    own.action = Instruction::reduce;
    own.apply = apply_op<Op, 0, 1>;
    own.identity = is_floating(D) ? std::bit_cast<Index>(static_cast<double>(identity)) : static_cast<Index>(identity);
  } else if constexpr (Op::form == ir::Form::pointwise) {
    own.action = Instruction::compute;
    if constexpr (requires(const Term* x) { Op::apply(Math{}, x[I]...); }) own.apply = apply_op<Op, I...>;
    if constexpr (requires(const Term* x) { Op::refuses(x[I]...); }) own.refuses = refusal_of<Op, I...>;
    own.is_checked = requires(const Term* x) { Op::refuses(x[I]...); };
    own.needs_host = !own.is_checked && !requires(const Term* x) { Op::apply(Math{}, x[I]...); };
  } else if constexpr (Op::form != ir::Form::constant) {
    own.action = std::is_same_v<Op, ir::Load>    ? Instruction::load
                 : std::is_same_v<Op, ir::Store> ? Instruction::store
                                                 : Instruction::accumulate;
  }
  return own;
}

template <const ir::Kind* K, DType D, int Arity>
inline constexpr Instruction instruction_for = instruction_of<ir::OpOf<K>, D>(std::make_index_sequence<Arity>{});

template <const auto& P>
class Translation {
  template <class T, int Count>
  struct Array {
    T items[std::size_t{Count} + 1];
  };

  template <int... At>
  static constexpr auto all_instructions(std::integer_sequence<int, At...> /*all*/) {
    Array<Instruction, sizeof...(At)> all{
        {instruction_for<P.instructions.items[At].kind, P.instructions.items[At].dtype,
                         P.instructions.items[At].arity>...}};
    for (int i = 0; i < P.instructions.size; ++i) {
      all.items[i].payload = P.instructions.items[i].payload;
      for (int input = 0; input < P.instructions.items[i].arity; ++input)
        all.items[i].registers[input] = P.instructions.items[i].registers[input];
    }
    return all;
  }

  static constexpr auto instructions = all_instructions(std::make_integer_sequence<int, P.instructions.size>{});

  static constexpr bool has_any(ir::Range range, bool Instruction::* property) {
    for (int i = 0; i < range.count; ++i) {
      if (instructions.items[range.first + i].*property) return true;
    }
    return false;
  }

  template <int S>
  static constexpr StepCode step() {
    constexpr ir::KernelSpec spec = P.specs.items[S];
    StepCode own{.dtype = spec.dtype, .rank = spec.rank, .instructions = spec.instructions};
    if constexpr (P.steps.items[S].form == ir::StepForm::map) {
      constexpr bool needs_host = spec.is_serial || has_any(spec.instructions, &Instruction::needs_host);
      own.has_kernel = !needs_host;
      if constexpr (needs_host || has_any(spec.instructions, &Instruction::is_checked)) own.on_host = run_on_host<P, S>;
    } else if constexpr (P.steps.items[S].form == ir::StepForm::kernel) {
      using Op = ir::OpOf<spec.kind>;
      constexpr bool is_written = requires(const StepSpec& given) { write(Op{}, given); };
      own.has_kernel = is_written;
      own.counts = std::is_same_v<Op, ir::Count>;
      if constexpr (is_written) own.write = write_op<Op>;
      constexpr bool has_limit = Decomposition<Op> || Solver<Op>;
      if constexpr (has_limit) own.is_too_large = is_too_large<Op>;
      if constexpr (!is_written || has_limit || requires { &Op::refuse; }) own.on_host = run_on_host<P, S>;
    }
    return own;
  }

  template <int... S>
  static constexpr Array<StepCode, sizeof...(S)> all_steps(std::integer_sequence<int, S...> /*all*/) {
    return {{step<S>()...}};
  }

  static constexpr auto steps = all_steps(std::make_integer_sequence<int, P.steps.size>{});

 public:
  static constexpr Code code{steps.items, instructions.items};
};

}  // namespace statigrad::detail::gpu
