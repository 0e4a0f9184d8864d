// Splitting work among OpenMP's threads, and the floating-point mode that they run in.
#pragma once

#include <statigrad/support/index.hpp>

#include <cstdint>
#include <exception>

#if defined(_OPENMP)
#include <omp.h>
#endif
#if defined(__SSE__)
#include <xmmintrin.h>
#endif

namespace statigrad::detail::cpu {

/// The processor's floating-point control register, which each thread has its own copy of.
struct FloatMode {
#if defined(__SSE__)
  using Bits = unsigned;
  static constexpr Bits flush_denormals = 0x8040;  // flush-to-zero and denormals-are-zero
  static Bits get() { return _mm_getcsr(); }
  static void set(Bits bits) { _mm_setcsr(bits); }
#elif defined(__aarch64__)
  using Bits = std::uint64_t;
  static constexpr Bits flush_denormals = Bits{1} << 24;
  static Bits get() {
    Bits bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set(Bits bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  using Bits = unsigned;
  static constexpr Bits flush_denormals = 0;
  static Bits get() { return 0; }
  static void set(Bits /*bits*/) {}
#endif
};

/// Puts this thread in a floating-point mode until the end of the scope.
class ScopedFloatMode {
 public:
  /// Of the present mode, the bits in `kept` stay.
  explicit ScopedFloatMode(FloatMode::Bits mode, FloatMode::Bits kept = 0) {
    FloatMode::set(mode | (previous_ & kept));
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() { FloatMode::set(previous_); }

 private:
  FloatMode::Bits previous_ = FloatMode::get();
};

/// Treats denormal numbers, which can be a hundred times slower than others, as zero until the end of the scope.
class FlushDenormals {
  ScopedFloatMode mode_{FloatMode::flush_denormals, ~FloatMode::Bits{0}};
};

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
  const FloatMode::Bits callers_mode = FloatMode::get();
  // An exception must not leave the region. That of the first share is the one that a single thread would meet.
  std::exception_ptr failure;
  int failed_share = shares;
  // The team is always the whole one, however few the shares: libgomp allocates whenever its size changes.
#if defined(_OPENMP)
#pragma omp parallel for schedule(static, 1)
#endif
  for (int share = 0; share < shares; ++share) {
    const ScopedFloatMode mode(callers_mode);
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
