#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include <statigrad/support/error.hpp>

namespace statigrad::detail::onnx::importer {

/// A vector that takes the signed positions that axes are, counts negative ones from the end, and checks them.
template <class T>
struct Several : std::vector<T> {
  using std::vector<T>::vector;

  [[nodiscard]] Index count() const { return std::ssize(*this); }

  const T& operator[](Index i) const {
    if (i < -count() || i >= count()) fail("it has too few inputs, axes or attribute values");
    return this->data()[i < 0 ? i + count() : i];
  }
  T& operator[](Index i) { return const_cast<T&>(std::as_const(*this)[i]); }

  [[nodiscard]] Several part(Index first, Index last = std::numeric_limits<Index>::max()) const {
    last = std::clamp<Index>(last, 0, count());
    return {this->begin() + std::clamp<Index>(first, 0, last), this->begin() + last};
  }

  [[nodiscard]] Several with(Index i, const T& item) const {
    Several changed = *this;
    changed[i] = item;
    return changed;
  }

  [[nodiscard]] bool contains(const T& item) const {
    return std::find(this->begin(), this->end(), item) != this->end();
  }

  static Several filled(Index count, const T& item) {
    return Several(static_cast<std::size_t>(std::max<Index>(count, 0)), item);
  }

  friend Several operator+(Several front, const Several& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
  }
};

using Integers = Several<Index>;

/// The integers from `first` up to `last`.
inline Integers counting(Index first, Index last) {
  Integers all;
  for (Index i = first; i < last; ++i) all.push_back(i);
  return all;
}

}  // namespace statigrad::detail::onnx::importer
