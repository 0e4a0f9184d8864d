#pragma once

#include <type_traits>

#include <statigrad/graph/shape_error.hpp>
#include <statigrad/plan/plan.hpp>
#include <statigrad/support/frozen.hpp>

// Takes a plan out of its constant evaluation, in the way that support/frozen.hpp describes, and into the binary.
namespace statigrad::detail::ir {

struct Oversized {
  template <class T>
  using Of = Frozen<T>;
};

/// A plan that has left its constant evaluation, or the reason why there is none.
template <class Storage>
struct Outcome : PlanLists<Storage> {
  bool failed = false;
  Message message;
};

using FrozenPlan = Outcome<Oversized>;

constexpr void freeze(const Plan& plan, FrozenPlan& frozen) {
  with_lists(plan, [&](const auto&... from) { with_lists(frozen, [&](auto&... to) { (to.assign(from), ...); }); });
  frozen.leaf_count = plan.leaf_count;
  frozen.has_guards = plan.has_guards;
}

template <class To, class From>
constexpr PlanLists<To> stored_in(const PlanLists<From>& plan) {
  return with_lists(plan,
                    [&](const auto&... lists) { return PlanLists<To>{lists..., plan.leaf_count, plan.has_guards}; });
}

template <class... T>
struct Lengths {
  int lengths[sizeof...(T)];

  template <class Wanted>
  [[nodiscard]] constexpr int of() const {
    return lengths[boost::mp11::mp_find<Lengths, Wanted>::value];
  }
};

constexpr auto lengths_of(const FrozenPlan& plan) {
  return with_lists(plan, []<class... T>(const Frozen<T>&... lists) { return Lengths<T...>{{lists.size...}}; });
}

template <auto Counted>
struct Exact {
  template <class T>
  using Of = Trimmed<T, Counted.template of<T>()>;
};

/// The plan that `Make()` gives, at its true size. See `trim`.
template <auto Make>
consteval auto trim_plan() {
  constexpr FrozenPlan frozen = Make();
  using Storage = Exact<lengths_of(frozen)>;
  return Outcome<Storage>{stored_in<Storage>(frozen), frozen.failed, frozen.message};
}

/// Leaves out the lists that point to ops, whose rules must stay out of the binary.
template <class Storage>
struct ForRunTime {
  struct Omitted {
    constexpr Omitted() = default;
    constexpr Omitted(const auto& /*list*/) {}
  };

  template <class T>
  using Of = std::conditional_t<std::is_same_v<T, KernelSpec> || std::is_same_v<T, Instruction>, Omitted,
                                typename Storage::template Of<T>>;
};

template <class Storage>
constexpr auto for_run_time(const PlanLists<Storage>& plan) {
  return stored_in<ForRunTime<Storage>>(plan);
}

template <const auto& P>
inline constexpr auto run_time_lists = for_run_time(P);

struct Viewed {
  template <class T>
  using Of = Table<T>;
};

/// A plan as it lies in the binary. The type is the same for all plans, so the code that runs them is compiled once.
using Tables = PlanLists<ForRunTime<Viewed>>;

template <const auto& P>
inline constexpr Tables tables_of = stored_in<ForRunTime<Viewed>>(run_time_lists<P>);

}  // namespace statigrad::detail::ir
