#pragma once

#include <statigrad/ops/broadcast.hpp>
#include <statigrad/ops/narrowing.hpp>
#include <statigrad/support/deferred.hpp>
#include <statigrad/support/floats.hpp>

// What all pointwise ops share: broadcasting, and the choice of an element type.
namespace statigrad {
namespace detail::ir {

/// Makes an op of a rule with a `name`, its formula `apply(math, inputs...)`, and `partial(derivation, i)`: the
/// gradient of input i before broadcasting is undone.
///
/// A back end chooses what the formula computes with: vectors, single numbers, or pieces of a kernel's text. So the
/// formula has no branch, and uses only `+`, `-`, `*`, comparisons, `&`, `|`, whole literals, and of `math`:
///   constant(like, number), select(condition, yes, no), polynomial(x, coefficients from the constant one up...),
///   divide, abs, copysign, floor, round (halves to even), fmod, sqrt, pow, exp, expm1, log, log1p, log2, log10, tanh,
///   sigmoid, erf, sin, cos, tan, atan2, lgamma, polygamma(order, x).
///
/// A rule that may throw has `on_host(numbers...)` instead. So that a device can run it, it may add the formula
/// `refuses(inputs...)` for when it throws. Its result there is that of `apply`, or without one its first input.
template <class Rule>
struct Pointwise : Rule {
  static constexpr Form form = Form::pointwise;

  static constexpr Value derive(const Derivation& d, int input)
    requires requires { Rule::partial(d, input); }
  {
    const Value term = Rule::partial(d, input);
    return term ? sum_to(term, d.input[input].dims()) : term;
  }
};

/// For rules that are quicker to compute again than to store and load.
struct Cheap {
  static constexpr bool is_cheap = true;
};

/// Records a pointwise op whose operands have the element types that it expects.
template <class Rule>
constexpr Value pointwise(DType dtype, const Inputs& inputs) {
  Graph& graph = *inputs.items[0]->graph;
  const Dims* dims = inputs.items[0]->dims;
  for (int i = 1; i < inputs.size; ++i) {
    const Dims* other = inputs.items[i]->dims;
    if (other != dims && other->size > 0)
      dims = dims->size == 0 ? other : graph.intern(broadcast_dims(graph, *dims, *other));
  }
  if (graph.conditions.size == 0) return graph.add(kind_of<Pointwise<Rule>>(), dtype, dims, inputs);
  Inputs alike;
  for (Node* input : inputs) alike.push(input->dims == dims ? input : relabel({input}, *dims).node);
  return graph.add(kind_of<Pointwise<Rule>>(), dtype, dims, alike);
}

constexpr Value cast(Value x, DType dtype);

/// The loop converts each result to its node's type, so there is nothing to do here.
struct Cast : Cheap {
  static constexpr const char* name = "cast";
  static auto apply(auto /*math*/, auto x) { return x; }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return cast(d.gradient, d.input[0].dtype()); }
};

struct NotEqual : Cheap {
  static constexpr const char* name = "not_equal";
  static auto apply(auto /*math*/, auto a, auto b) { return a != b; }
};

struct Where {
  static constexpr const char* name = "where";
  static auto apply(auto math, auto condition, auto yes, auto no) { return math.select(condition, yes, no); }
  static constexpr Value partial(const Derivation& d, int input) {
    Node* zero = constant(d.gradient.graph(), d.gradient.dtype(), 0).node;
    return pointwise<Where>(
        zero->dtype, {d.input[0].node, input == 1 ? d.gradient.node : zero, input == 1 ? zero : d.gradient.node});
  }
};

/// A plain number, of the type that it will have beside `like`.
constexpr Value number(Value like, double value) {
  const bool is_whole = value > -0x1p62 && value < 0x1p62 && value == static_cast<double>(static_cast<Index>(value));
  const DType dtype = is_floating(like.dtype()) ? like.dtype() : is_whole ? DType::int64 : DType::float32;
  return {constant(like.graph(), dtype, value).node, true};
}

/// A plain integer as an int64, which throws when it is evaluated unless it lies in the range.
constexpr Value checked_number(Value x, IntegerRange range) {
  Graph& graph = x.graph();
  return pointwise<InRange>(DType::int64, {cast(x, DType::int64).node, constant(graph, DType::int64, range.lowest).node,
                                           constant(graph, DType::int64, range.highest).node});
}

constexpr Value cast(Value x, DType dtype) {
  Graph& graph = x.graph();
  if (may_wrap(x, dtype)) x = checked_number(x, range_of(dtype));
  if (x.dtype() == dtype) return {x.node};
  if (is_constant(x)) return recast(x, dtype, x.dims());
  if (dtype == DType::boolean) return pointwise<NotEqual>(dtype, {x.node, constant(graph, x.dtype(), 0).node});
  if (x.dtype() != DType::boolean) return pointwise<Cast>(dtype, {x.node});
  return pointwise<Where>(dtype, {x.node, constant(graph, dtype, 1).node, constant(graph, dtype, 0).node});
}

/// PyTorch's promotion, except that float and double arrays never mix in silence.
constexpr DType common_type(Value a, Value b) {
  const DType low = a.dtype() < b.dtype() ? a.dtype() : b.dtype();
  const DType high = a.dtype() < b.dtype() ? b.dtype() : a.dtype();
  if (low == high) return low;
  if (a.is_number != b.is_number) {
    const DType array = a.is_number ? b.dtype() : a.dtype();
    if (is_floating(array) || (!is_floating(high) && array != DType::boolean)) return array;
    return is_floating(high) ? DType::float32 : high;
  }
  a.graph().require(a.is_number || !is_floating(low), "float and double cannot be mixed; convert one with cast");
  return low == DType::uint8 && high == DType::int8 ? DType::int16 : high;
}

/// Integers become floats, as in PyTorch.
constexpr DType floating_type(DType dtype) { return is_floating(dtype) ? dtype : DType::float32; }
constexpr Value as_floating(Value x) { return cast(x, floating_type(x.dtype())); }

/// A function of one real number.
template <class Rule>
constexpr Value unary(Value x) {
  x = as_floating(x);
  return pointwise<Rule>(x.dtype(), {x.node});
}

/// A function of two numbers of one type, which `widen` may change.
template <class Rule>
constexpr Value binary(Value a, Value b, DType (*widen)(DType)) {
  const DType dtype = widen(common_type(a, b));
  return pointwise<Rule>(dtype, {cast(a, dtype).node, cast(b, dtype).node});
}

/// Bools count as 0 and 1.
constexpr DType numeric_type(DType dtype) { return dtype == DType::boolean ? DType::int64 : dtype; }

constexpr Value where(Value condition, Value yes, Value no) {
  condition.graph().require(condition.dtype() == DType::boolean, "the condition must be of bools, as a comparison is");
  const DType dtype = common_type(yes, no);
  return pointwise<Where>(dtype, {condition.node, cast(yes, dtype).node, cast(no, dtype).node});
}
constexpr Value where(Value condition, Value yes, double no) { return where(condition, yes, number(yes, no)); }
constexpr Value where(Value condition, double yes, Value no) { return where(condition, number(no, yes), no); }

struct StopGradient {
  static constexpr const char* name = "stop_gradient";
  static constexpr Form form = Form::alias;
  static constexpr bool stops_gradient = true;
  static constexpr bool takes_batches = true;
};

constexpr Value stop_gradient(Value x) { return record<StopGradient>(x.dims(), {x.node}); }

constexpr Value select(Value condition, Value yes, Value no) { return where(condition, yes, no); }

}  // namespace detail::ir

namespace detail {

/// Numbers and other libraries' arrays. An operator on two of them is none of this library's business.
template <class X>
concept Foreign = std::is_arithmetic_v<std::remove_cvref_t<X>> ||
                  requires { requires DeepLearning<std::remove_cvref_t<X>>::is_foreign; };

template <class A, class B>
concept Operands = !(Foreign<A> && Foreign<B>) && Array<A> && Array<B>;

/// The op of a unary rule, for a function whose operands are X.
template <Text Name, class Rule, class... X>
using UnaryOp = Op<Name, ir::unary<Deferred<Rule, X...>>>;

}  // namespace detail

/// Converts the elements to the type T.
template <detail::Element T, detail::Array X>
constexpr auto cast(X&& x) {
  return detail::apply<detail::Op<"cast", detail::ir::cast, detail::dtype_of<T>>>(std::forward<X>(x));
}

/// `yes` where the condition holds, and `no` elsewhere.
template <detail::Array C, detail::Array A, detail::Array B>
constexpr auto where(C&& condition, A&& yes, B&& no) {
  return detail::apply<detail::Op<"where", detail::ir::select>>(std::forward<C>(condition), std::forward<A>(yes),
                                                                std::forward<B>(no));
}

}  // namespace statigrad
