#pragma once

#include <cstdint>
#include <type_traits>

#include <statigrad/model/initializer.hpp>
#include <statigrad/tensor/tensor.hpp>

namespace statigrad {

/// A layer's source of randomness, as dropout needs one. `initialize` seeds it, and each evaluation that draws from
/// it moves it on.
class Generator {
 public:
  constexpr Generator() : handle_(unseeded()) {}
  Generator(const Generator&) = delete;
  Generator& operator=(const Generator&) = delete;
  constexpr Generator(Generator&&) noexcept = default;
  constexpr Generator& operator=(Generator&&) noexcept = default;
  constexpr ~Generator() = default;

  void seed(std::uint64_t seed) { restart(*handle_, seed); }

 private:
  friend detail::Access;

  // The state is one counter. Starting far below the limit, it never overflows.
  static void restart(detail::Block& state, std::uint64_t seed) {
    *static_cast<Index*>(state.data()) = static_cast<Index>(Random(seed)() >> 2U);
  }

  static constexpr detail::Handle unseeded() {
    const Tensor<Index> storage;
    if (!std::is_constant_evaluated()) restart(*detail::Access::handle(storage), detail::unseeded_random()());
    return detail::Access::handle(storage);
  }

  detail::Handle handle_;
};

}  // namespace statigrad
