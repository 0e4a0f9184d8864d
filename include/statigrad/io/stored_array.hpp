#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <statigrad/support/list.hpp>
#include <statigrad/tensor/handle.hpp>
#include <statigrad/tensor/strides.hpp>

namespace statigrad::detail::io {

/// How a file spells one element. Files have more types than tensors do.
struct StoredType {
  /// The values are NumPy's letters, where it has one.
  enum class Kind : char { boolean = 'b', natural = 'u', integer = 'i', real = 'f', bfloat = 'B', unsupported = '?' };

  Kind kind = Kind::unsupported;
  std::size_t width = 1;  ///< In bytes.

  bool operator==(const StoredType&) const = default;
  [[nodiscard]] bool is_real() const { return kind == Kind::real || kind == Kind::bfloat; }
};

inline StoredType stored_type(DType dtype) {
  using enum StoredType::Kind;
  return visit_dtype(dtype, []<class T>(std::type_identity<T>) -> StoredType {
    static_assert(std::is_arithmetic_v<T> || NarrowFloat<T>, "say how files spell a new element type");
    if constexpr (NarrowFloat<T>) return {std::is_same_v<T, bfloat16> ? bfloat : real, 2};
    if constexpr (std::is_same_v<T, bool>) return {boolean, 1};
    return {std::is_floating_point_v<T> ? real : std::is_signed_v<T> ? integer : natural, sizeof(T)};
  });
}

/// An array as it lies in a file. It owns no elements, and they need not be aligned.
struct StoredArray {
  StoredType type;
  List<Index> extents;
  std::string_view bytes;
  std::endian endian = std::endian::little;
  Order order = Order::c;
  List<Index> strides{};  ///< In elements, if the file gives any. The bytes then reach from the first to the last.

  /// The elements as a view of integers of their width, to be copied.
  [[nodiscard, gnu::cold]] Block as_block() const {
    Block block;
    block.address = const_cast<char*>(bytes.data());
    block.size = static_cast<Index>(byte_count() / type.width);
    block.rank = extents.size;
    block.dtype = static_cast<DType>(static_cast<int>(DType::int8) + std::countr_zero(type.width));
    default_strides(extents.items, extents.size, order, block.strides);
    for (int axis = 0; axis < extents.size; ++axis) {
      block.extents[axis] = extents[axis];
      if (strides.size > 0) block.strides[axis] = strides[axis];
    }
    block.packed = has_default_strides(block, Order::c);
    return block;
  }

  [[nodiscard]] bool is_packed() const { return as_block().packed; }

  [[nodiscard]] Extents shape() const { return {extents.items, extents.size}; }

  [[nodiscard]] bool has_shape(Extents other) const {
    for (int axis = 0; axis < extents.size && axis < other.count; ++axis) {
      if (extents[axis] != other.values[axis]) return false;
    }
    return extents.size == other.count;
  }

  /// How many bytes the shape and the type call for.
  [[nodiscard, gnu::cold]] std::uint64_t byte_count() const {
    constexpr Index limit = Index{1} << 56U;
    Index size = 1;
    bool is_empty = false;
    for (const Index extent : extents) {
      if (extent < 0 || extent > limit / size) fail("the shape ", shape(), " is too large");
      is_empty = is_empty || extent == 0;
      size *= extent == 0 ? 1 : extent;
    }
    return is_empty ? 0 : static_cast<std::uint64_t>(size) * type.width;
  }
};

/// The block itself if it is packed in C order, and otherwise a copy that is.
inline Handle in_c_order(const Handle& handle) { return handle->packed ? handle : handle.clone(); }

/// The elements of a packed block, for writing.
[[gnu::cold]] inline StoredArray stored_array(const Block& block) {
  StoredArray array{stored_type(block.dtype), {}, {static_cast<const char*>(block.data()), block.bytes()}};
  for (int axis = 0; axis < block.rank; ++axis) array.extents.push(block.extents[axis]);
  return array;
}

}  // namespace statigrad::detail::io
