// Splitting work among OpenMP's threads.
#pragma once

#include <statigrad/backend/cpu/float_mode.hpp>
#include <statigrad/support/index.hpp>

#include <exception>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace statigrad::detail::cpu {

/// How many threads a kernel may use: one without OpenMP, or inside a parallel region.
inline int available_threads() {
#if defined(_OPENMP)
  return omp_get_level() > 0 ? 1 : omp_get_max_threads();
#else
  return 1;
#endif
}

/// How many threads are worth waking for about `work` floating-point operations.
inline int threads_for(Index work) {
  constexpr Index least_shared_work = Index{1} << 19;
  return work < least_shared_work ? 1 : available_threads();
}

using RangeFunction = void (*)(const void* body, Index begin, Index end, int thread);

/// The only parallel region of the library, so that it is compiled once.
[[gnu::noinline]] inline void run_shares(Index count, int shares, RangeFunction function, const void* body) {
  const FloatMode::Bits kernel_mode = FloatMode::get();
  // A thread that the region starts inherits the present mode, and keeps it for the host program's own regions.
  const HostMode host_mode;
  // An exception must not leave the region. That of the first share is the one that a single thread would meet.
  std::exception_ptr failure;
  int failed_share = shares;
  // The team is always the whole one, however few the shares: libgomp allocates whenever its size changes.
#if defined(_OPENMP)
#pragma omp parallel for schedule(static, 1)
#endif
  for (int share = 0; share < shares; ++share) {
    const ScopedFloatMode mode(kernel_mode);
    try {
      function(body, count * share / shares, count * (share + 1) / shares, share);
    } catch (...) {
#if defined(_OPENMP)
#pragma omp critical(statigrad_failure)
#endif
      if (share < failed_share) {
        failed_share = share;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// Calls `body(begin, end, thread)` once for each `thread` below `threads`, on consecutive ranges that cover
/// `[0, count)` and depend on nothing but `count` and `threads`. A range may be empty. Exceptions reach the caller.
template <class Body>
void parallel_for(Index count, int threads, const Body& body) {
  if (threads <= 1) {
    body(Index{0}, count, 0);
    return;
  }
  const RangeFunction call = [](const void* erased, Index begin, Index end, int thread) {
    (*static_cast<const Body*>(erased))(begin, end, thread);
  };
  run_shares(count, threads, call, &body);
}

}  // namespace statigrad::detail::cpu
