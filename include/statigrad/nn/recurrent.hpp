#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <statigrad/nn/dropout.hpp>
#include <statigrad/nn/recurrence.hpp>
#include <statigrad/nn/sizes.hpp>

namespace statigrad {
namespace detail {

/// Uniform within 1 / sqrt(hidden), for a weight or bias whose first extent is `gates * hidden`.
inline void fill_recurrent(Block& block, Random& random, double gates, double /*unused*/) {
  if (block.size > 0) fill_default(block, random, static_cast<double>(block.extents[0]) / gates, 0);
}

template <class Cell>
inline constexpr Initializer recurrent_default = Filling{fill_recurrent, Cell::gates};

/// One layer in one direction.
template <class Cell, auto In, auto Hidden, RecurrentOptions Options, class T>
struct Recurrent {
  Weight<T, Cell::gates * Hidden, In> weight_ih_l0 = recurrent_default<Cell>;
  Weight<T, Cell::gates * Hidden, Hidden> weight_hh_l0 = recurrent_default<Cell>;
  Weight<T, Cell::gates * Hidden> bias_ih_l0 = recurrent_default<Cell>;
  Weight<T, Cell::gates * Hidden> bias_hh_l0 = recurrent_default<Cell>;
  STATIGRAD_LAYER(Recurrent, weight_ih_l0, weight_hh_l0, bias_ih_l0, bias_hh_l0);

  template <int Pass>
  [[nodiscard]] constexpr auto statigrad_pass() const {
    return std::tie(weight_ih_l0, weight_hh_l0, bias_ih_l0, bias_hh_l0);
  }

  constexpr auto forward(auto x, const auto&... given) const {
    return Recurrence<Cell, Options>::forward(*this, x, given...);
  }
};

/// PyTorch's names for the weights of all passes, and then that of the dropout.
template <RecurrentOptions Options>
inline constexpr auto stacked_names = [] {
  Text<static_cast<std::size_t>(100 * Options.passes())> names;
  for (int pass = 0; pass < Options.passes(); ++pass) {
    for (const char* weight : {"weight_ih_l", "weight_hh_l", "bias_ih_l", "bias_hh_l"}) {
      names.append(weight).append_number(pass / Options.directions());
      names.append(pass % Options.directions() == 1 ? "_reverse," : ",");
    }
  }
  return names.append("dropout");
}();

/// Several layers, or two directions. The weights of all passes are its own members, so that they have those names.
template <class Cell, auto In, auto Hidden, RecurrentOptions Options, class T>
class StackedRecurrent {
  static_assert(Options.num_layers > 0, "a recurrent layer's num_layers must be positive");

 public:
  Optional<Options.dropout != 0, Dropout<Options.dropout, T>> dropout;

  constexpr auto forward(auto x, const auto&... given) const {
    return Recurrence<Cell, Options>::forward(*this, x, given...);
  }

  STATIGRAD_DETAIL_CALL_OPERATOR

  template <int Pass>
  [[nodiscard]] constexpr auto statigrad_pass() const {
    if constexpr (Pass < Options.directions()) {
      return std::get<Pass>(first_).template statigrad_pass<0>();
    } else {
      return std::get<Pass - Options.directions()>(later_).template statigrad_pass<0>();
    }
  }

  constexpr auto statigrad_between(auto x) const {
    if constexpr (Options.dropout != 0) {
      return dropout(x);
    } else {
      return x;
    }
  }

  static constexpr auto statigrad_members(auto& self, auto&& visit) {
    const auto tied = [](auto&... pass) {
      return std::tuple_cat(std::tie(pass.weight_ih_l0, pass.weight_hh_l0, pass.bias_ih_l0, pass.bias_hh_l0)...);
    };
    return std::apply(
        visit, std::tuple_cat(std::apply(tied, self.first_), std::apply(tied, self.later_), std::tie(self.dropout)));
  }
  static constexpr std::string_view statigrad_names = stacked_names<Options>.data();
  using StatigradSelf = StackedRecurrent;
  using StatigradLayer = StackedRecurrent;

 private:
  template <auto Inputs, int Count>
  using Passes = std::array<Recurrent<Cell, Inputs, Hidden, RecurrentOptions{}, T>, static_cast<std::size_t>(Count)>;

  Passes<In, Options.directions()> first_;
  Passes<Options.directions() * Hidden, Options.passes() - Options.directions()> later_;
};

template <class Cell, auto In, auto Hidden, RecurrentOptions Options, class T>
using RecurrentBase = std::conditional_t<Options.passes() == 1, Recurrent<Cell, In, Hidden, Options, T>,
                                         StackedRecurrent<Cell, In, Hidden, Options, T>>;

template <class Member>
inline constexpr bool is_matrix = false;
template <class T, auto Rows, auto Columns>
inline constexpr bool is_matrix<Weight<T, Rows, Columns>> = true;

template <class Cell, RecurrentOptions Options>
constexpr void size_recurrent(auto& layer, auto shape, std::integral auto... sizes) {
  if (std::is_constant_evaluated()) return;
  const auto given = all_sizes(shape, sizes...);
  const Index hidden = given[1];
  Index rows = 0;
  if (__builtin_mul_overflow(hidden, Cell::gates, &rows)) fail(Cell::name.data(), ": the hidden size is too large");
  int position = 0;
  for_each_member(layer, [&]<class M>([[maybe_unused]] M& member) {
    if constexpr (is_matrix<M>) {
      const Index in = position / 4 < Options.directions() ? given[0] : Options.directions() * hidden;
      size_member(member, rows, position % 4 == 0 ? in : hidden);
    } else {
      size_member(member, rows);
    }
    ++position;
  });
  draw_weights(layer, unseeded_random());
}

namespace nn {

template <class I, I In, class H, H Hidden, RecurrentOptions Options, class T, class Sizes = Shape<>>
struct LSTM : RecurrentBase<LstmCell, In, Hidden, Options, T> {};

template <class I, I In, class H, H Hidden, RecurrentOptions Options, class T, RunTimeShape Sizes>
struct LSTM<I, In, H, Hidden, Options, T, Sizes> : LSTM<I, In, H, Hidden, Options, T> {
  constexpr LSTM() = default;
  constexpr LSTM(std::integral auto... sizes) {
    size_recurrent<LstmCell, Options>(*this, Shape<In, Hidden>{}, sizes...);
  }
};

template <class I, I In, class H, H Hidden, RecurrentOptions Options, class T, class Sizes = Shape<>>
struct GRU : RecurrentBase<GruCell, In, Hidden, Options, T> {};

template <class I, I In, class H, H Hidden, RecurrentOptions Options, class T, RunTimeShape Sizes>
struct GRU<I, In, H, Hidden, Options, T, Sizes> : GRU<I, In, H, Hidden, Options, T> {
  constexpr GRU() = default;
  constexpr GRU(std::integral auto... sizes) { size_recurrent<GruCell, Options>(*this, Shape<In, Hidden>{}, sizes...); }
};

}  // namespace nn
}  // namespace detail

/// An LSTM over `[L, N, In]`, where L may be a run-time extent. After the input may come a first state
/// `std::tuple{h, c}`, each `[layers * directions, N, Hidden]`, and then the lengths of the N sequences. It gives the
/// tuple of all outputs and the last state.
template <auto In, auto Hidden, detail::RecurrentOptions Options = detail::RecurrentOptions{}, class T = float>
using LSTM = detail::nn::LSTM<detail::SizeType<In>, In, detail::SizeType<Hidden>, Hidden, Options, T,
                              detail::RunTimeSizes<In, Hidden>>;

/// The same for a gated recurrent unit, whose state is `h` alone.
template <auto In, auto Hidden, detail::RecurrentOptions Options = detail::RecurrentOptions{}, class T = float>
using GRU = detail::nn::GRU<detail::SizeType<In>, In, detail::SizeType<Hidden>, Hidden, Options, T,
                            detail::RunTimeSizes<In, Hidden>>;

}  // namespace statigrad
