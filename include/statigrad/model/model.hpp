#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include <statigrad/model/members.hpp>

// What can be done with a whole model.
namespace statigrad {
namespace detail {

template <class T>
concept Model = Leaf<T> || Listed<T> || FixedArray<T>;

template <class L>
inline constexpr bool is_changeable = std::is_floating_point_v<typename LeafTypeOf<L>::value_type>;
template <class T, auto... E>
inline constexpr bool is_changeable<Tensor<const T, E...>> = false;

/// The blocks of these models' leaves, in order.
template <class... M>
auto blocks_of(const M&... models) {
  std::array<Block*, (0 + ... + leaf_count<M>)> blocks{};
  [[maybe_unused]] Block** next = blocks.data();
  [[maybe_unused]] const auto add = [&](const auto& leaf) { *next++ = &*Access::handle(leaf); };
  (for_each_leaf(models, add), ...);
  return blocks;
}

/// The same with null for each leaf that is no weight, or is tied to an earlier one. With `TakesData`, any leaf that an
/// optimizer could change counts as a weight.
template <bool TakesData = false, class M>
auto weights_of(const M& model) {
  std::array<Block*, leaf_count<M>> blocks{};
  Block** next = blocks.data();
  for_each_leaf(model, [&]<class L>(const L& leaf) {
    Block* block = &*Access::handle(leaf);
    constexpr bool counts = TakesData ? is_changeable<L> : role_of<L> == Role::weight;
    if (counts && std::find(blocks.data(), next, block) == next) *next = block;
    ++next;
  });
  return blocks;
}

template <class M>
using LayerOf = typename M::StatigradLayer;

/// Whether naming this for training means its tensors and scalars. Beside a weight or a layer, those are data.
template <class M>
inline constexpr bool trains_data = true;
template <Leaf M>
inline constexpr bool trains_data<M> = role_of<M> != Role::weight;
template <class... M>
inline constexpr bool trains_data<boost::mp11::mp_list<M...>> = (trains_data<M> && ...);
template <Listed M>
inline constexpr bool trains_data<M> = !boost::mp11::mp_valid<LayerOf, M>::value && trains_data<MembersOf<M>>;
template <class M, std::size_t N>
inline constexpr bool trains_data<std::array<M, N>> = trains_data<M>;
template <class M, std::size_t N>
inline constexpr bool trains_data<M[N]> = trains_data<M>;

/// As `weights_of`, but with the tensors and scalars where naming the model for training means those.
template <class M>
auto trained_of(const M& model) {
  return weights_of<trains_data<M>>(model);
}

/// Refuses a tensor that no optimizer could change.
template <class... M>
constexpr void require_trainable() {
  static_assert(([] {
                  if constexpr (Leaf<M>) return is_changeable<M> || role_of<M> == Role::generator;
                  return true;
                }() &&
                 ...),
                "a tensor that is trained must have float or double elements that are not const");
}

bool contains(const auto& blocks, const Block* block) {
  return std::find(blocks.begin(), blocks.end(), block) != blocks.end();
}

/// A model of the same type whose leaves are `copy(handle)`. Leaves that were one block still are.
template <class M>
M map_leaves(const M& model, auto copy) {
  const auto sources = blocks_of(model);
  std::array<Handle, leaf_count<M>> copies;
  M result{};
  std::size_t position = 0;
  for_each_leaf(result, [&](auto& leaf) {
    const auto first =
        static_cast<std::size_t>(std::find(sources.begin(), sources.end(), sources[position]) - sources.begin());
    if (first == position++) copies[first] = copy(Handle::share(sources[first]));
    Access::handle(leaf) = copies[first];
  });
  return result;
}

/// A fraction of 0 or 1 ignores the other side, even if that is infinite or NaN.
template <class T>
void interpolate(T* target, const void* source, Index size, double fraction) {
  const auto kept = static_cast<ComputedAs<T>>(1 - fraction);
  const auto taken = static_cast<ComputedAs<T>>(fraction);
  if (taken == 0 || size == 0) return;
  if (kept == 0) {
    std::memmove(target, source, static_cast<std::size_t>(size) * sizeof(T));
    return;
  }
  for (Index i = 0; i < size; ++i) target[i] = kept * target[i] + taken * static_cast<const T*>(source)[i];
}

/// Follows a weight's rule for its first values. `matrix` is the last weight of rank 2 or more, and may become this.
[[gnu::noinline]] inline void draw_weight(Block& weight, const Block*& matrix, Random& random) {
  if (weight.rank >= 2) matrix = &weight;
  const WeightSettings& settings = settings_of(weight);
  if (settings.filling.fill == nullptr || settings.lacks_sizes) return;
  if (settings.filling.awaits_fan_in && matrix != nullptr) own_settings(weight).filling.first = fan_in(*matrix);
  if (first_values == FirstValues::drawn)
    settings.filling.fill(weight, random, settings.filling.first, settings.filling.second);
}

template <class M>
void draw_weights(M& model, Random& random) {
  const Block* matrix = nullptr;
  for_each_leaf(model, [&]<class L>(L& leaf) {
    if constexpr (role_of<L> == Role::generator) leaf.seed(random());
    if constexpr (role_of<L> == Role::weight) draw_weight(*Access::handle(leaf), matrix, random);
  });
}

}  // namespace detail

/// Gives each weight its first values, by the rule that it was made with, and seeds each Generator. It passes over
/// weights that have no sizes yet.
template <detail::Model M>
void initialize(M& model, std::uint64_t seed) {
  Random random(seed);
  detail::draw_weights(model, random);
}

/// A deep copy of a model, a weight or a tensor. No optimizer knows the copy, and weights that were tied still are.
template <detail::Model M>
M clone(const M& model) {
  return detail::map_leaves(model, [](const detail::Handle& source) {
    detail::Handle copy = source.clone();
    detail::own_settings(*copy) = detail::settings_of(*source);
    detail::own_settings(*copy).trainers = 0;
    return copy;
  });
}

/// Calls `visit(name, weight)` for each weight, with PyTorch's dotted names. A tied weight comes once.
template <detail::Model M>
void for_each_weight(M& model, auto&& visit) {
  const auto weights = detail::weights_of(model);
  std::size_t position = 0;
  detail::for_each_named_leaf(model, [&]<class L>(const std::string& name, L& leaf) {
    if constexpr (detail::role_of<L> == detail::Role::weight) {
      if (weights[position] != nullptr) visit(name, leaf);
    }
    ++position;
  });
}

/// From now on no optimizer moves these weights, and `train` skips the kernels of their gradients. `false` undoes that.
template <detail::Model M>
void freeze(M& model, bool frozen = true) {
  for (detail::Block* weight : detail::trained_of(model)) {
    if (weight != nullptr) detail::own_settings(*weight).frozen = frozen;
  }
}

/// Moves each weight of `target` by the fraction `tau` towards that of `source`, which keeps a moving average.
/// Running statistics and other tensors are copied.
template <detail::Model M>
void soft_update(M& target, const M& source, double tau) {
  if (!(tau >= 0 && tau <= 1)) detail::fail("soft_update: tau must be between 0 and 1");
  const auto weights = detail::weights_of(target);
  const auto sources = detail::blocks_of(source);
  for (std::size_t i = 0; const detail::Block* own : detail::blocks_of(target)) {
    if (const detail::Block& other = *sources[i++]; !detail::have_one_shape(*own, other))
      detail::fail("soft_update: the models' shapes must be equal; got ", own->shape(), " and ", other.shape());
  }
  std::size_t position = 0;
  detail::for_each_leaf(target, [&]<class L>(L& leaf) {
    detail::Block* from = sources[position];
    if constexpr (detail::role_of<L> == detail::Role::weight) {
      if (weights[position] != nullptr) detail::interpolate(leaf.data(), from->data(), leaf.size(), tau);
    } else if constexpr (detail::role_of<L> == detail::Role::tensor && requires { *leaf.data() = {}; }) {
      leaf.copy_from(detail::Access::wrap<L>(detail::Handle::share(from)));
    }
    ++position;
  });
}

}  // namespace statigrad
