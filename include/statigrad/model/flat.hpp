#pragma once

#include <type_traits>

#include <statigrad/tensor/strides.hpp>

// Arrays of floats or doubles as parts of one flat vector, in C order.
namespace statigrad::detail {

/// Returns the end of what it has written.
template <class Real>
Real* copy_to_flat(const Block& array, Real* flat) {
  visit_floating(array.dtype, [&]<class T>(std::type_identity<T>) {
    const T* elements = static_cast<const T*>(array.data());
    for (Index i = 0; i < array.size; ++i)
      flat[i] = static_cast<Real>(elements[array.packed ? i : offset_at(array, i)]);
  });
  return flat + array.size;
}

/// Returns the end of what it has read.
template <class Real>
const Real* copy_from_flat(const Real* flat, const Block& array) {
  visit_floating(array.dtype, [&]<class T>(std::type_identity<T>) {
    T* elements = static_cast<T*>(array.data());
    for (Index i = 0; i < array.size; ++i) elements[array.packed ? i : offset_at(array, i)] = static_cast<T>(flat[i]);
  });
  return flat + array.size;
}

}  // namespace statigrad::detail
