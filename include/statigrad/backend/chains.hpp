#pragma once

#include <cstdint>

#include <statigrad/backend/chain_finder.hpp>
#include <statigrad/plan/memory.hpp>

// The size of each chain's blocks, and its memory. A value that never leaves its chain needs room for one block only.
namespace statigrad::detail {

/// Each thread has a room in the workspace. It holds, from the given bytes on: the operands' addresses, the sizes, one
/// block of each inner value, and `levels` sets of partial sums.
struct Chain {
  int begin = 0;
  int end = 0;
  int threads = 1;
  bool is_loop = false;  ///< The step `end` closes a loop, all of whose iterations the chain runs.
  int levels = 0;
  Index units = 0;
  Index block = 0;  ///< In units.
  Index first_room = 0;
  Index room_bytes = 0;
  Index sizes_from = 0;
  Index values_from = 0;
  Index sums_from = 0;
  Index sum_bytes = 0;  ///< Of one set.
};

/// Where a block finds an operand of a member.
struct ChainOperand {
  enum Home : std::uint8_t { outer, inner, sum, counter };

  Home home = outer;
  /// From one unit to the next, or from the start of the inner values, or from that of a set of sums.
  Index bytes = 0;
  int row = -1;  ///< Which of the loop's rows it lies in, if the chain moves that itself.
};

class Chains {
 public:
  List<Chain> all;
  List<int> begun_by;  ///< For each step, 1 + the number of the chain that it begins, or 0.
  List<Timing> timings;
  List<ChainOperand> operands;

  [[gnu::cold]] explicit Chains(const ir::Tables& program)
      : all(program.steps.size / 2),
        begun_by(program.steps.size),
        timings(program.steps.size),
        operands(program.operands.size),
        buffers_(program.buffers.size + all.size),
        inner_(buffers_.size),
        bytes_(buffers_.size),
        inner_bytes_(buffers_.size),
        offsets_(buffers_.size),
        sorted_(buffers_.size),
        uses_(buffers_.size) {}

  /// Finds the chains for this many threads, or none for 0. Sets each buffer's offset, and returns the workspace's
  /// size. The offset of an inner value is of no use.
  [[gnu::cold, gnu::noinline]] Index lay_out(const SizedPlan& plan, const Index* operand_offsets, int threads,
                                             Index* buffer_offsets) {
    const int count = plan.program.buffers.size;
    for (int i = 0; i < count; ++i) {
      buffers_[i] = plan.program.buffers[i];
      bytes_[i] = plan.bytes[i];
    }
    for (int& number : begun_by) number = 0;
    int found = 0;
    ChainFinder finder(plan, threads, timings.items, uses_.items);
    for (int begin = 0; threads > 0 && begin < begun_by.size;) {
      const bool is_found = finder.find(begin);
      if (Chain chain{begin, finder.end, threads, finder.is_loop}; is_found && choose_block(chain, finder)) {
        fill_room(chain, plan, operand_offsets);
        if (chain.is_loop) find_moving_operands(chain, plan.program);
        buffers_[count + found] = {{}, DType::uint8, begin, chain.end - 1};
        bytes_[count + found] = chain.threads * chain.room_bytes;
        all[found] = chain;
        begun_by[begin] = ++found;
      }
      begin = finder.end > begin ? finder.end : begin + 1;
    }
    const Index total = ir::assign_offsets(buffers_.items, count + found, bytes_.items, offsets_.items, sorted_.items);
    for (int i = 0; i < count; ++i) buffer_offsets[i] = offsets_[i];
    for (int i = 0; i < found; ++i) all[i].first_room = offsets_[count + i];
    return total;
  }

 private:
  static Index whole_lines(Index bytes) { return divide_up(bytes, 64) * 64; }

  /// Returns whether the chain is worth having.
  static bool choose_block(Chain& chain, const ChainFinder& finder) {
    // The operands of a few steps in a row fit the second-level cache. But a block must repay what is done for each
    // anew, such as packing weights and adding up their gradients.
    constexpr Index step_bytes = Index{1} << 18;
    constexpr Index repayment = 24;
    const Index unit_bytes = divide_up(finder.traffic.divided, finder.units);
    const Index cached = step_bytes * finder.launches;
    const Index wanted =
        divide_up(cached > repayment * finder.traffic.whole ? cached : repayment * finder.traffic.whole,
                  unit_bytes > 0 ? unit_bytes : 1);
    const Index share = divide_up(finder.units, chain.threads);
    const Index blocks = share > wanted ? share / wanted : 1;
    chain.units = finder.units;
    chain.block = divide_up(share, blocks);
    // Whole tiles of a product, and whole vectors.
    if (blocks > 1 && chain.block > 96) chain.block = divide_up(chain.block, 48) * 48;
    for (Index reach = 1; reach < blocks; reach *= 2) ++chain.levels;
    chain.levels += chain.threads > 1 ? 1 : 0;
    return chain.levels > 0;
  }

  [[gnu::cold]] void fill_room(Chain& chain, const SizedPlan& plan, const Index* operand_offsets) {
    const ir::Tables& program = plan.program;
    const auto for_each_operand = [&](const auto& visit) {
      for (int index = chain.begin; index < chain.end; ++index) {
        const ir::PlanStep& step = program.steps[index];
        for (int i = 0; i < step.operands.count; ++i)
          visit(step.operands.first + i, timings[index] == Timing::within ? plan.span_of(step, i) : 0, timings[index]);
      }
    };
    for (int i = 0; i < program.buffers.size; ++i) {
      const bool is_inside = buffers_[i].first_step >= chain.begin && buffers_[i].last_step < chain.end;
      inner_[i] = is_inside ? buffers_[i] : ir::Buffer{};
      inner_bytes_[i] = plan.bytes[i] / chain.units * chain.block;
    }
    for_each_operand([&](int operand, Index span, Timing /*timing*/) {
      if (span != plan.bytes[plan.space_of(operand)] || span == 0) inner_[plan.space_of(operand)].first_step = -1;
    });
    const Index value_bytes =
        ir::assign_offsets(inner_.items, program.buffers.size, inner_bytes_.items, offsets_.items, sorted_.items);

    for_each_operand([&](int operand, Index span, Timing timing) {
      const int space = plan.space_of(operand);
      ir::Buffer& buffer = buffers_[space];
      if (inner_[space].first_step >= 0) {
        operands[operand] = {ChainOperand::inner, offsets_[space] + operand_offsets[operand]};
        buffer.first_step = -1;
        return;
      }
      operands[operand] = {ChainOperand::outer, span / chain.units};
      if (timing == Timing::within && span == 0 && program.operands[operand].is_written) {
        operands[operand] = {ChainOperand::sum, chain.sum_bytes};
        chain.sum_bytes += whole_lines(plan.bytes[space]);
      }
      // The steps take turns, so what one of them uses must last through all.
      if (buffer.first_step > chain.begin) buffer.first_step = chain.begin;
      if (buffer.last_step < chain.end - 1) buffer.last_step = chain.end - 1;
    });

    const ir::PlanStep& first = program.steps[chain.begin];
    const ir::PlanStep& last = program.steps[chain.end - 1];
    chain.sizes_from = Index{sizeof(void*)} * (last.operands.first + last.operands.count - first.operands.first);
    chain.values_from = whole_lines(chain.sizes_from +
                                    Index{sizeof(Index)} * (last.sizes.first + last.sizes.count - first.sizes.first));
    chain.sums_from = chain.values_from + value_bytes;
    chain.room_bytes = chain.sums_from + chain.levels * chain.sum_bytes;
  }

  /// Each block is at an iteration of its own, so it cannot use the binding's counter and rows.
  [[gnu::cold]] void find_moving_operands(const Chain& chain, const ir::Tables& program) {
    const ir::PlanStep& closing = program.steps[chain.end];
    const ir::BufferRef* own = &program.operands[closing.operands.first];
    for (int i = program.steps[chain.begin].operands.first; i < closing.operands.first; ++i) {
      if (program.operands[i].buffer == own[1].buffer) operands[i].home = ChainOperand::counter;
      for (int row = 0; row < closing.sizes.count; ++row) {
        if (program.operands[i].buffer == own[ir::loop_operands + 2 * row + 1].buffer) operands[i].row = row;
      }
    }
  }

  // Each has one more entry for the rooms of each chain.
  List<ir::Buffer> buffers_;
  List<ir::Buffer> inner_;
  List<Index> bytes_;
  List<Index> inner_bytes_;
  List<Index> offsets_;
  List<int> sorted_;
  List<std::uint8_t> uses_;
};

}  // namespace statigrad::detail
