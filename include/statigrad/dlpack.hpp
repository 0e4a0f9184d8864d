#pragma once

// Sharing memory with PyTorch, NumPy, JAX and others. It needs <dlpack/dlpack.h>, of version 0.6 or later.
#include <statigrad/dlpack/tensors.hpp>
