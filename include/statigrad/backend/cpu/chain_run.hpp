#pragma once

#include <cstddef>

#include <statigrad/backend/binding.hpp>
#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/backend/loop_control.hpp>

namespace statigrad::detail::cpu {

/// Runs the members of a chain, block by block. The threads meet at its end, and again if they add up large sums.
class ChainRun {
 public:
  /// Runs a step, and the next as its epilogue if that has a Launch too.
  using Launcher = void (*)(const void* code, int step, const Launch& launch, const Launch* epilogue);

  ChainRun(const Binding& binding, const Chain& chain, const void* code, Launcher launcher)
      : binding_(binding), steps_(binding.program.steps.items), chain_(chain), code_(code), launcher_(launcher) {}

  void run() const {
    if (chain_.threads > 1) release_team = release_all;
    parallel_for(chain_.units, chain_.threads, [this](Index begin, Index end, int thread) {
      std::byte* room = room_of(thread);
      copy_elements(binding_.sizes.items + steps_[chain_.begin].sizes.first, size_count(), sizes_in(room));
      std::byte* sums = room + chain_.sums_from;
      run_halves(room, {begin, end}, thread > 0 ? sums : nullptr, chain_.threads > 1 ? sums + chain_.sum_bytes : sums);
    });
    // The step that closes the loop then finds it at its last iteration.
    if (chain_.is_loop) loop_operand(1) = Iteration(steps_[chain_.end], count(), count() - 1).counter;
    if (chain_.threads == 1 || chain_.sum_bytes == 0) return;
    const int threads = threads_for(4 * chain_.sum_bytes);
    parallel_for(threads, threads, [&](Index /*begin*/, Index /*end*/, int part) {
      for (int thread = 1; thread < chain_.threads; ++thread)
        add_sums(nullptr, room_of(thread) + chain_.sums_from, part, threads);
    });
  }

 private:
  /// What a thread is working on.
  struct Turn {
    std::byte* room;
    Interval units;
    std::byte* sums;
    Iteration iteration;
  };

  static void release_all() noexcept {
    parallel_for(1, available_threads(),
                 [](Index /*begin*/, Index /*end*/, int /*thread*/) { ScratchBlock::free_idle(); });
  }

  [[nodiscard]] std::byte* room_of(int thread) const {
    return binding_.workspace + chain_.first_room + thread * chain_.room_bytes;
  }
  [[nodiscard]] Index* sizes_in(std::byte* room) const { return reinterpret_cast<Index*>(room + chain_.sizes_from); }
  [[nodiscard]] Index size_count() const {
    const ir::Range last = steps_[chain_.end - 1].sizes;
    return last.first + last.count - steps_[chain_.begin].sizes.first;
  }

  [[nodiscard]] Index& loop_operand(int i) const {
    return *static_cast<Index*>(binding_.pointers[steps_[chain_.end].operands.first + i]);
  }
  [[nodiscard]] Index count() const { return chain_.is_loop ? loop_operand(0) : 1; }

  [[nodiscard]] bool is_running(int step) const {
    return binding_.chains.timings[step] == Timing::within && binding_.live_steps[step];
  }

  /// Sums over the rows go to the set `sums`, or without one, to their own buffers. The second half adds to a set of
  /// its own, so that their error grows with the logarithm of the number of blocks.
  [[gnu::noinline]] void run_halves(std::byte* room, Interval units, std::byte* sums, std::byte* spare) const {
    const Index middle = units.begin + divide_up(units.size(), chain_.block) / 2 * chain_.block;
    if (middle == units.begin) return run_block(room, units, sums);
    run_halves(room, {units.begin, middle}, sums, spare);
    run_halves(room, {middle, units.end}, spare, spare + chain_.sum_bytes);
    add_sums(sums, spare, 0, 1);
  }

  [[gnu::noinline]] void run_block(std::byte* room, Interval units, std::byte* sums) const {
    Turn turn{room, units, sums, {}};
    for (Index done = 0, all = count(); done < all; ++done) {
      if (chain_.is_loop) turn.iteration = {steps_[chain_.end], all, done};
      run_steps(turn);
    }
  }

  void run_steps(Turn& turn) const {
    for (int step = chain_.begin; step < chain_.end; ++step) {
      if (!is_running(step)) continue;
      const Launch launch = launch_of(step, turn);
      if (steps_[step].has_epilogue && is_running(step + 1)) {
        const Launch epilogue = launch_of(step + 1, turn);
        launcher_(code_, step++, launch, &epilogue);
      } else {
        launcher_(code_, step, launch, nullptr);
      }
    }
  }

  [[gnu::noinline]] Launch launch_of(int index, Turn& turn) const {
    const ir::PlanStep& step = steps_[index];
    void** operands = reinterpret_cast<void**>(turn.room) + (step.operands.first - steps_[chain_.begin].operands.first);
    for (int i = 0; i < step.operands.count; ++i) operands[i] = address_of(step.operands.first + i, turn);
    Index* sizes = sizes_in(turn.room) + (step.sizes.first - steps_[chain_.begin].sizes.first);
    const Index rows_per_unit = binding_.sizes[step.division.rows] / chain_.units;
    sizes[step.division.rows - step.sizes.first] = turn.units.size() * rows_per_unit;
    return {operands, sizes, turn.units.begin * rows_per_unit};
  }

  void* address_of(int operand, Turn& turn) const {
    const auto [home, bytes, row] = binding_.chains.operands[operand];
    if (home == ChainOperand::inner) return turn.room + chain_.values_from + bytes;
    if (home == ChainOperand::sum) return turn.sums != nullptr ? turn.sums + bytes : binding_.pointers[operand];
    if (home == ChainOperand::counter) return &turn.iteration.counter;
    std::byte* whole =
        row < 0 ? static_cast<std::byte*>(binding_.pointers[operand])
                : row_address(binding_, steps_[chain_.end], row, turn.iteration) + binding_.operand_offsets[operand];
    return whole + turn.units.begin * bytes;
  }

  /// Adds one of so many parts of each sum in the set `from`.
  [[gnu::noinline]] void add_sums(std::byte* sums, const std::byte* from, int part, int parts) const {
    for (int step = chain_.begin; step < chain_.end && chain_.sum_bytes > 0; ++step) {
      const ir::Range operands = steps_[step].operands;
      for (int i = operands.first; i < operands.first + operands.count && is_running(step); ++i) {
        const auto [home, offset, row] = binding_.chains.operands[i];
        if (home != ChainOperand::sum) continue;
        const int buffer = binding_.program.operands[i].buffer;
        const Index bytes = binding_.bytes_of(buffer);
        const Index share = round_up(divide_up(bytes, parts), 64);
        const Index first = lesser(part * share, bytes);
        std::byte* into = sums != nullptr ? sums + offset : static_cast<std::byte*>(binding_.pointers[i]);
        (binding_.program.buffers[buffer].dtype == DType::float32
             ? add<float>
             : add<double>)(into + first, from + offset + first, lesser(share, bytes - first));
      }
    }
  }

  template <class T>
  static void add(void* __restrict into, const void* __restrict from, Index bytes) {
    for (Index i = 0; i < bytes / Index{sizeof(T)}; ++i) static_cast<T*>(into)[i] += static_cast<const T*>(from)[i];
  }

  const Binding& binding_;
  const ir::PlanStep* steps_;
  const Chain& chain_;
  const void* code_;
  Launcher launcher_;
};

}  // namespace statigrad::detail::cpu
