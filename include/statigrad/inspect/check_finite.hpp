#pragma once

#include <cmath>
#include <string>

#include <statigrad/inspect/inspected.hpp>
#include <statigrad/support/floats.hpp>

namespace statigrad {
namespace detail {

class FiniteCheck {
 public:
  static constexpr Inspection inspection = Inspection::each_op_apart;

  int operator()(const WatchedStep<Host>& step) const {
    if (step.sites().size == 0 || step.sites()[0].is_move) return step.perform();
    const Site& site = step.sites()[0];
    // An op may write over its operand, so that is looked at first.
    const Found given = scan(step, false);
    const int next = step.perform();
    const Found made = scan(step, true);
    // An infinity that is only passed on, as that of a mask is, is no mistake.
    if (made.nan || (made.infinity && !given.infinity && !site.reads_infinity)) {
      const std::string layer = label_of(step.program().parts, site.origin.layer);
      fail(site.origin.is_backward ? "the derivative of " : "", site.origin.op, layer.empty() ? "" : " in ", layer,
           given.nan && made.nan ? " was given NaN"
           : made.nan            ? " made NaN"
                                 : " made an infinity");
    }
    return next;
  }

 private:
  struct Found {
    bool nan = false;
    bool infinity = false;
  };

  template <class T>
  static void scan_elements(const Block& block, Found& found) {
    for (Index i = 0; i < block.size; ++i) {
      const T value = static_cast<const T*>(block.data())[offset_at(block, i)];
      found.nan |= is_nan(value);
      found.infinity |= is_infinite(value);
    }
  }

  /// Looks through the buffers that the step writes, or through those that it reads.
  static Found scan(const WatchedStep<Host>& step, bool written) {
    const Binding& binding = step.run.binding();
    Found found;
    for (int i = 0; i < step.step().operands.count; ++i) {
      const ir::BufferRef& operand = step.program().operands[step.step().operands.first + i];
      const ir::Buffer& buffer = step.program().buffers[operand.buffer];
      if (operand.is_written != written || !is_floating(buffer.dtype)) continue;
      Block whole;
      whole.address = binding.bases[operand.buffer];
      whole.size = binding.bytes_of(operand.buffer) / size_of(buffer.dtype);
      const Block& block = buffer.keeps_strides ? *step.run.argument(operand.buffer).block : whole;
      visit_floating(buffer.dtype, [&]<class T>(std::type_identity<T>) { scan_elements<T>(block, found); });
    }
    return found;
  }
};

}  // namespace detail

/// `x` for predict, grad or train, which then throw an Error that names the first op to make a NaN or an infinity, and
/// its layer. No weight has changed by then.
template <Differentiable X>
auto check_finite(const X& x) {
  return detail::inspect(x, detail::FiniteCheck{});
}

}  // namespace statigrad
