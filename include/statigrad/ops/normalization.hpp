#pragma once

#include <statigrad/ops/loop_state.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/power.hpp>
#include <statigrad/ops/reduce.hpp>

// The rules of the normalisation layers. A weight or bias that a layer lacks arrives as the plain number 1 or 0.
namespace statigrad::detail::ir {

/// What is taken away from the input, and what it is then multiplied by. Both keep the reduced axes.
struct Moments {
  AxisSet axes = 0;
  Value mean;  ///< The number 0 if the input is not centred.
  Value variance;
  Value scale;
};

constexpr Value centred(Value x, Value mean) { return is_constant(mean) ? x : x - mean; }

/// Two passes: a variance from sums of x and x * x would cancel where the mean is large.
constexpr Moments moments(Value x, AxisSet axes, double eps, bool centres = true) {
  const Value middle = centres ? mean(x, axes) : number(x, 0);
  const Value deviation = centred(x, middle);
  const Value variance = mean(deviation * deviation, axes);
  return {axes, middle, variance, rsqrt(variance + eps)};
}

/// The same over all axes but the second. Both passes are made over one example after another, which is still in the
/// cache for the second. The spread of the examples' means is then added to that within them.
template <class = void>
constexpr Moments moments_by_example(Value x, double eps) {
  const AxisSet positions = all_axes(x.rank()) & ~all_axes(2);
  const Moments own = moments(x, positions, eps);
  const Value middle = mean(own.mean, only_axis(0));
  const Value offset = own.mean - middle;
  const Value variance = mean(own.variance + offset * offset, only_axis(0));
  return {positions | only_axis(0), middle, variance, rsqrt(variance + eps)};
}

/// Whether each normalised group meets a single element of the parameter, as in batch normalisation.
constexpr bool is_uniform_over(Value parameter, AxisSet axes, int rank) {
  for (int axis = 0; axis < parameter.rank(); ++axis) {
    if (has_axis(axes, axis + rank - parameter.rank()) && !is_one(parameter[axis])) return false;
  }
  return true;
}

/// With z the normalised input and h the gradient of z, that of the input is scale * (h - mean(h) - z * mean(h * z)).
/// That takes two passes and stores nothing but the input. It is differentiable, as the mean and the scale are.
struct Normalization {
  static constexpr const char* name = "normalization";
  static constexpr Form form = Form::alias;

  using Attributes = AlongAxes;

  // The parameters come before the input, so that all sums are recorded in a row, and share a loop.
  enum Input : std::uint8_t { result, weight, bias, source, middle, scale };

  static constexpr Value derive(const Derivation& d, int input) {
    if (input == bias) return sum_to(d.gradient, d.input[bias].dims());
    if (input != weight && input != source) return {};
    const Value z = centred(d.input[source], d.input[middle]) * d.input[scale];
    if (input == weight) return sum_to(d.gradient * z, d.input[weight].dims());

    // A uniform weight moves out of the sums, which then are those of the parameters' gradients.
    const AxisSet axes = attributes_of<Normalization>(d.node).axes;
    const bool is_uniform = is_uniform_over(d.input[weight], axes, z.rank());
    const Value h = is_uniform ? d.gradient : d.gradient * d.input[weight];
    const Value along_z = sum(h * z, axes);
    const Value offset = is_constant(d.input[middle]) ? d.input[middle] : mean(h, axes);
    const Value slope = along_z / count_of(z, axes);
    const Value factor = is_uniform ? d.input[scale] * d.input[weight] : d.input[scale];
    return (centred(h, offset) - z * slope) * factor;
  }
};

constexpr Value normalize(Value x, const Moments& moments, Value weight, Value bias) {
  const Value deviation = centred(x, moments.mean);
  const Value scaled = is_uniform_over(weight, moments.axes, x.rank()) ? deviation * (moments.scale * weight)
                                                                       : deviation * moments.scale * weight;
  const Value y = bias.is_number ? scaled : scaled + bias;
  return record<Normalization>(
      y.dims(), {y.node, weight.node, bias.node, x.node, moments.mean.node, moments.scale.node}, {moments.axes});
}

/// A layer's shape: that of its parameter, if it has one. Errors then quote the input and this, and not each member.
constexpr Dims quote_layer(Value x, Value parameter, ShapeSpec shape) {
  x.graph().context.operands = {x.node};
  if (parameter.is_number) return quoted_shape(x, shape);
  quote_shape(x.graph(), parameter.dtype(), parameter.dims());
  return parameter.dims();
}

constexpr bool check_normalization(Value x, Value parameter) {
  return require_same_floating(x, parameter.is_number ? x : parameter);
}

/// One number for each channel, shaped to broadcast against an input of this rank whose channels start at axis 1.
constexpr Value per_channel(Value parameter, const Dims& channels, int rank) {
  Dims dims = join({1}, channels);
  while (dims.size < rank) dims.push(1);
  return parameter.is_number ? parameter : reshape(parameter, dims);
}

constexpr Value layer_norm(Value x, Value weight, Value bias, ShapeSpec normalized, double eps, bool centres) {
  constexpr const char* rule = "the input must end in the normalised shape";
  Graph& graph = x.graph();
  const Dims shape = quote_layer(x, weight, normalized);
  if (!check_normalization(x, weight) || !graph.require(x.rank() >= shape.size, rule)) return x;
  for (int axis = -shape.size; axis < 0; ++axis) graph.require_equal(x[axis], shape[axis], rule);
  const AxisSet axes = all_axes(x.rank()) & ~all_axes(x.rank() - shape.size);
  return normalize(x, moments(x, axes, eps, centres), weight, bias);
}

/// Group normalisation sums over each channel first, and only then over its group. So its loops over the input see all
/// channels side by side, as those of batch normalisation do, and not a few at a time.
struct GroupNormalization {
  static constexpr const char* name = "group_normalization";
  static constexpr Form form = Form::alias;

  struct Attributes {
    int groups = 1;

    constexpr bool operator==(const Attributes&) const = default;
    [[nodiscard]] constexpr Numbers numbers() const { return {groups}; }
  };
  using enum Normalization::Input;

  static constexpr Value channel_sums(Value x) { return sum(x, all_axes(x.rank()) & ~all_axes(2)); }

  /// From the sums over channels of something shaped like `x`, its means over groups: `[N, groups, C / groups]`.
  static constexpr Value group_means(Value sums, Value x, int groups) {
    const Dims dims{x[0], groups, x.graph().symbols.divide(x[1], groups)};
    const Value count = value_of(x.graph(), x.dtype(), dims[2] * product(x.dims(), 2));
    return broadcast(sum(reshape(sums, dims), only_axis(2)), dims) / count;
  }

  static constexpr Value derive(const Derivation& d, int input) {
    if (input != weight && input != bias && input != source) return {};
    // Both sums are recorded in a row, and share a loop.
    const Value z = (d.input[source] - d.input[middle]) * d.input[scale];
    const Value plain = channel_sums(d.gradient);
    const Value along_z = channel_sums(d.gradient * z);
    if (input != source) return sum_to(input == bias ? plain : along_z, d.input[input].dims());

    const int groups = attributes_of<GroupNormalization>(d.node).groups;
    const Value weighted[] = {plain * d.input[weight], along_z * d.input[weight]};
    const Value offset = reshape(group_means(weighted[0], z, groups), plain.dims());
    const Value slope = reshape(group_means(weighted[1], z, groups), plain.dims());
    return (d.gradient * d.input[weight] - offset - z * slope) * d.input[scale];
  }
};

template <class = void>
constexpr Value group_norm(Value x, Value weight, Value bias, int groups, ShapeSpec shape, double eps) {
  using Group = GroupNormalization;
  constexpr const char* rule = "the input must be [N, C, ...], with as many channels as the layer";
  constexpr const char* division = "the number of groups must divide that of the channels";
  Graph& graph = x.graph();
  const Extent channels = quote_layer(x, weight, shape)[0];
  if (!check_normalization(x, weight) || !graph.require(x.rank() >= 2 && x.rank() < max_rank, rule) ||
      !graph.require(groups > 0 && (!channels.is_static() || divides(groups, channels)), division)) {
    return x;
  }
  graph.require_equal(x[1], channels, rule);
  graph.require_equal(graph.symbols.divide(channels, groups) * groups, channels, division);
  if (graph.failure.happened) return x;
  const Value source = reshape(x, join({x[0], channels}, part(x.dims(), 2)));
  weight = per_channel(weight, {channels}, x.rank());
  bias = per_channel(bias, {channels}, x.rank());

  const Value sums = Group::channel_sums(source);
  const Value middle = reshape(Group::group_means(sums, source, groups), sums.dims());
  const Value deviation = source - middle;
  const Value variance = Group::group_means(Group::channel_sums(deviation * deviation), source, groups);
  const Value scale = reshape(rsqrt(variance + eps), sums.dims());
  const Value scaled = deviation * (scale * weight);
  const Value y = bias.is_number ? scaled : scaled + bias;
  const Inputs inputs{y.node, weight.node, bias.node, source.node, middle.node, scale.node};
  return reshape(record<Group>(y.dims(), inputs, {groups}), x.dims());
}

/// The running statistics are plain numbers if the layer keeps none.
struct RunningStatistics {
  Value mean;
  Value variance;
  Value batches;

  template <class Unused = void>
  constexpr void track(const Moments& batch, Value count, double momentum) const {
    const Value keep = number(mean, 1 - momentum);
    if (momentum != 0) {
      update_state_each_time<Unused>(mean, keep, batch.mean * momentum);
      update_state_each_time<Unused>(variance, keep, batch.variance * (momentum * count / (count - 1)));
    }
    update_state_each_time<Unused>(batches, full_like(batches, 1), full_like(batches, 1));
  }
};

/// Operands: the input, the weight, the bias, and the RunningStatistics.
template <class Unused = void>
constexpr Value batch_norm(const Values& operands, int spatial_axes, ShapeSpec shape, double eps, double momentum) {
  constexpr const char* rules[] = {"the input must be [N, C] or [N, C, L]", "the input must be [N, C, H, W]",
                                   "the input must be [N, C, D, H, W]"};
  const Value x = operands[0];
  const RunningStatistics running{operands[3], operands[4], operands[5]};
  Graph& graph = x.graph();
  const Extent channels = quote_layer(x, operands[1].is_number ? running.mean : operands[1], shape)[0];
  if (!check_normalization(x, operands[1]) || !check_normalization(x, running.mean) ||
      !graph.require(x.rank() == 2 + spatial_axes || (x.rank() == 2 && spatial_axes == 1), rules[spatial_axes - 1])) {
    return x;
  }
  graph.require_equal(x[1], channels, "the input must have as many channels as the layer");
  const auto spread = [&](Value parameter) { return per_channel(parameter, {channels}, x.rank()); };
  const Value weight = spread(operands[1]);
  const Value bias = spread(operands[2]);

  if (!graph.is_training && !running.mean.is_number) {
    const Value middle = spread(running.mean);
    const Value scale = rsqrt(spread(running.variance) + eps) * weight;
    const Value shift = bias - middle * scale;
    return x * scale + shift;
  }
  const AxisSet axes = all_axes(x.rank()) & ~only_axis(1);
  // While its type is inferred the op does not know the mode, and a single example is fine in `predict`.
  if (!graph.checks_names) {
    graph.require_at_least(product(without(x.dims(), ~axes)), 2, "batch statistics need 2 or more values per channel");
  }
  const Value count = count_of(x, axes);
  constexpr Index many_positions = 256;
  const Extent positions = product(x.dims(), 2);
  const bool is_large = graph.target.has_chains && (!positions.is_static() || positions.factor >= many_positions);
  const Moments batch = is_large ? moments_by_example<Unused>(x, eps) : moments(x, axes, eps);
  if (!running.mean.is_number) running.track<Unused>(batch, count, momentum);
  return normalize(x, batch, weight, bias);
}

}  // namespace statigrad::detail::ir
