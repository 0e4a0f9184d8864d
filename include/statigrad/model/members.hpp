#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include <boost/mp11/algorithm.hpp>

#include <statigrad/model/generator.hpp>
#include <statigrad/model/scalar.hpp>
#include <statigrad/model/weight.hpp>

// A model is a tree: layers and arrays of them inside, and weights, tensors, scalars and generators at the leaves.
namespace statigrad::detail {

/// The last three are leaves of expressions only: a literal, the identity of a layer call, and an AnyExpr.
enum class Role : std::uint8_t { weight, tensor, scalar, generator, number, call_id, subgraph };

/// All that the compiler knows of a leaf.
template <Role R, class T, class S>
struct LeafType {
  static constexpr Role role = R;
  using value_type = T;
  using Shape = S;
};

template <class T>
struct LeafTraits {};
template <class T, auto... E>
struct LeafTraits<Weight<T, E...>> : std::type_identity<LeafType<Role::weight, T, NormalShape<E...>>> {};
template <class T, auto... E>
struct LeafTraits<Tensor<T, E...>>
    : std::type_identity<LeafType<Role::tensor, std::remove_const_t<T>, NormalShape<E...>>> {};
template <class T>
struct LeafTraits<Scalar<T>> : std::type_identity<LeafType<Role::scalar, T, Shape<>>> {};
template <>
struct LeafTraits<Generator> : std::type_identity<LeafType<Role::generator, Index, Shape<>>> {};

template <class T>
using LeafTypeOf = typename LeafTraits<std::remove_cvref_t<T>>::type;

template <class T>
concept Leaf = requires { typename LeafTypeOf<T>; };

template <Leaf T>
inline constexpr Role role_of = LeafTypeOf<T>::role;

/// A struct that lists its members with STATIGRAD_LAYER or STATIGRAD_STRUCT. `T::statigrad_members(self, f)` returns
/// `f(members...)`, and `T::statigrad_names` holds their names between commas. It is empty if they are numbered, as in
/// a Sequential, and "*" if the only member goes by its parent's name.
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

struct ListTypes {
  template <class... M>
  constexpr boost::mp11::mp_list<std::remove_const_t<M>...> operator()(M&... /*members*/) const {
    return {};
  }
};

template <Listed T>
using MembersOf = decltype(T::statigrad_members(std::declval<T&>(), ListTypes{}));

template <class T>
struct Tree;

/// The LeafType of each leaf, in order.
template <class T>
using LeavesOf = typename Tree<std::remove_cvref_t<T>>::Leaves;

// Not in Tree itself: after a failed assertion, Clang drops the rest of a class, and more errors follow.
template <class T>
auto check_other_member() {
  static_assert(!std::is_arithmetic_v<T>,
                "a layer cannot have a plain number as a member: use statigrad::Scalar, or make it static constexpr");
  static_assert(std::is_arithmetic_v<T> || std::is_empty_v<T>,
                "a member of a layer must be a struct with STATIGRAD_LAYER, a Weight, a Tensor, a Scalar, a Generator "
                "or a std::array of them; for a std::vector of layers, write Repeat<Layer, count>");
}

template <class T>
struct Tree {
  using IsChecked = std::bool_constant<requires { check_other_member<T>(); }>;
  using Leaves = boost::mp11::mp_list<>;
};
template <Leaf T>
struct Tree<T> {
  using Leaves = boost::mp11::mp_list<LeafTypeOf<T>>;
};
template <Listed T>
struct Tree<T> {
  // Asking for its return type compiles the check, once. Hand-written lists have none.
  using IsChecked = std::bool_constant<requires(T& layer) { T::statigrad_must_list_every_member(layer); }>;
  using Leaves = boost::mp11::mp_apply<boost::mp11::mp_append, boost::mp11::mp_transform<LeavesOf, MembersOf<T>>>;
  static_assert(sizeof(typename T::StatigradSelf) == sizeof(T),
                "a struct that adds members to a layer must hold that layer as a member, not derive from it");
};
template <class T, std::size_t N>
struct Tree<std::array<T, N>> {
  using Leaves = boost::mp11::mp_repeat_c<LeavesOf<T>, N>;
};
template <class T, std::size_t N>
struct Tree<T[N]> : Tree<std::array<T, N>> {};

template <class T>
inline constexpr std::size_t leaf_count = boost::mp11::mp_size<LeavesOf<T>>::value;

/// Calls `visit(member)` for each direct member of a layer, or element of an array.
template <class T>
constexpr void for_each_member(T& parent, auto&& visit) {
  using Checked [[maybe_unused]] = LeavesOf<T>;
  if constexpr (Listed<T>) {
    T::statigrad_members(parent, [&](auto&... members) { (visit(members), ...); });
  } else if constexpr (FixedArray<T>) {
    for (auto& element : parent) visit(element);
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

/// The name at `position` in a list of names; empty if the members are numbered.
constexpr std::string_view member_name(std::string_view names, int position) {
  for (int skipped = 0; skipped < position && !names.empty(); ++skipped) names.remove_prefix(names.find(',') + 1);
  names = names.substr(0, names.find(','));
  while (names.starts_with(' ')) names.remove_prefix(1);
  return names.substr(0, names.find(' '));
}

/// The dotted name of the member at `position`, given its parent's name and list of names.
[[gnu::noinline]] inline std::string member_path(const std::string& parent, std::string_view names, int position) {
  std::string path = parent;
  const std::string_view name = names.empty() ? names : member_name(names, position);
  if (name == "*") return path;
  if (!path.empty()) path += '.';
  if (names.empty()) path += std::to_string(position);
  path.append(name.data(), name.size());
  return path;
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
