#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

#include <statigrad/eval/evaluation.hpp>
#include <statigrad/inspect/layers.hpp>

// The layers and leaves of the models in an expression, as a table that the compiler works out from types.
namespace statigrad::detail {

struct Part {
  DottedName name;  ///< Within its model.
  int depth = 0;
  int first_leaf = 0;  ///< Among those of the expression.
  bool is_layer = false;
  const char* type = "";      ///< Its spelling.
  const char* tag = nullptr;  ///< As a LayerVisit gives it.
  Index parameters = 0;       ///< Like the next, -1 if it depends on run-time extents.
  Index parameter_bytes = 0;
};

template <class... L>
constexpr void count_parameters(Part& part, mp::mp_list<L...> /*leaves*/) {
  const Index counts[] = {(L::role == Role::weight ? static_size(axes_of<typename L::Shape>) : 0)..., 0};
  const Index bytes[] = {sizeof(typename L::value_type)..., 0};
  if constexpr (((L::role == Role::weight && L::Shape::dynamic_rank > 0) || ...)) {
    part.parameters = part.parameter_bytes = -1;
    return;
  }
  for (std::size_t i = 0; i != sizeof...(L); ++i) {
    part.parameters += counts[i];
    part.parameter_bytes += counts[i] * bytes[i];
  }
}

template <class A>
struct PartsIn {
  using Layers = mp::mp_list<>;
  static constexpr void add(List<Part>& /*parts*/, int /*first_leaf*/) {}
};

template <class T>
struct LayersIn : std::type_identity<mp::mp_list<>> {};
template <Listed T>
struct LayersIn<T> {
  template <class... M>
  using Union = mp::mp_set_union<mp::mp_list<typename T::StatigradSelf>, typename LayersIn<M>::type...>;
  using type = mp::mp_apply<Union, MembersOf<T>>;
};
template <FixedArray T>
struct LayersIn<T> : LayersIn<std::remove_cvref_t<decltype(std::declval<T&>()[0])>> {};

template <class L>
struct PartsIn<Module<L>> {
  using Layers = typename LayersIn<L>::type;

  static constexpr void add(List<Part>& parts, int first_leaf) {
    const L model{};
    for_each_part(model, [&]<class P>(const DottedName& path, int depth, const P& /*part*/) {
      Part part{path, depth, first_leaf, Listed<P>};
      if constexpr (Listed<P>) {
        part.type = spelling_of<P>.letters;
        part.tag = &type_tag<typename P::StatigradSelf>;
        count_parameters(part, LeavesOf<P>{});
      } else {
        ++first_leaf;
      }
      parts.push(part);
    });
  }
};

template <InnerNode A>
struct PartsIn<A> {
  template <class... P>
  using Union = mp::mp_set_union<mp::mp_list<>, typename PartsIn<P>::Layers...>;
  using Layers = mp::mp_apply<Union, typename A::Parts>;

  static constexpr void add(List<Part>& parts, int first_leaf) {
    [&]<class... P>(mp::mp_list<P...>) {
      ((PartsIn<P>::add(parts, first_leaf), first_leaf += static_cast<int>(slot_count<P>)), ...);
    }(typename A::Parts{});
  }
};

template <class E>
constexpr List<Part> list_parts() {
  List<Part> parts;
  PartsIn<E>::add(parts, 0);
  return parts;
}

template <class T, auto Make>
inline constexpr auto trimmed_list = trim<T, Make>();

/// The list that `Make()` gives, as it lies in the binary.
template <class T, auto Make>
inline constexpr Table<T> table_from = trimmed_list<T, Make>;

template <class E>
inline constexpr Table<Part> part_table = table_from<Part, list_parts<E>>;

/// "blocks.0.conv (Conv2d<8, 8, 3>)", the type alone for a whole model, and nothing for what is in no layer.
template <class = void>
std::string label_of(Table<Part> parts, int layer) {
  if (layer < 0) return {};
  const Part& part = parts[layer];
  return part.name.size() == 0 ? std::string(part.type) : std::string(part.name.data()) + " (" + part.type + ")";
}

}  // namespace statigrad::detail
