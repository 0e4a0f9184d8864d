#pragma once

#include <algorithm>
#include <string>

#include <statigrad/onnx/importer/arithmetic.hpp>

// Reductions of values along axes.
namespace statigrad::detail::onnx::importer {

/// The axes, none negative, in rising order.
inline Integers checked_axes(Value x, Integers axes) {
  for (Index& axis : axes) axis = x.axis(axis);
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) fail("an axis is repeated");
  return axes;
}

inline Sizes reduced_shape(Value x, const Integers& axes, bool keeps_axes) {
  Sizes shape;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (keeps_axes || !axes.contains(axis)) shape.push_back(axes.contains(axis) ? 1 : x[axis]);
  }
  return shape;
}

/// One of statigrad's reductions, which gives this type. No axes leave `x` as it is.
inline Value reduce(const std::string& name, Value x, const Integers& given, bool keeps_axes, DType dtype) {
  const Integers axes = checked_axes(x, given);
  if (axes.empty()) return x;
  const std::string code =
      joined("sg::", name, "<", listed_integers(axes), ">($0", keeps_axes ? ", sg::keepdim)" : ")");
  return emit({name + "_of", code, {x}, axes}, dtype, reduced_shape(x, axes, keeps_axes));
}

/// That of statigrad's sums and products of the elements.
inline DType total_type(Value x) { return is_floating(x.dtype()) ? x.dtype() : DType::int64; }

inline Value sum(Value x, const Integers& axes, bool keeps_axes = true) {
  return cast(reduce("sum", x, axes, keeps_axes, total_type(x)), x.dtype());
}

inline Value mean(Value x, const Integers& axes, bool keeps_axes = true) {
  const Value real = as_real(x);
  return cast(reduce("mean", real, axes, keeps_axes, real.dtype()), x.dtype());
}

}  // namespace statigrad::detail::onnx::importer
