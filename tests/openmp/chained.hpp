#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include "backend/agreement.hpp"

namespace chained {

namespace detail = sg::detail;

/// The host with chains for this many threads, or without any for 0. It counts those that it runs.
struct Threads : detail::Host {
  static inline int chains = 0;
  static inline int loops = 0;  ///< Of those, the ones that were whole loops.
  static inline sg::Index workspace_bytes = 0;
  int count = 0;

  [[nodiscard]] int threads() const { return count; }

  static Memory allocate(sg::Index bytes) { return detail::Host::allocate(workspace_bytes = bytes); }
  using detail::Host::launch;
  static void launch(Code code, const detail::Binding& binding, const detail::Chain& chain) {
    ++chains;
    loops += chain.is_loop ? 1 : 0;
    detail::Host::launch(code, binding, chain);
  }
};

/// Requires that the value and the gradients are the same with chains as without, and returns how many have run.
int compare(const auto& x, const auto&... variables) {
  const auto with = [&](int threads) { return sg::value_and_grad(detail::on(Threads{{}, threads}, x), variables...); };
  Threads::chains = Threads::loops = 0;
  const auto expected = with(0);
  REQUIRE(Threads::chains == 0);
  for (const int threads : {1, 2, 3}) {
    INFO(threads << " threads");
    const auto actual = with(threads);
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (require_close(std::get<I>(actual), std::get<I>(expected)), ...);
    }(std::make_index_sequence<1 + sizeof...(variables)>{});
  }
  return Threads::chains;
}

}  // namespace chained
