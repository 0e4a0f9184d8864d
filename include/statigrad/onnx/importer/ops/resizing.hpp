#pragma once

#include <cmath>
#include <optional>
#include <string>

#include <statigrad/onnx/importer/ops/windows.hpp>

// Interpolation: on a regular grid, and at points.
namespace statigrad::detail::onnx::importer {

class Resizing {
 public:
  explicit Resizing(Operation& op)
      : op_(op),
        mode_(op.word("mode", "nearest")),
        // Upsample, and Resize of opset 10, have only these.
        coordinates_(op.word("coordinate_transformation_mode", op.opset < 11 ? "asymmetric" : "half_pixel")),
        rounding_(op.word("nearest_mode", op.opset < 11 ? "floor" : "round_prefer_floor")),
        cubic_a_(op.real("cubic_coeff_a", -0.75F)),
        outside_(op.real("extrapolation_value", 0)),
        antialiases_(op.flag("antialias")),
        excludes_outside_(op.flag("exclude_outside")) {
    if (mode_ != "nearest" && mode_ != "linear" && mode_ != "cubic") Operation::refuse("mode", mode_);
    const Integers axes = op.integers("axes", counting(0, op[0].rank()));
    for (const Index axis : axes) axes_.push_back({op[0].axis(axis), op[0][axis], op[0][axis], {}});
    const Name policy = op.word("keep_aspect_ratio_policy", "stretch");
    if (op.optional(3) && op[3][0] != 0) {
      take_sizes(sizes_of(op[3]), policy);
    } else {
      take_scales(elements_of(op[op.opset < 11 ? 1 : 2]));
    }
  }

  [[nodiscard]] Value result() const {
    Value x = op_[0];
    if (const Value plain = by_upsample(x)) return plain;
    if (mode_ != "nearest") require_real(x);
    Value is_outside = full(op_.program, DType::boolean, {}, 0);
    for (Index i = 0; i < axes_.count(); ++i) {
      const Axis& axis = axes_[i];
      const bool crops = coordinates_ == "tf_crop_and_resize";
      if (axis.in == axis.out && axis.scale.value_or(1) == 1 && !crops) continue;
      const Value source = sources(i);
      const Value last = real(axis.in - 1);
      if (crops) is_outside = is_outside | along(less(source, 0) | less(last, source), axis.axis, x.rank());
      x = mode_ == "nearest" ? take(x, within(nearest(source), axis), axis.axis) : interpolate(x, source, axis);
    }
    return is_outside->known ? x : where(is_outside, number(x, outside_), x);
  }

 private:
  struct Axis {
    Index axis;
    Size in, out;
    std::optional<double> scale;  ///< Unless it is `out / in`.
  };

  void take_scales(const Numbers& scales) {
    for (Index i = 0; i < axes_.count(); ++i) {
      const Number stretched{axes_[i].in, scales[i].real()};
      const std::optional<Number> out = fold_floor({stretched}, DType::float64);
      if (!out) fail("a run-time extent can be scaled only by a simple fraction; give sizes instead");
      axes_[i].out = held_as(DType::int64, *out).whole;
      axes_[i].scale = scales[i].real();
    }
  }

  void take_sizes(const Sizes& sizes, Name policy) {
    Several<double> ratios;
    for (Index i = 0; i < axes_.count(); ++i) {
      axes_[i].out = sizes[i];
      if (policy != "stretch") ratios.push_back(Number{sizes[i]}.real() / Number{axes_[i].in}.real());
    }
    for (Index i = 0; i < ratios.count(); ++i) {
      axes_[i].scale = policy == "not_larger" ? std::ranges::min(ratios) : std::ranges::max(ratios);
      axes_[i].out = held_as(DType::int64, {1, *axes_[i].scale * Number{axes_[i].in}.real() + 0.5}).whole;
    }
  }

  /// What PyTorch's `interpolate` becomes.
  [[nodiscard]] Value by_upsample(Value x) const {
    const bool is_nearest = mode_ == "nearest" && coordinates_ == "asymmetric" && rounding_ == "floor";
    const bool aligns_corners = coordinates_ == "align_corners";
    const bool is_linear = mode_ == "linear" && !antialiases_ &&
                           (aligns_corners || coordinates_ == "half_pixel" || coordinates_ == "pytorch_half_pixel");
    if ((!is_nearest && !is_linear) || !is_floating(x.dtype()) || x.rank() < 3 || x.rank() > 5) return {};
    Sizes shape = x.shape();
    Sizes factors = Sizes::filled(x.rank(), 1);
    for (const Axis& axis : axes_) {
      shape[axis.axis] = axis.out;
      factors[axis.axis] = axis.in == 0 ? 0 : axis.out / axis.in;
      if (axis.scale && Number{axis.in, *axis.scale}.as_size() != axis.out) return {};
      if ((axis.axis < 2 && axis.out != axis.in) || (axis.out == 1 && axis.in != 1)) return {};
    }
    const bool by_factors = is_static(factors) && std::ranges::all_of(counting(2, x.rank()), [&](Index i) {
                              return x[i] * factors[i] == shape[i];
                            });
    if (!by_factors && !is_static(shape.part(2))) return {};
    const Several<std::string> modes{"linear", "bilinear", "trilinear"};
    const std::string given =
        options({option(by_factors ? "scale_factor" : "size", values_of((by_factors ? factors : shape).part(2)), {}),
                 is_linear ? ".mode = sg::Interpolation::" + modes[x.rank() - 3] : "",
                 aligns_corners ? ".align_corners = true" : ""});
    return call("upsample", given, {x}, shape);
  }

  [[nodiscard]] Value real(const Size& size) const { return size_value(op_.program, size, DType::float64); }

  /// The output's extent before it is rounded down.
  [[nodiscard]] Value stretched(const Axis& axis) const {
    return axis.scale ? real(axis.in) * *axis.scale : real(axis.out);
  }

  /// For each position of the output, the one in the input.
  [[nodiscard]] Value sources(Index i) const {
    const Axis& axis = axes_[i];
    const Value position = arange(op_.program, axis.out, DType::float64);
    const Value in = real(axis.in);
    const Value out = stretched(axis);
    const Value gaps = where(greater(out, 1), out - 1, 1);
    const Value centred = (position + 0.5) * in / out - 0.5;
    if (coordinates_ == "asymmetric") return position * in / out;
    if (coordinates_ == "half_pixel") return centred;
    if (coordinates_ == "pytorch_half_pixel") return where(greater(real(axis.out), 1), centred, 0);
    if (coordinates_ == "half_pixel_symmetric") return centred + in / 2 * (1 - real(axis.out) / out);
    if (coordinates_ == "align_corners") return position * (in - 1) / gaps;
    if (coordinates_ != "tf_crop_and_resize") Operation::refuse("coordinate_transformation_mode", coordinates_);
    const Value start = cast(select(op_[1], 0, i), DType::float64);
    const Value length = cast(select(op_[1], 0, axes_.count() + i), DType::float64) - start;
    return (start + length * where(greater(out, 1), position / gaps, 0.5)) * (in - 1);
  }

  /// Scales are floats, and only in that precision is 1 over the scale 1/3 a whole number.
  [[nodiscard]] Value nearest(Value exact) const {
    const Value source = cast(cast(exact, DType::float32), DType::float64);
    if (rounding_ == "floor") return floor(source);
    if (rounding_ == "ceil") return -floor(-source);
    return rounding_ == "round_prefer_ceil" ? floor(source + 0.5) : -floor(0.5 - source);
  }

  [[nodiscard]] Value within(Value positions, const Axis& axis) const {
    return cast(clamp(positions, number(positions, 0), real(axis.in - 1)), DType::int64);
  }

  /// A weighted sum of the taps around each source. Against aliasing, the filter widens as the image shrinks.
  [[nodiscard]] Value interpolate(Value x, Value source, const Axis& axis) const {
    const double scale =
        antialiases_ ? std::min(1.0, axis.scale ? *axis.scale : Number{axis.out}.real() / Number{axis.in}.real()) : 1;
    const Size reach = held_as(DType::int64, {1, std::ceil((mode_ == "linear" ? 1 : 2) / scale)}).whole;
    const Value centre = unsqueeze(source, 1);
    const Value taps = floor(centre) + (arange(op_.program, reach * 2, DType::float64) - real(reach - 1));
    const Value d = abs(taps - centre) * scale;
    const Value near = (d * (cubic_a_ + 2) - (cubic_a_ + 3)) * d * d + 1;
    const Value far = (((d - 5) * d + 8) * d - 4) * cubic_a_;
    Value weights =
        mode_ == "linear" ? maximum(1 - d, number(d, 0)) : where(less(d, 1), near, where(less(d, 2), far, 0));
    if (excludes_outside_) weights = where(greater(taps, -1) & less(taps, real(axis.in)), weights, 0);
    weights = cast(weights / sum(weights, {1}), x.dtype());
    weights = reshape(weights, weights.shape() + Sizes::filled(x.rank() - 1 - axis.axis, 1));
    return sum(take(x, within(taps, axis), axis.axis) * weights, {axis.axis + 1}, false);
  }

  Operation& op_;
  Name mode_, coordinates_, rounding_;
  double cubic_a_, outside_;
  bool antialiases_, excludes_outside_;
  Several<Axis> axes_;
};

inline Value grid_sample(Operation& op) {
  const Value x = require_real(op[0]);
  const Name mode = op.word("mode", "linear");
  const Name padding = op.word("padding_mode", "zeros");
  if (mode != "linear" && mode != "bilinear" && mode != "nearest") Operation::refuse("mode", mode);
  if (padding != "zeros" && padding != "border" && padding != "reflection") Operation::refuse("padding_mode", padding);
  if (x.rank() != 4 && x.rank() != 5) fail("it is supported on images and volumes only");
  const std::string given = options({mode == "nearest" ? ".mode = sg::Interpolation::nearest" : "",
                                     padding == "zeros"    ? ""
                                     : padding == "border" ? ".padding_mode = sg::PadMode::border"
                                                           : ".padding_mode = sg::PadMode::reflection",
                                     op.flag("align_corners") ? ".align_corners = true" : ""});
  return call("grid_sample", given, {x, cast(op[1], x.dtype())},
              x.shape().part(0, 2) + op[1].shape().part(1, x.rank() - 1));
}

inline Value affine_grid(Operation& op) {
  const Value theta = require_real(op[0]);
  const Sizes image = sizes_of(op[1]).part(2);
  const bool aligns_corners = op.flag("align_corners");
  Values coordinates;
  for (Index axis = image.count() - 1; axis >= 0; --axis) {
    const Value position = arange(op.program, image[axis], theta.dtype());
    const Value extent = size_value(op.program, image[axis], theta.dtype());
    const Value share = aligns_corners ? position / maximum(extent - 1, number(extent, 1)) : (position + 0.5) / extent;
    coordinates.push_back(broadcast_to(along(share * 2 - 1, axis, image.count()), image));
  }
  coordinates.push_back(full(op.program, theta.dtype(), image, 1));
  const Value points = reshape(stack(coordinates, -1), {product(image), coordinates.count()});
  return reshape(matmul(points, transpose(theta)), Sizes{theta[0]} + image + Sizes{image.count()});
}

inline Rules resizing_rules() {
  return {
      {"AffineGrid", affine_grid},
      {"GridSample", grid_sample},
      {"Resize", [](Operation& op) { return Resizing(op).result(); }},
      {"Upsample", [](Operation& op) { return Resizing(op).result(); }},
  };
}

}  // namespace statigrad::detail::onnx::importer
