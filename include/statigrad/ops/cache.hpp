#pragma once

#include <statigrad/expr/state.hpp>
#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/ranges.hpp>

// Adding rows to a layer's array, [N, heads, capacity, features], of which only the first `length` rows count. A run
// may write beyond those, since that changes nothing until the length moves, after it has succeeded.
namespace statigrad::detail::ir {

/// Writes rows into a leaf, and is a view of all that it then holds. Inputs: the leaf, the rows.
struct Extend {
  static constexpr const char* name = "extend";
  static constexpr Form form = Form::kernel;
  static constexpr bool fuses_inputs = true;
  using Attributes = Count::Attributes;

  static constexpr Value derive(const Derivation& d, int input) {
    const Extent length = attributes_of<Extend>(d.node).first;
    if (input == 1) return narrow(d.gradient, 2, length, d.input[1][2]);
    return embed(narrow(d.gradient, 2, 0, length), d.input[0].dims(), Striding::identity(4));
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Place whole = lowering.place(node.inputs[0]);
    lowering.store(node.inputs[1], {whole.buffer, whole.strides[2] * attributes_of<Extend>(node).first, whole.strides});
    lowering.close_map();
    lowering.set_place(node, whole);
  }
};

/// The number of new rows. Its inputs are the two Extends, which therefore run even if nothing else reads them.
struct CountWritten {
  static constexpr const char* name = "count_written";
  static constexpr Form form = Form::kernel;
  using Attributes = Count::Attributes;

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Places arrays{lowering.place(node.inputs[0]), lowering.place(node.inputs[1])};
    lowering.emit<CountWritten>(node.dtype, arrays, {lowering.allocate(node)},
                                {attributes_of<CountWritten>(node).first});
  }
};

/// The rows that the storage holds, and then the new ones.
template <class = void>
constexpr Value extended(Value rows, Value storage, Value length) {
  constexpr const char* rule = "the keys and values must be [N, heads, L, features], with the extents of the cache";
  Graph& graph = rows.graph();
  graph.context.operands = {rows.node, storage.node};
  if (!graph.require(rows.dtype() == storage.dtype(), "the keys and values must have the cache's element type") ||
      !graph.require(rows.rank() == 4, rule) ||
      !graph.require(graph.scope == 0 && graph.example == nullptr && is<Input>(storage.node),
                     "a cache cannot grow in the body of a loop or a branch, or under a transformation")) {
    return rows;
  }
  for (const int axis : {0, 1, 3}) graph.require_equal(rows[axis], storage[axis], rule);
  const Extent before = extent_behind(length);
  const Extent after = graph.symbols.add(before, rows[2]);
  graph.require_at_least(before, 0, "the length must not be negative");
  graph.require_at_least(storage[2], after, "the cache has no room left for the new positions");
  if (graph.target.writes_leaves)
    return record<Extend>(with_extent(storage.dims(), 2, after), {storage.node, rows.node}, {before});
  const Value all = concat({narrow(storage, 2, 0, before), rows}, 2);
  update_state(storage, number(rows, 0), embed(all, storage.dims(), Striding::identity(4)));
  return all;
}

/// Moves the length past the new rows. Operands: the new keys and values, what `extended` made of them, and the length.
template <class = void>
constexpr Value advance_length(const Values& operands) {
  Graph& graph = operands[0].graph();
  graph.context.operands = {operands[0].node, operands[1].node};
  const Extent rows = graph.require_equal(operands[0][2], operands[1][2], "there must be as many values as keys");
  const Value length = operands[4];
  for (const Update& earlier : graph.updates) {
    // Only run time can tell: two caches of one type are first traced on the guess that they are one.
    if (earlier.state->id == length.node->id)
      graph.require_at_least(extent_behind(length) * -1, 1, "a cache can grow only once in an evaluation");
  }
  update_state(length, full_like(length, 1),
               graph.target.writes_leaves
                   ? record<CountWritten>(DType::int64, {}, {operands[2].node, operands[3].node}, {rows})
                   : value_of(graph, DType::int64, rows));
  return operands[3];
}

}  // namespace statigrad::detail::ir
