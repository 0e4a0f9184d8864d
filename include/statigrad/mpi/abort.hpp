#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>

#include <statigrad/mpi/environment.hpp>

namespace statigrad {

/// Returns `body()`. If that throws, prints the rank and the message and ends the whole job, whose other ranks would
/// otherwise wait for this one for ever.
decltype(auto) abort_on_error(MPI_Comm communicator, auto&& body) {
  const int rank = detail::mpi::rank_in(communicator);
  try {
    return body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
  } catch (...) {
    std::fprintf(stderr, "rank %d: an exception that is no std::exception\n", rank);
  }
  std::fflush(nullptr);
  if (detail::mpi::is_running()) MPI_Abort(communicator, EXIT_FAILURE);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace statigrad
