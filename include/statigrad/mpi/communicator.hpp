#pragma once

#include <algorithm>
#include <cstddef>

#include <mpi.h>

#include <statigrad/support/error.hpp>
#include <statigrad/tensor/dtype.hpp>

namespace statigrad::detail {

/// The few collective operations that training needs, on the user's communicator, for arrays of any length.
class Communicator {
 public:
  explicit Communicator(MPI_Comm communicator) : communicator_(communicator) {
    int is_initialized = 0;
    MPI_Initialized(&is_initialized);
    if (is_initialized == 0) fail("MPI is not running; call MPI_Init first");
    if (communicator == MPI_COMM_NULL) fail("the communicator is MPI_COMM_NULL");
    check(MPI_Comm_rank(communicator, &rank_));
    check(MPI_Comm_size(communicator, &size_));
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// From rank 0 to all.
  void broadcast(void* data, std::size_t bytes) const {
    in_pieces(static_cast<std::byte*>(data), static_cast<Index>(bytes),
              [&](std::byte* piece, int count) { return MPI_Bcast(piece, count, MPI_BYTE, 0, communicator_); });
  }

  /// In place, and with the result on every rank.
  template <class T>
  void sum(T* data, Index size) const {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, Index>);
    MPI_Datatype type = std::is_same_v<T, float> ? MPI_FLOAT : std::is_same_v<T, double> ? MPI_DOUBLE : MPI_INT64_T;
    in_pieces(data, size, [&](T* piece, int count) {
      return MPI_Allreduce(MPI_IN_PLACE, piece, count, type, MPI_SUM, communicator_);
    });
  }

  /// Whether all ranks give the same number. They all get the same answer.
  [[nodiscard]] bool agree_on(Index own) const {
    Index first = own;
    broadcast(&first, sizeof first);
    Index dissenters = own == first ? 0 : 1;
    sum(&dissenters, 1);
    return dissenters == 0;
  }

 private:
  /// MPI counts in int.
  template <class T>
  static void in_pieces(T* data, Index size, auto send) {
    constexpr Index largest = Index{1} << 27U;
    for (Index done = 0; done < size; done += largest) {
      check(send(data + done, static_cast<int>(std::min(largest, size - done))));
    }
  }

  static void check(int status) {
    if (status == MPI_SUCCESS) return;
    char text[MPI_MAX_ERROR_STRING]{};
    int length = 0;
    MPI_Error_string(status, text, &length);
    fail("MPI failed: ", text);
  }

  MPI_Comm communicator_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace statigrad::detail
