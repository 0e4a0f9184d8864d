#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include <statigrad/onnx/importer/layers.hpp>

namespace statigrad::detail::onnx::importer {

/// A node, as the rule for its op sees it. An attribute that no rule has asked for is refused, so none is ignored.
class Operation {
 public:
  const Node& node;
  Program& program;
  Index opset;
  Values inputs;  ///< No Value for one that is left out.
  std::vector<const Attribute*> attributes;
  std::vector<Name> attribute_names;
  std::function<Values(const Graph&, const Values& arguments)> translate;
  std::function<Value(const TensorMessage&)> constant;

  Operation(const Node& own, Program& whole, Index version) : node(own), program(whole), opset(version) {}

  Value operator[](Index i) const {
    if (!optional(i)) fail("it lacks input ", i);
    return inputs[i];
  }
  [[nodiscard]] Value optional(Index i) const { return i < inputs.count() ? inputs[i] : Value(); }
  [[nodiscard]] bool wants(Index output) const {
    return output < node.outputs.count() && !node.outputs[output].empty();
  }

  const Attribute* find(Name name) {
    asked_.insert(name);
    const auto found = std::ranges::find(attribute_names, name);
    return found != attribute_names.end() ? attributes.data()[found - attribute_names.begin()] : nullptr;
  }

  const Attribute& attribute(Name name) {
    if (find(name) == nullptr) fail("it lacks the attribute ", std::string(name));
    return *find(name);
  }

  // A writer may leave out a value of 0.
  Index integer(Name name) { return (attribute(name).integers + Integers{0})[0]; }
  Index integer(Name name, Index fallback) { return find(name) != nullptr ? integer(name) : fallback; }
  bool flag(Name name, bool fallback = false) { return integer(name, Index{fallback}) != 0; }
  double real(Name name, float fallback) {
    return find(name) != nullptr ? (find(name)->reals + Several<double>{0})[0] : fallback;
  }
  Name word(Name name, Name fallback) { return find(name) != nullptr ? find(name)->texts[0] : fallback; }
  Integers integers(Name name, const Integers& fallback = {}) {
    return find(name) != nullptr ? find(name)->integers : fallback;
  }

  const Graph& graph(Name name) {
    if (attribute(name).graph == nullptr) fail("its attribute ", std::string(name), " is no graph");
    return *attribute(name).graph;
  }

  /// What older opsets give as an attribute, and newer ones as an input.
  Sizes sizes(Name name, Index input, const Sizes& fallback = {}) {
    if (find(name) != nullptr) return {find(name)->integers.begin(), find(name)->integers.end()};
    return optional(input) ? sizes_of(inputs[input]) : fallback;
  }

  [[noreturn]] static void refuse(Name attribute, Name value) {
    fail("its ", std::string(attribute), " ", io::excerpt(value), " is not supported");
  }

  void require_all_asked() const {
    for (const Name name : attribute_names) {
      if (!asked_.contains(name)) refuse("attribute", name);
    }
  }

 private:
  std::set<Name> asked_;
};

/// How the nodes of one op become statements: by a function that gives one value, or several.
class Rule {
 public:
  Name op_type;

  Rule(Name name, Value (*function)(Operation&)) : op_type(name), one_(function) {}
  Rule(Name name, Values (*function)(Operation&)) : op_type(name), several_(function) {}

  Values translate(Operation& op) const { return one_ != nullptr ? Values{one_(op)} : several_(op); }

 private:
  Value (*one_)(Operation&) = nullptr;
  Values (*several_)(Operation&) = nullptr;
};

using Rules = Several<Rule>;

inline Value require_real(Value x) {
  if (!is_floating(x.dtype())) fail("it is not supported on ", name_of(x.dtype()));
  return x;
}

}  // namespace statigrad::detail::onnx::importer
