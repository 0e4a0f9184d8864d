#pragma once

#include <algorithm>

#include <statigrad/onnx/exporter/math.hpp>

// ONNX's ops on whole arrays. Their extents are int64 terms of rank 0.
namespace statigrad::detail::onnx::exporter {

inline Term vector_of(Writer& writer, const Terms& extents) {
  Integers literals;
  for (const Term& extent : extents) literals.push_back(extent.literal);
  if (std::ranges::all_of(extents, &Term::is_literal)) return writer.integers(literals);
  Terms parts;
  for (const Term& extent : extents) {
    parts.push_back(extent.is_literal() ? writer.integers({extent.literal})
                                        : writer.add("Unsqueeze", DType::int64, {extent, writer.integers({0})}));
  }
  return parts.size() == 1 ? parts[0] : writer.add("Concat", DType::int64, parts, {{"axis", Index{0}}});
}

inline Term product_of(const Terms& extents) {
  Term product = 1;
  for (const Term& extent : extents) product = product * extent;
  return product;
}

inline Term reshape(const Term& x, const Terms& shape) {
  return x.writer->add("Reshape", x.dtype, {x, vector_of(*x.writer, shape)}, {{"allowzero", 1}});
}

inline Term expand(const Term& x, const Terms& shape) {
  return shape.empty() ? x : x.writer->add("Expand", x.dtype, {x, vector_of(*x.writer, shape)});
}

inline Term zeros(Writer& writer, DType dtype, const Terms& shape) { return expand(writer.number(0, dtype), shape); }

inline Term transpose(const Term& x, const Integers& order) {
  return std::ranges::is_sorted(order) ? x : apply_op("Transpose", x, {{"perm", order}});
}

inline Term range(Writer& writer, const Term& count) { return writer.add("Range", DType::int64, {0, count, 1}); }

/// A vector of this length, shaped to broadcast along an axis that so many others follow.
inline Term along(const Term& vector, const Term& length, std::size_t axes_after) {
  Terms shape(axes_after + 1, 1);
  shape[0] = length;
  return axes_after == 0 ? vector : reshape(vector, shape);
}

inline Term gather(const Term& x, const Term& index, Index axis) {
  return x.writer->add("Gather", x.dtype, {x, index}, {{"axis", axis}});
}

/// The widths before all axes, and then those after them. Negative ones cut off.
inline Term pad(const Term& x, const Terms& widths, double value = 0, const char* mode = "constant") {
  if (std::ranges::all_of(widths, [](const Term& width) { return width.is(0); })) return x;
  const Term wide = widened(x);
  const Terms inputs{wide, vector_of(*x.writer, widths), Math::constant(wide, value)};
  return cast(x.writer->add("Pad", wide.dtype, inputs, {{"mode", mode}}), x.dtype);
}

/// Zeros of the shape, to which each element is added where its index says, along one axis.
inline Term scatter_add(const Term& x, const Term& index, const Terms& shape, Index axis) {
  const Term terms = widened(x);
  const Terms inputs{zeros(*x.writer, terms.dtype, shape), index, terms};
  return cast(x.writer->add("ScatterElements", terms.dtype, inputs, {{"axis", axis}, {"reduction", "add"}}), x.dtype);
}

/// The adjoint of `gather` with a vector of indices. `x` has the shape, and the result has this extent along the axis.
inline Term add_rows(const Term& x, Terms shape, const Term& index, std::size_t axis, const Term& extent) {
  const Term all = expand(along(index, shape[axis], shape.size() - 1 - axis), shape);
  shape[axis] = extent;
  return scatter_add(x, all, shape, static_cast<Index>(axis));
}

}  // namespace statigrad::detail::onnx::exporter
