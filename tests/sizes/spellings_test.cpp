#include <cstddef>
#include <type_traits>

#include "sizes/networks.hpp"
#include "support/catch.hpp"

// Layers of constant sizes are spelled, deduced and initialised as if their parameters were plain ints.
namespace spellings {

using namespace networks;

constexpr std::size_t three = 3;
enum Sizes : std::uint8_t { five = 5 };

static_assert(std::is_same_v<sg::Linear<three, 5U>, sg::Linear<3, five>>);
static_assert(std::is_same_v<sg::Embedding<three, 5U>, sg::Embedding<3, 5>>);
static_assert(std::is_same_v<sg::BatchNorm2d<three>, sg::BatchNorm2d<3>>);
static_assert(std::is_same_v<sg::LSTM<three, 5L>, sg::LSTM<3, 5>>);
static_assert(std::is_aggregate_v<sg::LayerNorm<3>> && std::is_aggregate_v<sg::GRU<3, 5>>);
static_assert(sg::Weight<float, three, 5>::size() == 15);

template <int In, int Out>
int by_int(const sg::Linear<In, Out>& /*layer*/) {
  return 10 * In + Out;
}

template <auto In, auto Out, class T>
auto by_auto(const sg::Linear<In, Out, T>& /*layer*/) {
  return sg::Shape<In, Out>{};
}

template <int Groups, int Channels, auto Options, class T>
int group_size(const sg::GroupNorm<Groups, Channels, Options, T>& /*layer*/) {
  return Channels / Groups;
}

template <int In, int Out, auto Kernel, auto Options, class T>
int stride_of(const sg::Conv2d<In, Out, Kernel, Options, T>& /*layer*/) {
  return Options.stride.width;
}

template <std::size_t Channels, int Kernel, auto Stride>
using Strided = sg::Conv2d<Channels, Channels, Kernel, {.stride = Stride}>;

template <class Layer>
constexpr int outputs = 0;
template <int In, int Out, class T>
constexpr int outputs<sg::Linear<In, Out, T>> = Out;

template <template <int, int, class> class Layer>
using Square = Layer<3, 3, float>;

struct Shifted : sg::Linear<1, 1> {
  STATIGRAD_LAYER(Shifted, weight, bias);
  constexpr auto forward(auto x) const { return Linear::forward(x) + 1; }
};

TEST_CASE("templates deduce a layer's sizes, and a layer of constant sizes is an aggregate") {
  sg::Linear<three, 5> layer{.bias = sg::init::constant(2)};
  CHECK(by_int(layer) == 35);
  CHECK(stride_of(Strided<4, 3, 2>{.bias = sg::init::constant(0)}) == 2);
  CHECK(group_size(sg::GroupNorm<2, 2 * three>()) == 3);
  static_assert(std::is_same_v<decltype(by_auto(layer)), sg::Shape<3, 5>>);
  static_assert(std::is_same_v<decltype(by_auto(sg::Linear<three, hidden>())), sg::Shape<3, hidden>>);
  static_assert(outputs<decltype(layer)> == 5 && outputs<Square<sg::Linear>> == 3);

  initialize(layer, 1);  // by argument-dependent lookup
  CHECK(layer.bias(4) == 2);
  const Shifted shifted{{sg::init::constant(2), sg::init::constant(3)}};
  CHECK(sg::predict(shifted(sg::Tensor<float, 1>{1})).item() == 6);
}

struct Defaults {
  sg::Linear<3, hidden> linear{6};
  sg::UnbiasedLinear<hidden, 2> unbiased{6};
  sg::Embedding<4, hidden> embedding{6};
  sg::Conv1d<1, hidden, 3> convolution{6};
  sg::BatchNorm1d<hidden> norm{6};
  sg::Sequential<sg::GroupNorm<2, hidden>, sg::LayerNorm<hidden>> norms{{6}, {6}};
  sg::Repeat<sg::GRU<3, hidden>, 2> recurrent{6};
  sg::Weight<float, hidden, 2> weight{6};
  STATIGRAD_LAYER(Defaults, linear, unbiased, embedding, convolution, norm, norms, recurrent, weight);

  constexpr auto forward(auto x) const { return unbiased(linear(x)); }
};

TEST_CASE("members may have sizes by default, which the compiler's twin passes over") {
  const Defaults model;
  CHECK(sg::predict(model(sg::Tensor<float, 3>())).size() == 2);
  CHECK(model.recurrent[1].weight_hh_l0.size() == 18 * 6);
}

TEST_CASE("a layer prints as it is written, with the sizes that it was given") {
  CHECK(sg::describe(sg::Linear<three, 5, double>()) == "Linear<3, 5, double>");
  CHECK(sg::describe(sg::GroupNorm<2, 4, {.affine = false}>()) == "GroupNorm<2, 4, {.affine = false}>");
  CHECK(sg::describe(sg::LayerNorm<{2, 4}>()) == "LayerNorm<{2, 4}>");
  CHECK(sg::describe(sg::BatchNorm2d<4>()) == "BatchNorm2d<4>");
  CHECK(sg::describe(Strided<4, 3, 2>()) == "Conv2d<4, 4, 3, {.stride = 2}>");
  CHECK(sg::describe(sg::Conv1d<3, hidden, 5>(8)) == "Conv1d<3, hidden, 5> with hidden = 8");
  CHECK(sg::describe(Shifted()) == "Shifted");
  CHECK(sg::describe(sg::RMSNorm<hidden>()) == "RMSNorm<hidden>");
  CHECK(sg::describe(sg::LSTM<sg::dim<"in">, hidden, {.batch_first = true}>(2, 3)) ==
        "LSTM<in, hidden, {.batch_first = true}> with in = 2, hidden = 3");
}

}  // namespace spellings
