#pragma once

#include <map>
#include <string>

#include <statigrad/onnx/exporter/arrays.hpp>
#include <statigrad/onnx/exporter/program.hpp>

namespace statigrad::detail::onnx::exporter {

/// A program that is being written, at one of its nodes.
class Step {
 public:
  const Program& program;
  Writer writer;
  int position = 0;
  std::map<int, Term> values;     ///< By node.
  std::map<int, LoopBody> loops;  ///< By scope.

  explicit Step(const Program& whole) : program(whole) {}

  [[nodiscard]] const NodeSpec& node() const { return program.nodes[position]; }
  [[nodiscard]] const NodeSpec& input_node(int i) const { return program.nodes[node().inputs[i]]; }
  const Term& operator[](int i) const { return values.at(node().inputs[i]); }
  void give(const Term& value) { values[position] = value; }

  /// One of the numbers of the node's attributes, which is a constant.
  [[nodiscard]] Index setting(int i) const { return node().numbers[i].factor; }

  Terms shape() { return extents(node().dims); }
  Terms input_shape(int i) { return extents(input_node(i).dims); }

  Terms extents(const ir::Dims& dims) {
    Terms all;
    for (const ir::Extent each : dims) all.push_back(extent(each));
    return all;
  }

  Term extent(ir::Extent given) {
    return writer.in_main_graph([&] {
      Term product = given.factor;
      for (const ir::Symbol& symbol : program.symbols) {
        for (; given.symbols % symbol.prime == 0; given.symbols /= symbol.prime) product = product * value_of(symbol);
      }
      return product;
    });
  }

  /// Extents that are made of names keep them, as in "batch*2".
  [[nodiscard]] Dimensions dimensions(const ir::Dims& dims) const {
    Dimensions all;
    for (ir::Extent rest : dims) {
      std::string name;
      bool is_named = true;
      for (const ir::Symbol& symbol : program.symbols) {
        for (; rest.symbols % symbol.prime == 0; rest.symbols /= symbol.prime) {
          is_named = is_named && symbol.name.letters[0] != '\0';
          append_all(name, {name.empty() ? "" : "*", symbol.name.data()});
        }
      }
      if (is_named && !name.empty() && rest.factor != 1) append_all(name, {"*", rest.factor});
      all.push_back(!is_named ? Dimension{} : name.empty() ? Dimension{rest.factor} : Dimension{-1, name});
    }
    return all;
  }

 private:
  Term value_of(const ir::Symbol& symbol) {
    const auto known = symbols_.find(symbol.prime);
    return known != symbols_.end() ? known->second : symbols_[symbol.prime] = computed(symbol);
  }

  Term computed(const ir::Symbol& symbol) {
    using enum ir::Formula;
    if (symbol.formula == leaf_value) return cast(values.at(symbol.leaf), DType::int64);
    const Term a = extent(symbol.left);
    const Term b = extent(symbol.right);
    switch (symbol.formula) {
      case sum: return a + b;
      case quotient: return Math::divide(a - apply_op("Mod", a, b), b);
      case minimum: return apply_op("Min", a, b);
      case maximum: return apply_op("Max", a, b);
      case root: return apply_op("Max", cast(apply_op("Ceil", Math::sqrt(cast(a, DType::float64))), DType::int64), 1);
      default: break;
    }
    const Term whole = gather(writer.add("Shape", DType::int64, {values.at(symbol.leaf)}), symbol.axis, 0);
    return b.is(1) ? whole : Math::divide(whole, b);
  }

  std::map<Index, Term> symbols_;
};

}  // namespace statigrad::detail::onnx::exporter
