#pragma once

#include <cstddef>
#include <vector>

#include <statigrad/onnx/exporter/step.hpp>
#include <statigrad/statigrad.hpp>

// The ONNX forms of the ops that move elements.
namespace statigrad::detail::onnx::exporter {

inline void write(ir::Barrier /*op*/, Step& step) { step.give(step[0]); }
inline void write(ir::Relabel /*op*/, Step& step) { step.give(step[0]); }
inline void write(ir::StridedLeaf /*op*/, Step& step) { step.give(step[0]); }
inline void write(ir::Reshape /*op*/, Step& step) { step.give(reshape(step[0], step.shape())); }
inline void write(ir::Broadcast /*op*/, Step& step) { step.give(expand(step[0], step.shape())); }

/// The leaf has been cast already.
template <class Narrow>
void write(ir::Widen<Narrow> /*op*/, Step& step) {
  step.give(step[0]);
}

inline void write(ir::Permute /*op*/, Step& step) {
  Integers order;
  for (const ir::Extent axis : step.node().numbers) order.push_back(axis.factor);
  step.give(transpose(step[0], order));
}

inline void write(ir::Concat /*op*/, Step& step) {
  Terms parts;
  for (int i = 0; i < step.node().inputs.size; ++i) parts.push_back(step[i]);
  step.give(step.writer.add("Concat", parts[0].dtype, parts, {{"axis", step.setting(0)}}));
}

/// An ir::Striding, by the axes of its source.
struct Strides {
  /// The axes of the view that run along one of the source.
  struct Group {
    Term start;
    Terms extents{}, steps{};

    [[nodiscard]] bool is_slice() const { return steps.size() == 1 && steps[0].is_literal() && steps[0].literal > 0; }

    /// The position in the source of each of the group's.
    [[nodiscard]] Term positions(Writer& writer) const {
      Term sum = extents.empty() && start.is_literal() ? writer.number(start.literal) : start;
      for (std::size_t j = 0; j < steps.size(); ++j)
        sum = sum + along(range(writer, extents[j]) * steps[j], extents[j], steps.size() - 1 - j);
      return sum;
    }
  };

  std::vector<Group> groups;
  Integers order;  ///< The view's axes, group after group.

  Strides(Step& step, const ir::Dims& view) {
    const ir::Numbers& numbers = step.node().numbers;
    for (int axis = 0; 2 * view.size + axis < numbers.size; ++axis) {
      Group& group = groups.emplace_back(Group{step.extent(numbers[2 * view.size + axis])});
      for (int j = 0; j < view.size; ++j) {
        if (numbers[2 * j] != axis) continue;
        order.push_back(j);
        group.extents.push_back(step.extent(view[j]));
        group.steps.push_back(step.extent(numbers[2 * j + 1]));
      }
    }
  }
};

inline bool is_same(const Term& a, const Term& b) { return a.name == b.name && a.literal == b.literal; }

inline void write(ir::Strided /*op*/, Step& step) {
  const auto [groups, order] = Strides(step, step.node().dims);
  const Terms source = step.input_shape(0);
  Writer& writer = step.writer;
  Term x = step[0];
  for (std::size_t axis = groups.size(); axis-- > 0;) {
    const auto& [start, extents, steps] = groups[axis];
    if (!groups[axis].is_slice()) {
      x = gather(x, groups[axis].positions(writer), static_cast<Index>(axis));
    } else if (!start.is(0) || !steps[0].is(1) || !is_same(extents[0], source[axis])) {
      Terms inputs{x};
      for (const Term& each : {start, start + extents[0] * steps[0], Term(static_cast<Index>(axis)), steps[0]})
        inputs.push_back(vector_of(writer, {each}));
      x = writer.add("Slice", x.dtype, inputs);
    }
  }
  Integers back(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) back[static_cast<std::size_t>(order[i])] = static_cast<Index>(i);
  step.give(transpose(x, back));
}

inline void write(ir::Embed /*op*/, Step& step) {
  const auto [groups, order] = Strides(step, step.input_node(0).dims);
  const Terms whole = step.shape();
  Terms shape;
  for (const Strides::Group& group : groups) shape.push_back(product_of(group.extents));
  Term x = transpose(step[0], order);
  if (std::ranges::any_of(groups, [](const Strides::Group& group) { return group.steps.size() != 1; }))
    x = reshape(x, shape);
  Terms widths(2 * whole.size(), 0);
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    const Strides::Group& group = groups[axis];
    if (!group.is_slice() || !group.steps[0].is(1)) {
      x = add_rows(x, shape, reshape(group.positions(step.writer), {shape[axis]}), axis, whole[axis]);
      shape[axis] = whole[axis];
    } else if (!is_same(shape[axis], whole[axis])) {
      widths[axis] = group.start;
      widths[whole.size() + axis] = whole[axis] - shape[axis] - group.start;
    }
  }
  step.give(pad(x, widths));
}

template <bool IsAdjoint>
void write(ir::PadFromInside<IsAdjoint> /*op*/, Step& step) {
  const auto mode = static_cast<PadMode>(step.setting(-1));
  const char* name = mode == PadMode::reflect ? "reflect" : mode == PadMode::replicate ? "edge" : "wrap";
  const Terms wanted = step.shape();
  Terms shape = step.input_shape(0);
  Term x = step[0];
  for (int i = 0; i + 1 < step.node().numbers.size; i += 2) {
    const std::size_t axis = shape.size() - 1 - static_cast<std::size_t>(i / 2);
    if (step.setting(i) == 0 && step.setting(i + 1) == 0) continue;
    const Term interior = range(step.writer, IsAdjoint ? wanted[axis] : shape[axis]);
    const Term sources = pad(interior, {step.setting(i), step.setting(i + 1)}, 0, name);
    x = IsAdjoint ? add_rows(x, shape, sources, axis, wanted[axis]) : gather(x, sources, static_cast<Index>(axis));
    shape[axis] = wanted[axis];
  }
  step.give(x);
}

template <Text Name, bool Takes>
void write(ir::Lookup<Name, Takes> /*op*/, Step& step) {
  const Index axis = step.setting(0);
  const auto own = static_cast<std::size_t>(axis);
  const bool is_per_element = step.setting(1) != 0;
  const Terms picks = Takes ? step.shape() : step.input_shape(0);
  const Term index = reshape(step[1], is_per_element ? picks : Terms{picks[own]});
  if (Takes) {
    step.give(step.writer.add(is_per_element ? "GatherElements" : "Gather", step[0].dtype, {step[0], index},
                              {{"axis", axis}}));
  } else {
    step.give(is_per_element ? scatter_add(step[0], index, step.shape(), axis)
                             : add_rows(step[0], picks, index, own, step.shape()[own]));
  }
}

}  // namespace statigrad::detail::onnx::exporter
