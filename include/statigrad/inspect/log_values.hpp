#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include <statigrad/inspect/inspected.hpp>
#include <statigrad/ops/named.hpp>
#include <statigrad/optim/logging.hpp>

namespace statigrad {

/// A named value, or its gradient.
struct ValueReport {
  std::string name;  ///< Behind the dotted name of the layer that named it.
  bool is_gradient = false;
  std::vector<Index> shape;
  Figures figures{};
};

namespace detail {

template <class Callback>
struct ValueLog {
  static constexpr Inspection inspection = Inspection::named_values;

  mutable Callback callback;

  int operator()(const WatchedStep<Host>& step) const {
    if (step.step().name == Marker::name) log(step);
    return step.perform();
  }

 private:
  void log(const WatchedStep<Host>& step) const {
    const Origin& origin = step.sites()[0].origin;
    const Binding& binding = step.run.binding();
    const auto [first_size, rank] = step.step().sizes;
    const std::string layer = origin.layer >= 0 ? step.program().parts[origin.layer].name.data() : "";
    ValueReport report{layer.empty() ? origin.op : layer + '.' + origin.op,
                       origin.is_backward,
                       {binding.sizes.items + first_size, binding.sizes.items + first_size + rank}};

    Index size = 1;
    for (const Index extent : report.shape) size *= extent;
    const int operand = step.step().operands.first;
    const DType dtype = step.program().buffers[step.program().operands[operand].buffer].dtype;
    visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
      const auto* first = static_cast<const T*>(binding.pointers[operand]);
      const std::vector<double> elements(first, first + size);
      report.figures = figures_of(std::span(elements));
    });
    callback(std::as_const(report));
  }
};

}  // namespace detail

/// `x` for predict, grad or train, which then call `callback(const ValueReport&)` for each `named` value that they
/// compute, and for its gradient.
template <Differentiable X, class Callback>
auto log_values(const X& x, Callback callback) {
  return detail::inspect(x, detail::ValueLog<Callback>{std::move(callback)});
}

}  // namespace statigrad
