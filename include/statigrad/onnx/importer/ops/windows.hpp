#pragma once

#include <string>

#include <statigrad/onnx/importer/ops/indexing.hpp>

// Convolution and pooling.
namespace statigrad::detail::onnx::importer {

/// One number if all are equal, and otherwise all in braces.
inline std::string per_axis(const Integers& values) {
  return std::ranges::count(values, values[0]) == values.count() ? joined(values[0])
                                                                 : '{' + listed_integers(values) + '}';
}

/// An option, unless it has its default along every axis.
inline std::string option(const char* name, const Integers& values, const Integers& usual) {
  return values == usual ? "" : joined(".", name, " = ", per_axis(values));
}

struct Window {
  Index axes;
  Integers kernel, strides, dilations;
  Sizes before, after;  ///< The padding.
  Name automatic;

  Window(Operation& op, const Integers& taps)
      : axes(op[0].rank() - 2),
        kernel(taps),
        strides(op.integers("strides", filled(1))),
        dilations(op.integers("dilations", filled(1))),
        automatic(op.word("auto_pad", "NOTSET")) {
    if (axes < 1 || axes > 3) fail("it has ", axes, " spatial axes, and 1 to 3 are supported");
    const Integers pads = op.integers("pads", filled(0) + filled(0));
    if (pads.count() != 2 * axes || kernel.count() != axes || strides.count() != axes || dilations.count() != axes)
      fail("its attributes do not have a value for each axis");
    constexpr Index largest = 1 << 24;
    for (const Index value : kernel + strides + dilations) {
      if (value < 1 || value > largest) fail("its kernel, strides or dilations are out of range");
    }
    before = {pads.begin(), pads.begin() + axes};
    after = {pads.begin() + axes, pads.end()};
  }

  [[nodiscard]] Integers filled(Index value) const { return Integers::filled(axes, value); }
  [[nodiscard]] Index span(Index axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  [[nodiscard]] bool keeps_size() const { return automatic.starts_with("SAME"); }
  [[nodiscard]] bool is_even() const {
    return before == after && is_static(before) && std::ranges::min(values_of(before)) >= 0;
  }

  void share_padding(Index axis, const Size& total) {
    before[axis] = automatic == "SAME_UPPER" ? total / 2 : total - total / 2;
    after[axis] = total - before[axis];
  }

  /// Settles the padding, and gives the number of positions along each axis.
  Sizes slide_over(Value x, bool ceil_mode = false) {
    Sizes positions;
    for (Index i = 0; i < axes; ++i) {
      const Size& extent = x[2 + i];
      const auto strides_in = [&](const Size& length) { return (length + strides[i] - 1) / strides[i]; };
      if (keeps_size()) share_padding(i, maximum((strides_in(extent) - 1) * strides[i] + span(i) - extent, 0));
      const Size starts = extent + before[i] + after[i] - span(i) + 1;
      positions.push_back(strides_in(ceil_mode ? minimum(starts + strides[i] - 1, extent + before[i]) : starts));
    }
    return positions;
  }

  [[nodiscard]] Value padded(Value x, double value) const {
    return pad(x, Sizes{0, 0} + before, Sizes{0, 0} + after, number(x, value));
  }

  /// Pads further, with this value, where the last of so many positions overhangs.
  [[nodiscard]] Value overhung(Value x, const Sizes& positions, double value) const {
    Sizes extra{0, 0};
    for (Index i = 0; i < axes; ++i) extra.push_back(maximum((positions[i] - 1) * strides[i] + span(i) - x[2 + i], 0));
    return pad(x, Sizes::filled(x.rank(), 0), extra, number(x, value));
  }

  [[nodiscard]] std::string named(const char* function) const { return joined(function, axes, "d"); }
};

/// Either direction of convolution, as a layer if its weights are the file's.
inline Value convolve(Value x, Value weight, Value bias, bool is_transposed, Index groups, Several<std::string> given,
                      const Sizes& shape) {
  require_same_type(require_real(x), weight);
  const Index axes = x.rank() - 2;
  x.program().equal(x[1], is_transposed ? weight[0] : weight[1] * groups);
  given.push_back(groups != 1 ? joined(".groups = ", groups) : "");
  if (!is_weight(weight) || (bias && !is_weight(bias))) {
    const Values inputs = bias ? Values{x, weight, bias} : Values{x, weight};
    return call(joined(is_transposed ? "conv_transpose" : "conv", axes, "d"), options(given), inputs, shape);
  }
  given.emplace_back(bias ? "" : ".bias = false");
  const Size in = is_transposed ? weight[0] : weight[1] * groups;
  const std::string arguments =
      listed({joined(in.value()), joined(shape[1].value()), per_axis(values_of(weight.shape().part(2))),
              options_and_type(options(given), x.dtype())});
  Layer layer{joined(is_transposed ? "sg::ConvTranspose" : "sg::Conv", axes, "d<", arguments, ">"),
              {{"weight", weight}}};
  if (bias) layer.bindings.push_back({"bias", bias});
  return call_member("conv", layer, x, x.dtype(), shape);
}

inline Value convolve(Window window, Value x, Value weight, Value bias, Index groups) {
  const Sizes shape = Sizes{x[0], weight[0]} + window.slide_over(x);
  const Several<std::string> given{
      option("stride", window.strides, window.filled(1)),
      window.is_even() ? option("padding", values_of(window.before), window.filled(0)) : "",
      option("dilation", window.dilations, window.filled(1))};
  return convolve(window.is_even() ? x : window.padded(x, 0), weight, bias, false, groups, given, shape);
}

inline Window window_of_weight(Operation& op) {
  op.find("kernel_shape");
  return {op, values_of(op[1].shape().part(2))};
}

inline Value convolve_transposed(Operation& op) {
  Window window = window_of_weight(op);
  const Value x = op[0];
  const Index groups = op.integer("group", 1);
  const Integers extra = op.integers("output_padding", window.filled(0));
  const Integers wanted = op.integers("output_shape");
  Sizes whole{x[0], op[1][1] * groups};
  Sizes shape = whole;
  bool is_plain = true;
  for (Index i = 0; i < window.axes; ++i) {
    whole.push_back((x[2 + i] - 1) * window.strides[i] + window.span(i));
    const Size total = whole[-1] + extra[i] - (wanted.empty() ? x[2 + i] * window.strides[i] : wanted[i - window.axes]);
    if (!wanted.empty() || window.keeps_size()) window.share_padding(i, total);
    // An output that is to be larger than the whole grows at its end.
    if (Size(-1).is_at_least(total) && !wanted.empty()) window.after[i] = total - (window.before[i] = 0);
    shape.push_back(whole[-1] + extra[i] - window.before[i] - window.after[i]);
    is_plain = is_plain && extra[i] >= 0 && extra[i] < std::max(window.strides[i], window.dilations[i]);
  }
  is_plain = is_plain && window.is_even();
  const Several<std::string> given{option("stride", window.strides, window.filled(1)),
                                   is_plain ? option("padding", values_of(window.before), window.filled(0)) : "",
                                   is_plain ? option("output_padding", extra, window.filled(0)) : "",
                                   option("dilation", window.dilations, window.filled(1))};
  if (is_plain) return convolve(x, op[1], op.optional(2), true, groups, given, shape);
  for (Index i = 0; i < window.axes; ++i) {
    window.before[i] = window.before[i] * -1;
    window.after[i] = Size(extra[i]) - window.after[i];
  }
  const Value y = window.padded(convolve(x, op[1], {}, true, groups, given, whole), 0);
  return op.optional(2) ? y + along(op[2], 1, y.rank()) : y;
}

/// The window of a pooling op, over its input.
struct Pool : Window {
  Value x;
  bool ceil_mode;
  Sizes positions;

  explicit Pool(Operation& op)
      : Window(op, op.attribute("kernel_shape").integers),
        x(op[0]),
        ceil_mode(op.flag("ceil_mode")),
        positions(slide_over(x, ceil_mode)) {}

  /// Whether statigrad's pooling takes the padding.
  [[nodiscard]] bool is_plain() const {
    return is_even() &&
           std::ranges::all_of(counting(0, axes), [&](Index i) { return 2 * before[i].value() <= kernel[i]; });
  }

  [[nodiscard]] Value by(const char* function, Value input, bool pads, const char* more = "") const {
    const std::string given =
        options({option("kernel", kernel, {}), option("stride", strides, kernel),
                 pads ? option("padding", values_of(before), filled(0)) : "", option("dilation", dilations, filled(1)),
                 pads && ceil_mode ? ".ceil_mode = true" : "", more});
    return call(named(function), given, {input}, input.shape().part(0, 2) + positions);
  }

  /// The sum of each window, in which the padding counts as this value.
  [[nodiscard]] Value sums(Value terms, double padding) const {
    Window bare = *this;
    bare.automatic = "VALID";
    bare.before = bare.after = Sizes::filled(axes, 0);
    const Value images = overhung(padded(terms, padding), positions, 0);
    const Value ones = full(x.program(), x.dtype(), Sizes{1, 1} + Sizes(kernel.begin(), kernel.end()), 1);
    const Value planes = reshape(images, Sizes{images[0] * images[1], 1} + images.shape().part(2));
    return reshape(convolve(bare, planes, ones, {}, 1), terms.shape().part(0, 2) + positions);
  }

  /// For each window, the offset of the first of its elements that is its maximum.
  [[nodiscard]] Value offsets_of(Value maxima, bool is_column_major) const {
    Program& program = x.program();
    const Sizes image = x.shape().part(2);
    const Value in_order =
        reshape(arange(program, product(x.shape())),
                x.shape().part(0, 2) + (is_column_major ? Sizes(image.rbegin(), image.rend()) : image));
    const Integers spatial = counting(2, x.rank());
    const Value all =
        is_column_major ? permute(in_order, Integers{0, 1} + Integers(spatial.rbegin(), spatial.rend())) : in_order;
    const Value numbers = overhung(padded(all, -1), positions, -1);
    const Value images = overhung(padded(as_real(x), -infinity<double>), positions, -infinity<double>);
    const Index taps = product({kernel.begin(), kernel.end()}).value();
    if (taps > most_known) fail("its indices are supported for at most ", most_known, " taps");
    Value found = size_value(program, -1);
    for (Index tap = taps - 1; tap >= 0; --tap) {
      const auto under_tap = [&](Value whole) {
        for (Index i = axes - 1, rest = tap; i >= 0; rest /= kernel[i--])
          whole = narrow(whole, 2 + i, rest % kernel[i] * dilations[i], positions[i], strides[i]);
        return whole;
      };
      found = where(equal(under_tap(images), maxima) & greater(under_tap(numbers), -1), under_tap(numbers), found);
    }
    return found;
  }
};

inline Values max_pool(Operation& op) {
  const Pool pool(op);
  const Value x = as_real(pool.x);
  const Value maxima =
      pool.is_plain()
          ? pool.by("max_pool", x, true)
          : pool.by("max_pool", pool.overhung(pool.padded(x, -infinity<double>), pool.positions, -infinity<double>),
                    false);
  const bool is_column_major = op.flag("storage_order");
  return {cast(maxima, pool.x.dtype()), op.wants(1) ? pool.offsets_of(maxima, is_column_major) : Value()};
}

inline Value average_pool(Operation& op) {
  const Pool pool(op);
  const Value x = require_real(pool.x);
  const bool counts_padding = op.flag("count_include_pad");
  if (pool.is_plain() && pool.dilations == pool.filled(1))
    return pool.by("avg_pool", x, true,
                   counts_padding || pool.before == Sizes::filled(pool.axes, 0) ? "" : ".count_include_pad = false");
  return pool.sums(x, 0) /
         pool.sums(full(op.program, x.dtype(), x.shape().with(0, 1).with(1, 1), 1), counts_padding ? 1 : 0);
}

/// `root(sum(abs(x) ** p))`, where `total` adds up.
Value p_norm(Operation& op, const auto& total) {
  const Value order = number(require_real(op[0]), static_cast<double>(op.integer("p", 2)));
  return pow(total(pow(abs(op[0]), order)), 1 / order);
}

inline Value max_unpool(Operation& op) {
  const Window window(op, op.attribute("kernel_shape").integers);
  const Value x = op[0];
  Sizes shape = x.shape();
  for (Index i = 0; i < window.axes; ++i)
    shape[2 + i] = (x[2 + i] - 1) * window.strides[i] + window.kernel[i] - window.before[i] - window.after[i];
  // ONNX's own test counts the indices in the inferred shape, and ONNX Runtime in the given one.
  if (op.optional(2) && sizes_of(op[2]) != shape) fail("an output_shape other than the inferred one is ambiguous");
  const Value zeros = full(op.program, x.dtype(), {product(shape), 1}, 0);
  return reshape(replace_rows(zeros, flatten(op[1]), unsqueeze(flatten(x), 1)), shape);
}

inline Rules window_rules() {
  return {
      {"AveragePool", average_pool},
      {"Conv",
       [](Operation& op) {
         return convolve(window_of_weight(op), op[0], op[1], op.optional(2), op.integer("group", 1));
       }},
      {"ConvTranspose", convolve_transposed},
      {"GlobalAveragePool", [](Operation& op) { return mean(op[0], counting(2, op[0].rank())); }},
      {"GlobalLpPool", [](Operation& op) { return p_norm(op, [](Value x) { return sum(x, counting(2, x.rank())); }); }},
      {"GlobalMaxPool",
       [](Operation& op) { return reduce("max", op[0], counting(2, op[0].rank()), true, op[0].dtype()); }},
      {"LpPool", [](Operation& op) { return p_norm(op, [pool = Pool(op)](Value x) { return pool.sums(x, 0); }); }},
      {"MaxPool", max_pool},
      {"MaxUnpool", max_unpool},
  };
}

}  // namespace statigrad::detail::onnx::importer
