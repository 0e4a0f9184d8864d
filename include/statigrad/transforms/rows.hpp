#pragma once

#include <statigrad/transforms/structure.hpp>

// The types of the rows that scan and vmap take, and of the stacks that they give. The transforms make the nodes.
namespace statigrad::detail {
namespace ir {

inline constexpr const char* input_has_rows = "an input must have a first axis, along which its rows are taken";

constexpr Value shape_of_length(Value x) {
  x.graph().require(x.rank() > 0, input_has_rows);
  return constant(x.graph(), x.dtype(), 0, part(x.dims(), 0, 1));
}

constexpr Value shape_of_row(Value x, Value length) {
  if (x.graph().require(x.rank() > 0, input_has_rows)) {
    x.graph().require_equal(x[0], length[0], "all inputs must have the same length, their first extent");
  }
  return constant(x.graph(), x.dtype(), 0, part(x.dims(), 1));
}

constexpr Value shape_of_stack(Value y, Value length) {
  if (!y.graph().require(y.rank() < max_rank, "a stacked output has at most 8 axes")) return y;
  return constant(y.graph(), y.dtype(), 0, join(length.dims(), y.dims()));
}

}  // namespace ir

/// A placeholder whose one extent is the first of the first input.
template <Text Name, class Inputs>
constexpr auto first_extent(ir::Graph& graph, const Inputs& inputs) {
  return apply<Op<Name, ir::shape_of_length>>(Traced<mp::mp_front<TypesOf<Inputs>>>(flat(graph, inputs)[0]));
}

/// Finds a mistake here, and not deep inside `map_arrays`, where its backtrace would be twice as long.
template <Text Name, class Length, class Types>
inline constexpr bool have_rows = false;
template <Text Name, class Length, class... Type>
inline constexpr bool have_rows<Name, Length, mp::mp_list<Type...>> =
    all_valid<decltype(apply<Op<Name, ir::shape_of_row>>(std::declval<Traced<Type>>(), std::declval<Length>()))...>;

template <Text Name, class Inputs, class Length>
constexpr auto rows_of(ir::Graph& graph, const Inputs& inputs, const Length& length) {
  if constexpr (have_rows<Name, Length, TypesOf<Inputs>>) {
    return map_arrays(graph, inputs, [&](auto x, auto) { return apply<Op<Name, ir::shape_of_row>>(x, length); });
  } else {
    return Invalid{};
  }
}

/// Placeholders for `stacks`, in the form of the outputs.
template <Text Name>
constexpr auto stacks_of(ir::Graph& graph, const auto& outputs, const auto& length, const ir::Values& stacks) {
  return map_arrays(graph, outputs, [&](auto y, auto at) {
    return retarget(apply<Op<Name, ir::shape_of_stack>>(y, length), stacks.items[at]);
  });
}

}  // namespace statigrad::detail
