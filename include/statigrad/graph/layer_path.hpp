#pragma once

#include <statigrad/support/text.hpp>

// Where in a model the layer that is being traced lies. It is worked out only when an error may need it.
namespace statigrad::detail::ir {

/// "blocks.1.conv"
using LayerPath = Text<128>;

/// Looks for a layer or a leaf among the members of another layer.
struct MemberSearch {
  bool wants_leaf = false;
  const char* type = nullptr;
  const void* address = nullptr;
  int first_leaf = -1;   ///< A copy of a twin has another address, but the same nodes.
  bool is_deep = false;  ///< Whether to look inside the members that are layers.
  bool is_found = false;
  LayerPath path;

  /// Goes on the way back from the member that was found.
  constexpr void prepend(const LayerPath& name) {
    path = LayerPath(name).append(name.size() > 0 && path.size() > 0 ? "." : "").append(path.data());
  }
};

/// A layer whose `forward` is being traced. Only those who know its type can get at the layer itself.
struct LayerVisit {
  const char* type;
  const void* address;
  const LayerVisit* outer;
  /// Returns the node of the layer's first leaf, or -1.
  int (*search)(const LayerVisit&, MemberSearch&);
};

/// The path from the outermost layer. A layer that is a member of none goes by the name of its caller.
constexpr LayerPath path_of(const LayerVisit* visit) {
  if (visit == nullptr || visit->outer == nullptr) return {};
  MemberSearch search{false, visit->type, visit->address, -1, false, false, {}};
  const LayerVisit* holder = visit->outer;
  holder->search(*holder, search);
  if (!search.is_found) {
    MemberSearch for_nothing{false, nullptr, nullptr, -1, true, false, {}};
    search.first_leaf = visit->search(*visit, for_nothing);
    search.is_deep = true;
    for (; holder != nullptr; holder = holder->outer) {
      holder->search(*holder, search);
      if (search.is_found) break;
    }
  }
  search.prepend(path_of(search.is_found ? holder : visit->outer));
  return search.path;
}

/// A member of a layer that has run-time extents.
struct LeafPath {
  int leaf = 0;
  LayerPath path;
};

}  // namespace statigrad::detail::ir
