#pragma once

#include <statigrad/ops/pointwise.hpp>

namespace statigrad::detail::ir {

template <Text Complaint>
struct Checked {
  static constexpr const char* name = "check";

  static auto refuses(auto /*value*/, auto has_failed) { return has_failed != 0; }

  static Index on_host(Index value, Index has_failed) {
    if (refuses(value, has_failed)) fail(Complaint.letters);
    return value;
  }
};

/// Passes int64 values on, but throws when they are evaluated if `has_failed` holds anywhere.
template <Text Complaint>
constexpr Value checked(Value values, Value has_failed) {
  return pointwise<Checked<Complaint>>(DType::int64, {values.node, cast(has_failed, DType::int64).node});
}

}  // namespace statigrad::detail::ir
