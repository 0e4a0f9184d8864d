#pragma once

#include <type_traits>

#include <statigrad/expr/layer.hpp>

// What layers with options share.
namespace statigrad::detail {

/// A number as a template argument, which may be written `0.1`, `0.1f` or `1`.
struct Real {
  double value;

  constexpr Real(double number) : value(number) {}
};

/// A member that an option can turn off.
template <bool IsPresent, class Member>
using Optional = std::conditional_t<IsPresent, Member, Absent>;

/// The member, or a plain number that stands in for it if it is turned off.
constexpr const auto& member_or(const auto& member, int /*fallback*/) { return member; }
constexpr int member_or(const Absent& /*member*/, int fallback) { return fallback; }

}  // namespace statigrad::detail
