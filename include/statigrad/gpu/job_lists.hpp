#pragma once

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include <statigrad/gpu/leaves.hpp>
#include <statigrad/gpu/sweeps.hpp>
#include <statigrad/support/thread_exit.hpp>

namespace statigrad::detail::gpu {

/// What a thread's jobs use in turn, so that none allocates. A user's kernel or plugin may start one inside another.
class JobLists {
 public:
  Leaves leaves;
  Sweeps sweeps;
  std::vector<std::pair<const void*, Index>> known;  ///< Loops' counts and counters, with their addresses.

  static JobLists& take(Context& context) {
    if (of_thread() == nullptr) {
      of_thread() = new std::deque<JobLists>;
      close_at_thread_exit<close>();
    }
    const auto idle = std::ranges::find(*of_thread(), false, &JobLists::is_taken_);
    JobLists& lists = idle != of_thread()->end() ? *idle : of_thread()->emplace_back();
    lists.is_taken_ = true;
    lists.last_used_ = &context;
    return lists;
  }

  void give_back() noexcept {
    leaves.release();
    sweeps.drop();
    known.clear();
    is_taken_ = false;
  }

 private:
  static std::deque<JobLists>*& of_thread() {
    static thread_local constinit std::deque<JobLists>* all = nullptr;
    return all;
  }

  /// A thread waits for its last work, so that a driver is not at it while the process destroys that driver's globals.
  static void close() noexcept {
    for (const JobLists& lists : *of_thread()) {
      try {
        const std::lock_guard lock(lists.last_used_->mutex);
        lists.last_used_->queue.finish();
      } catch (const Error&) {
        continue;  // Whoever reads a result gets the error.
      }
    }
    delete std::exchange(of_thread(), nullptr);
  }

  Context* last_used_ = nullptr;
  bool is_taken_ = false;
};

}  // namespace statigrad::detail::gpu
