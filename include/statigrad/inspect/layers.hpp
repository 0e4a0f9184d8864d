#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include <statigrad/inspect/spelling.hpp>
#include <statigrad/model/model.hpp>

namespace statigrad {
namespace detail {

/// A dotted name. Unlike a std::string, it can leave a constant evaluation.
using DottedName = Text<160>;

constexpr DottedName path_of_member(const DottedName& parent, std::string_view names, int position) {
  DottedName path = parent;
  if (names == "*") return path;
  path.append(path.size() > 0 ? "." : "");
  if (names.empty()) return path.append_number(position);
  append_view(path, member_name(names, position));
  return path;
}

/// Calls `visit(path, depth, part)` for each layer and each leaf, a layer before its members.
template <class T>
constexpr void for_each_part(T& part, const auto& visit, const DottedName& path = {}, int depth = 0) {
  if constexpr (Leaf<T> || Listed<T>) visit(path, depth, part);
  if constexpr (!Leaf<T>) {
    int position = 0;
    for_each_member(part, [&](auto& member) {
      for_each_part(member, visit, path_of_member(path, member_names<T>(), position++), depth + (Listed<T> ? 1 : 0));
    });
  }
}

template <class M>
inline constexpr bool has_run_time_sizes = false;
template <class T, auto... E>
inline constexpr bool has_run_time_sizes<Weight<T, E...>> = Shape<E...>::dynamic_rank > 0;

/// " with in = 16, hidden = 64", for the names in the shapes of a layer's own weights.
template <class L>
std::string sizes_in(const L& layer) {
  std::string text;
  for_each_member(layer, [&]<class M>([[maybe_unused]] const M& member) {
    if constexpr (has_run_time_sizes<M>) {
      // A weight is [out, in], so backwards its names come in the order of the layer's own arguments.
      for (int axis = M::Shape::rank - 1; axis >= 0 && member.has_sizes(); --axis) {
        const Axis& declared = axes_of<typename M::Shape>[static_cast<std::size_t>(axis)];
        const std::string name = std::string(" ") + declared.dim.names.data() + " = ";
        if (!declared.is_named() || text.find(name) != std::string::npos) continue;
        text += (text.empty() ? " with" : ",") + name + std::to_string(member.extent(axis) / declared.dim.factor);
      }
    }
  });
  return text;
}

}  // namespace detail

/// Calls `visit(name, layer)` for the model, whose name is empty, and for each layer inside it, with dotted names.
template <detail::Model M>
void for_each_layer(M& model, auto&& visit) {
  detail::for_each_part(model, [&]<class P>(const detail::DottedName& path, int /*depth*/, P& part) {
    if constexpr (detail::Listed<P>) visit(std::string(path.data()), part);
  });
}

/// A layer's name, options and run-time sizes, and below them a line for each layer and each Scalar inside it.
template <class L>
std::string describe(const L& layer) {
  static_assert(detail::Listed<L>, "describe: a layer lists its members with STATIGRAD_LAYER");
  std::string text;
  detail::for_each_part(layer, [&]<class P>(const detail::DottedName& path, int depth, const P& part) {
    detail::Spelling line;
    if constexpr (detail::Listed<P>) {
      line = detail::spelling_of<P>;
    } else if constexpr (detail::role_of<P> == detail::Role::scalar) {
      detail::append_real(line, static_cast<double>(part.item()));
    }
    if (line.size() == 0) return;
    if (depth > 0) text.append("\n").append(2 * static_cast<std::size_t>(depth), ' ').append(path.data()).append(": ");
    text += line.data();
    if constexpr (detail::Listed<P>) text += detail::sizes_in(part);
  });
  return text;
}

template <class Stream, class L>
Stream& detail::print_layer(Stream& stream, const L& layer) {
  return stream << statigrad::describe(layer);
}

/// Prints `describe(layer)`.
template <class Traits, detail::Listed L>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const L& layer) {
  return detail::print_layer(stream, layer);
}

}  // namespace statigrad
