// Compiles the second part of the header that STATIGRAD_KERNELS names once for each instruction set, with STATIGRAD_ISA
// as the name of that set's namespace. The header's first part has included all that the second needs.
#include <statigrad/backend/cpu/isa.hpp>

#if defined(STATIGRAD_KERNELS)

#define STATIGRAD_ISA STATIGRAD_OWN_ISA
#include STATIGRAD_KERNELS
#undef STATIGRAD_ISA

#undef STATIGRAD_KERNELS
#endif
