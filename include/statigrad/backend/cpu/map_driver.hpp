#pragma once

#include <cstddef>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/backend/launch.hpp>

// Shares a fused loop's rows among threads. It is no template, so a program has one copy for all its loops.
namespace statigrad::detail::cpu {

/// Runs a fused loop for part of its outermost axis.
using Rows = void (*)(void* const* operands, const Index* sizes, Index begin, Index end);

/// An output that a loop reduces into.
struct Reduced {
  int operand = 0;
  Index element_bytes = 0;
  void (*reset)(void* values, Index count) = nullptr;
  void (*merge)(void* into, const void* from, Index count) = nullptr;
};

struct MapLoop {
  Rows rows;
  int rank;
  int operands;
  int instructions;
  bool is_serial;
  const Reduced* reduced;
  int reduced_count;
};

class MapDriver {
 public:
  MapDriver(const MapLoop& loop, const Launch& launch) : loop_(loop), launch_(launch), rows_(launch.sizes[0]) {
    for (int axis = 1; axis < loop.rank; ++axis) row_size_ *= launch.sizes[axis];
  }

  [[gnu::noinline]] void run() const {
    Index shared_bytes = 0;
    for (int i = 0; i < loop_.reduced_count; ++i) {
      const Reduced& output = loop_.reduced[i];
      output.reset(launch_.operands[output.operand], count_of(output));
      shared_bytes += partial_bytes(output);
    }
    if (rows_ == 0 || row_size_ == 0) return;
    const int threads = loop_.is_serial ? 1 : threads_for(2 * rows_ * row_size_ * loop_.instructions);
    if (shared_bytes > 0 && (threads > 1 || rows_ > block_rows())) {
      reduce_in_blocks(threads, shared_bytes);
    } else {
      split(threads, [&](Index begin, Index end, int) { loop_.rows(launch_.operands, launch_.sizes, begin, end); });
    }
  }

 private:
  [[nodiscard]] const Index* strides_of(const Reduced& output) const {
    return launch_.sizes + Index{loop_.rank} * (1 + output.operand);
  }

  [[nodiscard]] Index count_of(const Reduced& output) const {
    Index count = 1;
    for (int axis = 0; axis < loop_.rank; ++axis) count *= strides_of(output)[axis] != 0 ? launch_.sizes[axis] : 1;
    return count;
  }

  /// The room for a copy of an output that all rows add to; 0 if each row has its own part of it.
  [[nodiscard]] Index partial_bytes(const Reduced& output) const {
    return strides_of(output)[0] == 0 ? round_up(count_of(output) * output.element_bytes, 64) : 0;
  }

  [[nodiscard]] Index block_rows() const { return greater(64, 16384 / row_size_); }

  void split(int threads, const auto& body) const {
    const Index unit = loop_.rank == 1 ? 64 : 1;
    parallel_for(divide_up(rows_, unit), threads,
                 [&](Index begin, Index end, int thread) { body(begin * unit, lesser(end * unit, rows_), thread); });
  }

  /// Calls `visit(output, offset)` for each output that all rows add to, with its place among the copies.
  void for_each_shared(const auto& visit) const {
    Index offset = 0;
    for (int i = 0; i < loop_.reduced_count; ++i) {
      if (partial_bytes(loop_.reduced[i]) > 0) visit(loop_.reduced[i], offset);
      offset += partial_bytes(loop_.reduced[i]);
    }
  }

  /// Blocks are summed into their thread's total, and the totals in order. That keeps long sums accurate and
  /// repeatable.
  void reduce_in_blocks(int threads, Index shared_bytes) const {
    const Scratch<std::byte> copies(2 * shared_bytes * threads);
    const Scratch<void*> tables(Index{loop_.operands} * threads);
    split(threads, [&](Index begin, Index end, int thread) {
      std::byte* total = copies.data() + 2 * shared_bytes * thread;
      std::byte* block = total + shared_bytes;
      void** operands = tables.data() + Index{loop_.operands} * thread;
      for (int i = 0; i < loop_.operands; ++i) operands[i] = launch_.operands[i];
      for_each_shared([&](const Reduced& output, Index at) {
        output.reset(total + at, count_of(output));
        operands[output.operand] = block + at;
      });
      for (Index row = begin; row < end; row += block_rows()) {
        for_each_shared([&](const Reduced& output, Index at) { output.reset(block + at, count_of(output)); });
        loop_.rows(operands, launch_.sizes, row, lesser(row + block_rows(), end));
        for_each_shared(
            [&](const Reduced& output, Index at) { output.merge(total + at, block + at, count_of(output)); });
      }
    });
    for (int thread = 0; thread < threads; ++thread) {
      for_each_shared([&](const Reduced& output, Index at) {
        output.merge(launch_.operands[output.operand], copies.data() + 2 * shared_bytes * thread + at,
                     count_of(output));
      });
    }
  }

  const MapLoop& loop_;
  const Launch& launch_;
  Index rows_;
  Index row_size_ = 1;
};

}  // namespace statigrad::detail::cpu
