#pragma once

#include <array>
#include <concepts>
#include <cstddef>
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
  STATIGRAD_DETAIL_CALL_OPERATOR                                                                                      \
  template <class StatigradTraits>                                                                                    \
  friend auto& operator<<(std::basic_ostream<char, StatigradTraits>& statigrad_stream, const Name& statigrad_layer) { \
    return ::statigrad::detail::print_layer(statigrad_stream, statigrad_layer);                                       \
  }                                                                                                                   \
  using StatigradLayer = Name;                                                                                        \
  STATIGRAD_STRUCT(Name, __VA_ARGS__)

namespace statigrad {
namespace detail {

// Clang has had explicit object parameters since 18, but says so only later.
#if defined(__cpp_explicit_this_parameter) || (__cplusplus > 202002L && __clang_major__ >= 18)
// The operator sees the type that it is called on, so a struct that derives from a layer runs its own `forward`.
#define STATIGRAD_DETAIL_SEES_DERIVED 1
#define STATIGRAD_DETAIL_CALL_OPERATOR                                                      \
  template <class... StatigradX>                                                            \
  constexpr auto operator()(this const auto& statigrad_self, StatigradX&&... statigrad_x) { \
    return ::statigrad::detail::call_layer(::statigrad::detail::as_layer(statigrad_self),   \
                                           static_cast<StatigradX&&>(statigrad_x)...);      \
  }
#else
#define STATIGRAD_DETAIL_SEES_DERIVED 0
#define STATIGRAD_DETAIL_CALL_OPERATOR                                                        \
  template <class... StatigradX>                                                              \
  constexpr auto operator()(StatigradX&&... statigrad_x) const {                              \
    return ::statigrad::detail::call_layer(*this, static_cast<StatigradX&&>(statigrad_x)...); \
  }                                                                                           \
  void operator()(::statigrad::detail::CallProbe) const {}
#endif

struct CallProbe {
  constexpr CallProbe(CallProbe* /*unused*/, int /*unused*/) {}
};

/// Whether a struct derives from a layer, and has inherited an `operator()` that runs the base's `forward`. Only the
/// probe's overload takes braces, and an operator of the struct's own hides that too.
template <class L>
concept InheritsCall =
    !std::is_same_v<L, typename L::StatigradSelf> && requires(const L& layer) { layer({nullptr, 0}); };

template <class L>
constexpr const L& as_layer(const L& layer) {
  return layer;  // NOLINT(bugprone-return-const-ref-from-parameter): it is used within the caller's expression.
}
template <class L>
constexpr const L& as_layer(const Twin<L>& twin) {
  return twin;
}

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
    if constexpr (requires { layer.forward(enter(graph, x)...); }) {
      using Result = decltype(operand(layer.forward(enter(graph, x)...)).enter(graph));
      const VisitOf<typename L::StatigradSelf> visit(graph, layer);
      if constexpr (requires(Result result) { result.node; }) {
        if (skips_layer(graph)) return leave_layer(graph, Result(ir::Value{graph.nodes[0]}));
      }
      return leave_layer(graph, operand(layer.forward(enter(graph, x)...)).enter(graph));
    } else {
      refuse_forward(layer, enter(graph, x)...);
      return Invalid{};
    }
  } else if constexpr (!compiler_can_make<L>) {
    static_assert(compiler_can_make<L>,
                  "a layer must be default-constructible by the compiler: give its members defaults, and make any "
                  "constructor constexpr; beside one that takes sizes, write Net() = default");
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

/// Several tensors, expressions or models of one type. An array of numbers is one operand: see interop/arrays.hpp.
template <Differentiable X, std::size_t N>
  requires(N > 0 && !std::is_arithmetic_v<X>)
struct DeepLearning<std::array<X, N>>
    : detail::mp::mp_apply<
          detail::PartsInstance,
          detail::mp::mp_push_front<detail::mp::mp_repeat_c<detail::mp::mp_list<X>, N>, detail::AsArray>> {
  using Data = std::array<typename DeepLearning<X>::Data, N>;
  using Delta =
      std::conditional_t<detail::is_tree<X>, std::array<X, N>, std::array<typename DeepLearning<X>::Delta, N>>;
};

template <class L>
struct DeepLearning<detail::Twin<L>> : DeepLearning<L> {};

}  // namespace statigrad
