#pragma once

#include <numbers>

#include <statigrad/graph/results.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/power.hpp>
#include <statigrad/ops/strided.hpp>
#include <statigrad/ops/trigonometric.hpp>

// The discrete Fourier transform along one axis. A complex operand or result is two nodes, its real and imaginary part.
namespace statigrad::detail::ir {

/// See FourierGeometry.
struct FourierAxis {
  int axis = -1;  ///< It counts from the end.
  Extent length;
  Extent wanted;
  FourierScale scale = FourierScale::none;
  bool counts_mirrors = false;

  constexpr bool operator==(const FourierAxis&) const = default;
  [[nodiscard]] constexpr Numbers numbers() const {
    return {axis, length, wanted, static_cast<Index>(scale), Index{counts_mirrors}};
  }
};

/// Whether `x` is another array with zeros after it along the axis, as the gradient of the first bins of a spectrum is.
constexpr bool is_padded_after(Value x, int axis) {
  if (!is<Embed>(x.node) || !(attributes_of<Embed>(*x.node) == Striding::identity(x.rank()))) return false;
  Dims dims = *x.node->inputs[0]->dims;
  dims[axis] = x[axis];
  return dims == x.dims();
}

/// The exponent is positive where the output is real, and otherwise negative. Since both sides may be cut off or
/// continued, the adjoint of each transform is another one.
template <RealSide Side>
struct Fourier {
  static constexpr const char* name = Side == RealSide::neither ? "fft" : Side == RealSide::input ? "rfft" : "irfft";
  static constexpr Form form = Form::kernel;
  static constexpr int result_count = Side == RealSide::output ? 1 : 2;
  static constexpr bool takes_batches = true;
  using Attributes = FourierAxis;

  static constexpr Values of(const Values& parts, const FourierAxis& along) {
    Inputs inputs;
    for (const Value part : parts) {
      if (is_padded_after(part, along.axis)) inputs.push(part.node->inputs[0]);
    }
    // The kernel continues its input by zeros, so they need not be stored.
    if (inputs.size != parts.size || inputs[0]->dims != inputs[-1]->dims) {
      inputs.size = 0;
      for (const Value part : parts) inputs.push(part.node);
    }
    const ResultSpec result{parts[0].dtype(), result_dims(parts[0].dims(), along)};
    return record_results<Fourier>({result, result}, inputs, along);
  }

  /// The transform with the other sign. Swapping the parts of a number conjugates it and multiplies it by i.
  static constexpr Values backwards(const Values& parts, const FourierAxis& along) {
    if constexpr (Side == RealSide::neither) {
      const Values swapped = of({parts[1], parts[0]}, along);
      return {swapped[1], swapped[0]};
    } else {
      return Fourier<(Side == RealSide::input ? RealSide::output : RealSide::input)>::of(parts, along);
    }
  }

  static constexpr Value derive(const Derivation& d, int input) {
    Values gradients;
    for (int i = 0; i < result_count; ++i) gradients.push(d.gradients[i] ? d.gradients[i] : full_like(d.outputs[i], 0));
    FourierAxis along = attributes_of<Fourier>(d.node);
    along.wanted = d.input[0][along.axis];
    const Values adjoint = backwards(gradients, along);
    return adjoint[input];
  }

  /// Products with the matrices of cosines and sines, whose cost is quadratic in the length.
  static constexpr Values composite(const Node& node, const Value* input) {
    const FourierAxis& along = attributes_of<Fourier>(node);
    const Value length = value_of(*node.graph, DType::float64, along.length);
    const Value from = positions(*node.graph, DType::float64, input[0][along.axis], 0, 2);
    const Value to = positions(*node.graph, DType::float64, along.wanted, 1, 2);
    const Value angle = 2 * std::numbers::pi * (from * to) / length;
    const Value weight = weight_of(from, to, length, along);
    const auto times = [&](int part, Value wave) {
      const Value rows = transpose(input[part], along.axis, -1);
      return transpose(matmul(rows, cast(weight * wave, node.dtype)), along.axis, -1);
    };
    if (Side == RealSide::input) return {times(0, cos(angle)), -times(0, sin(angle))};
    if (Side == RealSide::output) return {times(0, cos(angle)) - times(1, sin(angle))};
    return {times(0, cos(angle)) + times(1, sin(angle)), times(1, cos(angle)) - times(0, sin(angle))};
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const FourierAxis& along = attributes_of<Fourier>(node);
    const Dims& dims = *node.inputs[0]->dims;
    const int axis = dims.size + along.axis;
    const AxisOrder order = order_following(dims, lowering.place(node.inputs[0]).strides);
    Places inputs;
    for (const Node* input : node.inputs) inputs.push(lowering.packed(input, order));
    Places results;
    for (int i = 0; i < result_count; ++i)
      results.push(lowering.new_buffer(node.dtype, result_dims(dims, along), order));
    lowering.set_places(node, results);

    Extent outer = 1;
    Extent inner = 1;
    for (Extent* side = &outer; const int other : order) {
      if (other == axis) {
        side = &inner;
      } else {
        *side = *side * dims[other];
      }
    }
    const FourierGeometry<Extent> geometry{.outer = outer,
                                           .given = dims[axis],
                                           .wanted = along.wanted,
                                           .inner = inner,
                                           .length = along.length,
                                           .scale = static_cast<Index>(along.scale),
                                           .counts_mirrors = Index{along.counts_mirrors}};
    lowering.emit<Fourier>(node.dtype, inputs, results, flattened(geometry));
  }

 private:
  static constexpr Dims result_dims(Dims dims, const FourierAxis& along) {
    dims[along.axis] = along.wanted;
    return dims;
  }

  /// C order, except that the innermost axis stays innermost, so that channels stay last.
  static constexpr AxisOrder order_following(const Dims& dims, const Dims& strides) {
    const AxisOrder own = order_of(dims, strides);
    const int innermost = own.size > 0 && strides[own[-1]] != 0 ? own[-1] : dims.size - 1;
    AxisOrder order;
    for (int axis = 0; axis < dims.size; ++axis) {
      if (axis != innermost) order.push(axis);
    }
    order.push(innermost);
    return order;
  }

  /// The factor of the term that the position `from` of the input gives to the position `to` of the output.
  static constexpr Value weight_of(Value from, Value to, Value length, const FourierAxis& along) {
    Value weight = cast(logical_and(less(from, length), less(to, length)), DType::float64);
    if (along.scale != FourierScale::none)
      weight = weight / (along.scale == FourierScale::by_root ? sqrt(length) : length);
    if (Side == RealSide::neither) return weight;
    const Value bin = Side == RealSide::input ? to : from;
    if (along.counts_mirrors) weight = where(logical_and(bin > 0, less(2 * bin, length)), 2 * weight, weight);
    return where(less(length, 2 * bin), 0, weight);
  }
};

}  // namespace statigrad::detail::ir
