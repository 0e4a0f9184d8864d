#pragma once

#include <cstdint>
#include <utility>

#include <statigrad/plan/tables.hpp>

// A chain is a run of steps that all treat the rows of their operands apart, as the layers of a network treat the
// examples of a batch. So the whole chain can run on one block of rows after another, and each thread on rows of its
// own. If a chain is the whole body of a loop, each block goes through all the iterations at once. Chains are found
// when the extents are known, because they pay only on large operands.
namespace statigrad::detail {

/// When a step runs, if it lies among those of a chain.
enum class Timing : std::uint8_t { before, within, after };

/// A plan, with the numbers that its Binding has worked out.
struct SizedPlan {
  const ir::Tables& program;
  const Index* sizes;
  const Index* bytes;  ///< Of each buffer.

  /// The first of the buffers that overwrite one another.
  [[nodiscard]] int space_of(int operand) const {
    const int buffer = program.operands[operand].buffer;
    return program.buffers[buffer].overwrites >= 0 ? program.buffers[buffer].overwrites : buffer;
  }

  [[nodiscard]] bool is_epilogue(int step) const { return step > 0 && program.steps[step - 1].has_epilogue; }
  [[nodiscard]] Index rows_of(const ir::PlanStep& step) const { return sizes[step.division.rows]; }

  /// How many bytes of its operand `i` a step passes in all its rows.
  [[nodiscard]] Index span_of(const ir::PlanStep& step, int i) const {
    const Index pitch = sizes[step.division.pitches + i * step.division.spacing];
    return rows_of(step) * pitch * size_of(program.buffers[space_of(step.operands.first + i)].dtype);
  }
};

/// The bytes of a step's operands.
struct Traffic {
  Index divided = 0;
  Index widest = 0;  ///< Of the largest that is divided.
  Index whole = 0;   ///< Of those that each block reads or writes in full.
  Index summed = 0;  ///< Of those that it writes in full.
};

class ChainFinder {
 public:
  /// Smaller operands stay in the cache anyway, and do not repay a second thread.
  static constexpr Index least_bytes = Index{1} << 16;
  /// The iterations of a loop add up, so there a thread's part of an operand may be as small as this.
  static constexpr Index least_row_bytes = Index{1} << 11;

  int end = 0;
  Index units = 0;  ///< Into how many equal parts the rows of every member divide.
  int launches = 0;
  Traffic traffic;  ///< Of all members.
  bool is_loop = false;

  /// `uses` is room for a byte for each buffer.
  ChainFinder(const SizedPlan& plan, int threads, Timing* timings, std::uint8_t* uses)
      : plan_(plan), threads_(threads), timings_(timings), uses_(uses) {}

  /// Finds the chain that begins with a step, and sets the timing of each of its steps. Says whether there is one.
  [[gnu::cold]] bool find(int begin) {
    return (begin > 0 && plan_.program.steps[begin - 1].form == ir::StepForm::loop_begin && find_loop(begin)) ||
           find_run(begin);
  }

 private:
  static constexpr Index most_summed_bytes = Index{1} << 22;  // Each thread has several copies of them.

  void start(int begin, bool as_loop) {
    end = begin;
    units = largest_ = launches = 0;
    traffic = {};
    is_loop = as_loop;
    for (int i = 0; i < plan_.program.buffers.size; ++i) uses_[i] = 0;
  }

  /// No row may depend on another, even in a later iteration, and the count must be known at the start.
  [[gnu::cold]] bool find_loop(int begin) {
    const ir::Tables& program = plan_.program;
    const ir::PlanStep& opening = program.steps[begin - 1];
    const ir::PlanStep& closing = program.steps[opening.partner];
    start(begin, true);
    for (; end < opening.partner; ++end) {
      if (!program.steps[end].is_launched() || !may_join(program.steps[end])) return false;
      join(end);
    }
    const ir::BufferRef& count = program.operands[opening.operands.first];
    const ir::BufferRef& later_count = program.operands[closing.operands.first];
    const Index length = plan_.sizes[opening.sizes.first];
    return count.buffer == later_count.buffer && count.offset == later_count.offset && traffic.summed == 0 &&
           traffic.widest >= threads_ * least_row_bytes && length >= divide_up(8 * least_bytes, traffic.divided);
  }

  [[gnu::cold]] bool find_run(int begin) {
    start(begin, false);
    for (int index = begin; index < plan_.program.steps.size; ++index) {
      const ir::PlanStep& step = plan_.program.steps[index];
      if (!step.is_launched()) break;
      const bool is_epilogue = plan_.is_epilogue(index);
      const Index bytes = largest_operand(step);
      if (index == begin && (is_epilogue || bytes < least_bytes)) break;
      // Only small steps may leave their place: large ones would keep more memory alive.
      const bool may_move = 8 * bytes <= largest_;
      if (may_move && is_free(step, Timing::before)) {
        timings_[index] = Timing::before;
      } else if (may_join(step)) {
        join(index);
        largest_ = bytes > largest_ ? bytes : largest_;
        end = index + (step.has_epilogue ? 2 : 1);
      } else if (may_move || is_epilogue) {
        note(step, timings_[index] = Timing::after);
      } else {
        break;
      }
    }
    return launches > 1;
  }

  /// What the steps so far do with a buffer.
  enum Use : std::uint8_t {
    reads_rows = 1,
    writes_rows = 2,
    reads_all = 4,
    reads_after = 8,
    writes_after = 16,  ///< As a sum over the rows does, which is complete only then.
    any = 31,
  };

  [[nodiscard]] Index largest_operand(const ir::PlanStep& step) const {
    Index largest = 0;
    for (int i = 0; i < step.operands.count; ++i) {
      const Index bytes = plan_.bytes[plan_.space_of(step.operands.first + i)];
      largest = bytes > largest ? bytes : largest;
    }
    return largest;
  }

  /// What is written to one row of a stack may be read through another in the next iteration.
  [[nodiscard]] int memory_of(int operand) const {
    const int space = plan_.space_of(operand);
    return is_loop ? ir::owner_of(plan_.program.buffers.items, space) : space;
  }

  /// Operands that pass their whole buffer give each part of the rows the same part of it.
  [[nodiscard, gnu::cold]] Use use_of(const ir::PlanStep& step, int i, Timing timing) const {
    const bool is_written = plan_.program.operands[step.operands.first + i].is_written;
    if (timing != Timing::within) return is_written ? writes_after : reads_after;
    const Index span = plan_.span_of(step, i);
    if (span == plan_.bytes[plan_.space_of(step.operands.first + i)]) return is_written ? writes_rows : reads_rows;
    return !is_written ? reads_all : span == 0 ? writes_after : any;
  }

  /// The earlier uses of a buffer that a step must not overtake. A member overtakes the other members' later rows.
  static unsigned clashes_of(Use use) {
    if (use == reads_rows) return writes_after;
    if (use == writes_rows) return reads_all | reads_after | writes_after;
    return use == reads_all || use == reads_after ? unsigned{writes_rows | writes_after} : unsigned{any};
  }

  [[nodiscard, gnu::cold]] bool is_free(const ir::PlanStep& step, Timing timing) const {
    for (int i = 0; i < step.operands.count; ++i) {
      const Use use = use_of(step, i, timing);
      const int memory = memory_of(step.operands.first + i);
      unsigned others = uses_[memory];
      for (int k = 0; k < i && timing == Timing::within; ++k)
        others |= memory_of(step.operands.first + k) == memory ? unsigned{use_of(step, k, timing)} : 0U;
      if (use == any || (others & clashes_of(use)) != 0) return false;
    }
    return true;
  }

  void note(const ir::PlanStep& step, Timing timing) {
    for (int i = 0; i < step.operands.count; ++i) uses_[memory_of(step.operands.first + i)] |= use_of(step, i, timing);
  }

  [[nodiscard]] Index units_with(const ir::PlanStep& step) const {
    Index divisor = plan_.rows_of(step);
    for (Index rest = units; rest != 0;) divisor = std::exchange(rest, divisor % rest);
    return divisor;
  }

  [[nodiscard, gnu::cold]] bool may_join(const ir::PlanStep& step) const {
    if (step.division.rows < 0 || plan_.rows_of(step) == 0) return false;
    const Index parts = units_with(step);
    const Index idle = (threads_ - parts % threads_) % threads_;
    const Traffic own = traffic_of(step);
    // With a few rows for large weights, threads do better to divide the weights, as the kernel alone would.
    const bool is_mostly_weights =
        own.whole > 4 * least_bytes && own.whole > own.divided && plan_.rows_of(step) < 64 * threads_;
    return parts > 1 && 8 * idle <= parts && !is_mostly_weights && traffic.summed + own.summed <= most_summed_bytes &&
           is_free(step, Timing::within);
  }

  [[nodiscard, gnu::cold]] Traffic traffic_of(const ir::PlanStep& step) const {
    Traffic own;
    for (int i = 0; i < step.operands.count; ++i) {
      const Index span = plan_.span_of(step, i);
      const Index whole = span == 0 ? plan_.bytes[plan_.space_of(step.operands.first + i)] : 0;
      own.divided += span < 0 ? -span : span;
      own.widest = span > own.widest ? span : own.widest;
      own.whole += whole;
      own.summed += plan_.program.operands[step.operands.first + i].is_written ? whole : 0;
    }
    return own;
  }

  [[gnu::cold]] void join(int index) {
    const ir::PlanStep& step = plan_.program.steps[index];
    units = units_with(step);
    launches += plan_.is_epilogue(index) ? 0 : 1;
    note(step, timings_[index] = Timing::within);
    const Traffic own = traffic_of(step);
    traffic = {traffic.divided + own.divided, own.widest > traffic.widest ? own.widest : traffic.widest,
               traffic.whole + own.whole, traffic.summed + own.summed};
  }

  const SizedPlan& plan_;
  int threads_;
  Timing* timings_;
  std::uint8_t* uses_;
  Index largest_ = 0;
};

}  // namespace statigrad::detail
