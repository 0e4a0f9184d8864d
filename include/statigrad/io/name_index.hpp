#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <string_view>

#include <statigrad/support/list.hpp>

// The code behind `save` and `load` keeps to List and qsort. Each standard container or sort that it used would add
// hundreds of functions to the program that is being compiled.
namespace statigrad::detail::io {

/// Sorts plain values by `Compare(a, b)`, which is negative, zero or positive.
template <auto Compare, class T>
void sort_by(const List<T>& list) {
  if (list.size == 0) return;
  std::qsort(list.items, static_cast<std::size_t>(list.size), sizeof(T), [](const void* a, const void* b) -> int {
    return Compare(*static_cast<const T*>(a), *static_cast<const T*>(b));
  });
}

/// Names that someone else holds, each with a position. Sort them before asking.
struct NameIndex {
  struct Entry {
    std::string_view name;
    int position = 0;
  };

  List<Entry> entries;

  /// Sorts, and gives a name that is there twice, or null.
  [[gnu::cold]] const Entry* sort() const {  // NOLINT(modernize-use-nodiscard)
    sort_by<compare>(entries);
    for (int i = 1; i < entries.size; ++i) {
      if (compare(entries[i - 1], entries[i]) == 0) return &entries[i];
    }
    return nullptr;
  }

  /// The position that goes with the name, or -1.
  [[nodiscard, gnu::cold]] int find(std::string_view name) const {
    const Entry* found =
        std::partition_point(entries.begin(), entries.end(), [name](const Entry& entry) { return entry.name < name; });
    return found != entries.end() && found->name == name ? found->position : -1;
  }

 private:
  static int compare(const Entry& a, const Entry& b) { return a.name.compare(b.name); }
};

}  // namespace statigrad::detail::io
