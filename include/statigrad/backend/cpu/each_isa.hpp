// Compiles the second part of the header that STATIGRAD_KERNELS names once for each instruction set, with STATIGRAD_ISA
// as the name of that set's namespace. The header's first part has included all that the second needs.
#include <statigrad/backend/cpu/isa.hpp>

#if defined(STATIGRAD_KERNELS)

#define STATIGRAD_ISA STATIGRAD_OWN_ISA
#define STATIGRAD_ADDED_BITS 0
// Beside the other two, these kernels are only for old processors, and are optimised less to save compile time.
#if STATIGRAD_DISPATCHES && !defined(__clang__)
#pragma GCC push_options
#pragma GCC optimize("O1")
#include STATIGRAD_KERNELS
#pragma GCC pop_options
#elif STATIGRAD_MISCOPIES
#pragma GCC push_options
STATIGRAD_NARROW_COPIES
#include STATIGRAD_KERNELS
#pragma GCC pop_options
#else
#include STATIGRAD_KERNELS  // NOLINT(misc-header-include-cycle)
#endif
#undef STATIGRAD_ADDED_BITS
#undef STATIGRAD_ISA

#if STATIGRAD_DISPATCHES

#define STATIGRAD_ISA STATIGRAD_AVX2_ISA
#define STATIGRAD_ADDED_BITS 256
#define STATIGRAD_EXTENSIONS "avx2,fma,f16c,bmi,bmi2"
STATIGRAD_BEGIN_EXTENSIONS
#include STATIGRAD_KERNELS
STATIGRAD_END_EXTENSIONS
#undef STATIGRAD_EXTENSIONS
#undef STATIGRAD_ADDED_BITS
#undef STATIGRAD_ISA

#define STATIGRAD_ISA STATIGRAD_AVX512_ISA
#define STATIGRAD_ADDED_BITS 512
#define STATIGRAD_EXTENSIONS "avx2,fma,f16c,bmi,bmi2,avx512f,avx512vl,avx512bw,avx512dq"
STATIGRAD_BEGIN_EXTENSIONS
#include STATIGRAD_KERNELS
STATIGRAD_END_EXTENSIONS
#undef STATIGRAD_EXTENSIONS
#undef STATIGRAD_ADDED_BITS
#undef STATIGRAD_ISA

#endif

#undef STATIGRAD_KERNELS
#endif
