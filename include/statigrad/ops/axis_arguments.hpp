#pragma once

#include <concepts>
#include <initializer_list>
#include <tuple>
#include <type_traits>

#include <statigrad/expr/expr.hpp>
#include <statigrad/support/deferred.hpp>

// PyTorch's way to give an axis, `sum(x, 1)`, gets one error that says what to write.
namespace statigrad {
namespace detail {

// These two are reached by a conversion, so a user's own function of the same name is a better match.

struct SomeArray {
  template <class X>
    requires(!std::is_arithmetic_v<X>) && Array<const X&>
  constexpr SomeArray(const X& /*array*/) {}
};

struct SomeAxes {
  constexpr SomeAxes(std::integral auto /*axis*/) {}
  constexpr SomeAxes(std::initializer_list<Index> /*axes*/) {}
};

using InvalidPair = std::tuple<Invalid, Invalid>;

// An inner function fails, which leaves the op intact, so that no other errors follow.
#define STATIGRAD_DETAIL_ADVISE(name, advice)                                                  \
  namespace detail {                                                                           \
  template <class Tag>                                                                         \
  constexpr void refuse_axis_of_##name() {                                                     \
    static_assert(never<Tag>, #name ": axes and sizes are template arguments: write " advice); \
  }                                                                                            \
  }
#define STATIGRAD_DETAIL_REFUSE(Result, name)                                                                 \
  template <auto..., class... More, class Tag = void>                                                         \
  constexpr detail::Deferred<detail::Result, Tag> name(detail::SomeArray, detail::SomeAxes, const More&...) { \
    detail::refuse_axis_of_##name<Tag>();                                                                     \
    return {};                                                                                                \
  }

#define STATIGRAD_DETAIL_REFUSE_AXIS(Result, name, advice) \
  STATIGRAD_DETAIL_ADVISE(name, advice)                    \
  STATIGRAD_DETAIL_REFUSE(Result, name)

// A refusal must stand in the namespace of its op, or it would hide it.
#define STATIGRAD_DETAIL_REFUSE_AXIS_OUTSIDE_ADL(Result, name, advice) \
  STATIGRAD_DETAIL_ADVISE(name, advice)                                \
  namespace outside_adl {                                              \
  STATIGRAD_DETAIL_REFUSE(Result, name)                                \
  }

}  // namespace detail

STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, sum, "sum<1>(x), or sum<1>(x, keepdim)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, mean, "mean<1>(x), or mean<1>(x, keepdim)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, argmax, "argmax<1>(x), or argmax<1>(x, keepdim)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, argmin, "argmin<1>(x), or argmin<1>(x, keepdim)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, var, "var<1>(x), or var<1>(x, keepdim)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, logsumexp, "logsumexp<1>(x), or logsumexp<1>(x, keepdim)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, max, "max<1>(x), or element by element maximum(x, 0)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, min, "min<1>(x), or element by element minimum(x, 0)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, norm, "norm<1>(x), or norm<1>(x, ord<2>)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, softmax, "softmax<1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, log_softmax, "log_softmax<1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, cumsum, "cumsum<1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, flatten, "flatten<1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, squeeze, "squeeze<1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, unsqueeze, "unsqueeze<1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, flip, "flip<1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, size, "size<1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, transpose, "transpose<0, 1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, permute, "permute<1, 0>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, reshape, "reshape<-1, 4>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, unflatten, "unflatten<1, 2, 3>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, broadcast_to, "broadcast_to<3, 4>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, tile, "tile<axis, copies>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, select, "select<axis, position>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, slice, "slice<axis, begin, end>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(InvalidPair, split, "split<axis, size>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, gather, "gather<1>(x, index)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, index_select, "index_select<1>(x, index)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, index_add, "index_add<1>(x, index, source)")
STATIGRAD_DETAIL_REFUSE_AXIS(Invalid, scatter_add, "scatter_add<1>(x, index, source)")

STATIGRAD_DETAIL_REFUSE_AXIS_OUTSIDE_ADL(Invalid, prod, "prod<1>(x), or prod<1>(x, keepdim)")
STATIGRAD_DETAIL_REFUSE_AXIS_OUTSIDE_ADL(Invalid, cumprod, "cumprod<1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS_OUTSIDE_ADL(InvalidPair, sort, "sort<1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS_OUTSIDE_ADL(Invalid, argsort, "argsort<1>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS_OUTSIDE_ADL(InvalidPair, topk, "topk<k, axis>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS_OUTSIDE_ADL(Invalid, one_hot, "one_hot<classes>(labels)")
STATIGRAD_DETAIL_REFUSE_AXIS_OUTSIDE_ADL(Invalid, diagonal, "diagonal<offset, first, second>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS_OUTSIDE_ADL(Invalid, tril, "tril<offset>(x)")
STATIGRAD_DETAIL_REFUSE_AXIS_OUTSIDE_ADL(Invalid, triu, "triu<offset>(x)")

#undef STATIGRAD_DETAIL_REFUSE_AXIS_OUTSIDE_ADL
#undef STATIGRAD_DETAIL_REFUSE_AXIS
#undef STATIGRAD_DETAIL_REFUSE
#undef STATIGRAD_DETAIL_ADVISE

}  // namespace statigrad
