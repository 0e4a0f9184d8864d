#pragma once

#include <cstddef>
#include <functional>

#include <statigrad/onnx/exporter/step.hpp>
#include <statigrad/statigrad.hpp>

// The ONNX forms of convolution, pooling and upsampling.
namespace statigrad::detail::onnx::exporter {

/// An ir::Window, from its numbers.
struct Window {
  Integers kernel, strides, before, after, dilations;

  /// So many of the node's first numbers are the window's.
  Window(const Step& step, const ir::Dims& taps, int count) {
    const int axes = taps.size;
    const bool is_even = count == 3 * axes;
    for (int i = 0; i < axes; ++i) {
      kernel.push_back(taps[i].factor);
      strides.push_back(step.setting(i));
      before.push_back(step.setting(axes + i));
      after.push_back(step.setting((is_even ? 1 : 2) * axes + i));
      dilations.push_back(step.setting(count - axes + i));
    }
  }

  /// Of an ir::PoolWindow, after which so many numbers follow.
  static Window of_pool(const Step& step, int others) {
    const ir::Numbers& numbers = step.node().numbers;
    const int count = numbers.size - others - (step.node().dims.size - 2);
    ir::Dims taps;
    while (count + taps.size + others < numbers.size) taps.push(numbers[count + taps.size]);
    return {step, taps, count};
  }

  [[nodiscard]] Attributes attributes(bool pads = true) const {
    Integers widths = before;
    widths.insert(widths.end(), after.begin(), after.end());
    return {{"kernel_shape", kernel},
            {"strides", strides},
            {"dilations", dilations},
            {"pads", pads ? widths : Integers(widths.size())}};
  }

  /// For each axis, how far so many positions of the kernel reach beyond the padded image.
  [[nodiscard]] Terms overhang(const Terms& image, const Terms& positions) const {
    Terms all;
    for (std::size_t i = 0; i < kernel.size(); ++i)
      all.push_back((positions[2 + i] - 1) * strides[i] + ((kernel[i] - 1) * dilations[i] + 1 - before[i] - after[i]) -
                    image[2 + i]);
    return all;
  }

  /// The widths for `pad`, with more after each axis.
  [[nodiscard]] Terms widths(const Terms& more, bool pads = true) const {
    Terms all(2 * (2 + kernel.size()), 0);
    for (std::size_t i = 0; i < kernel.size(); ++i) {
      all[2 + i] = pads ? before[i] : 0;
      all[4 + kernel.size() + i] = more[i] + (pads ? after[i] : 0);
    }
    return all;
  }
};

inline bool is_known_to_fit(const Terms& overhang) {
  return std::ranges::all_of(overhang, [](const Term& each) { return each.is_literal() && each.literal <= 0; });
}

template <ir::Side S>
  requires(S != ir::Side::w)
void write(ir::Convolution<S> /*op*/, Step& step) {
  Window window(step, part(step.input_node(S == ir::Side::y ? 1 : 0).dims, 2), step.node().numbers.size - 1);
  const auto convolve = [&](const char* op_type, const Term& x, const Term& weight) {
    Attributes attributes = window.attributes();
    attributes.emplace_back("group", step.setting(-1));
    return step.writer.add(op_type, x.dtype, {x, weight}, attributes);
  };
  if (S == ir::Side::y) {
    // The derivative of a transposed convolution has no positions for an output_padding beyond the stride.
    const bool may_overshoot = !std::ranges::equal(window.dilations, window.strides, std::less_equal());
    const Term y = convolve("Conv", step[0], step[1]);
    const Terms origin(step.shape().size(), 0);
    return step.give(may_overshoot
                         ? step.writer.add("Slice", y.dtype,
                                           {y, vector_of(step.writer, origin), vector_of(step.writer, step.shape())})
                         : y);
  }
  // An image may be larger than the least that has so many positions, so its end is made to fit afterwards.
  std::ranges::fill(window.after, 0);
  Terms growth = window.overhang(step.shape(), step.input_shape(1));
  for (std::size_t i = 0; i < growth.size(); ++i) {
    growth[i] = -growth[i];
    if (!growth[i].is_literal() || growth[i].literal > 0) continue;
    window.after[i] = -growth[i].literal;
    growth[i] = 0;
  }
  step.give(pad(convolve("ConvTranspose", step[1], step[0]), window.widths(growth, false)));
}

inline void write(ir::MaxPool<ir::PoolStep::maximum> /*op*/, Step& step) {
  const Window window = Window::of_pool(step, 0);
  const Terms overhang = window.overhang(step.input_shape(0), step.shape());
  const bool fits = is_known_to_fit(overhang) && window.dilations == Integers(window.kernel.size(), 1);
  const Term images = fits ? step[0] : pad(step[0], window.widths(overhang), -infinity<double>);
  step.give(apply_op("MaxPool", images, window.attributes(fits)));
}

inline Term average_pool(Step& step, bool counts_padding) {
  const Window window = Window::of_pool(step, 1);
  Terms image = step.input_shape(0);
  const Terms overhang = window.overhang(image, step.shape());
  Attributes attributes = window.attributes(is_known_to_fit(overhang));
  attributes.emplace_back("count_include_pad", Index{counts_padding});
  if (is_known_to_fit(overhang)) return apply_op("AveragePool", step[0], attributes);
  // What overhangs does not count.
  const auto means = [&](const Term& x, double padding) {
    const Term padded = pad(x, window.widths(Terms(overhang.size(), 0)), padding);
    return apply_op("AveragePool", pad(padded, window.widths(overhang, false)), attributes);
  };
  image[0] = image[1] = 1;
  return Math::divide(means(step[0], 0), means(expand(Math::constant(step[0], 1), image), counts_padding ? 1 : 0));
}

/// Resize could round a position otherwise than ops/resample_weights.hpp does.
inline Term nearest_pixels(Step& step) {
  const Terms in = step.input_shape(0);
  const Terms out = step.shape();
  Writer& writer = step.writer;
  const auto real = [&](const Term& x) {
    return x.is_literal() ? writer.number(x.literal, DType::float32) : cast(x, DType::float32);
  };
  Term x = step[0];
  for (std::size_t axis = 2; axis < in.size(); ++axis) {
    const Term source = Math::divide(real(in[axis]), real(out[axis])) * real(range(writer, out[axis]));
    x = gather(x, apply_op("Min", cast(source, DType::int64), in[axis] - 1), static_cast<Index>(axis));
  }
  return x;
}

inline void write(ir::Resample<false> /*op*/, Step& step) {
  using enum ir::Resampling;
  const auto method = static_cast<ir::Resampling>(step.setting(-1));
  if (method == window || method == window_without_padding) return step.give(average_pool(step, method == window));
  if (method == nearest) return step.give(nearest_pixels(step));
  Writer& writer = step.writer;
  const Attributes attributes{{"mode", "linear"},
                              {"coordinate_transformation_mode", method == linear ? "half_pixel" : "align_corners"}};
  step.give(writer.add("Resize", step[0].dtype,
                       {step[0], writer.nothing(), writer.nothing(), vector_of(writer, step.shape())}, attributes));
}

}  // namespace statigrad::detail::onnx::exporter
