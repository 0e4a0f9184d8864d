#pragma once

#include <statigrad/backend/cpu/backend.hpp>

namespace statigrad::detail {

/// The back end of every evaluation that names no other.
using Host = cpu::Cpu;

}  // namespace statigrad::detail
