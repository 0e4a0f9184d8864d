#pragma once

#include <type_traits>
#include <utility>

#include <statigrad/model/flat.hpp>
#include <statigrad/optim/curvature.hpp>
#include <statigrad/optim/line_search.hpp>
#include <statigrad/optim/state.hpp>
#include <statigrad/support/deferred.hpp>

// A loss as a function of one flat vector, for an optimizer that evaluates it several times in a step.
namespace statigrad::detail {

template <class Real>
struct Trial : LinePoint {
  FlatVector<Real> gradient;
};

/// The weights of an OptimizerState, in its order, for the time of one step. Unless `keep` is called, they end as they
/// began. Positions are doubles, which hold every weight exactly.
template <class Real>
class Variables {
 public:
  using Position = FlatVector<Deferred<double, Real>>;

  explicit Variables(OptimizerState& weights) : weights_(weights), size_(weights.element_count()), start_(position()) {}
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;
  ~Variables() {
    if (start_) move_to(start_);
  }

  [[nodiscard]] const Position& start() const { return start_; }

  [[nodiscard]] Position position() const {
    const Position values = Position::zeros(size_);
    double* next = values.data();
    for (const WeightState& entry : weights_.weights()) next = copy_to_flat(*entry.weight, next);
    return values;
  }

  void move_to(const Position& values) const {
    const double* next = values.data();
    for (const WeightState& entry : weights_.weights()) next = copy_from_flat(next, *entry.weight);
  }

  void keep(const Position& values) {
    move_to(values);
    start_ = {};
  }

  /// Runs an evaluation, and gives the sum of its first `outputs` results and the gradient of that.
  Trial<Real> measure(auto& evaluation, int outputs) const {
    want_gradients(evaluation, [&](const Block& weight) { return weights_.knows(weight); });
    evaluation.execute();
    Trial<Real> trial{{}, FlatVector<Real>::zeros(size_)};
    Real* next = trial.gradient.data();
    for (WeightState& entry : weights_.weights()) entry.gradient = std::exchange(next, next + entry.weight->size);

    for (int result = 0; result < evaluation.result_count(); ++result) {
      if (Block* weight = evaluation.differentiated(result); weight != nullptr) {
        if (!evaluation.is_wanted(result) || !evaluation.was_reached(result)) continue;
        auto* sum = static_cast<Real*>(weights_.state_of(*weight).gradient);
        for_each_element(evaluation, result, [&](Index i, auto term) { sum[i] += static_cast<Real>(term); });
      } else if (result < outputs && is_floating(evaluation.dtype(result))) {
        for_each_element(evaluation, result, [&](Index /*i*/, double term) { trial.loss += term; });
      }
    }
    trial.is_finite = is_finite(trial.loss) && is_finite(trial.gradient.sum_of_magnitudes());
    return trial;
  }

  static void want_gradients(auto& evaluation, const auto& is_wanted) {
    for (int result = 0; result < evaluation.result_count(); ++result) {
      if (const Block* weight = evaluation.differentiated(result)) evaluation.want(result, is_wanted(*weight));
    }
  }

 private:
  static void for_each_element(const auto& evaluation, int result, const auto& visit) {
    const Extents shape = evaluation.shape(result);
    Index size = 1;
    for (int axis = 0; axis < shape.count; ++axis) size *= shape.values[axis];
    visit_floating(evaluation.dtype(result), [&]<class T>(std::type_identity<T>) {
      const T* elements = static_cast<const T*>(host_data(evaluation, result));
      for (Index i = 0; i < size; ++i) visit(i, elements[i]);
    });
  }

  OptimizerState& weights_;
  Index size_;
  Position start_;
};

}  // namespace statigrad::detail
