#pragma once

namespace statigrad::detail {

struct Invalid;

/// False, but only once the template that asks is instantiated.
template <class...>
inline constexpr bool never = false;

// A namespace of its own, so that a tensor does not bring all of `detail` into the lookup of a user's functions.
namespace methods {

// An inner function fails, which leaves the member intact, so that no other errors follow.
#define STATIGRAD_DETAIL_REFUSE(name, advice)                                           \
  template <class... A>                                                                 \
  static constexpr void refuse_##name() {                                               \
    static_assert(IsSilent || never<A...>, "there is no x." #name "(): write " advice); \
  }                                                                                     \
  template <auto..., class... A, class Result = Invalid>                                \
  constexpr Result name(const A&...) const {                                            \
    refuse_##name<Result>();                                                            \
    return {};                                                                          \
  }

/// PyTorch's methods, each of which says what to write in its place. A class's own members hide them.
template <bool IsSilent = false>
struct Refused {
  STATIGRAD_DETAIL_REFUSE(sum, "sum(x), or along an axis sum<1>(x)")
  STATIGRAD_DETAIL_REFUSE(mean, "mean(x), or along an axis mean<1>(x)")
  STATIGRAD_DETAIL_REFUSE(max, "max(x), or along an axis max<1>(x)")
  STATIGRAD_DETAIL_REFUSE(min, "min(x), or along an axis min<1>(x)")
  STATIGRAD_DETAIL_REFUSE(argmax, "argmax(x), or along an axis argmax<1>(x)")
  STATIGRAD_DETAIL_REFUSE(argmin, "argmin(x), or along an axis argmin<1>(x)")
  STATIGRAD_DETAIL_REFUSE(var, "var(x), or along an axis var<1>(x)")
  STATIGRAD_DETAIL_REFUSE(std, "sqrt(var(x)), or along an axis sqrt(var<1>(x))")
  STATIGRAD_DETAIL_REFUSE(norm, "norm(x), or along an axis norm<1>(x)")
  STATIGRAD_DETAIL_REFUSE(logsumexp, "logsumexp<1>(x)")
  STATIGRAD_DETAIL_REFUSE(cumsum, "cumsum<1>(x)")
  STATIGRAD_DETAIL_REFUSE(softmax, "softmax<1>(x)")
  STATIGRAD_DETAIL_REFUSE(log_softmax, "log_softmax<1>(x)")

  STATIGRAD_DETAIL_REFUSE(view, "reshape<-1, 4>(x)")
  STATIGRAD_DETAIL_REFUSE(reshape, "reshape<-1, 4>(x)")
  STATIGRAD_DETAIL_REFUSE(flatten, "flatten<1>(x)")
  STATIGRAD_DETAIL_REFUSE(squeeze, "squeeze<1>(x)")
  STATIGRAD_DETAIL_REFUSE(unsqueeze, "unsqueeze<1>(x)")
  STATIGRAD_DETAIL_REFUSE(permute, "permute<1, 0>(x)")
  STATIGRAD_DETAIL_REFUSE(transpose, "transpose<0, 1>(x)")
  STATIGRAD_DETAIL_REFUSE(t, "transpose(x)")
  STATIGRAD_DETAIL_REFUSE(flip, "flip<1>(x)")
  STATIGRAD_DETAIL_REFUSE(expand, "broadcast_to<3, 4>(x)")
  STATIGRAD_DETAIL_REFUSE(repeat, "tile<axis, copies>(x)")
  STATIGRAD_DETAIL_REFUSE(split, "split<axis, size>(x)")
  STATIGRAD_DETAIL_REFUSE(chunk, "split<axis, size>(x)")
  STATIGRAD_DETAIL_REFUSE(gather, "gather<1>(x, index)")
  STATIGRAD_DETAIL_REFUSE(masked_fill, "where(mask, value, x)")

  STATIGRAD_DETAIL_REFUSE(abs, "abs(x)")
  STATIGRAD_DETAIL_REFUSE(exp, "exp(x)")
  STATIGRAD_DETAIL_REFUSE(log, "log(x)")
  STATIGRAD_DETAIL_REFUSE(sqrt, "sqrt(x)")
  STATIGRAD_DETAIL_REFUSE(square, "x * x")
  STATIGRAD_DETAIL_REFUSE(pow, "pow(x, 2)")
  STATIGRAD_DETAIL_REFUSE(sin, "sin(x)")
  STATIGRAD_DETAIL_REFUSE(cos, "cos(x)")
  STATIGRAD_DETAIL_REFUSE(tanh, "tanh(x)")
  STATIGRAD_DETAIL_REFUSE(sigmoid, "sigmoid(x)")
  STATIGRAD_DETAIL_REFUSE(relu, "relu(x)")
  STATIGRAD_DETAIL_REFUSE(clamp, "clamp(x, low, high)")
  STATIGRAD_DETAIL_REFUSE(matmul, "matmul(x, y)")

  STATIGRAD_DETAIL_REFUSE(detach, "stop_gradient(x)")
  STATIGRAD_DETAIL_REFUSE(to, "cast<float>(x)")
  STATIGRAD_DETAIL_REFUSE(contiguous, "x alone, since a program chooses its own layouts")
  STATIGRAD_DETAIL_REFUSE(clone, "x alone, since no op changes its operands; to copy a weight, clone(x)")
  STATIGRAD_DETAIL_REFUSE(dim, "ShapeOf<decltype(x)>::rank")
  STATIGRAD_DETAIL_REFUSE(numel, "x.size() for a tensor or a weight")
  STATIGRAD_DETAIL_REFUSE(size, "extent_of<decltype(x), 1>, or size<1>(x)")
  STATIGRAD_DETAIL_REFUSE(shape, "extent_of<decltype(x), 1>, or size<1>(x)")
  STATIGRAD_DETAIL_REFUSE(extent, "extent_of<decltype(x), 1>, or size<1>(x)")
};

#undef STATIGRAD_DETAIL_REFUSE

}  // namespace methods
}  // namespace statigrad::detail
