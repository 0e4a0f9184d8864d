#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>

#include <statigrad/mpi/environment.hpp>
#include <statigrad/support/error.hpp>

namespace statigrad::detail {

/// The few collective operations that training needs, for arrays of any length.
class Communicator {
 public:
  /// Collective. It works on a duplicate, as the standard advises libraries to: its messages cannot be matched with the
  /// user's or another plugin's, and the user may free the original.
  explicit Communicator(MPI_Comm communicator) : rank_(mpi::rank_in(communicator)) {
    int is_inter = 0;
    mpi::check(MPI_Comm_test_inter(communicator, &is_inter));
    if (is_inter != 0) fail("an intercommunicator cannot reduce in place; join its groups with MPI_Intercomm_merge");
    mpi::check(MPI_Comm_size(communicator, &size_));
    mpi::check(MPI_Comm_dup(communicator, &own_->handle));
    if (rank_ == 0) mpi::warn_of_thread_level();
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// From rank 0 to all.
  void broadcast(void* data, std::size_t bytes) const {
    in_pieces(static_cast<std::byte*>(data), static_cast<Index>(bytes),
              [&](std::byte* piece, int count) { return MPI_Bcast(piece, count, MPI_BYTE, 0, own_->handle); });
  }

  /// In place, and with the result on every rank.
  template <class T>
  void sum(T* data, Index size) const {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, Index>);
    MPI_Datatype type = std::is_same_v<T, float> ? MPI_FLOAT : std::is_same_v<T, double> ? MPI_DOUBLE : MPI_INT64_T;
    in_pieces(data, size, [&](T* piece, int count) {
      return MPI_Allreduce(MPI_IN_PLACE, piece, count, type, MPI_SUM, own_->handle);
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
  struct Duplicate {
    MPI_Comm handle = MPI_COMM_NULL;

    Duplicate() = default;
    Duplicate(const Duplicate&) = delete;
    Duplicate& operator=(const Duplicate&) = delete;
    /// Freeing is collective, and a rank that has thrown may be alone. What is not freed lasts until MPI_Finalize.
    ~Duplicate() {
      if (handle != MPI_COMM_NULL && std::uncaught_exceptions() == 0 && mpi::obstacle() == nullptr)
        MPI_Comm_free(&handle);
    }
  };

  /// MPI counts in int.
  template <class T>
  static void in_pieces(T* data, Index size, auto send) {
    mpi::require_usable();
    constexpr Index largest = Index{1} << 27U;
    for (Index done = 0; done < size; done += largest) {
      mpi::check(send(data + done, static_cast<int>(std::min(largest, size - done))));
    }
  }

  std::shared_ptr<Duplicate> own_ = std::make_shared<Duplicate>();
  int rank_;
  int size_ = 1;
};

}  // namespace statigrad::detail
