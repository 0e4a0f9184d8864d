#pragma once

#include <cstddef>

#include <statigrad/backend/cpu/pairwise.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/threads.hpp>

// Shares a fused loop's rows among threads. It is no template, so a program has one copy for all its loops.
namespace statigrad::detail::cpu {

class MapDriver {
 public:
  MapDriver(const MapLoop& loop, const Launch& launch) : loop_(loop), launch_(launch), rows_(launch.sizes[0]) {}

  [[gnu::noinline]] void run() const {
    Index copied = 0;  // The elements of the tables that each thread would need for itself.
    for (int i = 0; i < loop_.reduced_count; ++i) {
      const Reduced& output = loop_.reduced[i];
      const Index count = loop_.count_of(output, launch_.sizes);
      output.reset(launch_.operands[output.operand], count);
      if (output.table_size > 0 && loop_.stride(launch_.sizes, output.operand, 0) == 0) copied += count;
    }
    Index size = rows_;
    for (int axis = 1; axis < loop_.rank; ++axis) size *= launch_.sizes[axis];
    if (size == 0) return;
    int threads = loop_.is_serial ? 1 : threads_for(2 * size * loop_.instructions);
    if (copied > 0) threads = static_cast<int>(lesser(threads, 1 + size / (4 * copied)));
    if (loop_.reduced_count > 0 && (threads > 1 || !Pairwise(loop_).is_short(launch_.sizes))) {
      reduce_in_parts(threads);
    } else {
      split(threads, [&](Index begin, Index end, int) { loop_.rows(launch_.operands, launch_.sizes, begin, end); });
    }
  }

 private:
  void split(int threads, const auto& body) const {
    const Index unit = loop_.rank == 1 ? 64 : 1;
    parallel_for(divide_up(rows_, unit), threads, [&](Index begin, Index end, int thread) {
      body(lesser(begin * unit, rows_), lesser(end * unit, rows_), thread);
    });
  }

  /// Each thread reduces into outputs of its own, and those are added up in order, so the result is repeatable.
  void reduce_in_parts(int threads) const {
    const Pairwise pairwise(loop_);
    const Index size_count = loop_.size_count;
    const Index size_bytes = round_up(size_count * Index{sizeof(Index)}, 64);
    const Index part_bytes = threads > 1 ? pairwise.part_bytes(across_threads, launch_.sizes) : 0;
    const Index bytes = size_bytes + part_bytes + pairwise.spare_bytes(launch_.sizes);
    const Scratch<std::byte> memory(bytes * threads);
    const Scratch<void* const*> parts(threads);
    split(threads, [&](Index begin, Index end, int thread) {
      auto* const sizes = reinterpret_cast<Index*>(memory.data() + bytes * thread);
      std::byte* spare = memory.data() + bytes * thread + size_bytes;
      copy_elements(launch_.sizes, size_count, sizes);
      sizes[0] = end - begin;
      parts.data()[thread] =
          thread == 0 ? launch_.operands : pairwise.part(launch_.operands, sizes, across_threads, begin, spare);
      if (begin < end) pairwise.run(parts.data()[thread], sizes, spare);
    });
    for (int thread = 1; thread < threads; ++thread)
      pairwise.merge(launch_.operands, parts.data()[thread], launch_.sizes, across_threads);
  }

  const MapLoop& loop_;
  const Launch& launch_;
  Index rows_;
};

}  // namespace statigrad::detail::cpu
