// Which instruction set's kernels this process runs.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <statigrad/backend/cpu/isa.hpp>
#include <statigrad/support/error.hpp>

#if STATIGRAD_DISPATCHES
namespace statigrad::detail::cpu {

enum class Isa : std::uint8_t { sse2, avx2, avx512 };

/// The widest set that the processor and the operating system support, with the extensions that each_isa.hpp names.
inline Isa widest_isa() {
  __builtin_cpu_init();  // A static initializer may get here before the run-time library's.
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("f16c") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))) {
    return Isa::sse2;
  }
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                 __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")
             ? Isa::avx512
             : Isa::avx2;
}

/// The widest set that the environment allows.
inline Isa allowed_isa() {
  const char* const setting = std::getenv("STATIGRAD_MAX_ISA");
  const std::string_view name = setting != nullptr ? setting : "";
  if (name == "sse2") return Isa::sse2;
  if (name == "avx2") return Isa::avx2;
  if (name != "avx512" && !name.empty()) fail("STATIGRAD_MAX_ISA must be sse2, avx2 or avx512; got ", setting);
  return Isa::avx512;
}

[[gnu::cold, gnu::noinline]] inline Isa choose_isa() {
  const Isa widest = widest_isa();
  const Isa allowed = allowed_isa();
  return widest < allowed ? widest : allowed;
}

inline Isa chosen_isa() {
  static const Isa isa = choose_isa();
  return isa;
}

/// The one of three values that is for the chosen set.
template <class T>
T chosen(T sse2, T avx2, T avx512) {
  const Isa isa = chosen_isa();
  return isa == Isa::avx512 ? avx512 : isa == Isa::avx2 ? avx2 : sse2;
}

}  // namespace statigrad::detail::cpu

// A function among the kernels, as it is compiled for the chosen set.
#define STATIGRAD_CHOSEN(...)                                                                 \
  ::statigrad::detail::cpu::chosen(::statigrad::detail::cpu::own::__VA_ARGS__,                \
                                   ::statigrad::detail::cpu::STATIGRAD_AVX2_ISA::__VA_ARGS__, \
                                   ::statigrad::detail::cpu::STATIGRAD_AVX512_ISA::__VA_ARGS__)
#else
#define STATIGRAD_CHOSEN(...) ::statigrad::detail::cpu::own::__VA_ARGS__
#endif
