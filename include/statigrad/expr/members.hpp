#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include <statigrad/expr/weight.hpp>

// A model is a tree: layers and arrays of them inside, and weights, tensors, scalars and generators at the leaves.
namespace statigrad::detail {

enum class Role : std::uint8_t { weight, tensor, scalar, generator };

template <class T>
struct LeafTraits {};
template <class T, auto... E>
struct LeafTraits<Weight<T, E...>> {
  static constexpr Role role = Role::weight;
};
template <class T, auto... E>
struct LeafTraits<Tensor<T, E...>> {
  static constexpr Role role = Role::tensor;
};
template <class T>
struct LeafTraits<Scalar<T>> {
  static constexpr Role role = Role::scalar;
};
template <>
struct LeafTraits<Generator> {
  static constexpr Role role = Role::generator;
};

template <class T>
concept Leaf = requires { LeafTraits<std::remove_cvref_t<T>>::role; };

template <Leaf T>
inline constexpr Role role_of = LeafTraits<std::remove_cvref_t<T>>::role;

/// A struct that lists its members with STATIGRAD_LAYER. `T::statigrad_members(self, f)` returns `f(members...)`, and
/// `T::statigrad_names` holds their names between commas. It is empty if they are numbered, as in a Sequential.
template <class T>
concept Listed = requires { std::remove_cvref_t<T>::statigrad_names; };

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t N>
inline constexpr bool is_std_array<std::array<T, N>> = true;

template <class T>
concept FixedArray = is_std_array<std::remove_cvref_t<T>> || std::is_bounded_array_v<std::remove_cvref_t<T>>;

/// Stands for a member that a layer's options turn off, such as a bias.
struct Absent {
  constexpr Absent() = default;
  constexpr Absent(const Initializer& /*unused*/) {}
};

/// Calls `visit(member)` for each direct member of a layer, or element of an array.
template <class T>
constexpr void for_each_member(T& parent, auto&& visit) {
  if constexpr (Listed<T>) {
    static_assert(std::same_as<typename T::StatigradSelf, std::remove_const_t<T>> ||
                      sizeof(typename T::StatigradSelf) == sizeof(T),
                  "a struct that adds members to a layer must hold that layer as a member, not derive from it");
    T::statigrad_members(parent, [&](auto&... members) { (visit(members), ...); });
  } else if constexpr (FixedArray<T>) {
    for (auto& element : parent) visit(element);
  } else if constexpr (std::is_arithmetic_v<T>) {
    static_assert(!std::is_arithmetic_v<T>,
                  "a layer cannot have a plain number as a member: use statigrad::Scalar, or make it static constexpr");
  } else {
    static_assert(std::is_empty_v<T>,
                  "a layer's member must be a layer, a Weight, a Tensor, a Scalar, a Generator or a std::array of them");
  }
}

/// Calls `visit(leaf)` for each leaf, in an order that is the same inside the compiler and at run time.
template <class T>
constexpr void for_each_leaf(T& model, auto&& visit) {
  if constexpr (Leaf<T>) {
    visit(model);
  } else {
    for_each_member(model, [&](auto& member) { for_each_leaf(member, visit); });
  }
}

/// The dotted name of the member at `position`, given its parent's name and list of names.
[[gnu::noinline]] inline std::string member_path(const std::string& parent, std::string_view names, int position) {
  for (int skipped = 0; skipped < position && !names.empty(); ++skipped) names.remove_prefix(names.find(',') + 1);
  std::string name = names.empty() ? std::to_string(position) : std::string(names.substr(0, names.find(',')));
  std::erase(name, ' ');
  return parent.empty() ? name : parent + '.' + name;
}

template <class T>
constexpr std::string_view member_names() {
  if constexpr (Listed<T>) {
    return T::statigrad_names;
  } else {
    return {};
  }
}

/// Calls `visit(name, leaf)` for each leaf, with PyTorch's dotted names: "blocks.0.conv.weight".
template <class T>
void for_each_named_leaf(T& model, auto&& visit, const std::string& path = {}) {
  if constexpr (Leaf<T>) {
    visit(path, model);
  } else {
    int position = 0;
    for_each_member(model, [&](auto& member) {
      for_each_named_leaf(member, visit, member_path(path, member_names<T>(), position++));
    });
  }
}

}  // namespace statigrad::detail
