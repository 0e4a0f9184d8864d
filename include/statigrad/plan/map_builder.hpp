#pragma once

#include <bit>

#include <statigrad/graph/kind.hpp>
#include <statigrad/plan/layout.hpp>
#include <statigrad/plan/plan.hpp>

namespace statigrad::detail::ir {

/// Writes one fused loop into a plan: instructions and operands first, and the loop nest at `finish`.
class MapBuilder {
 public:
  constexpr MapBuilder(Plan& plan, bool divides) : plan_(plan), divides_(divides) {}

  constexpr void start(const Dims* domain, const AxisOrder& order, const char* name) {
    domain_ = domain;
    order_ = order;
    step_ = {StepForm::map, name, {plan_.operands.size, 0}, {}};
    spec_ = {nullptr, DType::float32, {plan_.instructions.size, 0}};
    overwritten_.size = 0;
    strides_.size = table_sizes_.size = 0;
  }

  [[nodiscard]] constexpr const Dims* domain() const { return domain_; }
  [[nodiscard]] constexpr const AxisOrder& order() const { return order_; }
  [[nodiscard]] constexpr int length() const { return spec_.instructions.count; }

  /// Returns the register of the result.
  constexpr int add(const Instruction& instruction) {
    plan_.instructions.push(instruction);
    return spec_.instructions.count++;
  }

  constexpr int constant(const Node& node) {
    return add({node.kind, node.dtype, is_floating(node.dtype) ? std::bit_cast<Index>(node.number) : node.integer});
  }

  constexpr int load(DType dtype, const Dims& dims, const Place& place) {
    return add({kind_of<Load>(), dtype, operand(dims, place, false)});
  }

  /// `kind` is Store, Accumulate or a reduction.
  constexpr void write(const Kind* kind, DType dtype, int value, const Dims& dims, const Place& place) {
    if (!kind->is_sum || !is_floating(dtype)) overwritten_.push(step_.operands.count);
    add({kind, dtype, operand(dims, place, true), 1, {value}});
  }

  /// `place` has them for each position of a value of this shape.
  constexpr void offsets(const Dims& dims, const Place& place) {
    add({kind_of<Offsets>(), DType::int64, operand(dims, place, false)});
  }

  constexpr int load_at(DType dtype, const Dims& dims, const Place& table, const Place& at) {
    offsets(dims, at);
    return add({kind_of<LoadAt>(), dtype, operand(dims, table, false)});
  }

  constexpr void sum_at(DType dtype, int value, const Dims& dims, const Place& table, const Place& at) {
    offsets(dims, at);
    write(kind_of<SumAt>(), dtype, value, dims, table);
    table_sizes_.push(plan_.buffers[table.buffer].size);
  }

  /// Adds the step. `clashing` has a bit for each axis along which two positions may write one element.
  constexpr void finish(unsigned clashing = 0) {
    // Neighbouring axes that every operand steps through evenly become one longer axis.
    Dims extents;
    AxisOrder inner_axes;
    for (const int axis : order_) {
      const Extent extent = domain_->items[axis];
      if (is_one(extent)) continue;
      if (extents.size == 0) spec_.is_serial = ((clashing >> axis) & 1U) != 0;
      bool continues = extents.size > 0;
      for (int i = 0; continues && i < strides_.size; ++i) {
        continues = strides_.items[i].items[inner_axes[-1]] == strides_.items[i].items[axis] * extent;
      }
      if (continues) {
        extents[-1] = extents[-1] * extent;
        inner_axes[-1] = axis;
      } else {
        extents.push(extent);
        inner_axes.push(axis);
      }
    }

    const bool is_scalar = extents.size == 0;
    if (is_scalar) extents.push(1);
    spec_.rank = extents.size;
    step_.sizes = {plan_.add_sizes(extents).first, extents.size * (1 + strides_.size) + table_sizes_.size};
    for (const Dims& strides : strides_) {
      if (is_scalar) plan_.sizes.push(1);
      for (int i = 0; i < inner_axes.size; ++i) plan_.sizes.push(strides.items[inner_axes.items[i]]);
    }
    bool divides = divides_ && !is_scalar && !spec_.is_serial;
    for (int i = 0; divides && i < overwritten_.size; ++i)
      divides = strides_.items[overwritten_.items[i]].items[inner_axes.items[0]].factor != 0;
    if (divides) step_.division = {step_.sizes.first, step_.sizes.first + spec_.rank, spec_.rank};
    if (table_sizes_.size > 0) plan_.add_sizes(table_sizes_);
    plan_.steps.push(step_);
    plan_.specs.push(spec_);
    domain_ = nullptr;
  }

 private:
  constexpr int operand(const Dims& dims, const Place& place, bool is_written) {
    const Dims strides = broadcast_strides(dims, place.strides, domain_->size);
    const bool is_whole = place.offset.factor == 0 && is_packed(*domain_, strides, order_) &&
                          plan_.buffers[place.buffer].size == product(*domain_);
    plan_.operands.push({place.buffer, place.offset, is_written, is_whole});
    strides_.push(strides);
    return step_.operands.count++;
  }

  Plan& plan_;
  bool divides_;
  const Dims* domain_ = nullptr;
  AxisOrder order_;
  PlanStep step_;
  KernelSpec spec_;
  List<Dims> strides_;
  List<int> overwritten_;  // the operands that are written, and are no sums
  List<Extent> table_sizes_;
};

}  // namespace statigrad::detail::ir
