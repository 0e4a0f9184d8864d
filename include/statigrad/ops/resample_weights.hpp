#pragma once

#include <statigrad/ops/permute.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/ops/window.hpp>

namespace statigrad::detail::ir {

/// The share of each input position in each output position along one axis, as [out, in]. The formulas are PyTorch's,
/// down to the precision in which it rounds the nearest position.
constexpr Value resample_weights(Graph& graph, DType dtype, Resampling method, const SlidingAxis<Extent>& axis) {
  const auto whole = [&](Extent extent) { return value_of(graph, DType::int64, extent); };
  const auto real = [&](Value x) { return cast(x, dtype); };
  const auto equal_shares = [&](Value is_read) { return real(is_read) / sum(real(is_read), only_axis(1)); };
  const Value output = positions(graph, DType::int64, axis.out, 0, 2);
  const Value input = positions(graph, DType::int64, axis.in, 1, 2);
  const Value in = whole(axis.in);
  const Value out = whole(axis.out);
  const auto around = [&](Value position) {
    return maximum(1 - abs(real(input) - clamp(position, number(position, 0), real(in - 1))), number(position, 0));
  };
  switch (method) {
    case Resampling::adaptive:
      return equal_shares(logical_and(greater((input + 1) * out, output * in), less(input * out, (output + 1) * in)));
    case Resampling::nearest: {
      const Value source = cast(cast(real(in) / real(out) * real(output), DType::float32), DType::int64);
      return real(equal(input, minimum(source, in - 1)));
    }
    case Resampling::linear: return around(real(in) / real(out) * (real(output) + 0.5) - 0.5);
    case Resampling::linear_between_corners:
      return around(real(in - 1) / real(maximum(out - 1, whole(1))) * real(output));
    case Resampling::window:
    case Resampling::window_without_padding: break;
  }
  const Value start = output * whole(axis.stride) - whole(axis.padding_before);
  const Value end = minimum(start + whole(axis.kernel), in + whole(axis.padding_after));
  const Value is_read = logical_and(less_equal(start, input), less(input, end));
  return method == Resampling::window ? real(is_read) / real(end - start) : equal_shares(is_read);
}

}  // namespace statigrad::detail::ir
