#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include <statigrad/onnx/importer/forward.hpp>
#include <statigrad/onnx/importer/modules.hpp>
#include <statigrad/onnx/importer/ops/control.hpp>

namespace statigrad::detail::onnx::importer {

/// Writes a program as a header: one struct for each kind of module that has weights, and one for the whole.
class HeaderWriter {
 public:
  HeaderWriter(Program& program, std::string name)
      : program_(program), name_(std::move(name)), readers_(live_part(program)) {
    name_layers_by_weights(program.forward.statements);
    // A member must not hide a type.
    types_.claim(name_);
    for (const Statement* statement : program.forward.statements) {
      for (const std::string& part : statement->scope) reserve(part);
      for_each_read(*statement,
                    [&](Value value) { reserve(value->parameter ? value->parameter->name : Name(value->name)); });
      needs_linalg_ = needs_linalg_ || reaches(*statement, "determinant");
    }
    program.forward.statements = nest(program.forward.statements, {});
  }

  std::string header(const Survey& survey) {
    Body& body = program_.forward;
    body.result = result_of(body);
    Identifiers identifiers;
    for (const std::string& type : type_names_) identifiers.claim(type);
    identifiers.claim(name_);
    const Members members(body, {}, identifiers);
    std::string inputs;
    std::vector<std::string> types;
    for (const Value input : body.arguments) {
      types.push_back(identifiers.claim(types_.claim(type_identifier(input->name, "Input"))));
      inputs += joined("  using ", types.back(), " = ", tensor_type(input), ";\n");
    }
    const ForwardWriter forward(body, members, identifiers, true);
    std::vector<std::string> arguments;
    for (const Value input : body.arguments) arguments.push_back(forward.name_of(input));
    const std::string check =
        inputs.empty() ? "" : joined("    sg::onnx::check_inputs<", listed(types), ">(", listed(arguments), ");\n");

    return joined(
        "// Imported from ONNX by statigrad. `sg::load_model<", name_, ">(path)` reads its weights from that file.\n",
        "#pragma once\n\n", needs_linalg_ ? "#include <statigrad/linalg.hpp>\n" : "",
        "#include <statigrad/onnx/imported.hpp>\n\n", "namespace ", name_, "_layers {\n\nnamespace sg = statigrad;\n\n",
        structs_, "struct ", name_, " {\n", inputs, inputs.empty() ? "" : "\n", declare(name_, members),
        constructor(members.bindings), function(forward, check), "\n", origin(members.bindings, survey),
        "};\n\n}  // namespace ", name_, "_layers\n\nusing ", name_, "_layers::", name_, ";\n");
  }

 private:
  static const Body& live_part(Program& program) {
    std::set<Value> live;
    remove_dead(program.forward, live);
    return program.forward;
  }

  static bool reaches(const Statement& statement, std::string_view op) {
    return statement.op == op || std::ranges::any_of(statement.bodies, [&](const Body& body) {
             return std::ranges::any_of(body.statements, [&](const Statement* inner) { return reaches(*inner, op); });
           });
  }

  void reserve(Name dotted) {
    for (const Name part : split_at(dotted, '.') + Several<Name>{dotted}) {
      const std::string name = identifier(part, "layer");
      if (is_upper(name[0]) && reserved_.insert(name).second) types_.claim(name);
    }
  }

  static std::string result_of(const Body& body) {
    return body.results.count() == 1 ? "$0" : tuple_of(body.results.count());
  }

  static std::string tensor_type(Value input) {
    std::string arguments = type_name(input.dtype());
    for (const Size& extent : input.shape())
      arguments += extent.is_static() ? joined(", ", extent.value()) : joined(", sg::dim<\"", extent.key(), "\">");
    return joined("sg::Tensor<", arguments, ">");
  }

  static std::string declare(const std::string& type, const Members& members) {
    return joined(members.declarations, "  STATIGRAD_LAYER(", listed({type, listed(members.names)}), ");\n\n");
  }

  static std::string function(const ForwardWriter& forward, const std::string& check = "") {
    return joined("  constexpr auto forward(", forward.parameters, ") const {\n", check, forward.lines, "  }\n");
  }

  /// The statements of a module, with a call in place of those of each module inside it that has weights.
  Statements nest(const Statements& statements, const Scope& scope) {
    const Index depth = scope.count();
    Statements own;
    for (auto first = statements.begin(); first != statements.end();) {
      const Scope inner = (*first)->scope.part(0, depth + 1);
      const auto last = std::find_if(first + 1, statements.end(),
                                     [&](const Statement* each) { return each->scope.part(0, depth + 1) != inner; });
      Statements run(std::exchange(first, last), last);
      if (inner.count() > depth) {
        for (Statement* shared : take_shared(run, readers_)) own.push_back(shared);
        run = as_member(run, inner);
      }
      own.insert(own.end(), run.begin(), run.end());
    }
    return own;
  }

  Statements as_member(const Statements& run, const Scope& scope) {
    Statements holders;
    std::ranges::copy_if(run, std::back_inserter(holders), [](const Statement* each) { return needs_member(*each); });
    if (holders.empty()) return run;
    if (holders.size() == 1 && holders[0]->layer && holders[0]->scope == scope) {
      holders[0]->layer->name = scope[-1];
      return run;
    }
    Body body = body_of(nest(run, scope), readers_);
    body.result = result_of(body);
    Statement call{.op = scope[-1].substr(0, scope[-1].find('.')),
                   .text = joined("@(", holes(body.arguments.count()), ")"),
                   .inputs = body.arguments,
                   .operands = body.arguments};
    call.layer = define(body, scope);
    call.result = body.results.count() == 1 ? body.results[0] : program_.value(DType::boolean, {});
    Statements calls{&program_.keep(call)};
    for (Index i = 0; body.results.count() > 1 && i < body.results.count(); ++i)
      calls.push_back(&program_.keep({.op = "part",
                                      .text = joined("std::get<", i, ">($0)"),
                                      .inputs = {},
                                      .operands = {call.result},
                                      .result = body.results[i]}));
    for (const Statement* statement : body.statements) readers_.remove(*statement);
    for (const Statement* statement : calls) readers_.add(*statement);
    return calls;
  }

  /// Modules whose source would be the same share one struct.
  Layer define(const Body& body, const Scope& scope) {
    Identifiers identifiers;
    const Members members(body, scope, identifiers);
    std::string& type =
        known_structs_[members.declarations + function(ForwardWriter(body, members, identifiers, false))];
    if (type.empty()) {
      type = type_names_.emplace_back(types_.claim(type_identifier(scope[-1].substr(0, scope[-1].find('.')), "Block")));
      structs_ += joined("struct ", type, " {\n", declare(type, members),
                         function(ForwardWriter(body, members, identifiers, true)), "};\n\n");
    }
    return {type, members.bindings, scope[-1]};
  }

  /// "layer[0].weight" for "layer.0.weight".
  static std::string access_of(const std::string& path) {
    std::string access;
    for (const Name part : split_at(path, '.'))
      access +=
          is_number(part) ? joined("[", std::string(part), "]") : joined(access.empty() ? "" : ".", std::string(part));
    return access;
  }

  /// Each place that reads a weight has a member for it, and those of one weight are tied.
  [[nodiscard]] std::string constructor(const std::vector<Binding>& bindings) const {
    std::map<std::pair<Name, Layout>, std::string> first;
    std::string ties;
    for (const auto& [path, value, layout] : bindings) {
      if (!value->parameter->is_trained || path.ends_with("running_mean") || path.ends_with("running_var")) continue;
      const auto [known, is_new] = first.try_emplace({value->parameter->name, layout}, path);
      if (!is_new) ties += joined("      sg::tie_weights(", access_of(path), ", ", access_of(known->second), ");\n");
    }
    return ties.empty() ? ""
                        : joined("  constexpr ", name_, "() {\n    if (!std::is_constant_evaluated()) {\n", ties,
                                 "    }\n  }\n\n");
  }

  [[nodiscard]] std::string origin(const std::vector<Binding>& bindings, const Survey& survey) const {
    io::NameIndex loaded;
    std::string sources;
    for (const auto& [path, value, layout] : bindings) {
      loaded.entries.push({value->parameter->source, 0});
      const char* how = layout == Layout::same         ? ""
                        : layout == Layout::transposed ? "sg::onnx::Layout::transposed"
                                                       : "sg::onnx::Layout::flattened";
      sources +=
          joined("      {", listed({string_literal(path), string_literal(value->parameter->source), how}), "},\n");
    }
    loaded.sort();
    const std::string fingerprint = std::to_string(survey.fingerprint(loaded, program_.files));
    return joined(
        sources.empty() ? "" : joined("  static constexpr sg::onnx::Source onnx_sources[] = {\n", sources, "  };\n"),
        "  static constexpr sg::onnx::Origin onnx_origin{", fingerprint, sources.empty() ? "U" : "U, onnx_sources",
        "};\n");
  }

  Program& program_;
  std::string name_;
  Readers readers_;
  Identifiers types_;
  std::set<std::string> reserved_;
  std::vector<std::string> type_names_;
  std::map<std::string, std::string> known_structs_;
  std::string structs_;
  bool needs_linalg_ = false;
};

}  // namespace statigrad::detail::onnx::importer
