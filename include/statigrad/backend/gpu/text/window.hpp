#pragma once

#include <string>

#include <statigrad/backend/gpu/text/product.hpp>
#include <statigrad/ops/convolution.hpp>
#include <statigrad/ops/max_pool.hpp>

// Convolution and max pooling of channels-first volumes, whose axes the text calls z, y and x.
namespace statigrad::detail::gpu {

/// The pattern once for each axis, with the axis in place of each @.
inline std::string along_axes(const std::string& pattern) {
  std::string text;
  for (const char axis : {'z', 'y', 'x'}) {
    for (const char letter : pattern) text += letter == '@' ? axis : letter;
  }
  return text;
}

inline void name_window(KernelText& kernel, const ir::WindowGeometry<Size>& g) {
  kernel.sizes(
      {{"images", g.batch}, {"in_channels", g.in_channels}, {"out_channels", g.out_channels}, {"groups", g.groups}});
  for (const auto& [name, axis] : {std::pair{"z", g.depth}, {"y", g.height}, {"x", g.width}}) {
    kernel.sizes({{joined("in_", name), axis.in},
                  {joined("out_", name), axis.out},
                  {joined("taps_", name), axis.kernel},
                  {joined("stride_", name), axis.stride},
                  {joined("dilation_", name), axis.dilation}});
    if (axis.padding_before.is(0)) {
      kernel.define(joined("padding_", name), Index{0});
    } else {
      kernel.size(joined("padding_", name), axis.padding_before);
    }
  }
  kernel.define("in_pixels", "in_z * in_y * in_x");
  kernel.define("out_pixels", "out_z * out_y * out_x");
  kernel.define("taps", "taps_z * taps_y * taps_x");
}

/// Defines `outer`, and the three positions NAME_@ within the extents EXTENTS_@.
inline std::string unravel_volume(const std::string& index, const char* outer, const char* name, const char* extents) {
  std::vector<NamedAxis> axes{{outer, ""}};
  for (const char* axis : {"_z", "_y", "_x"}) axes.push_back({joined(name, axis), joined(extents, axis)});
  return unravel(index, axes);
}

// A window stands at `to_@` of the output, and its tap `tap_@` reads `from_@` of the input.

inline std::string find_source() {
  return along_axes("const i64 from_@ = to_@ * stride_@ + tap_@ * dilation_@ - padding_@;\n") +
         "const bool is_inside = " + along_axes("from_@ >= 0 && from_@ < in_@ && ") + "true;\n" +
         "const i64 source = (from_z * in_y + from_y) * in_x + from_x;\n";
}

inline std::string find_window() {
  return along_axes(
             "const i64 start_@ = pixel_@ + padding_@ - back_@ * dilation_@;\nconst i64 to_@ = start_@ / stride_@;\n") +
         "const bool has_window = " + along_axes("start_@ >= 0 && start_@ % stride_@ == 0 && to_@ < out_@ && ") +
         "true;\nconst i64 window = (to_z * out_y + to_y) * out_x + to_x;\n";
}

inline Index known_product(std::initializer_list<Size> factors, Size divisor) {
  Index product = 1;
  for (const Size factor : factors) {
    if (factor.known() == unknown) return unknown;
    product *= factor.known();
  }
  return divisor.known() == unknown ? unknown : product / divisor.known();
}

/// Each side is a product for each group, between the filters, the patches of x and the pixels of y.
inline Starter write_convolution(const StepSpec& step, ir::Side side) {
  const auto g = step.geometry<ir::ConvolutionGeometry>().window;
  KernelText kernel(step.dtype);
  kernel.operands({side == ir::Side::x ? "w" : "x", side == ir::Side::y ? "w" : "y", "result"});
  name_window(kernel, g);
  kernel.define("ins", "in_channels / groups");
  kernel.define("outs", "out_channels / groups");
  const auto count = [&](const char* m, const char* n, const char* k) {
    for (const auto& [name, value] : {std::pair{"m", m}, {"n", n}, {"k", k}}) kernel.define(name, value);
  };
  const auto patch = [](const char* pixel, const char* tap) {
    return unravel_volume(pixel, "image", "to", "out") + unravel_volume(tap, "channel", "tap", "taps") + find_source() +
           "if (is_inside) element = x[(image * in_channels + batch * ins + channel) * in_pixels + source];";
  };
  const Index ins = known_product({g.in_channels}, g.groups);
  const Index outs = known_product({g.out_channels}, g.groups);
  Product::Text text;
  if (side == ir::Side::y) {
    count("outs", "images * out_pixels", "ins * taps");
    text = {outs,
            unknown,
            {"element = w[(batch * outs + row) * k + depth];", true},
            {patch("column", "depth"), false},
            "(column / out_pixels * out_channels + batch * outs + row) * out_pixels + column % out_pixels"};
  } else if (side == ir::Side::x) {
    count("ins", "images * in_pixels", "outs * taps");
    text = {ins,
            unknown,
            {"element = w[((batch * outs + depth / taps) * ins + row) * taps + depth % taps];", true},
            {unravel_volume("column", "image", "pixel", "in") + unravel_volume("depth", "channel", "back", "taps") +
                 find_window() +
                 "if (has_window) element = y[(image * out_channels + batch * outs + channel) * out_pixels + window];",
             false},
            "(column / in_pixels * in_channels + batch * ins + row) * in_pixels + column % in_pixels"};
  } else {
    count("outs", "ins * taps", "images * out_pixels");
    text = {outs,
            known_product({g.in_channels, g.depth.kernel, g.height.kernel, g.width.kernel}, g.groups),
            {"element = y[(depth / out_pixels * out_channels + batch * outs + row) * out_pixels + depth % out_pixels];",
             true},
            {patch("depth", "column"), true},
            "(batch * m + row) * n + column"};
  }
  return [product = Product(step, kernel, text), side](Queue& queue, const Launch& launch) {
    const auto [images, in, out, groups, z, y, x] = launch.geometry<ir::ConvolutionGeometry>().window;
    const Index taps = z.kernel * y.kernel * x.kernel;
    const Index pixels = images * z.out * y.out * x.out;
    using Counts = Product::Counts;
    product.start(queue, launch,
                  side == ir::Side::y   ? Counts{groups, out / groups, pixels, in / groups * taps}
                  : side == ir::Side::x ? Counts{groups, in / groups, images * z.in * y.in * x.in, out / groups * taps}
                                        : Counts{groups, out / groups, in / groups * taps, pixels});
  };
}

/// To spread, each pixel asks the windows that hold it whether it has won them, so no two threads write one element.
inline Starter write_max_pool(const StepSpec& step, ir::PoolStep kind) {
  KernelText kernel(step.dtype);
  kernel.operand(0, "x");
  if (kind != ir::PoolStep::maximum) kernel.operand(1, "given");
  kernel.operand(kind == ir::PoolStep::maximum ? 1 : 2, "result");
  name_window(kernel, step.geometry<ir::WindowGeometry>());
  // As in PyTorch, the first of equal maxima wins, or the last NaN.
  const std::string find_winner = "T largest = -(T)FLOAT_OF(0x7f800000);\ni64 winner = -1;\n" +
                                  along_axes("for (i64 tap_@ = 0; tap_@ < taps_@; ++tap_@) ") + "{\n" + find_source() +
                                  R"(
      if (!is_inside) continue;
      const T value = x[plane * in_pixels + source];
      if (winner < 0 || value > largest || value != value) largest = value, winner = source;
    }
  )";
  if (kind == ir::PoolStep::spread) {
    kernel.for_each("images * in_channels * in_pixels");
    kernel.add(unravel_volume("i", "plane", "pixel", "in"), "T sum = 0;\n",
               along_axes("for (i64 back_@ = taps_@ - 1; back_@ >= 0; --back_@) "), "{\n", find_window(),
               "if (!has_window) continue;\n", find_winner,
               "if (winner == i % in_pixels) sum += given[plane * out_pixels + window];\n}\nresult[i] = sum;\n");
    return step.with_threads<ir::WindowGeometry>(
        kernel, [](const auto& g) { return g.batch * g.in_channels * g.depth.in * g.height.in * g.width.in; });
  }
  kernel.for_each("images * in_channels * out_pixels");
  kernel.add(unravel_volume("i", "plane", "to", "out"), find_winner, "result[i] = ",
             kind == ir::PoolStep::maximum ? "largest" : "winner < 0 ? 0 : given[plane * in_pixels + winner]", ";\n");
  return step.with_threads<ir::WindowGeometry>(
      kernel, [](const auto& g) { return g.batch * g.in_channels * g.depth.out * g.height.out * g.width.out; });
}

}  // namespace statigrad::detail::gpu
