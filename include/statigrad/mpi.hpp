#pragma once

// Data-parallel training. Nothing else in the library needs MPI.
#include <statigrad/mpi/abort.hpp>
#include <statigrad/mpi/data_parallel.hpp>
