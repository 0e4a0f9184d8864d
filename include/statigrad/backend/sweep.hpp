#pragma once

#include <utility>

#include <statigrad/tensor/dtype.hpp>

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
