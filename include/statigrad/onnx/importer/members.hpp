#pragma once

#include <map>
#include <string>
#include <vector>

#include <statigrad/onnx/importer/scopes.hpp>

namespace statigrad::detail::onnx::importer {

/// The members of one struct: the layers that its statements call, and the tensors that they read.
class Members {
 public:
  std::string declarations;
  std::vector<std::string> names;
  std::vector<Binding> bindings;

  Members(const Body& body, const Scope& scope, Identifiers& identifiers) : scope_(scope) {
    collect(body);
    for (Member& member : members_) {
      if (member.access.empty()) declare(member, identifiers);
      for (Binding binding : member.layer.bindings) {
        binding.path = member.path + (binding.path.empty() ? "" : ".") + binding.path;
        bindings.push_back(binding);
      }
    }
  }

  /// The C++ for a statement's layer, or for a tensor of the file.
  [[nodiscard]] const std::string& access(const Statement& statement) const {
    return members_[of_statement_.at(&statement)].access;
  }
  [[nodiscard]] const std::string& access(Value parameter) const {
    return members_[of_parameter_.at(parameter)].access;
  }

 private:
  struct Member {
    Layer layer;
    std::string access{};  ///< "layer[0]"
    std::string path{};    ///< "layer.0"
  };

  /// A tensor's name, without that of this module.
  [[nodiscard]] std::string own_name(Name name) const {
    Scope parts = scope_from(name);
    const bool is_inside = parts.count() > scope_.count() && parts.part(0, scope_.count()) == scope_;
    std::string own;
    for (const std::string& part : parts.part(is_inside ? scope_.count() : parts.count() - 1))
      own += (own.empty() ? "" : ".") + part;
    return own;
  }

  /// A layer that is no module of its own is named after its weights, or else after its op.
  [[nodiscard]] std::string name_of(const Statement& statement) const {
    for (const Binding& binding : statement.layer->bindings) {
      if (is_made_up(binding.parameter->parameter->name)) continue;
      const std::string name = own_name(binding.parameter->parameter->name);
      const std::size_t stem = name.ends_with(binding.path) ? name.size() - binding.path.size() : name.size();
      if (stem > 1) return name.substr(0, stem < name.size() ? stem - 1 : stem);
    }
    return statement.op;
  }

  Index add(const Layer& layer) {
    for (Index i = 0; i < members_.count(); ++i) {
      if (members_[i].layer.type == layer.type && members_[i].layer.bindings == layer.bindings) return i;
    }
    members_.push_back({layer});
    return members_.count() - 1;
  }

  void collect(Value value) {
    if (!value->parameter || of_parameter_.contains(value)) return;
    const Parameter& parameter = *value->parameter;
    const std::string arguments = listed({type_name(value.dtype()), listed_integers(values_of(value.shape()))});
    const std::string name = !is_made_up(parameter.name) ? own_name(parameter.name)
                             : parameter.is_trained      ? "weight"
                                                         : "table";
    of_parameter_[value] =
        add({joined(parameter.is_trained ? "sg::Weight<" : "sg::Tensor<", arguments, ">"), {{"", value}}, name});
  }

  void collect(const Body& body) {
    for (const Statement* statement : body.statements) {
      if (statement->layer) {
        Layer layer = *statement->layer;
        if (layer.name.empty()) layer.name = name_of(*statement);
        of_statement_[statement] = add(layer);
      }
      for (const Value operand : statement->operands) collect(operand);
      for (const Body& inner : statement->bodies) collect(inner);
    }
    for (const Value result : body.results) collect(result);
  }

  /// Members such as "layer.0" and "layer.1" are one array, if they have one type and no number is missing.
  void declare(Member& first, Identifiers& identifiers) {
    const std::string& wish = first.layer.name;
    const std::string stem = wish.substr(0, wish.rfind('.') + 1);
    Several<Member*> alike;
    for (Member& other : members_) {
      if (!stem.empty() && other.layer.name.starts_with(stem) && is_number(other.layer.name.substr(stem.size())))
        alike.push_back(&other);
    }
    bool is_array = alike.count() > 1 && alike[0] == &first;
    for (Index i = 0; i < alike.count(); ++i)
      is_array = is_array && alike[i]->layer.type == first.layer.type && alike[i]->layer.name == joined(stem, i);

    const std::string& name = names.emplace_back(identifiers.claim(identifier(is_array ? stem : wish, "layer")));
    declarations +=
        joined("  ", is_array ? joined("std::array<", first.layer.type, ", ", alike.count(), ">") : first.layer.type,
               " ", name, ";\n");
    first.access = first.path = name;
    for (Index i = 0; is_array && i < alike.count(); ++i) {
      alike[i]->access = joined(name, "[", i, "]");
      alike[i]->path = joined(name, ".", i);
    }
  }

  Scope scope_;
  Several<Member> members_;
  std::map<const Statement*, Index> of_statement_;
  std::map<Value, Index> of_parameter_;
};

}  // namespace statigrad::detail::onnx::importer
