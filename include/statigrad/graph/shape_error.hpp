#pragma once

#include <cstddef>

#include <statigrad/graph/graph.hpp>

namespace statigrad {

/// Never defined: C++20 cannot format a static_assert, but compilers quote the arguments of an incomplete type.
template <detail::Text... Message>
struct ShapeError;

namespace detail::ir {

using Message = Text<480>;

/// "float[batch, 3]"
constexpr void append_type(auto& text, const Node& node) {
  text.append(name_of(node.dtype)).append("[");
  for (int axis = 0; axis < node.dims->size; ++axis) {
    append_axis(text.append(axis > 0 ? ", " : ""), node.graph->symbols.spell((*node.dims)[axis]));
  }
  text.append("]");
}

/// "matmul: the inner extents must be equal; got float[batch, 3] and float[4, 5]"
constexpr Message describe_failure(const Graph& graph) {
  const auto& [op, operands] = graph.failure.context;
  Message message;
  message.append(op).append(": ").append(graph.failure.rule);
  for (int i = 0; i < operands.size; ++i) {
    message.append(i == 0 ? "; got " : i + 1 == operands.size ? " and " : ", ");
    append_type(message, *operands[i]);
  }
  return message;
}

#if defined(__clang__)
// Clang cuts a quoted string off after 36 letters, so there the message comes in pieces of whole words.
constexpr std::size_t piece_start(const Message& message, std::size_t piece) {
  constexpr std::size_t longest = 35;
  std::size_t start = 0;
  for (; piece > 0 && start + longest < message.size(); --piece) {
    std::size_t end = start + longest;
    while (end > start + 1 && message.letters[end - 1] != ' ') --end;
    start = end;
  }
  return piece > 0 ? message.size() : start;
}

template <const auto& Failed, std::size_t Piece>
constexpr auto piece_of() {
  constexpr std::size_t start = piece_start(Failed.message, Piece);
  constexpr std::size_t length = piece_start(Failed.message, Piece + 1) - start;
  return Text<length + 1>().append(Failed.message.letters + start, length);
}

template <const auto& Failed, std::size_t... Piece>
constexpr auto error_from_pieces() {
  if constexpr (piece_start(Failed.message, sizeof...(Piece)) < Failed.message.size()) {
    return error_from_pieces<Failed, Piece..., sizeof...(Piece)>();
  } else {
    return std::type_identity<ShapeError<piece_of<Failed, Piece>()...>>{};
  }
}

template <const auto& Failed>
using ErrorOf = typename decltype(error_from_pieces<Failed>())::type;
#else
template <const auto& Failed>
using ErrorOf = ShapeError<Failed.message>;
#endif

/// Reports an incomplete type as one compile error. Being a function of its own, it leaves its caller intact, so that
/// no other errors follow.
#if defined(__clang__)
// Clang rejects a second call of a function that has failed, so an inner one fails in its place.
template <class Error>
constexpr void raise() {
  static_cast<void>(sizeof(Error));
}
template <class Error>
constexpr void report() {
  raise<Error>();
}
#else
template <class Error>
constexpr void report() {
  static_cast<void>(sizeof(Error));
}
#endif

}  // namespace detail::ir
}  // namespace statigrad
