#pragma once

#include <string>

#include <statigrad/onnx/importer/ops/pointwise.hpp>

// Reading and writing at positions that are data.
namespace statigrad::detail::onnx::importer {

inline Value gather(Operation& op) {
  const Value x = op[0];
  const Index axis = x.axis(op.integer("axis", 0));
  if (op[1]->known && op[1].rank() == 0) return select(x, axis, sizes_of(op[1])[0]);
  const Value index = from_start(op[1], x[axis]);
  if (!is_weight(x) || x.rank() != 2 || axis != 0) return take(x, index, axis);
  const std::string arguments = listed({listed_integers(values_of(x.shape())), options_and_type("", x.dtype())});
  return call_member("embedding", {joined("sg::Embedding<", arguments, ">"), {{"weight", x}}}, index, x.dtype(),
                     index.shape() + Sizes{x[1]});
}

inline Value gather_elements(Value x, Value index, Index axis) {
  if (index.rank() != x.rank()) fail("its indices and its input have different ranks");
  return call("gather", joined(x.axis(axis)), {x, from_start(index, x[axis])}, index.shape());
}

/// The offsets in C order of positions that are given along each axis of a shape. One that lies outside its axis gets
/// an offset that statigrad refuses.
inline Value offsets_of(const Values& positions, const Sizes& shape) {
  Program& program = positions[0].program();
  Value offset = size_value(program, 0);
  Value is_inside = full(program, DType::boolean, {}, 1);
  for (Index axis = 0; axis < positions.count(); ++axis) {
    const Value position = from_start(positions[axis], shape[axis]);
    const Value extent = size_value(program, shape[axis]);
    offset = axis == 0 ? position : offset * extent + position;
    if (axis > 0) is_inside = is_inside & less_equal(number(position, 0), position) & less(position, extent);
  }
  return positions.count() > 1 ? where(is_inside, offset, -1) : offset;
}

/// The positions that the last axis of `indices` lists, after those along so many axes of a batch.
inline Values listed_positions(Value indices, Index batch_axes) {
  Values positions;
  for (Index axis = 0; axis < batch_axes; ++axis)
    positions.push_back(along(arange(indices.program(), indices[axis]), axis, indices.rank() - 1));
  if (indices[-1].value() > max_rank) fail("its indices name too many axes");
  for (Index i = 0; i < indices[-1].value(); ++i) positions.push_back(select(indices, -1, i));
  return positions;
}

inline Value gather_nd(Operation& op) {
  const Value x = op[0];
  const Index batch_axes = op[1].axis(op.integer("batch_dims", 0));
  const Values positions = listed_positions(op[1], batch_axes);
  const Value rows =
      reshape(x, Sizes{product(x.shape().part(0, positions.count()))} + x.shape().part(positions.count()));
  return take(rows, offsets_of(positions, x.shape()), 0);
}

/// Of the updates that name a row, the last wins. Sorting them by row puts it at the end of its run.
inline Value replace_rows(Value x, Value rows, Value updates) {
  Program& program = x.program();
  const Value order = call("argsort", "", {rows}, rows.shape());
  const Value after = call("searchsorted", "{.right = true}", {take(rows, order, 0), arange(program, x[0])}, {x[0]});
  // A row before all updates finds the one in front, which is there even if they are none.
  const auto after_one = [](Value rest) {
    const Sizes none = Sizes::filled(rest.rank(), 0);
    return pad(rest, none.with(0, 1), none, number(rest, 0));
  };
  const Value last = take(after_one(order + 1), after, 0);
  // Unlike the search, this refuses a row that is not there.
  const Value hits =
      call("index_add", "0",
           {full(program, DType::int64, {x[0]}, 0), rows, full(program, DType::int64, rows.shape(), 1)}, {x[0]});
  return where(along(greater(hits, 0), 0, 2), take(after_one(updates), last, 0), x);
}

/// `x` is `[rows, columns]`, and `updates` has a row for each offset.
inline Value scatter_rows(Operation& op, Value x, Value offsets, Value updates) {
  const Name reduction = op.word("reduction", "none");
  if (offsets[0] == 0) return x;
  if (reduction == "none") return replace_rows(x, offsets, updates);
  if (reduction == "add") return call("index_add", "0", {x, offsets, updates}, x.shape());
  if (reduction != "mul" && reduction != "max" && reduction != "min") Operation::refuse("reduction", reduction);
  // These compare every row with every update.
  const Value all_rows = arange(op.program, x[0]);
  const Value hits = unsqueeze(equal(along(all_rows, 0, 2), take(all_rows, offsets, 0)), 2);
  if (reduction != "mul") {
    const Value candidates = concat({where(hits, updates, unsqueeze(x, 1)), unsqueeze(x, 1)}, 1);
    return reduce(std::string(reduction), candidates, {1}, false, x.dtype());
  }
  const Value factors = where(hits, updates, 1);
  return x * cast(reduce("prod", factors, {1}, false, total_type(x)), x.dtype());
}

inline Value scatter_elements(Operation& op) {
  const Value x = op[0];
  const Index axis = x.axis(op.integer("axis", 0));
  if (op[1].rank() != x.rank()) fail("its indices and its input have different ranks");
  if (op.word("reduction", "none") == "add")
    return call("scatter_add", joined(axis), {x, from_start(op[1], x[axis]), op[2]}, x.shape());
  Values positions;
  for (Index i = 0; i < x.rank(); ++i)
    positions.push_back(i == axis ? op[1] : along(arange(op.program, op[1][i]), i, x.rank()));
  const Value offsets = flatten(offsets_of(positions, x.shape()));
  return reshape(scatter_rows(op, unsqueeze(flatten(x), 1), offsets, unsqueeze(flatten(op[2]), 1)), x.shape());
}

inline Value scatter_nd(Operation& op) {
  const Value x = op[0];
  const Values positions = listed_positions(op[1], 0);
  const Value offsets = flatten(offsets_of(positions, x.shape()));
  const Size columns = product(x.shape().part(positions.count()));
  const Value rows = reshape(x, {product(x.shape().part(0, positions.count())), columns});
  return reshape(scatter_rows(op, rows, offsets, reshape(op[2], {offsets[0], columns})), x.shape());
}

inline Value one_hot(Operation& op) {
  const Size depth = held_as(DType::int64, elements_of(op[1])[0]).whole;
  const Value labels = unsqueeze(from_start(op[0], depth), op.integer("axis", -1));
  const Value classes = along(arange(op.program, depth), labels.axis(op.integer("axis", -1)), labels.rank());
  return where(equal(labels, classes), select(op[2], 0, 1), select(op[2], 0, 0));
}

inline Value reverse_sequence(Operation& op) {
  const Value x = op[0];
  const Index time = x.axis(op.integer("time_axis", 0));
  const Value lengths = along(op[1], x.axis(op.integer("batch_axis", 1)), x.rank());
  const Value steps = along(arange(op.program, x[time]), time, x.rank());
  const Value sources = natural_if(true, where(less(steps, lengths), lengths - 1 - steps, steps));
  return gather_elements(x, broadcast_to(sources, x.shape()), time);
}

inline Rules indexing_rules() {
  return {
      {"Gather", gather},
      {"GatherElements", [](Operation& op) { return gather_elements(op[0], op[1], op.integer("axis", 0)); }},
      {"GatherND", gather_nd},
      {"OneHot", one_hot},
      {"ReverseSequence", reverse_sequence},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_nd},
  };
}

}  // namespace statigrad::detail::onnx::importer
