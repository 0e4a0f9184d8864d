#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <statigrad/support/eigen.hpp>
#include <statigrad/tensor/handle.hpp>

// What L-BFGS remembers of the loss, and the direction that it makes of that.
namespace statigrad::detail {

/// A vector with a number for each element of the weights. Copies share the numbers, whose memory is the pool's.
template <class Real>
class FlatVector {
 public:
  FlatVector() = default;

  static FlatVector zeros(Index size) { return FlatVector(Handle::zeros(dtype_of<Real>, {&size, 1})); }
  static FlatVector of(const auto& expression) {
    const Index size = expression.size();
    FlatVector vector(Handle::allocate(dtype_of<Real>, {&size, 1}));
    *vector = expression;
    return vector;
  }

  explicit operator bool() const { return static_cast<bool>(handle_); }
  [[nodiscard]] Real* data() const { return static_cast<Real*>(handle_->data()); }
  auto operator*() const {
    return Eigen::Map<Eigen::Matrix<Real, Eigen::Dynamic, 1>, Eigen::Aligned64>(data(), handle_->size);
  }

  // One copy of the code, so that a product that is computed again after a checkpoint rounds as it did before.
  [[nodiscard, gnu::noinline]] double dot(const FlatVector& other) const { return (**this).dot(*other); }
  [[nodiscard]] double largest_magnitude() const { return (**this).template lpNorm<Eigen::Infinity>(); }
  [[nodiscard]] double sum_of_magnitudes() const { return (**this).template lpNorm<1>(); }

 private:
  explicit FlatVector(Handle handle) : handle_(std::move(handle)) {}

  Handle handle_;
};

/// The last few steps and how each changed the gradient, which stand for the inverse of the Hessian. No vector changes
/// once it is here, so a copy is cheap.
template <class Real>
class Curvature {
 public:
  using Vector = FlatVector<Real>;

  [[nodiscard]] bool is_empty() const { return !step_; }

  void clear() {
    pairs_.clear();
    step_ = gradient_ = {};
  }

  /// Notes a step, and the gradient at its start.
  void note_step(const Vector& step, const Vector& gradient) {
    step_ = step;
    gradient_ = gradient;
  }

  /// Learns from the gradient at the end of the last step, unless the loss curved the wrong way there.
  void learn(const Vector& gradient, Index most_pairs) {
    if (is_empty()) return;
    const Pair pair(step_, Vector::of(*gradient - *gradient_));
    if (pair.product > 1e-10) pairs_.push_back(pair);
    if (std::ssize(pairs_) > most_pairs) pairs_.erase(pairs_.begin(), pairs_.end() - most_pairs);
  }

  /// Minus the inverse Hessian times the gradient, by Nocedal's two-loop recursion.
  [[nodiscard]] Vector direction(const Vector& gradient) {
    const Vector result = Vector::of(-*gradient);
    if (pairs_.empty()) return result;
    for (auto pair = pairs_.rbegin(); pair != pairs_.rend(); ++pair) {
      pair->share = pair->step.dot(result) / pair->product;
      *result -= static_cast<Real>(pair->share) * *pair->change;
    }
    const Pair& newest = pairs_.back();
    *result *= static_cast<Real>(newest.product / newest.change.dot(newest.change));
    for (const Pair& pair : pairs_)
      *result += static_cast<Real>(pair.share - pair.change.dot(result) / pair.product) * *pair.step;
    return result;
  }

  /// All of it as the rows of a matrix: each step and its change of the gradient, and then the last step and gradient.
  [[nodiscard]] Handle to_rows() const {
    const Index shape[] = {is_empty() ? 0 : 2 * std::ssize(pairs_) + 2, is_empty() ? 0 : (*step_).size()};
    Handle rows = Handle::allocate(dtype_of<Real>, {shape, 2});
    auto* next = static_cast<Real*>(rows->data());
    const auto add = [&](const Vector& first, const Vector& second) {
      next = std::copy_n(second.data(), shape[1], std::copy_n(first.data(), shape[1], next));
    };
    for (const Pair& pair : pairs_) add(pair.step, pair.change);
    if (!is_empty()) add(step_, gradient_);
    return rows;
  }

  /// The way back, for weights with `size` elements in all.
  static Curvature from_rows(const Block& rows, Index size) {
    Curvature curvature;
    const Index count = rows.extents[0];
    if (rows.size == 0) return curvature;
    if (count % 2 != 0 || rows.extents[1] != size)
      fail("the history of an lbfgs has the shape ", rows.shape(), ", which does not suit ", size, " parameters");
    const auto row = [&](Index i) {
      const Vector vector = Vector::zeros(size);
      std::copy_n(static_cast<const Real*>(rows.data()) + i * size, size, vector.data());
      return vector;
    };
    for (Index i = 0; i + 2 < count; i += 2) curvature.pairs_.emplace_back(row(i), row(i + 1));
    curvature.note_step(row(count - 2), row(count - 1));
    return curvature;
  }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double product;
    double share = 0;  ///< Passes from the first loop to the second.

    Pair(const Vector& taken, const Vector& changed) : step(taken), change(changed), product(changed.dot(taken)) {}
  };

  std::vector<Pair> pairs_;  // oldest first
  Vector step_;
  Vector gradient_;
};

}  // namespace statigrad::detail
