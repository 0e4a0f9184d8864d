#pragma once

#include <initializer_list>

#include <statigrad/graph/graph.hpp>
#include <statigrad/tensor/view.hpp>

// What the shape rule of a user's primitive works with.
namespace statigrad {

namespace detail {
template <class Rules>
struct PrimitiveDefinition;
}

class ShapeCheck;
class SymbolicShape;

/// An extent inside a shape rule: a constant, or a formula of run-time extents. Division rounds down.
class SymbolicExtent {
 public:
  constexpr SymbolicExtent(Index constant) : extent_(constant) {}

  friend constexpr SymbolicExtent operator+(SymbolicExtent a, SymbolicExtent b) { return a.with(&Symbols::add, b); }
  friend constexpr SymbolicExtent operator-(SymbolicExtent a, SymbolicExtent b) { return a + b * -1; }
  friend constexpr SymbolicExtent operator/(SymbolicExtent a, SymbolicExtent b) { return a.with(&Symbols::divide, b); }
  friend constexpr SymbolicExtent operator*(SymbolicExtent a, SymbolicExtent b) {
    return {a.extent_ * b.extent_, a.symbols_ != nullptr ? a.symbols_ : b.symbols_};
  }

 private:
  friend ShapeCheck;
  friend SymbolicShape;
  using Extent = detail::ir::Extent;
  using Symbols = detail::ir::Symbols;

  constexpr SymbolicExtent(Extent extent, Symbols* symbols) : extent_(extent), symbols_(symbols) {}

  [[nodiscard]] constexpr SymbolicExtent with(Extent (Symbols::*formula)(Extent, Extent), SymbolicExtent other) const {
    Symbols* symbols = symbols_ != nullptr ? symbols_ : other.symbols_;
    Symbols constants_need_none;
    return {((symbols != nullptr ? *symbols : constants_need_none).*formula)(extent_, other.extent_), symbols};
  }

  Extent extent_;
  Symbols* symbols_ = nullptr;
};

/// A shape inside a shape rule. A negative axis counts from the last.
class SymbolicShape {
 public:
  constexpr SymbolicShape(std::initializer_list<SymbolicExtent> extents = {}) {
    for (const SymbolicExtent extent : extents) push_back(extent);
  }

  [[nodiscard]] constexpr int rank() const { return dims_.size; }
  constexpr SymbolicExtent operator[](int axis) const { return {dims_[axis], symbols_}; }

  constexpr void push_back(SymbolicExtent extent) {
    dims_.push(extent.extent_);
    if (extent.symbols_ != nullptr) symbols_ = extent.symbols_;
  }

 private:
  friend ShapeCheck;

  detail::ir::Dims dims_;
  detail::ir::Symbols* symbols_ = nullptr;
};

/// States the conditions of a shape rule. What the compiler cannot decide is checked before any kernel runs.
class ShapeCheck {
 public:
  constexpr void that(bool holds, const char* rule) const { graph_->require(holds, rule); }
  constexpr void equal(SymbolicExtent a, SymbolicExtent b, const char* rule) const {
    graph_->require_equal(a.extent_, b.extent_, rule);
  }
  constexpr void at_least(SymbolicExtent extent, SymbolicExtent least, const char* rule) const {
    graph_->require_at_least(extent.extent_, least.extent_, rule);
  }

 private:
  template <class>
  friend struct detail::PrimitiveDefinition;

  constexpr explicit ShapeCheck(detail::ir::Graph& graph) : graph_(&graph) {}

  [[nodiscard]] constexpr SymbolicShape shape_of(detail::ir::Value value) const {
    SymbolicShape shape;
    shape.dims_ = value.dims();
    shape.symbols_ = &graph_->symbols;
    return shape;
  }

  [[nodiscard]] constexpr detail::ir::Dims dims_of(const SymbolicShape& shape) const {
    for (const detail::ir::Extent extent : shape.dims_) {
      graph_->require_at_least(extent, 0, "an extent of the result must not be negative");
    }
    return shape.dims_;
  }

  detail::ir::Graph* graph_;
};

}  // namespace statigrad
