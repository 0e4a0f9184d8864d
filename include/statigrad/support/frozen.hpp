#pragma once

#include <cstddef>

#include <statigrad/support/list.hpp>

// Memory from `new` cannot leave a constant evaluation, and an array's size must be known before it starts. Running the
// passes once for the sizes and again for the contents would double their cost. So a List leaves in an array that is
// far too large, whose unused cells the compilers do not store, and is then trimmed.
namespace statigrad::detail {

// Not constexpr, so that a call stops the compiler, which then quotes the name.
inline void the_program_is_too_large_to_compile_in_one_piece() {}

template <class T>
struct Frozen {
  static constexpr int capacity = 1 << 18;
  union Cell {
    char unused;
    T value;
  };
  Cell cells[capacity];
  int size;

  constexpr void assign(const List<T>& list) {
    if (list.size > capacity) the_program_is_too_large_to_compile_in_one_piece();
    for (size = 0; size < list.size; ++size) cells[size] = Cell{.value = list.items[size]};
  }
};

template <class T, int Size>
struct Trimmed {
  static constexpr int size = Size;
  T items[static_cast<std::size_t>(Size) + 1]{};

  constexpr Trimmed(const Frozen<T>& frozen) {
    for (int i = 0; i < Size; ++i) items[i] = frozen.cells[i].value;
  }
  constexpr const T& operator[](int i) const { return items[i]; }
};

/// A view of a Trimmed, whose type does not tell its size, or of other elements. A std::span is slow to compile.
template <class T>
struct Table {
  const T* items = nullptr;
  int size = 0;

  constexpr Table() = default;
  constexpr Table(const T* first, int count) : items(first), size(count) {}
  template <int Size>
  constexpr Table(const Trimmed<T, Size>& list) : items(list.items), size(Size) {}

  constexpr const T& operator[](int i) const { return items[i]; }
  [[nodiscard]] constexpr const T* begin() const { return items; }
  [[nodiscard]] constexpr const T* end() const { return items + size; }
};

template <class T>
constexpr Frozen<T> frozen_from(const List<T>& list) {
  Frozen<T> frozen{};
  frozen.assign(list);
  return frozen;
}

/// The list that `Make()` gives. A Frozen must only ever be a local of a consteval function like this one: in a debug
/// build, GCC would write any other variable into the binary, at its full size.
template <class T, auto Make>
consteval auto trim() {
  constexpr Frozen<T> frozen = frozen_from(Make());
  return Trimmed<T, frozen.size>(frozen);
}

}  // namespace statigrad::detail
