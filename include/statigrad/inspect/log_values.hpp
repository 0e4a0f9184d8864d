#pragma once

#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include <statigrad/inspect/inspected.hpp>
#include <statigrad/ops/named.hpp>

namespace statigrad {

/// A named value, or its gradient. The statistics are those of the finite elements, and NaN if there are none.
struct ValueRecord {
  std::string name;  ///< Behind the dotted name of the layer that named it.
  bool is_gradient = false;
  std::vector<Index> shape;
  double min = std::numeric_limits<double>::quiet_NaN();
  double max = min;
  double mean = min;
  double deviation = min;  ///< The standard deviation, without Bessel's correction.
  Index non_finite = 0;
};

namespace detail {

template <class T>
void measure(const T* elements, ValueRecord& record) {
  Index size = 1;
  for (const Index extent : record.shape) size *= extent;
  double count = 0;
  double mean = 0;
  double squares = 0;
  for (Index i = 0; i < size; ++i) {
    const auto value = static_cast<double>(elements[i]);
    if (!std::isfinite(value)) {
      ++record.non_finite;
      continue;
    }
    record.min = std::fmin(record.min, value);
    record.max = std::fmax(record.max, value);
    // Welford's update, which loses nothing to a large mean.
    const double offset = value - mean;
    mean += offset / ++count;
    squares += offset * (value - mean);
  }
  if (count == 0) return;
  record.mean = mean;
  record.deviation = std::sqrt(squares / count);
}

template <class Callback>
struct ValueLog {
  static constexpr Inspection inspection = Inspection::named_values;

  mutable Callback callback;

  int operator()(const WatchedStep& step) const {
    if (step.step().name == Marker::name) report(step);
    return step.perform();
  }

 private:
  void report(const WatchedStep& step) const {
    const Origin& origin = step.sites().front().origin;
    const cpu::Binding& binding = step.run.binding();
    const auto [first_size, rank] = step.step().sizes;
    const std::string layer = origin.layer >= 0 ? step.program().parts[origin.layer].name.data() : "";
    ValueRecord record{layer.empty() ? origin.op : layer + '.' + origin.op,
                       origin.is_backward,
                       {binding.sizes.items + first_size, binding.sizes.items + first_size + rank}};

    const int operand = step.step().operands.first;
    const DType dtype = step.program().buffers[step.program().operands[operand].buffer].dtype;
    mp::mp_with_index<mp::mp_size<ElementTypes>>(static_cast<std::size_t>(dtype), [&]<class I>(I) {
      measure(static_cast<const mp::mp_at<ElementTypes, I>*>(binding.pointers[operand]), record);
    });
    callback(std::as_const(record));
  }
};

}  // namespace detail

/// `x` for predict, grad or train, which then call `callback(const ValueRecord&)` for each `named` value that they
/// compute, and for its gradient.
template <Differentiable X, class Callback>
auto log_values(const X& x, Callback callback) {
  return detail::inspect(x, detail::ValueLog<Callback>{std::move(callback)});
}

}  // namespace statigrad
