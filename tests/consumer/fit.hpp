#pragma once

#include <statigrad/statigrad.hpp>

using Line = statigrad::Linear<1, 1>;

/// Trains the model towards y = 2x + 1.
void fit(Line& model);
