#pragma once

// The host's kernels for linalg.hpp, which other programs need not read.
#include <statigrad/backend/cpu/linalg/op_kernels.hpp>
