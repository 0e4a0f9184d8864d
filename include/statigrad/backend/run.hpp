#pragma once

#include <cstddef>
#include <cstring>
#include <optional>
#include <utility>

#include <statigrad/backend/binding.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/tensor/handle.hpp>

namespace statigrad::detail::cpu {

/// One execution of a program. It writes only to its workspace, which holds the results for as long as it lives.
class Run {
 public:
  /// Checks the extents. The arguments must outlive the run. The workspace is the thread's, or else `kept`, which is
  /// allocated if it is too small: a later Run of the same arguments can go on there.
  [[gnu::noinline]] Run(Binding& cached, Argument* arguments, Handle* kept = nullptr)
      : lease_(cached), binding_(*lease_.binding), program_(cached.program), arguments_(arguments) {
    binding_.bind(arguments);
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
    const Index room = greater(bytes, 1);
    if (kept != nullptr && (!*kept || (*kept)->size < room)) *kept = Handle::allocate(DType::uint8, {&room, 1});
    std::byte* workspace = kept != nullptr ? static_cast<std::byte*>((*kept)->data) : scratch_.emplace(room).data();
    if (has_moved || workspace != binding_.workspace || bytes > binding_.workspace_bytes) point_into(workspace);
  }

  [[nodiscard]] const Executable& program() const { return program_; }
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

  /// Runs the steps from `first` up to `last`, neither of which is inside a loop.
  [[gnu::noinline]] void execute(int first, int last) {
    execute(first, last, [this](int index) { return perform(index); });
  }

  /// The same through a function that does as `perform` does.
  void execute(int first, int last, const auto& step) {
    if (binding_.is_redirected && !has_redirected_) point_operands();
    if (!binding_.knows_live_steps) find_live_steps();
    if (program_.has_guards)
      std::memset(binding_.read_buffers.items, 0, static_cast<std::size_t>(binding_.read_buffers.size));
    const FlushDenormals mode;
    for (int index = first; index < last;) index = binding_.live_steps[index] ? step(index) : index + 1;
  }

  /// Runs one step, and returns the next.
  int perform(int index) {
    const ir::PlanStep& step = program_.steps[index];
    Launch launch = launch_of(index);
    if (step.has_epilogue && binding_.live_steps[index + 1]) {
      const Kernel& map = program_.kernels[index + 1];
      const Launch next = launch_of(index + 1);
      Epilogue epilogue{map.rows, next.operands, next.sizes, map.rank == 1 ? 1 : next.sizes[1]};
      launch.finish = {Epilogue::run, &epilogue};
      program_.kernels[index].run(launch);
      return index + 2;
    }
    if (step.form == ir::StepForm::kernel || step.form == ir::StepForm::map) {
      program_.kernels[index].run(launch);
      return index + 1;
    }
    return control_loop(step, launch, index);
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

  struct Epilogue {
    Rows rows;
    void* const* operands;
    const Index* sizes;
    Index row_size;

    static void run(void* context, Index begin, Index end) {
      const Epilogue& self = *static_cast<const Epilogue*>(context);
      self.rows(self.operands, self.sizes, begin / self.row_size, end / self.row_size);
    }
  };

  [[nodiscard]] bool must_pack(int leaf) const {
    const Block* block = arguments_[leaf].block;
    return block != nullptr && !block->packed && !program_.buffers[leaf].keeps_strides;
  }

  static Index padded_bytes(const Block& block) { return round_up(static_cast<Index>(block.bytes()), 64); }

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
    return {binding_.pointers.items + step.operands.first, binding_.sizes.items + step.sizes.first, {}};
  }

  static int control_loop(const ir::PlanStep& step, const Launch& launch, int index) {
    Index& iteration = *launch.operand<Index>(1);
    if (step.form == ir::StepForm::read_row || step.form == ir::StepForm::write_row) {
      const Index bytes = launch.sizes[0];
      const bool reads = step.form == ir::StepForm::read_row;
      std::memcpy(launch.operand<std::byte>(2) + (reads ? 0 : iteration * bytes),
                  launch.operand<std::byte>(0) + (reads ? iteration * bytes : 0), static_cast<std::size_t>(bytes));
      return index + 1;
    }
    const Index count = *launch.operand<Index>(0);
    if (step.form == ir::StepForm::loop_begin) {
      iteration = step.is_reversed ? count - 1 : 0;
      return (count > 0 ? index : step.partner) + 1;
    }
    iteration += step.is_reversed ? -1 : 1;
    return (iteration >= 0 && iteration < count ? step.partner : index) + 1;
  }

  [[gnu::cold, gnu::noinline]] void find_live_steps() {
    for (bool& needed : binding_.needed_buffers) needed = false;
    for (bool& live : binding_.live_steps) live = false;
    for (int i = 0; i < program_.results.size; ++i) {
      binding_.needed_buffers[program_.results[i].buffer] = !binding_.unwanted_results[i];
    }
    // A loop's carry is read before it is written, so one backward pass is not always enough.
    for (bool again = true; again;) {
      again = false;
      for (int index = program_.steps.size - 1; index >= 0; --index) {
        const ir::BufferRef* operands = program_.operands.items + program_.steps[index].operands.first;
        const int count = program_.steps[index].operands.count;
        bool is_needed = false;
        for (int i = 0; i < count; ++i) {
          is_needed = is_needed || (operands[i].is_written && binding_.needed_buffers[operands[i].buffer]);
        }
        is_needed = is_needed || program_.steps[index].form == ir::StepForm::loop_end;
        if (!is_needed || binding_.live_steps[index]) continue;
        binding_.live_steps[index] = again = true;
        for (int i = 0; i < count; ++i) binding_.needed_buffers[operands[i].buffer] = true;
      }
    }
    binding_.knows_live_steps = true;
  }

  Lease lease_;
  Binding& binding_;
  const Executable& program_;
  const Argument* arguments_;
  std::optional<Scratch<std::byte>> scratch_;
  bool has_redirected_ = false;
};

}  // namespace statigrad::detail::cpu
