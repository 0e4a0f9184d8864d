#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "support/gradient.hpp"

namespace transforms {

void check_close(const auto& actual, const auto& expected, double tolerance = 1e-11) {
  REQUIRE(actual.shape() == expected.shape());
  const auto own = values(actual);
  const auto others = values(expected);
  for (std::size_t i = 0; i < own.size(); ++i) {
    INFO("element " << i);
    const auto wanted = static_cast<double>(others[i]);
    REQUIRE_THAT(static_cast<double>(own[i]), WithinAbs(wanted, tolerance * (1 + std::abs(wanted))));
  }
}

/// Two expressions must have the same values, and under a nonlinear function, the same gradients for the variables.
void check_agreement(const auto& actual, const auto& expected, const auto&... variables) {
  const auto own = sg::value_and_grad(sg::sin(actual), variables...);
  const auto others = sg::value_and_grad(sg::sin(expected), variables...);
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (check_close(std::get<I>(own), std::get<I>(others)), ...);
  }(std::make_index_sequence<1 + sizeof...(variables)>{});
}

/// The size of a training step's workspace.
sg::Index training_bytes(const auto& loss) { return sg::detail::measured_workspace<sg::detail::Training>(loss); }

auto row_of(const auto& tensor, sg::Index row) { return sg::predict(sg::at(tensor, row)); }

inline int occurrences(const std::string& text, std::string_view word) {
  int count = 0;
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

/// What vmap must equal: a loop over the rows.
template <class F>
constexpr auto row_by_row(F /*function*/, const auto& inputs, const auto&... operands) {
  const auto body = [](auto none, auto row, const auto&... shared) { return std::tuple{none, F{}(row, shared...)}; };
  return std::get<1>(sg::scan(body, std::tuple{}, inputs, operands...));
}

}  // namespace transforms
