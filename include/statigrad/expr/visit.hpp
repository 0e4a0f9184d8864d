#pragma once

#include <string_view>

#include <statigrad/expr/deep_learning.hpp>

// Tells the graph which layer is being traced.
namespace statigrad::detail {

/// Its address stands for the type.
template <class L>
inline constexpr char type_tag = 0;

// Compilers can tell that two addresses are equal, but not always that they differ.
constexpr bool same_address(const void* a, const void* b) { return __builtin_constant_p(a == b) && a == b; }

constexpr ir::LayerPath name_of_member(std::string_view names, int position) {
  if (names.empty()) return ir::LayerPath().append_number(position);
  const std::string_view name = member_name(names, position);
  return ir::LayerPath().append(name.data(), name == "*" ? 0 : name.size());
}

template <class T>
constexpr int search_members(const T& parent, ir::MemberSearch& search);

/// Returns the node of the member's first leaf, or -1.
template <class T>
constexpr int search_member([[maybe_unused]] const T& member, [[maybe_unused]] ir::MemberSearch& search) {
  if constexpr (Leaf<T>) {
    const int node = Access::handle(member).placeholder().node;
    search.is_found = search.wants_leaf && node == search.first_leaf;
    return node;
  } else if constexpr (Listed<T>) {
    const typename T::StatigradSelf& layer = member;
    const int first = search.is_deep ? search_members(member, search) : -1;
    if (!search.is_found && same_address(search.type, &type_tag<typename T::StatigradSelf>)) {
      search.is_found = same_address(search.address, &layer) || (first >= 0 && first == search.first_leaf);
    }
    return first;
  } else if constexpr (FixedArray<T>) {
    return search_members(member, search);
  } else {
    return -1;
  }
}

template <class T>
constexpr int search_members(const T& parent, ir::MemberSearch& search) {
  int first = -1;
  int position = 0;
  for_each_member(parent, [&](const auto& member) {
    if (search.is_found) return;
    const int node = search_member(member, search);
    if (first < 0) first = node;
    if (search.is_found) search.prepend(name_of_member(member_names<T>(), position));
    ++position;
  });
  return first;
}

/// Lasts while the `forward` of a layer is traced.
template <class L>
struct VisitOf : ir::LayerVisit {
  const L& layer;

  constexpr VisitOf(ir::Graph& graph, const L& visited)
      : LayerVisit{&type_tag<L>, &visited, graph.visit, search_layer}, layer(visited) {
    graph.visit = this;
    if (graph.observer != nullptr) graph.observer->enter(*this);
  }

 private:
  static constexpr int search_layer(const LayerVisit& visit, ir::MemberSearch& wanted) {
    return search_members(static_cast<const VisitOf&>(visit).layer, wanted);
  }
};

/// Ends the last visit, and tells the graph's observer what the layer has given.
template <class Result>
constexpr Result leave_layer(ir::Graph& graph, const Result& result) {
  graph.visit = graph.visit->outer;
  if (graph.observer == nullptr) return result;
  if constexpr (requires { result.node; }) {
    graph.observer->leave({{result.node}});
  } else {
    graph.observer->leave(record_all(operand(result), graph));
  }
  return result;
}

template <class L>
using HasRunTimeExtents = mp::mp_bool<(L::Shape::dynamic_rank > 0)>;

/// Notes the paths of those members of a model whose extents can disagree with others at run time.
template <class L>
constexpr void note_leaf_paths(ir::Graph& graph, const L& twin) {
  for_each_leaf(twin, [&]<class M>(const M& member) {
    if constexpr (HasRunTimeExtents<LeafTypeOf<M>>::value) {
      ir::MemberSearch search{true, nullptr, nullptr, Access::handle(member).placeholder().node, true, false, {}};
      search_members(twin, search);
      graph.leaf_paths.push({search.first_leaf, search.path});
    }
  });
}

}  // namespace statigrad::detail
