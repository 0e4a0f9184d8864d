// The instruction sets that this file's kernels are compiled for, and the namespaces that keep them apart.
#pragma once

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
#define STATIGRAD_OWN_ISA                                                                                     \
  STATIGRAD_JOIN(                                                                                             \
      isa_, STATIGRAD_BITS(__SSE3__, __SSSE3__, __SSE4_1__, __SSE4_2__, __SSE4A__, __POPCNT__),               \
      STATIGRAD_BITS(__AVX__, __AVX2__, __FMA__, __FMA4__, __XOP__, __F16C__),                                \
      STATIGRAD_BITS(__BMI__, __BMI2__, __LZCNT__, __MOVBE__, __GFNI__, __APX_F__),                           \
      STATIGRAD_BITS(__AVX512F__, __AVX512VL__, __AVX512BW__, __AVX512DQ__, __AVX512VBMI__, __AVX512VBMI2__), \
      STATIGRAD_BITS(__AVX512FP16__, __AVX10_2__, __ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __ARM_FEATURE_SHA3,  \
                     __FAST_MATH__))

namespace statigrad::detail::cpu {

// Inside the kernels' namespace, `cpu::exp` is that of the same instruction set.
namespace STATIGRAD_OWN_ISA {
namespace cpu = STATIGRAD_OWN_ISA;
}

// An inline namespace would also show these kernels to the other instruction sets, by argument-dependent lookup.
using namespace STATIGRAD_OWN_ISA;

}  // namespace statigrad::detail::cpu
