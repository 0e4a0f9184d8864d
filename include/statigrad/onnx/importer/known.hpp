#pragma once

#include <cmath>
#include <optional>

#include <statigrad/io/convert.hpp>
#include <statigrad/onnx/importer/program.hpp>

// Values whose elements the importer knows, as it does those of shapes.
namespace statigrad::detail::onnx::importer {

/// Larger values are left to run time, unless all their elements are equal.
inline constexpr Index most_known = 64;

inline DType dtype_from(Index code) {
  for (int i = 0; i <= static_cast<int>(DType::float64); ++i) {
    if (io::stored_type(static_cast<DType>(i)) == element_type(code).stored) return static_cast<DType>(i);
  }
  fail("it computes in ", element_type(code).name, ", which is not supported");
}

/// Whether it is a type that plain numbers have, and so holds any size or index.
inline bool is_wide(DType dtype) { return dtype == DType::int64 || is_floating(dtype); }

inline bool is_small(const Sizes& shape) { return is_static(shape) && product(shape).value() <= most_known; }

/// The number as an element of this type holds it.
inline Number held_as(DType dtype, const Number& number) {
  if (!number.whole.is_static()) return number;
  if (dtype == DType::float32) return {1, static_cast<float>(number.real())};
  if (dtype == DType::float64) return {1, number.real()};
  if (dtype == DType::boolean) return {Index{number.real() != 0}};
  if (number.factor != 1 && !(std::abs(number.real()) < 0x1p63)) fail("a constant does not fit its integer type");
  const Index whole = number.factor == 1 ? number.whole.value() : static_cast<Index>(number.real());
  return {
      visit_dtype(dtype, [=]<class T>(std::type_identity<T>) { return static_cast<Index>(+static_cast<T>(whole)); })};
}

inline Value known(Program& program, DType dtype, const Sizes& shape, Numbers elements) {
  const Value value = program.value(dtype, shape);
  for (Number& element : elements) element = held_as(dtype, element);
  if (elements.empty()) elements.push_back({0});
  if (std::ranges::count(elements, elements[0]) == elements.count()) elements.resize(1);
  value->is_natural =
      std::ranges::all_of(elements, [](const Number& x) { return x.factor >= 0 && x.whole.is_at_least(0); });
  value->known = elements;
  return value;
}

inline Value full(Program& program, DType dtype, const Sizes& shape, double element) {
  return known(program, dtype, shape, {{1, element}});
}

/// One number of the element type of `like`.
inline Value number(Value like, double element) { return full(like.program(), like.dtype(), {}, element); }

inline Value size_value(Program& program, const Size& size, DType dtype = DType::int64) {
  return known(program, dtype, {}, {{size}});
}

inline bool is_uniform(Value value) { return value->known && value->known->count() == 1; }

/// The constant that all elements are, if they are one.
inline std::optional<double> uniform_of(Value value) {
  if (!is_uniform(value) || !(*value->known)[0].whole.is_static()) return {};
  return (*value->known)[0].real();
}

inline Numbers elements_of(const TensorMessage& tensor, DType dtype, io::InputFiles& files) {
  const Handle block = io::convert(tensor.array(files), is_floating(dtype) ? DType::float64 : DType::int64);
  Numbers elements;
  for (Index i = 0; i < block->size; ++i) {
    elements.push_back(is_floating(dtype) ? Number{1, static_cast<const double*>(block->address)[i]}
                                          : Number{static_cast<const Index*>(block->address)[i]});
  }
  return elements;
}

/// The elements of a value that an op needs to know. Those of a small weight then stand in the source too.
inline Numbers elements_of(Value value) {
  if (!is_small(value.shape()) || (!value->known && !value->parameter))
    fail("an input that decides a shape or an option must follow from constants and extents by integer arithmetic");
  if (!value->known) return elements_of(*value->parameter->tensor, value.dtype(), value.program().files);
  return is_uniform(value) ? Numbers::filled(product(value.shape()).value(), (*value->known)[0]) : *value->known;
}

inline Sizes sizes_of(Value value) {
  Sizes sizes;
  for (const Number& element : elements_of(value)) {
    if (!element.as_size()) fail("an input that must be whole numbers is not");
    sizes.push_back(*element.as_size());
  }
  return sizes;
}

/// A value of known elements, each of which `pick(position)` gives.
Value tabulated(Program& program, DType dtype, const Sizes& shape, const auto& pick) {
  Numbers elements;
  const Integers extents = values_of(shape);
  Integers position = Integers::filled(shape.count(), 0);
  for (Index left = product(shape).value(); left > 0; --left) {
    elements.push_back(pick(position));
    for (Index axis = shape.count() - 1; axis >= 0 && ++position[axis] == extents[axis]; --axis) position[axis] = 0;
  }
  return known(program, dtype, shape, elements);
}

/// An element of a known value. The position may be one in a shape to which that broadcasts.
inline Number element_at(Value value, const Integers& position) {
  if (is_uniform(value)) return (*value->known)[0];
  Index offset = 0;
  for (Index axis = -value.rank(); axis < 0; ++axis) {
    const Index extent = value[axis].value();
    if (extent != 1 && (position[axis] < 0 || position[axis] >= extent)) fail("an index is out of range");
    offset = offset * extent + (extent == 1 ? 0 : position[axis]);
  }
  return (*value->known)[offset];
}

/// A view of a known value, if that can be known too. `source(position)` gives the position that an element had.
std::optional<Value> known_view(Value x, const Sizes& shape, const auto& source) {
  if (is_uniform(x)) return known(x.program(), x.dtype(), shape, *x->known);
  if (!x->known || !is_small(shape)) return {};
  return tabulated(x.program(), x.dtype(), shape, [&](const Integers& at) { return element_at(x, source(at)); });
}

}  // namespace statigrad::detail::onnx::importer
