#pragma once

// Every file format. Each of these headers can also be included alone, which compiles faster.
#include <statigrad/io/checkpoint.hpp>
#include <statigrad/io/csv.hpp>
#include <statigrad/io/idx.hpp>
#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>
#include <statigrad/io/npy.hpp>
