// What is worked out once for each length, so that a steady step allocates nothing.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/fft/complex_fft.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/support/thread_exit.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#define STATIGRAD_KERNELS "fft/tables.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// A real signal of even length is read as a complex one of half that length, and the two spectra are untangled after.
template <class T>
struct FourierTables {
  ComplexFft<T> fft;
  std::vector<Phasor<T>> twiddles;  ///< For the untangling.

  FourierTables(Index length, bool is_halved) : fft(is_halved ? length / 2 : length) {
    for (Index k = 0; is_halved && k <= length / 2; ++k) twiddles.push_back(root_of_unity<T>(k, length));
  }
};

/// Each thread keeps the tables that it has used last.
class FourierCache {
 public:
  template <class T>
  static std::shared_ptr<const FourierTables<T>> tables(Index length, bool is_halved) {
    const auto make = [&] { return std::make_shared<const FourierTables<T>>(length, is_halved); };
    Entry* const entry = most_recent({length, is_halved, sizeof(T)});
    if (entry == nullptr) return make();
    if (!entry->tables) entry->tables = make();
    return std::static_pointer_cast<const FourierTables<T>>(entry->tables);
  }

 private:
  struct Key {
    Index length;
    bool is_halved;
    std::size_t element_size;

    bool operator==(const Key&) const = default;
  };
  struct Entry {
    Key key;
    std::shared_ptr<const void> tables;
  };
  using Entries = std::array<Entry, 64>;

  static Entries*& entries() {
    static thread_local constinit Entries* own = nullptr;
    return own;
  }

  /// Moves the key's entry to the front, or else an empty one in place of the last. A thread that has ended has none.
  static Entry* most_recent(const Key& key) {
    if (entries() == nullptr) {
      if (!close_at_thread_exit<release>()) return nullptr;
      entries() = new Entries{};
      release_tables = release;
    }
    Entry* const first = entries()->data();
    Entry* const found = std::find_if(first, &entries()->back(), [&](const Entry& entry) { return entry.key == key; });
    if (found->key != key) *found = {key, nullptr};
    std::rotate(first, found, found + 1);
    return first;
  }

  static void release() noexcept { delete std::exchange(entries(), nullptr); }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
