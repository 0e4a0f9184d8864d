#pragma once

#include <cmath>
#include <cstddef>
#include <tuple>
#include <utility>

#include <statigrad/eval/on.hpp>

#include "backend/interpreter.hpp"
#include "support/gradient.hpp"

/// Requires the same shape, the same NaNs and infinities, and other elements that differ by rounding alone.
void require_close(const auto& actual, const auto& expected) {
  REQUIRE(actual.shape() == expected.shape());
  for (sg::Index i = 0; i < expected.size(); ++i) {
    const double got = actual.data()[i];
    const double wanted = expected.data()[i];
    INFO("element " << i << ": " << got << " and " << wanted);
    REQUIRE((std::isnan(wanted) ? std::isnan(got)
                                : got == wanted || std::abs(got - wanted) <= 1e-12 * (1 + std::abs(wanted))));
  }
}

/// Requires that a back end gives the host's value of `x`, and its gradients for these tensors.
void require_agreement(const auto& backend, const auto& x, const auto&... variables) {
  const auto actual = sg::value_and_grad(sg::detail::on(backend, x), variables...);
  const auto expected = sg::value_and_grad(x, variables...);
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (require_close(std::get<I>(actual), std::get<I>(expected)), ...);
  }(std::make_index_sequence<1 + sizeof...(variables)>{});
}
