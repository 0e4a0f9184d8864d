// The instruction sets that a source file's kernels are compiled for, and the namespaces that keep them apart.
#pragma once

// A program that names no instruction set gets kernels for AVX2 and AVX-512 as well. Unoptimised ones would gain
// little, and on Windows GCC does not align the stack for them.
#if defined(__x86_64__) && defined(__OPTIMIZE__) && !defined(__AVX__) && !defined(_WIN32) && \
    !defined(STATIGRAD_SINGLE_ISA)
#define STATIGRAD_DISPATCHES 1
#define STATIGRAD_OWN_PREFIX fallback_
#else
#define STATIGRAD_DISPATCHES 0
#define STATIGRAD_OWN_PREFIX isa_
#endif

// Whether the kernels that are being compiled are those that such a program keeps for processors without AVX2.
#define STATIGRAD_IN_FALLBACK (STATIGRAD_DISPATCHES && STATIGRAD_ADDED_BITS == 0)

// Whether the kernels that are being compiled may use an extension. The compiler's own macros tell only of the command
// line. STATIGRAD_ADDED_BITS is the width of the set that each_isa.hpp has added to it, if any.
#define STATIGRAD_HAS_AVX (STATIGRAD_ADDED_BITS >= 256 || STATIGRAD_BIT(__AVX__))
#define STATIGRAD_HAS_AVX2 (STATIGRAD_ADDED_BITS >= 256 || STATIGRAD_BIT(__AVX2__))
#define STATIGRAD_HAS_FMA (STATIGRAD_ADDED_BITS >= 256 || STATIGRAD_BIT(__FMA__))
#define STATIGRAD_HAS_F16C (STATIGRAD_ADDED_BITS >= 256 || STATIGRAD_BIT(__F16C__))
#define STATIGRAD_HAS_AVX512F (STATIGRAD_ADDED_BITS >= 512 || STATIGRAD_BIT(__AVX512F__))
#define STATIGRAD_HAS_AVX512VL (STATIGRAD_ADDED_BITS >= 512 || STATIGRAD_BIT(__AVX512VL__))

// GCC 12.1 and 12.2 can turn a copy of 32 or 64 constant bytes that end in zeros, such as a geometry's {1, 1, 0, 0},
// into {1, 1, 1, 1} (their bug 108599). A function that prefers 128 bits copies no more at once. Explicit vectors keep
// their width. A kernel could lose that preference by being inlined, so its direct callers have it too.
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ == 12 && __GNUC_MINOR__ < 3 && \
    (STATIGRAD_DISPATCHES || defined(__AVX2__))
#define STATIGRAD_MISCOPIES 1
#define STATIGRAD_NARROW_COPIES STATIGRAD_PRAGMA(GCC target("prefer-vector-width=128"))
#define STATIGRAD_CALLS_KERNELS [[gnu::target("prefer-vector-width=128"), gnu::noinline]] inline
#else
#define STATIGRAD_MISCOPIES 0
#define STATIGRAD_NARROW_COPIES
#define STATIGRAD_CALLS_KERNELS [[gnu::always_inline]] inline
#endif

// The functions that are defined between these two may use the extensions that STATIGRAD_EXTENSIONS names. GCC leaves
// out the static copy of a lambda that captures nothing, and warns of that copy's vectors even if nothing calls it.
// Clang warns if there is no function.
#define STATIGRAD_PRAGMA(text) STATIGRAD_PRAGMA_OF(text)
#define STATIGRAD_PRAGMA_OF(text) _Pragma(#text)
#if defined(__clang__)
#define STATIGRAD_BEGIN_EXTENSIONS                                      \
  STATIGRAD_PRAGMA(clang diagnostic push)                               \
  STATIGRAD_PRAGMA(clang diagnostic ignored "-Wpragma-clang-attribute") \
  STATIGRAD_PRAGMA(clang attribute push(__attribute__((target(STATIGRAD_EXTENSIONS))), apply_to = function))
#define STATIGRAD_END_EXTENSIONS STATIGRAD_PRAGMA(clang attribute pop) STATIGRAD_PRAGMA(clang diagnostic pop)
#else
#define STATIGRAD_BEGIN_EXTENSIONS                   \
  STATIGRAD_PRAGMA(GCC push_options)                 \
  STATIGRAD_PRAGMA(GCC target(STATIGRAD_EXTENSIONS)) \
  STATIGRAD_NARROW_COPIES                            \
  STATIGRAD_PRAGMA(GCC diagnostic push) STATIGRAD_PRAGMA(GCC diagnostic ignored "-Wpsabi")
#define STATIGRAD_END_EXTENSIONS STATIGRAD_PRAGMA(GCC diagnostic pop) STATIGRAD_PRAGMA(GCC pop_options)
#endif

// STATIGRAD_BIT(macro) is 1 if the macro is defined as 1, and else 0.
#define STATIGRAD_BIT(macro) STATIGRAD_BIT_OF(macro)
#define STATIGRAD_BIT_OF(value) STATIGRAD_SECOND(STATIGRAD_COMMA_IF_##value 1, 0, )
#define STATIGRAD_COMMA_IF_1 ,
#define STATIGRAD_SECOND(...) STATIGRAD_SECOND_OF(__VA_ARGS__)
#define STATIGRAD_SECOND_OF(first, second, ...) second

#define STATIGRAD_JOIN(...) STATIGRAD_JOIN_OF(__VA_ARGS__)
#define STATIGRAD_JOIN_OF(a, b, c, d, e, f) a##b##c##d##e##f
#define STATIGRAD_BITS(a, b, c, d, e, f)                                                                   \
  STATIGRAD_JOIN(STATIGRAD_BIT(a), STATIGRAD_BIT(b), STATIGRAD_BIT(c), STATIGRAD_BIT(d), STATIGRAD_BIT(e), \
                 STATIGRAD_BIT(f))

// The namespace of the kernels for the command line's instruction set. It has a digit for each extension that a
// compiler uses unasked, so that the linker never takes one file's kernel for another's.
#define STATIGRAD_OWN_ISA                                                                                       \
  STATIGRAD_JOIN(                                                                                               \
      STATIGRAD_OWN_PREFIX, STATIGRAD_BITS(__SSE3__, __SSSE3__, __SSE4_1__, __SSE4_2__, __SSE4A__, __POPCNT__), \
      STATIGRAD_BITS(__AVX__, __AVX2__, __FMA__, __FMA4__, __XOP__, __F16C__),                                  \
      STATIGRAD_BITS(__BMI__, __BMI2__, __LZCNT__, __MOVBE__, __GFNI__, __APX_F__),                             \
      STATIGRAD_BITS(__AVX512F__, __AVX512VL__, __AVX512BW__, __AVX512DQ__, __AVX512VBMI__, __AVX512VBMI2__),   \
      STATIGRAD_BITS(__AVX512FP16__, __AVX10_2__, __ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __ARM_FEATURE_SHA3,    \
                     __FAST_MATH__))

// Those of the two added sets.
#if defined(__FAST_MATH__)
#define STATIGRAD_AVX2_ISA avx2_relaxed
#define STATIGRAD_AVX512_ISA avx512_relaxed
#else
#define STATIGRAD_AVX2_ISA avx2
#define STATIGRAD_AVX512_ISA avx512
#endif

namespace statigrad::detail::cpu {

// Inside the kernels' namespace, `cpu::exp` is that of the same instruction set.
namespace STATIGRAD_OWN_ISA {
namespace cpu = STATIGRAD_OWN_ISA;
}

// An inline namespace would also show these kernels to the other instruction sets, by argument-dependent lookup.
using namespace STATIGRAD_OWN_ISA;
namespace own = STATIGRAD_OWN_ISA;

#if STATIGRAD_DISPATCHES
namespace STATIGRAD_AVX2_ISA {
namespace cpu = STATIGRAD_AVX2_ISA;
}
namespace STATIGRAD_AVX512_ISA {
namespace cpu = STATIGRAD_AVX512_ISA;
}
#endif

}  // namespace statigrad::detail::cpu
