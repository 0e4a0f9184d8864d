// Whole programs on a second back end: the interpreter, or with TEST_ON_GPU the GPU.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <tuple>

#include "backend/agreement.hpp"
#include "support/training.hpp"
#if defined(TEST_ON_GPU)
#include "gpu/tested.hpp"
#endif

namespace {

auto second_backend() {
#if defined(TEST_ON_GPU)
  return tested_backend();
#else
  return reference::Interpreter();
#endif
}

struct SmallCnn {
  sg::Conv2d<2, 3, 3, {.padding = 1}, double> conv;
  sg::BatchNorm2d<3, {}, double> norm;
  sg::Dropout<0.25, double> dropout;
  sg::Linear<3 * 2 * 2, 4, double> head;
  STATIGRAD_LAYER(SmallCnn, conv, norm, dropout, head);

  constexpr auto forward(auto x) const {
    return head(dropout(sg::flatten<1>(sg::max_pool2d<{.kernel = 3, .stride = 2}>(sg::relu(norm(conv(x)))))));
  }
};

struct Reversed {
  static constexpr auto name = "reversed";
  static constexpr auto shape(sg::ShapeCheck /*check*/, sg::SymbolicShape x) { return x; }
  static void kernel(std::span<const double> x, std::span<double> y) {
    std::reverse_copy(x.begin(), x.end(), y.begin());
  }
  static constexpr auto derivative(auto gradient, auto /*output*/, auto /*x*/) { return sg::flip(gradient); }
};

}  // namespace

TEST_CASE("a second back end trains a convolutional network as the CPU does") {
  sg::Random random(1);
  SmallCnn expected;
  sg::initialize(expected, 2);
  const SmallCnn actual = sg::clone(expected);
  const SmallCnn untrained = sg::clone(expected);
  // The second plugin needs all gradients, so the host must wait between two sweeps.
  const auto optimizer = [] {
    return sg::chain(sg::ClipByValue{0.2}, sg::ClipByNorm{0.5}, sg::sgd({.learning_rate = 0.1, .momentum = 0.9}));
  };
  auto on_cpu = optimizer();
  auto on_backend = optimizer();
  const auto backend = second_backend();
  const auto loss_of = [&](const SmallCnn& model, const auto& images, const auto& labels) {
    return sg::cross_entropy(model(images), labels);
  };

  for (const sg::Index size : {3, 2, 3}) {
    const auto images = sg::Tensor<double, batch, 2, 5, 6>::randn(random, size);
    sg::Tensor<std::int64_t, batch> labels(size);
    for (std::int64_t& label : labels.span()) label = random.below(4);
    require_close(sg::train(sg::detail::on(backend, loss_of(actual, images, labels)), on_backend),
                  sg::train(loss_of(expected, images, labels), on_cpu));
    CHECK(support::distance(actual, expected) < 1e-12);
    require_close(actual.norm.running_var, expected.norm.running_var);

    labels(1) = 4;
    CHECK_THROWS_WITH(sg::train(sg::detail::on(backend, loss_of(actual, images, labels)), on_backend),
                      ContainsSubstring("label 4 at position 1"));
    CHECK(support::distance(actual, expected) < 1e-12);
  }
  CHECK(support::distance(actual, untrained) > 0.01);
}

TEST_CASE("a second back end agrees on a scan with a branch in it") {
  constexpr auto step = [](auto state, auto input, auto weight) {
    const auto mixed = sg::tanh(sg::matmul(state, weight) + input);
    const auto next =
        sg::cond(sg::sum(mixed) > 0, [](auto x) { return sg::sin(x); }, [](auto x) { return x * x; }, mixed);
    return std::tuple{next, sg::cumsum<1>(next)};
  };
  sg::Random random(3);
  const auto first = sg::Tensor<double, 2, 3>::randn(random);
  const auto weight = sg::Tensor<double, 3, 3>::randn(random);
  for (const sg::Index length : {7, 1}) {
    const auto inputs = sg::Tensor<double, sg::dim<"time">, 2, 3>::randn(random, length);
    const auto [last, all] = sg::scan(step, first, inputs, weight);
    require_agreement(second_backend(), all * all + last, first, inputs, weight);
  }
}

TEST_CASE("a second back end agrees on indices, and on users' ops") {
  constexpr auto sinh =
      sg::pointwise<"sinh">([](double v) { return std::sinh(v); }, [](double v) { return std::cosh(v); });
  sg::Random random(4);
  const auto table = sg::Tensor<double, 4, 3>::randn(random);
  const sg::Tensor<std::int64_t, 3> rows{2, 0, 2};
  const sg::Tensor<std::int64_t, 3, 2> picks{{2, 2}, {0, 1}, {1, 0}};
  const auto picked = sg::gather<1>(sg::gelu<"tanh">(sg::embedding(rows, table)), picks);
  require_agreement(second_backend(), sinh(sg::Primitive<Reversed>{}(picked)), table);
  CHECK(values(sg::predict(sg::detail::on(second_backend(), sg::argmax<0>(table)))) ==
        values(sg::predict(sg::argmax<0>(table))));
}

TEST_CASE("a second back end agrees on the rarer functions of the math") {
  sg::Random random(5);
  const auto x = sg::Tensor<double, 19>::randn(random);
  const auto all = sg::compile([](auto v) {
    return sg::tan(sg::sinh(v) / 8) + sg::lgamma(v) * sg::round(v) + sg::floor(v) * sg::remainder(v, 0.3) +
           sg::log2(v * v) - sg::log10(v * v) + sg::atan(v);
  });
  require_agreement(second_backend(), all(x), x);
}

TEST_CASE("a second back end agrees on products, sorting and searching") {
  sg::Random random(6);
  const auto all = sg::compile([](auto v) {
    const auto [sorted, positions] = sg::sort<1, {.descending = true}>(v);
    const auto steps = sg::searchsorted<{.right = true}>(sg::arange<double, 3>(), v);
    return sg::cumprod<1>(sorted) * (positions + steps) + sg::prod<0, 2>(v, sg::keepdim);
  });
  // More rows and columns than the CPU takes at once, and no whole number of such blocks.
  for (const sg::Index width : {1, 70}) {
    const auto x = sg::Tensor<double, 5, 4, sg::dim<"width">>::randn(random, width);
    require_agreement(second_backend(), all(x), x);
  }
}

TEST_CASE("a second back end widens 16-bit floats, and extends a cache, as the CPU does") {
  const auto backend = second_backend();
  const auto check_every_value = [&]<class Narrow>(Narrow) {
    const sg::Tensor<Narrow, 1 << 16> all;
    for (sg::Index i = 0; i < all.size(); ++i) all(i).bits = static_cast<std::uint16_t>(i);
    require_close(sg::predict(sg::detail::on(backend, all)), sg::predict(all));
  };
  check_every_value(sg::bfloat16());
  check_every_value(sg::float16());

  const sg::KVCache<1, 2, 5, 3, double> cache;
  const auto rows = sg::Tensor<double, 1, 2, 2, 3>::arange();
  sg::predict(sg::detail::on(backend, cache(rows, rows)));
  const auto [keys, held] = sg::predict(sg::detail::on(backend, cache(rows, rows)));
  require_close(keys, sg::predict(sg::concat<2>(rows, rows)));
  require_close(cache.values().contiguous(), held);
}
