#pragma once

// The host's kernel for Fourier transforms, which only programs that include fft.hpp compile.
#include <statigrad/backend/cpu/fft/fourier.hpp>
#include <statigrad/eval/host.hpp>
