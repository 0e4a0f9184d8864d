#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include <statigrad/backend/live_steps.hpp>
#include <statigrad/backend/loop_control.hpp>
#include <statigrad/tensor/handle.hpp>

namespace statigrad::detail {

/// One execution of a program. Its workspace holds the results for as long as it lives. It changes no operand, except
/// that it may write beyond a cache's length.
template <Backend B>
class Run {
 public:
  /// Checks the extents. The binding is that of an Executable<B>, and the arguments must outlive the run. The workspace
  /// is the back end's, or else `kept`, which is allocated if it is too small: a later Run of the same arguments can go
  /// on there, if both name the same number of `threads`.
  [[gnu::noinline]] Run(B backend, Binding& cached, Argument* arguments, Handle* kept = nullptr, int threads = 0)
      : backend_(backend),
        lease_(cached),
        binding_(*lease_.binding),
        program_(static_cast<const Executable<B>&>(cached.program)),
        arguments_(arguments) {
    binding_.bind(arguments);
    if constexpr (B::target.has_chains) {
      if (binding_.may_have_chains) binding_.lay_out(threads > 0 ? threads : backend_.threads());
    }
    if constexpr (requires { backend_.place(binding_, arguments); }) {
      memory_ = backend_.place(binding_, arguments);
      point_operands();
    } else {
      place_on_host(arguments, kept);
    }
  }

  [[nodiscard]] const B& backend() const { return backend_; }
  [[nodiscard]] const Executable<B>& program() const { return program_; }
  [[nodiscard]] const Argument& argument(int leaf) const { return arguments_[leaf]; }

  /// Says whether a result is needed; it stays so for later runs. Steps that no needed result depends on are skipped.
  void want(int result, bool wanted) {
    if (binding_.unwanted_results[result] == wanted) binding_.knows_live_steps = false;
    binding_.unwanted_results[result] = !wanted;
  }

  [[nodiscard]] bool is_wanted(int result) const { return !binding_.unwanted_results[result]; }

  /// Has an output computed in the caller's memory, and with it the values that it overwrites. Runs of one program
  /// redirect the same results, or none.
  void redirect(int result, void* memory) {
    has_redirected_ = true;
    binding_.is_redirected = true;
    binding_.bases[program_.results[result].buffer] = memory;
    for (const auto& [owner, i] : binding_.output_operands) {
      if (owner == result) binding_.pointers[i] = static_cast<std::byte*>(memory) + binding_.operand_offsets[i];
    }
  }

  void execute() { execute(0, program_.steps.size); }

  /// Runs the steps from `first` up to `last`, neither of which is inside a loop, and waits for them.
  [[gnu::noinline]] void execute(int first, int last) {
    [[maybe_unused]] const typename B::Scope scope;
    execute(first, last, [this](int index) { return perform(index); });
  }

  /// The same through a function that calls `perform` in the back end's Scope.
  void execute(int first, int last, const auto& step) {
    if (binding_.is_redirected && !has_redirected_) point_operands();
    if (!binding_.knows_live_steps) find_live_steps(binding_);
    if (program_.has_guards)
      std::memset(binding_.read_buffers.items, 0, static_cast<std::size_t>(binding_.read_buffers.size));
    for (int index = first; index < last;) {
      if (const int number = binding_.chains.begun_by[index]; number > 0) {
        index = perform(binding_.chains.all[number - 1]);
      } else {
        index = binding_.live_steps[index] ? step(index) : index + 1;
      }
    }
    backend_.wait();
  }

  /// Starts one step, and returns the next.
  int perform(int index) {
    const ir::PlanStep& step = program_.steps[index];
    const Launch launch = launch_of(index);
    if constexpr (B::target.has_epilogues) {
      if (step.has_epilogue && binding_.live_steps[index + 1]) {
        backend_.launch(program_.code, index, launch, launch_of(index + 1));
        return index + 2;
      }
    }
    if (step.is_launched()) {
      backend_.launch(program_.code, index, launch);
      return index + 1;
    }
    return step.form == ir::StepForm::mark ? index + 1 : control_loop(backend_, binding_, launch, index);
  }

  [[nodiscard]] const Binding& binding() const { return binding_; }

  [[nodiscard]] void* data(int result) const { return binding_.bases[program_.results[result].buffer]; }
  [[nodiscard]] DType dtype(int result) const { return program_.buffers[program_.results[result].buffer].dtype; }
  [[nodiscard]] Extents shape(int result) const {
    const ir::Range extents = program_.results[result].extents;
    return {binding_.sizes.items + extents.first, extents.count};
  }

  /// False for a leaf that only branches which were not taken would have read.
  [[nodiscard]] bool has_read(int leaf) const { return !program_.has_guards || binding_.read_buffers[leaf]; }

 private:
  /// The thread's binding, or a new one if a kernel or a plugin runs the very program that it is part of.
  struct Lease {
    Binding* binding;
    bool is_own;

    explicit Lease(Binding& cached)
        : binding(cached.is_busy ? new Binding(cached.program) : &cached), is_own(cached.is_busy) {
      binding->is_busy = true;
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      binding->is_busy = false;
      if (is_own) delete binding;
    }
  };

  /// Starts the steps of a chain, and returns the next.
  [[gnu::noinline]] int perform(const Chain& chain) {
    if constexpr (B::target.has_chains) {
      for (const Timing timing : {Timing::before, Timing::within, Timing::after}) {
        for (int index = chain.begin; index < chain.end; ++index) {
          if (binding_.chains.timings[index] != timing || !binding_.live_steps[index]) continue;
          const Launch launch = launch_of(index);
          if (timing != Timing::within) backend_.launch(program_.code, index, launch);
        }
        if (timing == Timing::within) backend_.launch(program_.code, binding_, chain);
      }
    }
    return chain.end;
  }

  void place_on_host(Argument* arguments, Handle* kept) {
    // Most leaves are compiled as packed ones, so a strided view is first packed behind the program's own buffers.
    Index bytes = binding_.workspace_bytes;
    void** bases = binding_.bases.items;
    bool has_moved = false;
    for (int leaf = 0, count = program_.leaf_count; leaf < count; ++leaf) {
      void* base = arguments[leaf].data();
      if (must_pack(leaf)) bytes += padded_bytes(*arguments[leaf].block);
      has_moved |= base != bases[leaf];
      bases[leaf] = base;
    }
    const Index room = bytes > 0 ? bytes : 1;
    if (kept != nullptr && (!*kept || (*kept)->size < room)) *kept = Handle::allocate(DType::uint8, {&room, 1});
    if (kept == nullptr) memory_ = backend_.allocate(room);
    auto* workspace = static_cast<std::byte*>(kept != nullptr ? (*kept)->address : memory_.data());
    if (has_moved || workspace != binding_.workspace || bytes > binding_.workspace_bytes) point_into(workspace);
  }

  [[nodiscard]] bool must_pack(int leaf) const {
    const Block* block = arguments_[leaf].block;
    return block != nullptr && !block->packed && !program_.buffers[leaf].keeps_strides;
  }

  static Index padded_bytes(const Block& block) {
    return static_cast<Index>((block.bytes() + cache_line - 1) / cache_line * cache_line);
  }

  /// Packs the strided leaves, and works out the address of every operand.
  void point_into(std::byte* workspace) {
    void** bases = binding_.bases.items;
    std::byte* spare = workspace + binding_.workspace_bytes;
    for (int leaf = 0; leaf < program_.leaf_count; ++leaf) {
      if (!must_pack(leaf)) continue;
      const Block* block = arguments_[leaf].block;
      copy_elements(*block, packed_like(*block, spare));
      bases[leaf] = std::exchange(spare, spare + padded_bytes(*block));
    }
    binding_.workspace = workspace;
    point_operands();
  }

  void point_operands() {
    void** bases = binding_.bases.items;
    for (int i = program_.leaf_count; i < program_.buffers.size; ++i) {
      bases[i] = binding_.workspace + binding_.buffer_offsets[i];
    }
    for (int i = 0; i < program_.operands.size; ++i) {
      binding_.pointers[i] = static_cast<std::byte*>(bases[program_.operands[i].buffer]) + binding_.operand_offsets[i];
    }
    binding_.is_redirected = false;
  }

  [[nodiscard]] Launch launch_of(int index) const {
    const ir::PlanStep& step = program_.steps[index];
    if (program_.has_guards) {
      for (int i = 0; i < step.operands.count; ++i)
        binding_.read_buffers[program_.operands[step.operands.first + i].buffer] = true;
    }
    return {binding_.pointers.items + step.operands.first, binding_.sizes.items + step.sizes.first};
  }

  [[no_unique_address]] B backend_;
  Lease lease_;
  Binding& binding_;
  const Executable<B>& program_;
  const Argument* arguments_;
  typename B::Memory memory_;
  bool has_redirected_ = false;
};

}  // namespace statigrad::detail
