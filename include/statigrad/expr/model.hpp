#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <statigrad/expr/members.hpp>

// What can be done with a whole model.
namespace statigrad {
namespace detail {

template <class T>
concept Model = Leaf<T> || Listed<T> || FixedArray<T>;

/// The blocks of these models' leaves, in order.
template <class... M>
auto blocks_of(const M&... models) {
  std::array<Block*, (0 + ... + leaf_count<M>)> blocks{};
  [[maybe_unused]] Block** next = blocks.data();
  [[maybe_unused]] const auto add = [&](const auto& leaf) { *next++ = &*Access::handle(leaf); };
  (for_each_leaf(models, add), ...);
  return blocks;
}

inline bool contains(std::span<Block* const> blocks, const Block* block) {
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

}  // namespace detail

/// Gives each weight its first values, by the rule that it was made with, and seeds each Generator.
template <detail::Model M>
void initialize(M& model, std::uint64_t seed) {
  Random random(seed);
  detail::for_each_leaf(model, [&]<class L>(L& leaf) {
    if constexpr (detail::role_of<L> == detail::Role::generator) leaf.seed(random());
    detail::Block& block = *detail::Access::handle(leaf);
    if (detail::role_of<L> == detail::Role::weight && block.filling.fill != nullptr) {
      block.filling.fill(block, random, block.filling.first, block.filling.second);
    }
  });
}

/// A deep copy of a model, a weight or a tensor. No optimizer knows the copy, and weights that were tied still are.
template <detail::Model M>
M clone(const M& model) {
  return detail::map_leaves(model, [](const detail::Handle& source) {
    detail::Handle copy = source.clone();
    copy->filling = source->filling;
    copy->frozen = source->frozen;
    return copy;
  });
}

}  // namespace statigrad
