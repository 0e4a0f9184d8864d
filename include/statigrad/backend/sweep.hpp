#pragma once

#include <cstddef>
#include <utility>

#include <statigrad/tensor/block.hpp>

// What a back end is given to run adjacent elementwise plugins of an optimizer as one loop over a weight.
namespace statigrad::detail {

/// Packed arrays of `size` elements. Each row of state is padded to whole cache lines.
struct SweepArrays {
  DType dtype = DType::float32;
  Index size = 0;
  void* weight = nullptr;
  void* gradient = nullptr;
  void* state = nullptr;
  Index row_stride = 0;
};

/// A weight, its gradient in the back end's memory, and the optimizer's rows of state from `first_row` on.
struct SweptWeight {
  Block* weight = nullptr;
  void* gradient = nullptr;
  Block* state = nullptr;
  int first_row = 0;

  /// Its arrays, if the elements of the two blocks begin at these addresses.
  [[nodiscard]] SweepArrays arrays_at(void* weights, void* rows) const {
    const Index row_stride = state->strides[0];
    void* first = static_cast<std::byte*>(rows) + first_row * row_stride * size_of(state->dtype);
    return {weight->dtype, weight->size, weights, gradient, first, row_stride};
  }

  [[nodiscard, gnu::noinline]] SweepArrays on_host() const { return arrays_at(weight->data(), state->data()); }
};

/// The rule of the plugin at `Position`, which keeps `Rows` rows of state from `FirstRow` on.
template <int Position, class Rule, int FirstRow, int Rows>
struct Stage {
  Rule rule;

  template <class Number>
  void operator()(Number& gradient, const Number& weight, Number* state) const {
    [&]<int... Row>(std::integer_sequence<int, Row...>) {
      rule(gradient, weight, state[FirstRow + Row]...);
    }(std::make_integer_sequence<int, Rows>{});
  }
};

/// Passes a gradient through the stages, whose state is `Rows` rows.
template <bool IsLast, int Rows, class... Stages>
struct Sweep : Stages... {
  static constexpr bool is_last =
      IsLast;  ///< Whether the result is subtracted from the weight, or is the new gradient.
  static constexpr int rows = Rows;

  template <class Number>
  void operator()([[maybe_unused]] Number& gradient, [[maybe_unused]] const Number& weight,
                  [[maybe_unused]] Number* state) const {
    (Stages::operator()(gradient, weight, state), ...);
  }
};

}  // namespace statigrad::detail
