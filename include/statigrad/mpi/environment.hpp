#pragma once

#include <atomic>
#include <cstdio>

#include <mpi.h>
#if defined(_OPENMP)
#include <omp.h>
#endif

#include <statigrad/support/error.hpp>

// When, and on which thread, the standard allows a call of MPI.
namespace statigrad::detail::mpi {

inline void check(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING]{};
  int length = 0;
  MPI_Error_string(status, text, &length);
  fail("MPI failed: ", text);
}

/// MPI_Initialized stays true after MPI_Finalize. These two may be called at any time.
inline bool is_running() {
  int is_initialized = 0;
  int is_finalized = 0;
  MPI_Initialized(&is_initialized);
  MPI_Finalized(&is_finalized);
  return is_initialized != 0 && is_finalized == 0;
}

inline int thread_level() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level;
}

inline bool is_main_thread() {
  int is_main = 0;
  MPI_Is_thread_main(&is_main);
  return is_main != 0;
}

/// Why this thread may not call MPI now; null if it may.
inline const char* obstacle() {
  if (!is_running()) return "MPI is not running; use it after MPI_Init_thread and before MPI_Finalize";
  if (thread_level() == MPI_THREAD_FUNNELED && !is_main_thread()) {
    return "under MPI_THREAD_FUNNELED only the thread that started MPI may use it; ask for MPI_THREAD_SERIALIZED";
  }
  return nullptr;
}

inline void require_usable() {
  if (const char* reason = obstacle()) fail(reason);
}

inline int rank_in(MPI_Comm communicator) {
  require_usable();
  if (communicator == MPI_COMM_NULL) fail("the communicator is MPI_COMM_NULL");
  int rank = 0;
  check(MPI_Comm_rank(communicator, &rank));
  return rank;
}

inline bool has_openmp_threads() {
#if defined(_OPENMP)
  return omp_get_max_threads() > 1;
#else
  return false;
#endif
}

/// MPI_Init promises that the process has one thread. Breaking that is no error, since many programs do and get by.
inline void warn_of_thread_level() {
  static std::atomic<bool> has_warned = false;
  if (thread_level() != MPI_THREAD_SINGLE || (is_main_thread() && !has_openmp_threads())) return;
  if (has_warned.exchange(true)) return;
  std::fprintf(stderr, "statigrad: MPI was started for one thread, but there are more; call MPI_Init_thread with %s\n",
               is_main_thread() ? "MPI_THREAD_FUNNELED" : "MPI_THREAD_SERIALIZED");
}

}  // namespace statigrad::detail::mpi
