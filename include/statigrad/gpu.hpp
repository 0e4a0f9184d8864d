#pragma once

#include <statigrad/statigrad.hpp>
// Training and prediction on a GPU, through CUDA or OpenCL.
#include <statigrad/gpu/gpu.hpp>
