#pragma once

#include <tuple>
#include <utility>

#include <statigrad/graph/derivative.hpp>
#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/transforms/pushforward.hpp>
#include <statigrad/transforms/simplification.hpp>
#include <statigrad/transforms/structure.hpp>

// Derivatives as expressions, which can stand in a loss and be differentiated again. Each takes a function or a layer,
// differentiates it for its first argument, which may be a tuple, and passes further operands on to it.
namespace statigrad {
namespace detail {
namespace ir {

constexpr Value checked_variable(Value x) {
  x.graph().require(is_floating(x.dtype()), "only float and double have derivatives");
  return variable(x);
}

/// `differentiate`, with zeros where no gradient arrives.
constexpr Values pull_back(const Values& outputs, const Values& seeds, const Values& variables) {
  Values gradients = differentiate(outputs, seeds, variables);
  for (int i = 0; i < variables.size; ++i) {
    if (!gradients[i]) gradients[i] = full_like(variables[i], 0);
  }
  return gradients;
}

constexpr Values gradient_of_sum(const Values& outputs, const Values& variables) {
  Values ones;
  for (const Value output : outputs) ones.push(full_like(output, 1));
  return pull_back(outputs, ones, variables);
}

constexpr Value shape_of_jacobian(Value y, Value x) {
  if (!y.graph().require(y.rank() + x.rank() <= max_rank && x.rank() < max_rank,
                         "the result would have more than 8 axes"))
    return y;
  return constant(y.graph(), x.dtype(), 0, join(y.dims(), x.dims()));
}

/// Whether `x` has fewer elements than `y`, and no op between them brings a derivative that might not be transposable.
constexpr bool prefers_columns(Value y, Value x) {
  const Extent rows = product(y.dims());
  const Extent columns = product(x.dims());
  const bool is_taller = columns.is_static() && (!rows.is_static() || rows.factor > columns.factor);
  for (int id = x.node->id; is_taller && id < y.node->id + 1; ++id) {
    const Node* node = x.graph().nodes.items[id];
    if (node->kind->form == Form::alias && node->inputs.size > 1) return false;
  }
  return is_taller && y.dtype() == x.dtype();
}

/// A loop with one pullback for each element of `y`, or one forward sweep for each of `x`.
template <class Unused = void>
constexpr Value jacobian(Value y, Value x) {
  Graph& graph = y.graph();
  const int home = graph.scope;
  const bool by_columns = prefers_columns(y, x);
  const Value seeded = by_columns ? x : y;
  const Extent count = product(seeded.dims());
  const Value numbers = reshape(positions(graph, DType::int64, count, 0, 1), seeded.dims());
  const Loop loop = Loop::open(value_of(graph, DType::int64, count), count);
  const Value unit = cast(equal(numbers, loop.counter()), y.dtype());
  Values outputs{y};
  Value line;
  if (by_columns) {
    line = push_forward<Unused>(outputs, {x}, {unit}, home)[0];
  } else {
    line = pull_back({y}, {unit}, {x})[0];
  }
  loop.close();
  Value all = loop.stacked(line);
  if (by_columns) all = transpose(reshape(all, {count, product(y.dims())}), 0, 1);
  return reshape(all, join(y.dims(), x.dims()));
}

}  // namespace ir

template <class L>
using IsWeightLeaf = mp::mp_bool<L::role == Role::weight>;

/// What a function gets in place of its first argument, and the variables in that.
template <Text Name, class X>
constexpr auto as_variables(ir::Graph& graph, const X& x) {
  const auto variables =
      map_arrays(graph, x, [](auto array, auto) { return apply<Op<Name, ir::checked_variable>>(array); });
  return std::pair(variables, variables);
}

/// A model's variables are the tuple of its weights.
template <Text Name, class X>
  requires is_module<OperandOf<X>>
constexpr auto as_variables(ir::Graph& graph, const X& x) {
  return [&]<class L, class... Leaf, class... W>(const Module<L>& model, mp::mp_list<Leaf...>, mp::mp_list<W...>) {
    const bool is_weight[] = {IsWeightLeaf<Leaf>::value..., false};
    const DType dtypes[] = {dtype_of<typename Leaf::value_type>..., {}};
    Module<L> varied = model;
    ir::Values weights;
    for (std::size_t i = 0; i != sizeof...(Leaf); ++i) {
      if (!is_weight[i]) continue;
      weights.push(ir::variable(record_leaf(graph, model.handles.items[i], dtypes[i])));
      place(varied.handles.items[i], graph, weights[weights.size - 1].node->id);
    }
    using Weights = Group<AsTuple, Traced<ArrayType<typename W::value_type, typename W::Shape>>...>;
    const auto variables =
        Structure<Weights>::build([&]<class Type>(auto at, Type) { return Traced<Type>(weights.items[at]); });
    return std::pair<Twin<L>, std::remove_const_t<decltype(variables)>>(Twin<L>(varied.handles.items), variables);
  }(operand(x), typename OperandOf<X>::Leaves{}, mp::mp_filter<IsWeightLeaf, typename OperandOf<X>::Leaves>{});
}

/// Traces the function on variables that stand for `x`, and returns `Rule::derive(graph, variables, results,
/// vector...)`.
template <Text Name, class Rule>
constexpr auto with_variables(ir::Graph& graph, const auto& x, const auto& evaluate, const auto&... vector) {
  graph.simplifier = ir::simplify_derivatives<Deferred<void, Rule>>;
  const auto varied = as_variables<Name>(graph, x);
  const auto& variables = varied.second;
  if constexpr (all_valid<decltype(variables)>) {
    const auto results = evaluate(varied.first);
    if constexpr (all_valid<decltype(results)>) {
      return Rule::derive(graph, variables, results, vector...);
    } else {
      return Invalid{};
    }
  } else {
    return Invalid{};
  }
}

/// The transform for a rule that needs nothing but the function's argument.
template <Text Name, class Rule>
struct AtPoint {
  static constexpr auto invoke(ir::Graph& graph, const auto& function, const auto& x, const auto&... operands) {
    return with_variables<Name, Rule>(graph, x, [&](const auto& v) { return function.invoke(graph, v, operands...); });
  }
};

/// The transform for a rule that also multiplies by a vector.
template <Text Name, class Rule>
struct AlongVector {
  static constexpr auto invoke(ir::Graph& graph, const auto& function, const auto& x, const auto& vector,
                               const auto&... operands) {
    return with_variables<Name, Rule>(
        graph, x, [&](const auto& v) { return function.invoke(graph, v, operands...); }, vector);
  }
};

struct GradientRule {
  static constexpr auto derive(ir::Graph& graph, const auto& x, const auto& y) {
    return unflatten(graph, x, ir::gradient_of_sum(flat(graph, y), flat(graph, x)));
  }
};

struct ValueAndGradientRule {
  static constexpr auto derive(ir::Graph& graph, const auto& x, const auto& y) {
    return AsTuple::make(y, GradientRule::derive(graph, x, y));
  }
};

struct JacobianRule {
  static constexpr auto derive(ir::Graph& /*graph*/, const auto& x, const auto& y) {
    constexpr bool are_arrays = Array<decltype(x)> && Array<decltype(y)>;
    static_assert(are_arrays, "jacobian: the function must take one real array and return one");
    if constexpr (are_arrays) {
      return retarget(apply<Op<"jacobian", ir::shape_of_jacobian>>(y, x),
                      ir::jacobian<Deferred<void, decltype(x)>>({y.node}, {x.node}));
    } else {
      return Invalid{};
    }
  }
};

struct VjpRule {
  static constexpr auto derive(ir::Graph& graph, const auto& x, const auto& y, const auto& vector) {
    const auto checked =
        alike<"vjp", "the vector must have the shape and element type of the output">(graph, y, vector);
    return AsTuple::make(checked,
                         unflatten(graph, x, ir::pull_back(flat(graph, y), flat(graph, vector), flat(graph, x))));
  }
};

struct JvpRule {
  static constexpr auto derive(ir::Graph& graph, const auto& x, const auto& y, const auto& vector) {
    const auto checked = alike<"jvp", "the vector must have the shape and element type of the input">(graph, x, vector);
    if constexpr (all_valid<decltype(checked)>) {
      ir::Values outputs = flat(graph, y);
      const ir::Values tangents =
          ir::push_forward<Deferred<void, decltype(x)>>(outputs, flat(graph, x), flat(graph, vector), graph.scope);
      return AsTuple::make(unflatten(graph, y, outputs), unflatten(graph, y, tangents));
    } else {
      return std::tuple<Invalid, Invalid>();
    }
  }
};

}  // namespace detail

/// The function that gives the gradient of the sum of `function(x, operands...)` for `x`. It can be passed here again.
/// For a model, the gradient is a tuple with an array for each weight.
template <class F>
constexpr auto grad_of(F&& function) {
  return detail::bind<detail::AtPoint<"grad_of", detail::GradientRule>>(std::forward<F>(function));
}

/// The tuple of `function(x, operands...)` and the product of `vector`, shaped like that output, with the Jacobian.
template <class F, Differentiable X, Differentiable V, class... More>
constexpr auto vjp(F&& function, X&& x, V&& vector, More&&... operands) {
  return detail::bind<detail::AlongVector<"vjp", detail::VjpRule>>(std::forward<F>(function))(
      std::forward<X>(x), std::forward<V>(vector), std::forward<More>(operands)...);
}

/// The tuple of `function(x, operands...)` and its derivative along `vector`, shaped like `x`.
template <class F, Differentiable X, Differentiable V, class... More>
constexpr auto jvp(F&& function, X&& x, V&& vector, More&&... operands) {
  return detail::bind<detail::AlongVector<"jvp", detail::JvpRule>>(std::forward<F>(function))(
      std::forward<X>(x), std::forward<V>(vector), std::forward<More>(operands)...);
}

/// The derivative of each element of the output for each of `x`. It has the output's axes and then those of `x`.
template <class F, detail::Array X, class... More>
constexpr auto jacobian(F&& function, X&& x, More&&... operands) {
  return detail::bind<detail::AtPoint<"jacobian", detail::JacobianRule>>(std::forward<F>(function))(
      std::forward<X>(x), std::forward<More>(operands)...);
}

/// The second derivatives of the sum of the output. It has the axes of `x` twice.
template <class F, detail::Array X, class... More>
constexpr auto hessian(F&& function, X&& x, More&&... operands) {
  return statigrad::jacobian(statigrad::grad_of(std::forward<F>(function)), std::forward<X>(x),
                             std::forward<More>(operands)...);
}

}  // namespace statigrad
