#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include <statigrad/model/model.hpp>
#include <statigrad/support/list.hpp>

// A model as the list of named arrays that a file holds of it.
namespace statigrad::detail::io {

/// The shape in the type of an array that has run-time extents.
struct DeclaredShape {
  const Axis* axes = nullptr;
  const char* text = "";
};

template <class S>
constexpr DeclaredShape declared_shape() {
  if constexpr (S::dynamic_rank > 0) {
    return {axes_of<S>.data(), shape_text<S>.data()};
  } else {
    return {};
  }
}

struct StateEntry {
  std::string name;
  Handle handle;
  bool is_optional = false;  ///< It keeps its value if the file lacks it.
  Role role = Role::tensor;
  DeclaredShape declared{};
  int layer = 0;  ///< The position of the first entry of the outermost layer around it, or else its own.
};

/// What PyTorch calls a state_dict.
using State = List<StateEntry>;

/// Adds all leaves but tensors of const elements, which could not be loaded.
template <class M>
[[gnu::cold]] void add_leaves(State& state, const M& model, const std::string& path) {
  if constexpr (Leaf<M> || boost::mp11::mp_valid<LayerOf, M>::value) {
    const auto add = [&, layer = state.size]<class L>(const std::string& name, const L& leaf) {
      if constexpr (role_of<L> == Role::tensor) {
        if (std::is_const_v<std::remove_pointer_t<decltype(leaf.data())>>) return;
      }
      state.push(
          {name, Access::handle(leaf), false, role_of<L>, declared_shape<typename LeafTypeOf<L>::Shape>(), layer});
    };
    for_each_named_leaf(model, add, path);
  } else {
    int position = 0;
    for_each_member(model, [&](const auto& member) {
      io::add_leaves(state, member, member_path(path, member_names<M>(), position++));
    });
  }
}

/// Weights, and tensors such as running statistics. PyTorch would refuse a file that held scalars or generators too. It
/// does without a batch norm's count, which files from its early versions and from other frameworks lack.
[[gnu::cold]] inline State saved_part_of(const State& leaves) {
  constexpr std::string_view count = ".num_batches_tracked";
  State state;
  for (StateEntry& entry : leaves) {
    const std::string_view name = entry.name;
    entry.is_optional = entry.role == Role::tensor && (name.ends_with(count) || name == count.substr(1));
    if (entry.role == Role::weight || entry.role == Role::tensor) state.push(entry);
  }
  return state;
}

[[gnu::cold]] State state_of(const auto& model) {
  State leaves;
  io::add_leaves(leaves, model, {});
  return saved_part_of(leaves);
}

}  // namespace statigrad::detail::io
