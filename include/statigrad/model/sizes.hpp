#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <string>

#include <statigrad/model/weight_settings.hpp>
#include <statigrad/tensor/tensor.hpp>

// A weight with run-time extents may be made without its sizes, and get them later from a constructor or a file.
namespace statigrad::detail {

/// Whether run-time extents are of the form of these axes, and agree where those have one name.
inline bool fits_names(const Axis* axes, Extents shape) {
  for (int axis = 0; axis < shape.count; ++axis) {
    const Dim& own = axes[axis].dim;
    const Index extent = shape.values[axis];
    if (axes[axis].is_static ? extent != own.factor : extent < 0 || extent % own.factor != 0) return false;
    for (int earlier = 0; earlier < axis && axes[axis].is_named(); ++earlier) {
      const Dim& other = axes[earlier].dim;
      if (other.names == own.names && shape.values[earlier] / other.factor != extent / own.factor) return false;
    }
  }
  return true;
}

/// All extents of a shape, from a constructor's arguments: one for each run-time extent, or else one for each extent.
/// The deduced return type makes Clang instantiate it at once, and so show the caller's line in the error.
template <auto... E, std::integral... I>
auto all_sizes(Shape<E...> /*shape*/, I... given) {
  constexpr bool gives_all = sizeof...(I) == sizeof...(E);
  constexpr bool is_enough = gives_all || sizeof...(I) == Shape<E...>::dynamic_rank;
  static_assert(is_enough, "give one size for each extent that is not a constant, or one for every extent");
  std::array<Index, sizeof...(E)> sizes{static_extent(E)...};
  if constexpr (is_enough) {
    const Index values[] = {static_cast<Index>(given)...};
    const Index* next = values;
    for (Index& size : sizes) size = gives_all || size == unknown ? *next++ : size;
  }
  if (const Extents shape{sizes.data(), sizeof...(E)}; !fits_names(axes_of<Shape<E...>>.data(), shape))
    fail("the sizes ", shape, " do not fit the extents ", shape_text<Shape<E...>>.data());
  return sizes;
}

inline bool have_one_shape(const Block& a, const Block& b) {
  return std::equal(a.extents, a.extents + a.rank, b.extents, b.extents + b.rank);
}

/// Points a block at the elements of another.
inline void take_layout(Block& block, const Block& from) {
  block.address = from.address;
  block.size = from.size;
  std::copy_n(from.extents, from.rank, block.extents);
  std::copy_n(from.strides, from.rank, block.strides);
}

/// Fills an empty block with zeros of this shape. It stays the same block, so its ties and expressions go on seeing it.
[[gnu::cold, gnu::noinline]] inline void give_sizes(Block& block, Extents shape) {
  const Handle storage = Handle::zeros(block.dtype, shape);
  own_settings(block).lacks_sizes = false;
  take_layout(block, *storage);
  block.owner = &*storage;
  add_reference(*storage);
}

/// `name` is empty, or such as "blocks.0.weight".
[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_missing_sizes(const char* name) {
  fail("a weight has no sizes yet", name[0] != '\0' ? " in " : "", name,
       "; give its run-time extents to the constructor, or load it from a file");
}

inline void require_sizes(const Block& weight, const char* name = "") {
  if (settings_of(weight).lacks_sizes) refuse_missing_sizes(name);
}

}  // namespace statigrad::detail
