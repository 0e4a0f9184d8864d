#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/optim/plugin.hpp>

// One vector loop over a weight for any number of adjacent elementwise plugins.
namespace statigrad::detail {

/// The rule of the plugin at `Position`, and the first row of its state.
template <int Position, class Rule, int FirstRow>
struct Stage {
  Rule rule;

  template <class T>
  void operator()(Lanes<T>& gradient, const Lanes<T>& weight, Lanes<T>* state) const {
    [&]<int... Row>(std::integer_sequence<int, Row...>) {
      rule(gradient, weight, state[FirstRow + Row]...);
    }(std::make_integer_sequence<int, count_state<Rule>()>{});
  }
};

/// Passes gradients through the stages, whose state is `Rows` rows. The `Last` sweep subtracts them from the weights.
template <bool Last, int Rows, class... Stages>
struct Sweep : Stages... {
  void operator()(const WeightState& entry, int first_row) const {
    if (entry.weight->dtype == DType::float32) {
      over<float>(entry, first_row);
    } else {
      over<double>(entry, first_row);
    }
  }

 private:
  template <class T>
  struct Arrays {
    T* weight;
    T* gradient;
    T* state;
    Index row_stride;
  };

  template <class T>
  void over(const WeightState& entry, int first_row) const {
    const Arrays<T> arrays{static_cast<T*>(entry.weight->data), static_cast<T*>(entry.gradient),
                           static_cast<T*>(entry.row(first_row)), entry.state->strides[0]};
    const Index size = entry.weight->size;
    constexpr Index line = cache_line / sizeof(T);
    constexpr Index work_per_element = 8 * Index{1 + Rows};
    cpu::parallel_for((size + line - 1) / line, cpu::threads_for(size * work_per_element),
                      [&](Index begin, Index end, int) { range(arrays, begin * line, std::min(end * line, size)); });
  }

  template <class T>
  [[gnu::flatten, gnu::noinline]] void range(const Arrays<T> arrays, Index begin, Index end) const {
    const Sweep rules = *this;  // No store can reach a copy, so the settings stay in registers.
    constexpr Index width = cpu::lanes<T>;
    for (; begin + width <= end; begin += width) {
      rules.at(arrays, begin, [](const T* from) { return cpu::load(from); }, [](T* to, auto x) { cpu::store(to, x); });
    }
    if (const Index rest = end - begin; rest > 0) {
      rules.at(
          arrays, begin, [&](const T* from) { return cpu::load_first(from, rest); },
          [&](T* to, auto x) { cpu::store_first(to, x, rest); });
    }
  }

  /// Rows of state are padded, and so always hold a whole vector.
  template <class T>
  void at(const Arrays<T>& arrays, Index i, auto load, auto store) const {
    const Lanes<T> weight = load(arrays.weight + i);
    Lanes<T> gradient = load(arrays.gradient + i);
    Lanes<T> state[std::size_t{Rows} + 1];
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row) state[row] = cpu::load(arrays.state + row * arrays.row_stride + i);
    (Stages::operator()(gradient, weight, state), ...);
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row) cpu::store(arrays.state + row * arrays.row_stride + i, state[row].values);
    store((Last ? arrays.weight : arrays.gradient) + i, (Last ? weight - gradient : gradient).values);
  }
};

}  // namespace statigrad::detail
