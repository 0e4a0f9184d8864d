#pragma once

#include <array>
#include <string_view>
#include <type_traits>
#include <utility>

#include <statigrad/onnx/exporter/loops.hpp>
#include <statigrad/onnx/exporter/views.hpp>
#include <statigrad/onnx/exporter/windows.hpp>

// Which ops have an ONNX form, and the forms of those that compute.
namespace statigrad::detail::onnx::exporter {

/// The leaves have their values from the start.
inline void write(ir::Input /*op*/, Step& /*step*/) {}

inline void write(ir::Constant /*op*/, Step& step) {
  const NodeSpec& node = step.node();
  Writer& writer = step.writer;
  step.give(
      expand(is_floating(node.dtype) ? writer.number(node.real, node.dtype) : writer.number(node.integer, node.dtype),
             step.shape()));
}

inline void write(ir::Count /*op*/, Step& step) {
  const Term first = step.extent(step.node().numbers[0]);
  const Terms shape = step.shape();
  const bool is_one_number = shape.empty() && !first.is_literal();
  step.give(
      cast(is_one_number ? first : reshape(range(step.writer, product_of(shape)) + first, shape), step.node().dtype));
}

inline void write(ir::Pointwise<ir::Relu> /*op*/, Step& step) {
  step.give(cast(apply_op("Relu", widened(step[0])), step.node().dtype));
}

inline void write(ir::CheckedLabels /*op*/, Step& step) {
  const Term labels = reshape(step[0], step.shape());
  step.give(cast(Math::select(labels == step.setting(1), Math::constant(labels, -1), labels), step.node().dtype));
}

/// ONNX Runtime 1.24 fuses a Transpose and a MatMul of doubles into an op for which it has no kernel.
inline void write(ir::MatMul /*op*/, Step& step) {
  if (step.node().dtype != DType::float64) return step.give(apply_op("MatMul", step[0], step[1]));
  if (step.node().dims.size == 2) return step.give(apply_op("Gemm", step[0], step[1]));
  step.give(apply_op("Einsum", step[0], step[1], {{"equation", "...ij,...jk->...ik"}}));
}

inline void write(ir::Cumsum /*op*/, Step& step) {
  step.give(step.writer.add("CumSum", step[0].dtype, {step[0], step.setting(0)}));
}

inline void reduce(const char* op_type, Step& step) {
  Integers axes;
  for (int axis = 0; axis < step.node().dims.size; ++axis) {
    if (step.node().dims[axis] != step.input_node(0).dims[axis]) axes.push_back(axis);
  }
  const Term x = widened(step[0]);
  step.give(axes.empty() ? step[0]
                         : cast(step.writer.add(op_type, x.dtype, {x, step.writer.integers(axes)}), step.node().dtype));
}

inline void write(ir::Sum /*op*/, Step& step) { reduce("ReduceSum", step); }
inline void write(ir::Product /*op*/, Step& step) { reduce("ReduceProd", step); }

template <bool IsMax>
void write(ir::Extreme<IsMax> /*op*/, Step& step) {
  reduce(IsMax ? "ReduceMax" : "ReduceMin", step);
}

template <bool IsDescending>
void write(ir::Ranking<IsDescending> /*op*/, Step& step) {
  const Term count = vector_of(step.writer, {step.extent(step.node().dims[static_cast<int>(step.setting(0))])});
  const Attributes attributes{{"axis", step.setting(0)}, {"largest", Index{IsDescending}}};
  step.give({step.writer.add_node("TopK", {widened(step[0]), count}, attributes, 2)[1], DType::int64, step.writer});
}

/// It compares every value with every element.
template <bool IsRight>
void write(ir::Search<IsRight> /*op*/, Step& step) {
  Writer& writer = step.writer;
  const Term sorted = writer.add("Unsqueeze", step[0].dtype, {step[0], writer.integers({-2})});
  const Term values = writer.add("Unsqueeze", step[1].dtype, {step[1], writer.integers({-1})});
  const Term precedes = cast(IsRight ? sorted <= values : sorted < values, DType::int64);
  step.give(writer.add("ReduceSum", DType::int64, {precedes, writer.integers({step.node().dims.size})},
                       {{"keepdims", Index{0}}}));
}

/// An op that only checks passes its first input on, since ONNX cannot throw.
template <class Op, int... I>
void write_formula(Step& step) {
  Term inputs[] = {step[I]...};
  ((inputs[I].reads = 1U << unsigned{I}), ...);
  if constexpr (requires { Op::apply(Math{}, inputs[I]...); }) {
    const Term result = cast(Op::apply(Math{}, inputs[I]...), step.node().dtype);
    step.give(result.reads + 1 == 1U << sizeof...(I) ? result : expand(result, step.shape()));
  } else {
    step.give(expand(inputs[0], step.shape()));
  }
}

template <class Op>
void write_op(Step& step) {
  write(Op{}, step);
}

template <class Op>
concept Gamma = std::is_base_of_v<ir::Lgamma, Op> || std::is_base_of_v<ir::Polygamma, Op>;

template <class Op, int... I>
concept HasFormula =
    Op::form == ir::Form::pointwise && !Gamma<Op> &&
    (requires(const Term* x) { Op::apply(Math{}, x[I]...); } || requires(const Term* x) { Op::refuses(x[I]...); });

/// Null if the op has none.
template <class Op, int... I>
constexpr auto form_of(std::integer_sequence<int, I...> /*inputs*/) {
  if constexpr (requires(Step& step) { write(Op{}, step); }) {
    return write_op<Op>;
  } else if constexpr (HasFormula<Op, I...>) {
    return write_formula<Op, I...>;
  } else {
    return nullptr;
  }
}

/// ONNX Runtime has windows for floats alone. The other fused ops get their composite forms.
constexpr bool has_own_op(const ir::Node& node) {
  using namespace ir;
  if (node.dtype != DType::float32) return is<MatMul>(&node);
  if (is<Resample<false>>(&node)) return attributes_of<Resample<false>>(node).method != Resampling::adaptive;
  const bool is_forward = is<Convolution<Side::y>>(&node);
  if (!is_forward && !is<Convolution<Side::x>>(&node))
    return is<MatMul>(&node) || is<MaxPool<PoolStep::maximum>>(&node);
  return attributes_of<Convolution<Side::y>>(node).groups.is_static() &&
         product(*node.inputs[is_forward ? 1 : 0]->dims, 2).is_static();
}

template <class E, class G>
constexpr FrozenGraph freeze_operand() {
  return freeze_graph(trace<E, G>, {.has_kernel = has_own_op});
}

/// The goal G for the operand E, as the exporter takes it.
template <class E, class G>
class Export {
  static constexpr auto graph = trim_graph<freeze_operand<E, G>>();
  static constexpr auto positions = std::make_integer_sequence<int, graph.nodes.size>{};

  template <int At>
  static constexpr auto form =
      form_of<ir::OpOf<graph.kinds[At]>>(std::make_integer_sequence<int, graph.nodes[At].inputs.size>{});

  // Copies, so that the kinds and their rules stay out of the binary.
  static constexpr auto nodes = graph.nodes;
  static constexpr auto scopes = graph.scopes;
  static constexpr auto symbols = graph.symbols;
  static constexpr auto results = graph.results;

  template <int... At>
  static constexpr auto all_forms(std::integer_sequence<int, At...> /*all*/) {
    return std::array<Form, sizeof...(At)>{form<At>...};
  }
  static constexpr auto forms = all_forms(positions);

  struct Refusal {
    ir::Message message;
  };

  template <int... At>
  static constexpr Refusal refuse(std::integer_sequence<int, At...> /*all*/) {
    const bool is_missing[] = {std::is_null_pointer_v<decltype(form<At>)>..., false};
    ir::Message message;
    for (int i = 0; i < graph.nodes.size; ++i) {
      const char* name = graph.kinds[i]->name;
      if (is_missing[i] && graph.kinds[i]->form != ir::Form::projection &&
          std::string_view(message.data()).find(name) == std::string_view::npos)
        message.append(message.size() == 0 ? "save_onnx: ONNX has no form for " : ", ").append(name);
    }
    if (message.size() == 0 && graph.has_updates)
      message.append("save_onnx: a layer changes its state, which ONNX cannot do");
    return {graph.failed ? graph.message : message};
  }

 public:
  static constexpr Refusal refusal = refuse(positions);
  static constexpr bool is_refused = refusal.message.size() > 0;
  static constexpr Program program{nodes, forms.data(), scopes, symbols, results};
};

}  // namespace statigrad::detail::onnx::exporter
