#pragma once

#include <initializer_list>

// The passes run in the compiler's interpreter, where every call is slow. std::vector makes about ten for each element
// that it adds; these containers make one.
namespace statigrad::detail {

// Not constexpr, so that a call stops the compiler, which then quotes the name.
inline void too_many_axes_or_operands() {}

/// Up to `Capacity` values in place. A negative index counts from the end.
/// Write an element before you read it: at compile time, GCC 12 can lose the default values of an array's elements.
template <class T, int Capacity>
struct Small {
  T items[Capacity]{};
  int size = 0;

  constexpr Small() = default;
  constexpr Small(std::initializer_list<T> values) {
    for (const T& value : values) push(value);
  }

  constexpr void push(const T& value) {
    if (size == Capacity) too_many_axes_or_operands();
    items[size++] = value;
  }

  // Tracing goes on after a broken shape rule, so an index out of range must not stop it.
  constexpr T& operator[](int i) { return items[i >= Capacity || i < -size ? 0 : i < 0 ? i + size : i]; }
  constexpr const T& operator[](int i) const { return items[i >= Capacity || i < -size ? 0 : i < 0 ? i + size : i]; }

  [[nodiscard]] constexpr const T* begin() const { return items; }
  [[nodiscard]] constexpr const T* end() const { return items + size; }

  constexpr bool operator==(const Small& other) const {
    if (size != other.size) return false;
    for (int i = 0; i < size; ++i) {
      if (!(items[i] == other.items[i])) return false;
    }
    return true;
  }
};

/// A growing array. Adding to it moves its elements.
template <class T>
struct List {
  T* items = nullptr;
  int size = 0;
  int capacity = 0;

  constexpr List() = default;
  [[gnu::cold]] constexpr explicit List(int count)
      : items(count > 0 ? new T[static_cast<unsigned>(count)]() : nullptr), size(count), capacity(count) {}
  constexpr List(std::initializer_list<T> values) {
    for (const T& value : values) push(value);
  }
  constexpr List(const List& other) {
    for (const T& value : other) push(value);
  }
  constexpr List(List&& other) noexcept : items(other.items), size(other.size), capacity(other.capacity) {
    other.items = nullptr;
    other.size = other.capacity = 0;
  }
  constexpr List& operator=(const List& other) {
    if (this == &other) return *this;
    size = 0;
    for (const T& value : other) push(value);
    return *this;
  }
  constexpr ~List() { delete[] items; }

  [[gnu::cold]] constexpr void push(const T& value) {
    if (size < capacity) {
      items[size++] = value;
      return;
    }
    capacity = capacity == 0 ? 8 : capacity * 4;
    T* larger = new T[static_cast<unsigned>(capacity)]();
    for (int i = 0; i < size; ++i) larger[i] = items[i];
    larger[size++] = value;
    delete[] items;
    items = larger;
  }

  constexpr T& operator[](int i) const { return items[i]; }
  [[nodiscard]] constexpr T* begin() const { return items; }
  [[nodiscard]] constexpr T* end() const { return items + size; }
};

}  // namespace statigrad::detail
