#ifndef STATIGRAD_ISA

#include <algorithm>
#include <string>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/plan/matrix_geometry.hpp>
#include <statigrad/support/error.hpp>
#include <statigrad/support/floats.hpp>

#define STATIGRAD_KERNELS "linalg/batch.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Going through a batch of matrices, and naming the one at fault.
namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg {

using Batch = ir::BatchGeometry<Index>;

/// Calls `body(matrix, room)` for each matrix, which takes about `work` operations and room for `room_size` elements.
/// Even one large matrix opens a parallel region. Eigen then opens none, whose threads would keep the kernels' mode.
template <class T, class Body>
void for_each_matrix(Index count, Index work, Index room_size, const Body& body) {
  constexpr Index least_work = 256;  // Branches and divisions set the pace of a small matrix.
  const int threads = threads_for(count * (work + least_work));
  const Index stride = round_up(room_size, line_elements<T>);
  const Scratch<T> rooms(lesser(threads, count) * stride);
  const Index shares = lesser(threads, count);
  parallel_for(threads, threads, [&](Index, Index, int share) {
    if (share >= shares) return;
    T* const room = rooms.data() + share * stride;
    for (Index matrix = count * share / shares, end = count * (share + 1) / shares; matrix < end; ++matrix) {
      body(matrix, room);
    }
  });
}

/// Throws, as in "solve: the matrix at [1, 2] of the batch is singular".
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse_matrix(const char* op, const Batch batch, Index matrix,
                                                          const Parts&... fault) {
  if (batch.rank == 0) fail(op, ": the matrix ", fault...);
  Index place[ir::max_batch_rank]{};
  for (Index axis = batch.rank - 1; axis >= 0; matrix /= batch.extents[axis--]) {
    place[axis] = matrix % batch.extents[axis];
  }
  fail(op, ": the matrix at ", Extents{place, static_cast<int>(batch.rank)}, " of the batch ", fault...);
}

/// The largest magnitude among some numbers. It is NaN if one of them is, even under -ffast-math.
template <class T>
T largest_magnitude(const T* numbers, Index count) {
  BitsOf<T> largest = 0;
  for (Index i = 0; i < count; ++i) largest = std::max(largest, magnitude_bits(numbers[i]));
  return __builtin_bit_cast(T, largest);
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg
#endif
