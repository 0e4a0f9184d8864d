#pragma once

#include <statigrad/statigrad.hpp>
// Complex values and Fourier transforms.
#include <statigrad/fft/complex_arithmetic.hpp>
#include <statigrad/fft/complex_functions.hpp>
#include <statigrad/fft/complex_views.hpp>
#include <statigrad/fft/frequencies.hpp>
#include <statigrad/fft/transforms.hpp>
