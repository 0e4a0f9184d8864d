#pragma once

#include <statigrad/onnx/importer/operation.hpp>

namespace statigrad::detail::onnx::importer {

/// Padding along one axis with the input's own elements.
inline Value pad_from_inside(Value x, Index axis, const Size& before, const Size& after, Name mode) {
  const Size extent = x[axis];
  const Size widest = maximum(before, after) + Index{mode == "reflect"};
  if (is_static({before, after}) && minimum(before, after).is_at_least(0) &&
      (mode == "edge" || !extent.is_static() || extent.is_at_least(widest))) {
    const Integers widths = Integers::filled(2 * (x.rank() - 1 - axis), 0) + values_of({before, after});
    const char* name = mode == "edge"   ? "sg::PadMode::replicate"
                       : mode == "wrap" ? "sg::PadMode::circular"
                                        : "sg::PadMode::reflect";
    return call("pad", listed({name, listed_integers(widths)}), {x}, x.shape().with(axis, extent + before + after));
  }
  Program& program = x.program();
  const Value position = arange(program, extent + before + after) - size_value(program, before);
  const Value last = size_value(program, extent - 1);
  if (mode == "edge") return take(x, clamp(position, number(last, 0), last), axis);
  if (mode == "wrap") return take(x, remainder(position, last + 1), axis);
  return take(x, last - function("abs", {remainder(position, maximum(last * 2, number(last, 1))) - last}), axis);
}

inline Value pad_as_told(Operation& op) {
  Value x = op[0];
  const Sizes widths = op.sizes("pads", 1);
  const Integers axes = op.optional(3) ? values_of(sizes_of(op[3])) : counting(0, x.rank());
  Sizes before = Sizes::filled(x.rank(), 0);
  Sizes after = before;
  for (Index i = 0; i < axes.count(); ++i) {
    before[axes[i]] = widths[i];
    after[axes[i]] = widths[axes.count() + i];
  }
  const Name mode = op.word("mode", "constant");
  const Value value = op.optional(2) ? reshape(op[2], {}) : number(x, op.real("value", 0));
  if (mode == "constant") return pad(x, before, after, value);
  if (mode != "edge" && mode != "wrap" && mode != "reflect") Operation::refuse("mode", mode);
  for (Index axis = x.rank() - 1; axis >= 0; --axis) {
    if (before[axis] != 0 || after[axis] != 0) x = pad_from_inside(x, axis, before[axis], after[axis], mode);
  }
  return x;
}

inline Value center_crop_pad(Operation& op) {
  const Value x = op[0];
  const Sizes wanted = sizes_of(op[1]);
  const Integers axes = op.integers("axes", counting(0, x.rank()));
  Sizes before = Sizes::filled(x.rank(), 0);
  Sizes after = before;
  for (Index i = 0; i < axes.count(); ++i) {
    const Size growth = wanted[i] - x[axes[i]];
    before[axes[i]] = maximum(growth, 0) / 2 - maximum(growth * -1, 0) / 2;
    after[axes[i]] = growth - before[axes[i]];
  }
  return pad(x, before, after, number(x, 0));
}

inline Rules padding_rules() { return {{"CenterCropPad", center_crop_pad}, {"Pad", pad_as_told}}; }

}  // namespace statigrad::detail::onnx::importer
