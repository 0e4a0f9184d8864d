#pragma once

#include <statigrad/io/convert.hpp>
#include <statigrad/io/stored_array.hpp>
#include <statigrad/tensor/tensor.hpp>

// The thin bridge between tensor types and the readers and writers, which are not templates.
namespace statigrad::detail::io {

/// A tensor type as a value.
struct Request {
  DType dtype;
  bool (*accepts)(Extents);
  const char* shape;

  [[nodiscard]] Handle fulfil(const StoredArray& array) const {
    if (!accepts(array.shape())) fail("the shape is ", array.shape(), ", but ", shape, " was asked for");
    return convert(array, dtype);
  }
};

template <class T>
inline constexpr bool is_tensor_type = false;
template <class T, auto... E>
inline constexpr bool is_tensor_type<Tensor<T, E...>> = true;

/// Wraps what `load(request)` returns.
template <class TensorType>
TensorType load_as(auto load) {
  if constexpr (is_tensor_type<TensorType>) {
    using S = typename TensorType::Shape;
    return Access::wrap<TensorType>(
        load(Request{dtype_of<typename TensorType::value_type>, fits<S>, shape_text<S>.data()}));
  } else {
    static_assert(is_tensor_type<TensorType>, "a file is loaded as a statigrad::Tensor");
    return {};
  }
}

/// A Tensor or a Weight, but not an expression, which has no elements until it is evaluated.
template <class T>
concept HasElements = requires(const T& array) {
  typename T::Shape;
  array.data();
};

}  // namespace statigrad::detail::io
