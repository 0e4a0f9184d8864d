#pragma once

#include <statigrad/graph/layer_path.hpp>
#include <statigrad/graph/node.hpp>

namespace statigrad::detail::ir {

struct Plan;

/// Is told how a program is made. A program that nobody inspects has none, and pays a null check for each event.
class Observer {
 public:
  /// Whether each op is to be a step of its own.
  bool keeps_ops_apart = false;

  constexpr virtual void added(const Node& node) = 0;
  /// The next nodes are the derivative of this one; null once the sweep is over.
  constexpr virtual void deriving(const Node* node) = 0;
  /// The next nodes are recorded in place of this one, if it is not null. Returns the one that was given before.
  constexpr virtual const Node* copying(const Node* node) = 0;
  /// The nodes have new ids. For each, the list has the one that it had.
  constexpr virtual void reordered(const List<int>& old_ids) = 0;
  /// The visit lasts until `leave`.
  constexpr virtual void enter(const LayerVisit& visit) = 0;
  constexpr virtual void leave(const Values& results) = 0;
  /// Returns what stands for a value that the user has given a name.
  constexpr virtual Value named(Value value) = 0;
  /// The node's steps start at `first_step`, or after it if that ends an earlier fused loop.
  constexpr virtual void lowered(const Node& node, int first_step, Lowering& lowering, Plan& plan) = 0;

 protected:
  constexpr ~Observer() = default;
};

}  // namespace statigrad::detail::ir
