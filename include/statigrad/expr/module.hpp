#pragma once

#include <cstddef>
#include <type_traits>

#include <statigrad/expr/deep_learning.hpp>
#include <statigrad/expr/visit.hpp>

// A model as an operand.
namespace statigrad::detail {

/// At compile time it copies where it could move, because GCC 12 miscounts references when it moves a whole array.
template <std::size_t Count>
struct Handles {
  Handle items[Count + 1];

  constexpr Handles() = default;
  constexpr Handles(const Handles& other) { *this = other; }
  constexpr Handles(Handles&& other) noexcept {
    if (std::is_constant_evaluated()) {
      *this = other;
    } else {
      for (std::size_t i = 0; i < Count; ++i) items[i].swap(other.items[i]);
    }
  }
  constexpr Handles& operator=(const Handles&) = default;
  constexpr Handles& operator=(Handles&&) noexcept = default;
  constexpr ~Handles() = default;

  [[nodiscard]] constexpr Handle* begin() { return items; }
  [[nodiscard]] constexpr Handle* end() { return items + Count; }
  [[nodiscard]] constexpr const Handle* begin() const { return items; }
  [[nodiscard]] constexpr const Handle* end() const { return items + Count; }
};

[[gnu::noinline]] constexpr void assign_out_of_line(Handle& to, const Handle& from) { to = from; }

/// Only a small model is quick enough to gain from code of its own for each leaf.
template <class L>
constexpr void collect_handles(const L& model, [[maybe_unused]] Handle* next) {
  for_each_leaf(model, [&](const auto& leaf) {
    if constexpr (leaf_count<L> > 16) {
      assign_out_of_line(*next++, Access::handle(leaf));
    } else {
      *next++ = Access::handle(leaf);
    }
  });
}

/// A model inside the compiler: the same members, with nodes in place of data.
template <class L>
struct Twin : L {
  constexpr explicit Twin(const Handle* handles) : L{} { adopt(handles); }
  constexpr Twin(const Twin& other) : L{} {
    Handles<leaf_count<L>> handles;
    collect_handles<L>(other, handles.items);
    adopt(handles.items);
  }

 private:
  constexpr void adopt([[maybe_unused]] const Handle* next) {
    for_each_leaf(static_cast<L&>(*this), [&](auto& leaf) { Access::handle(leaf) = *next++; });
  }
};

/// Says why `forward` cannot be called. Being a function of its own, it leaves the layers around this one intact.
template <class L, class... X>
constexpr void refuse_forward([[maybe_unused]] const L& layer, [[maybe_unused]] const X&... x) {
  if constexpr (requires(L& mutable_layer) { mutable_layer.forward(x...); }) {
    static_assert(never<L>, "forward must be constexpr and const: write constexpr auto forward(auto x) const");
  } else {
    static_cast<void>(layer.forward(x...));
  }
}

/// A share of a model's leaves, which keeps them alive.
template <class L>
struct Module : OperandBase {
  static_assert(std::is_default_constructible_v<L>, "a layer must be default-constructible; give its members defaults");
  using Leaves = LeavesOf<L>;

  Handles<leaf_count<L>> handles;

  constexpr Module() = default;
  constexpr explicit Module(const L& original) { collect_handles(original, handles.items); }

  [[nodiscard]] constexpr Twin<L> enter([[maybe_unused]] ir::Graph& graph) const {
    if constexpr (mp::mp_any_of<Leaves, HasRunTimeExtents>::value) note_leaf_paths<L>(graph, Twin<L>(handles.items));
    return Twin<L>(handles.items);
  }

  constexpr auto invoke(ir::Graph& graph, const auto&... x) const {
    if constexpr (requires(const L& layer) { layer.forward(x...); }) {
      const Twin<L> twin = enter(graph);
      const VisitOf<typename L::StatigradSelf> visit(graph, twin);
      return leave_layer(graph, operand(twin.forward(x...)).enter(graph));
    } else {
      refuse_forward<L>(enter(graph), x...);
      return Invalid{};
    }
  }
};

template <class A>
inline constexpr bool is_module = false;
template <class L>
inline constexpr bool is_module<Module<L>> = true;

}  // namespace statigrad::detail
