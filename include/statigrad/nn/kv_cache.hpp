#pragma once

#include <concepts>
#include <string_view>
#include <tuple>

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/cache.hpp>

namespace statigrad {

/// The keys and values that a decoder's attention has seen, with room for `Capacity` positions. `cache(keys, values)`
/// adds `[Batch, Heads, L, Features]` of each in place, and gives a tuple of all that it then holds.
template <auto Batch, auto Heads, auto Capacity, auto Features, std::floating_point T = float>
class KVCache {
  using Storage = Tensor<T, Batch, Heads, Capacity, Features>;

 public:
  /// How many positions it holds; inside `forward`, before this step. Lower it to forget the last ones, or all.
  Scalar<Index> length;

  constexpr KVCache() = default;
  /// With one size for each run-time extent.
  template <std::integral... I>
    requires(sizeof...(I) > 0 && sizeof...(I) == Storage::Shape::dynamic_rank)
  constexpr explicit KVCache(I... sizes) : keys_(sizes...), values_(sizes...) {}

  // A copy would share the arrays, but not the length. See `clone`.
  KVCache(const KVCache&) = delete;
  KVCache& operator=(const KVCache&) = delete;
  constexpr KVCache(KVCache&&) noexcept = default;
  KVCache& operator=(KVCache&&) = default;  // NOLINT(performance-noexcept-move-constructor): a Scalar may allocate.
  constexpr ~KVCache() = default;

  /// Views of what it holds.
  [[nodiscard]] auto keys() const { return keys_.template slice<2>(0, length.item()); }
  [[nodiscard]] auto values() const { return values_.template slice<2>(0, length.item()); }

  template <class K, class V>
  constexpr auto forward(K new_keys, V new_values) const {
    using Extend = detail::Op<"KVCache", detail::ir::extended<detail::Deferred<void, K>>>;
    using Advance = detail::Op<"KVCache", detail::ir::advance_length<detail::Deferred<void, K>>>;
    const auto all_keys = detail::apply<Extend>(new_keys, keys_, length);
    if constexpr (decltype(all_keys)::is_valid) {
      const auto all_values = detail::apply<Extend>(new_values, values_, length);
      return std::tuple{all_keys, detail::apply<Advance>(new_keys, new_values, all_keys, all_values, length)};
    } else {
      return std::tuple{all_keys, all_keys};
    }
  }

  STATIGRAD_DETAIL_CALL_OPERATOR

  // STATIGRAD_LAYER would put the underscores of the private members into files.
  static constexpr auto statigrad_members(auto& self, auto&& visit) {
    return visit(self.length, self.keys_, self.values_);
  }
  static constexpr std::string_view statigrad_names = "length, keys, values";
  using StatigradSelf = KVCache;
  using StatigradLayer = KVCache;

 private:
  Storage keys_;
  Storage values_;
};

}  // namespace statigrad
