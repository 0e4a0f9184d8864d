#pragma once

#include <utility>

#include <statigrad/backend/binding.hpp>
#include <statigrad/support/thread_exit.hpp>

// Each thread keeps a Binding of each program that it has run, until it ends.
namespace statigrad::detail {

class BindingCache {
 public:
  /// `Key` is any type that no other program has.
  template <class... Key>
  static Binding& of(const ir::Tables& program) {
    static thread_local constinit Binding* own = nullptr;
    static constinit Binding* busy = nullptr;
    return own != nullptr ? *own : open(program, own, busy);
  }

 private:
  struct Entry {
    Binding binding;
    Binding*& slot;
    Entry* next;
  };

  static Entry*& entries() {
    static thread_local constinit Entry* first = nullptr;
    return first;
  }

  /// A thread that has ended gets a binding that is busy for good, so each of its runs makes one of its own.
  [[gnu::cold, gnu::noinline]] static Binding& open(const ir::Tables& program, Binding*& own, Binding*& busy) {
    if (close_at_thread_exit<close>()) {
      entries() = new Entry{Binding(program), own, entries()};
      return *(own = &entries()->binding);
    }
    auto* const made = new Binding(program);
    made->is_busy = true;
    Binding* known = nullptr;
    if (__atomic_compare_exchange_n(&busy, &known, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) return *made;
    delete made;
    return *known;
  }

  [[gnu::cold]] static void close() noexcept {
    while (entries() != nullptr) {
      entries()->slot = nullptr;
      delete std::exchange(entries(), entries()->next);
    }
  }
};

}  // namespace statigrad::detail
