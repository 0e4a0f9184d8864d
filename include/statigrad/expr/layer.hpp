#pragma once

#include <concepts>
#include <iosfwd>
#include <string_view>
#include <type_traits>
#include <utility>

#include <statigrad/expr/call.hpp>

/// Lists a struct's members, all of them and in order, which makes it a Differentiable.
// clang-format off
#define STATIGRAD_STRUCT(Name, ...)                                                                           \
  constexpr auto statigrad_apply(auto&& statigrad_visit) { return statigrad_visit(__VA_ARGS__); }             \
  constexpr auto statigrad_apply(auto&& statigrad_visit) const { return statigrad_visit(__VA_ARGS__); }       \
  static constexpr auto statigrad_members(auto& statigrad_self, auto&& statigrad_visit) {                     \
    return statigrad_self.statigrad_apply(statigrad_visit);                                                   \
  }                                                                                                           \
  template <class StatigradT>                                                                                 \
  static auto statigrad_must_list_every_member([[maybe_unused]] StatigradT& statigrad_self) {                 \
    static_assert(sizeof(#__VA_ARGS__) > 1 || std::is_empty_v<StatigradT>, "list every member after the name"); \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")                             \
    __VA_OPT__([[maybe_unused]] auto& [__VA_ARGS__] = statigrad_self; /* list every member after the name */) \
    _Pragma("GCC diagnostic pop")                                                                             \
  }                                                                                                           \
  static constexpr std::string_view statigrad_names = #__VA_ARGS__; /* NOLINT(*-redundant-string-init) */     \
  using StatigradSelf = Name
// clang-format on

/// The same for a struct with a `constexpr auto forward(auto...) const`, and gives it an `operator()` and a `<<`.
#define STATIGRAD_LAYER(Name, ...)                                                                                    \
  template <class... StatigradX>                                                                                      \
  constexpr auto operator()(StatigradX&&... statigrad_x) const {                                                      \
    return ::statigrad::detail::call_layer(*this, static_cast<StatigradX&&>(statigrad_x)...);                         \
  }                                                                                                                   \
  template <class StatigradTraits>                                                                                    \
  friend auto& operator<<(std::basic_ostream<char, StatigradTraits>& statigrad_stream, const Name& statigrad_layer) { \
    return ::statigrad::detail::print_layer(statigrad_stream, statigrad_layer);                                       \
  }                                                                                                                   \
  using StatigradLayer = Name;                                                                                        \
  STATIGRAD_STRUCT(Name, __VA_ARGS__)

namespace statigrad {
namespace detail {

/// See inspect/layers.hpp.
template <class Stream, class L>
Stream& print_layer(Stream& stream, const L& layer);

template <class L>
constexpr bool make_and_destroy() {
  [[maybe_unused]] const L layer{};
  return true;
}

template <class L>
inline constexpr bool compiler_can_make = false;
template <std::default_initializable L>
  requires requires { typename std::bool_constant<make_and_destroy<L>()>; }
inline constexpr bool compiler_can_make<L> = true;

template <class L, class... X>
constexpr auto call_layer(const L& layer, X&&... x) {
  if constexpr (!(Held<X>::is_valid && ...)) {
    return Invalid{};
  } else if constexpr ((Held<X>::is_traced || ...)) {
    ir::Graph& graph = graph_of(hold(x)...);
    const VisitOf<L> visit{{&type_tag<L>}, layer};
    if (graph.observer != nullptr) graph.observer->enter(visit);
    return leave_layer(graph, operand(layer.forward(enter(graph, x)...)).enter(graph));
  } else if constexpr (!compiler_can_make<L>) {
    static_assert(compiler_can_make<L>,
                  "a layer must be default-constructible by the compiler: give its members defaults, and make any "
                  "constructor constexpr");
    return Invalid{};
  } else {
    return call(Module<L>(layer), std::forward<X>(x)...);
  }
}

/// A struct template with one type argument for each member. It can hold expressions, and so be a result.
template <class T>
inline constexpr bool is_record = false;
template <template <class...> class Struct, class... X>
  requires Listed<Struct<X...>> && (!requires { typename Struct<X...>::StatigradLayer; })
inline constexpr bool is_record<Struct<X...>> = std::is_same_v<MembersOf<Struct<X...>>, mp::mp_list<X...>>;

/// Whether a type is a model and nothing else: a tree of weights, tensors, scalars and generators.
template <class T>
inline constexpr bool is_tree = Leaf<T> || Listed<T>;
template <class T, std::size_t N>
inline constexpr bool is_tree<std::array<T, N>> = is_tree<T>;
template <class T, std::size_t N>
inline constexpr bool is_tree<T[N]> = is_tree<T>;
template <template <class...> class Struct, class... X>
  requires is_record<Struct<X...>>
inline constexpr bool is_tree<Struct<X...>> = ((is_tree<X> || std::is_empty_v<X>) && ...);

template <class T>
struct RecordInstance;
template <template <class...> class Struct, class... X>
struct RecordInstance<Struct<X...>> {
  using Data = Struct<typename DeepLearning<X>::Data...>;
  using Delta = std::conditional_t<is_tree<Struct<X...>>, Struct<X...>, Struct<typename DeepLearning<X>::Delta...>>;

  static constexpr auto forward(const Struct<X...>& record) {
    return Struct<X...>::statigrad_members(record, [](const auto&... x) { return group<AsStruct<Struct>>(x...); });
  }

  template <class Parts>
  static auto to_data(Parts parts) {
    return Parts::statigrad_members(
        parts, [](auto&... part) { return AsStruct<Struct>::make(as_data<X>(std::move(part))...); });
  }
};

template <class T>
struct ModelInstance {
  using Data = T;
  using Delta = T;

  static constexpr Module<T> forward(const T& model) { return Module<T>(model); }
};

}  // namespace detail

/// Layers, and other structs that list their members.
template <detail::Listed T>
struct DeepLearning<T> : std::conditional_t<detail::is_record<T>, detail::RecordInstance<T>, detail::ModelInstance<T>> {
};

template <class L>
struct DeepLearning<detail::Twin<L>> : DeepLearning<L> {};

}  // namespace statigrad
