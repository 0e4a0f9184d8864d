#pragma once

#include <map>
#include <ranges>
#include <set>
#include <vector>

#include <statigrad/onnx/importer/scopes.hpp>

// Sorts a program's statements into the modules that their nodes came from.
namespace statigrad::detail::onnx::importer {

using Statements = std::vector<Statement*>;

/// Keeps the statements that the `live` values need, and adds what those read.
inline void remove_dead(Body& body, std::set<Value>& live) {
  live.insert(body.results.begin(), body.results.end());
  Statements kept;
  for (Statement* const next : std::views::reverse(body.statements)) {
    Statement& statement = *next;
    if (!live.contains(statement.result)) continue;
    for (Body& inner : statement.bodies) remove_dead(inner, live);
    live.insert(statement.operands.begin(), statement.operands.end());
    kept.push_back(&statement);
  }
  body.statements.assign(kept.rbegin(), kept.rend());
}

/// Whether the statement calls a layer or reads a tensor of the file.
inline bool needs_member(const Statement& statement) {
  bool needs = statement.layer.has_value();
  for_each_read(statement, [&](Value value) { needs = needs || value->parameter; });
  for (const Body& body : statement.bodies) {
    for (const Statement* inner : body.statements) needs = needs || needs_member(*inner);
  }
  return needs;
}

/// Who reads each value. The program's results are read by null.
class Readers {
 public:
  explicit Readers(const Body& forward) {
    for (const Statement* statement : forward.statements) add(*statement);
    for (const Value result : forward.results) readers_[result].insert(nullptr);
  }

  void add(const Statement& statement) {
    for_each_read(statement, [&](Value value) { readers_[value].insert(&statement); });
  }

  void remove(const Statement& statement) {
    for_each_read(statement, [&](Value value) { readers_[value].erase(&statement); });
  }

  /// Whether a statement among these, or with `false` one that is not, reads the value.
  bool has(Value value, const std::set<const Statement*>& group, bool is_within) {
    return std::ranges::any_of(readers_[value],
                               [&](const Statement* reader) { return group.contains(reader) == is_within; });
  }

 private:
  std::map<Value, std::set<const Statement*>> readers_;
};

/// An exporter computes what all blocks share, such as a mask, in the first of them. This takes it out again, so that
/// the blocks are alike: the statements of a run that serve both it and others, and need nothing else of it.
inline Statements take_shared(Statements& run, Readers& readers) {
  const std::set<const Statement*> within(run.begin(), run.end());
  std::map<Value, const Statement*> makers;
  std::set<const Statement*> free;
  for (const Statement* statement : run) {
    bool is_free = !needs_member(*statement);
    for_each_read(*statement,
                  [&](Value value) { is_free = is_free && (!makers.contains(value) || free.contains(makers[value])); });
    makers[statement->result] = statement;
    if (is_free) free.insert(statement);
  }
  std::set<Value> shared;
  for (const Statement* next : std::views::reverse(run)) {
    const Value result = next->result;
    if (free.contains(next) && readers.has(result, within, true) && readers.has(result, within, false))
      shared.insert(result);
    if (shared.contains(result)) for_each_read(*next, [&](Value value) { shared.insert(value); });
  }
  Statements taken;
  std::erase_if(run, [&](Statement* statement) {
    return shared.contains(statement->result) && taken.emplace_back(statement) != nullptr;
  });
  return taken;
}

/// The statements as a body: its arguments are what they read of others, and its results what others read of them.
inline Body body_of(const Statements& run, Readers& readers) {
  const std::set<const Statement*> within(run.begin(), run.end());
  Body body{{}, run, {}, {}};
  std::set<Value> own;
  const auto note_own = [&](const auto& again, const Statement& statement) -> void {
    own.insert(statement.result);
    for (const Body& inner : statement.bodies) {
      own.insert(inner.arguments.begin(), inner.arguments.end());
      for (const Statement* part : inner.statements) again(again, *part);
    }
  };
  for (const Statement* statement : run) {
    note_own(note_own, *statement);
    for_each_read(*statement, [&](Value value) {
      if (!value->parameter && own.insert(value).second) body.arguments.push_back(value);
    });
    if (readers.has(statement->result, within, false)) body.results.push_back(statement->result);
  }
  return body;
}

/// Where an exporter has folded a batch norm into a convolution, the node has the norm's name and the weight its own.
inline void name_layers_by_weights(const Statements& statements) {
  for (Statement* statement : statements) {
    if (!statement->layer || statement->scope.empty()) continue;
    const Scope own = scope_from(statement->layer->bindings[0].parameter->parameter->name);
    const Index depth = statement->scope.count();
    if (own.count() == depth + 1 && own[-1] == "weight" &&
        own.part(0, depth - 1) == statement->scope.part(0, depth - 1))
      statement->scope = own.part(0, depth);
  }
}

}  // namespace statigrad::detail::onnx::importer
