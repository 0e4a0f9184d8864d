#pragma once

namespace statigrad::detail {

template <class T, class... Parameters>
struct Deferral {
  using type = T;
};

/// T, inside a template that has these parameters. A compiler instantiates whatever a template names without its
/// parameters as soon as it reads the template, and so in programs that never use it.
template <class T, class... Parameters>
using Deferred = typename Deferral<T, Parameters...>::type;

}  // namespace statigrad::detail
