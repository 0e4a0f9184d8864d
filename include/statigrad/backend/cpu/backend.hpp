#pragma once

#include <cstddef>
#include <cstring>

#include <statigrad/backend/backend.hpp>
#include <statigrad/backend/cpu/chain_run.hpp>
#include <statigrad/backend/cpu/dispatch.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/sweep.hpp>

namespace statigrad::detail::cpu {

/// The Backend that runs each step at once, on the calling thread and OpenMP's.
struct Cpu {
  static constexpr ir::Target target{
      .max_fused_ops = 40,  // bounds a loop's code, and with it the registers that it spills and its compile time
      .has_epilogues = true,
      .has_channels_last = true,
      .scatter = ir::Scatter::in_order,
      .has_chains = true,
      .has_indexed_maps = true,
      .has_widening_products = true,
      .writes_leaves = true,
      .prepare_kernel = ir::pack_invariant_operand};

  using Code = KernelTable;
  using Memory = Scratch<std::byte>;
  using Scope = KernelMode;
  template <class T>
  using Number = Lanes<T>;

  template <const auto& P>
  static constexpr Code build = {chosen_kernels<P>};

  static Memory allocate(Index bytes) { return Memory(bytes); }
  static void copy(void* to, const void* from, Index bytes) { std::memcpy(to, from, static_cast<std::size_t>(bytes)); }
  static void wait() {}
  static Index read(const void* integer) { return *static_cast<const Index*>(integer); }
  static void write(void* integer, Index value) { *static_cast<Index*>(integer) = value; }

  static void launch(Code code, int step, const Launch& arguments) { code[step].run(arguments, {}); }

  static void launch(Code code, int step, const Launch& arguments, const Launch& next) {
    const Kernel& map = code[step + 1];
    Epilogue epilogue{map.rows, next, map.rank == 1 ? 1 : next.sizes[1]};
    code[step].run(arguments, {Epilogue::run, &epilogue});
  }

  static int threads() { return available_threads(); }

  static void launch(Code code, const Binding& binding, const Chain& chain) {
    ChainRun(binding, chain, &code, [](const void* kernels, int step, const Launch& arguments, const Launch* next) {
      if (next == nullptr) return launch(*static_cast<const Code*>(kernels), step, arguments);
      launch(*static_cast<const Code*>(kernels), step, arguments, *next);
    }).run();
  }

  template <class Rules>
  static void sweep(const Rules& rules, const SweptWeight& swept) {
    const SweepArrays arrays = swept.on_host();
    visit_floating(arrays.dtype,
                   [&]<class T>(std::type_identity<T>) { STATIGRAD_CHOSEN(SweepLoop<T, Rules>::run)(rules, arrays); });
  }

 private:
  struct Epilogue {
    Rows rows;
    Launch launch;
    Index row_size;

    static void run(void* context, Index begin, Index end) {
      const Epilogue& self = *static_cast<const Epilogue*>(context);
      self.rows(self.launch.operands, self.launch.sizes, begin / self.row_size, end / self.row_size);
    }
  };
};

}  // namespace statigrad::detail::cpu
