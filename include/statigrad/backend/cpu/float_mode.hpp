#pragma once

#include <cstdint>
#include <utility>

#if defined(__SSE__)
#include <xmmintrin.h>
#endif

// Kernels run in a floating-point mode of their own, and the host program never sees it. They round to nearest. They
// treat denormal numbers, which can be a hundred times slower than others, as zero. And they raise no trap, because
// they compute with lanes that hold no element, and both sides of a choice.
namespace statigrad::detail::cpu {

/// The processor's floating-point control register, which each thread has its own copy of.
struct FloatMode {
#if defined(__SSE__)
  using Bits = unsigned;
  static constexpr Bits flush_denormals = 0x8040;  // flush-to-zero and denormals-are-zero
  static constexpr Bits of_kernels = flush_denormals | _MM_MASK_MASK;
  static Bits get() { return _mm_getcsr(); }
  static void set(Bits bits) { _mm_setcsr(bits); }
#elif defined(__aarch64__)
  using Bits = std::uint64_t;
  static constexpr Bits flush_denormals = Bits{1} << 24;
  static constexpr Bits of_kernels = flush_denormals;
  static Bits get() {
    Bits bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set(Bits bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  using Bits = unsigned;
  static constexpr Bits flush_denormals = 0;
  static constexpr Bits of_kernels = 0;
  static Bits get() { return 0; }
  static void set(Bits /*bits*/) {}
#endif
};

/// Puts this thread in a floating-point mode until the end of the scope.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(FloatMode::Bits mode) { FloatMode::set(mode); }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() { FloatMode::set(previous_); }

  [[nodiscard]] FloatMode::Bits previous() const { return previous_; }

 private:
  FloatMode::Bits previous_ = FloatMode::get();
};

/// The mode of kernels, until the end of the scope.
class KernelMode {
 public:
  KernelMode() = default;
  KernelMode(const KernelMode&) = delete;
  KernelMode& operator=(const KernelMode&) = delete;
  ~KernelMode() { innermost() = outer_; }

  /// The mode in which the host program has called the library.
  static FloatMode::Bits of_host() { return innermost() != nullptr ? innermost()->mode_.previous() : FloatMode::get(); }

 private:
  static const KernelMode*& innermost() {
    static thread_local constinit const KernelMode* mode = nullptr;
    return mode;
  }

  ScopedFloatMode mode_{FloatMode::of_kernels};
  const KernelMode* outer_ = std::exchange(innermost(), this);
};

/// Goes back to the host program's mode until the end of the scope, for its code and for threads that it may use.
class HostMode {
  ScopedFloatMode mode_{KernelMode::of_host()};
};

}  // namespace statigrad::detail::cpu
