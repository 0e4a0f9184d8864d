#pragma once

#include <string>

#include <statigrad/onnx/importer/program.hpp>

// Which of PyTorch's modules a node comes from. Both of its exporters tell, each in its own way.
namespace statigrad::detail::onnx::importer {

inline Several<Name> split_at(Name whole, char separator) {
  Several<Name> parts;
  for (std::size_t end = whole.find(separator); end != Name::npos; end = whole.find(separator)) {
    parts.push_back(whole.substr(0, end));
    whole.remove_prefix(end + 1);
  }
  return parts + Several<Name>{whole};
}

/// The parts of a dotted name. A number stays with the name before it, as in "layer.0", since they name one member.
inline Scope scope_from(Name dotted) {
  constexpr Index deepest = 16;
  Scope scope;
  for (const Name part : split_at(dotted, '.')) {
    if (is_number(part) && !scope.empty() && scope[-1].find('.') == std::string::npos && !is_number(scope[-1])) {
      (scope[-1] += '.') += part;
    } else if (!part.empty() && scope.count() < deepest) {
      scope.emplace_back(part);
    }
  }
  return scope;
}

inline Scope scope_of(const Node& node) {
  // "['', 'blocks', 'blocks.0', 'relu']", of which the last is the op.
  if (const Several<Name> quoted = split_at(node.scopes, '\''); quoted.count() >= 5) return scope_from(quoted[-4]);
  if (!node.name.starts_with('/')) return {};
  // "/blocks/blocks.0/conv1/Conv". A member of a list repeats the name of the list.
  const Several<Name> parts = split_at(node.name, '/');
  std::string dotted;
  for (Index i = 1; i + 1 < parts.count(); ++i) {
    const Name outer = parts[i - 1];
    const bool repeats = i > 1 && parts[i].starts_with(outer) && parts[i].substr(outer.size()).starts_with('.');
    (dotted += '.') += parts[i].substr(repeats ? outer.size() + 1 : 0);
  }
  return scope_from(dotted);
}

/// Whether an exporter has made the name up, so that it says nothing.
inline bool is_made_up(Name name) {
  return name.starts_with("onnx::") || name.starts_with("val_") || name.starts_with('/') || is_number(name);
}

}  // namespace statigrad::detail::onnx::importer
