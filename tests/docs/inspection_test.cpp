#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "support/gradient.hpp"

namespace {

struct Block {
  sg::Linear<8, 8> linear;
  sg::Tanh<> squash;
  STATIGRAD_LAYER(Block, linear, squash);

  constexpr auto forward(auto x) const { return x + sg::named<"update">(squash(linear(x))); }
};

using Model = sg::Sequential<sg::Linear<4, 8>, sg::ReLU<>, sg::Repeat<Block, 2>, sg::Linear<8, 1>>;

constexpr auto facts = sg::summary<Model, sg::Tensor<float, 32, 4>>();
static_assert(facts.parameters == 193);
static_assert(facts["2.1.linear"].output == "float[32, 8]");
static_assert(facts.train_bytes < 64 * 1024);

enum class Edge : std::uint8_t { zero, mirror };

struct BlurOptions {
  double sigma = 1;
  Edge edge = Edge::zero;
  bool is_learned = false;
};

template <int Radius, BlurOptions Options, class T = float>
struct Blur {
  STATIGRAD_LAYER(Blur);
};

struct Root {
  STATIGRAD_LAYER(Root);
  constexpr auto forward(auto x) const { return sg::sqrt(x); }
};

// Its layers have one type and no weights, and run in the order opposite to that of their declarations.
struct Roots {
  Root second, first;
  STATIGRAD_LAYER(Roots, second, first);
  constexpr auto forward(auto x) const { return second(first(x) - 1); }
};

std::string printed(const auto& layer) {
  CHECK((std::ostringstream() << layer).str() == sg::describe(layer));
  return sg::describe(layer);
}

}  // namespace

TEST_CASE("a layer prints its name and options") {
  CHECK(printed(sg::Conv2d<1, 2, {3, 5}, {.padding = 1, .bias = false}, double>()) ==
        "Conv2d<1, 2, {3, 5}, {.padding = 1, .bias = false}, double>");
  CHECK(printed(sg::BatchNorm2d<4, {.eps = 1.5e-7, .momentum = 0.05}>()) ==
        "BatchNorm2d<4, {.eps = 1.5e-7, .momentum = 0.05}>");
  CHECK(printed(Blur<2, {.sigma = -120.25, .edge = Edge::mirror}>()) == "Blur<2, {.sigma = -120.25, .edge = mirror}>");

  sg::Sequential<sg::MaxPool2d<2>, sg::GELU<"tanh">, sg::LayerNorm<{2, 3}>, sg::Dropout<>, Block> model;
  model.get<3>().p = 0.1F;
  CHECK(printed(model) == R"(Sequential
  0: MaxPool2d<2>
  1: GELU<"tanh">
  2: LayerNorm<{2, 3}>
  3: Dropout<0.5>
    3.p: 0.1
  4: Block
    4.linear: Linear<8, 8>
    4.squash: Tanh)");
}

TEST_CASE("a model is inspected") {
  Model model;
  sg::initialize(model, 1);
  sg::Tensor<float, batch, 4> x(32);
  randomize(2, x);
  const auto loss = sg::mean(model(x));
  auto optimizer = sg::sgd();

  SECTION("layers have dotted names") {
    std::vector<std::string> names;
    sg::for_each_layer(model, [&](const std::string& name, auto& /*layer*/) { names.push_back(name); });
    CHECK(names == std::vector<std::string>{"", "0", "1", "2", "2.0", "2.0.linear", "2.0.squash", "2.1", "2.1.linear",
                                            "2.1.squash", "3"});
  }
  SECTION("a summary is text and JSON") {
    const auto summary = sg::summary(model, x);
    const std::string table = summary.text();
    CHECK_THAT(table, ContainsSubstring("\n    2.1.linear  Linear<8, 8>  float[batch, 8]          72\n"));
    CHECK(summary.predict_bytes == facts.predict_bytes);
    CHECK(summary.predict_bytes >= 2 * 32 * 8 * 4);
    CHECK(summary.train_bytes > summary.predict_bytes);
    CHECK(sg::summary<Model, sg::Tensor<float, batch, 4>>().predict_bytes == -1);
    CHECK_THROWS_WITH(summary["9"], ContainsSubstring("no layer \"9\""));
    const auto json = nlohmann::json::parse(summary.json());
    CHECK(json["parameter_bytes"] == 4 * 193);
    CHECK(json["layers"][6] == nlohmann::json{{"name", "2.0.squash"},
                                              {"type", "Tanh"},
                                              {"output", "float[batch, 8]"},
                                              {"depth", 3},
                                              {"parameters", 0},
                                              {"parameter_bytes", 0}});
  }
  SECTION("named values and their gradients are logged") {
    const auto& blocks = model.get<2>();
    const auto update = sg::predict(sg::tanh(blocks[0].linear(sg::relu(model.get<0>()(x)))));
    const float last_weight = *std::ranges::max_element(model.get<3>().weight.value().span());

    std::vector<sg::ValueReport> reports;
    const auto keep = [&](const sg::ValueReport& report) { reports.push_back(report); };
    sg::train(sg::log_values(loss, keep), optimizer);

    std::string order;
    for (const sg::ValueReport& report : reports) order += report.name + (report.is_gradient ? "' " : " ");
    REQUIRE(order == "2.0.update 2.1.update 2.1.update' 2.0.update' ");
    double sum = 0;
    double squares = 0;
    for (const double value : update.span()) {
      sum += value;
      squares += value * value;
    }
    CHECK(reports[0].shape == std::vector<sg::Index>{32, 8});
    CHECK_THAT(reports[0].figures.min, WithinAbs(*std::ranges::min_element(update.span()), 1e-6));
    CHECK_THAT(reports[0].figures.mean, WithinAbs(sum / 256, 1e-6));
    CHECK_THAT(reports[0].figures.deviation, WithinAbs(std::sqrt(squares / 256 - sum * sum / 256 / 256), 1e-6));
    CHECK_THAT(reports[2].figures.max, WithinAbs(last_weight / 32, 1e-7));
  }
  SECTION("the first op that makes an infinity is named, and nothing is trained") {
    const auto unchecked = sg::predict(loss).item();
    CHECK_THAT(sg::train(sg::check_finite(loss), optimizer).item(), WithinAbs(unchecked, 1e-6));
    model.get<0>().bias.value().fill(10);
    model.get<2>()[1].linear.weight.value().fill(3e38F);
    CHECK_THROWS_WITH(sg::train(sg::check_finite(loss), optimizer),
                      "linear in 2.1.linear (Linear<8, 8>) made an infinity");
    x(3, 1) = std::numeric_limits<float>::quiet_NaN();
    CHECK_THROWS_WITH(sg::train(sg::check_finite(loss), optimizer), "linear in 0 (Linear<4, 8>) was given NaN");
    CHECK(model.get<0>().bias(0) == 10);
  }
  SECTION("a profile counts each op") {
    sg::Profile profile;
    for (int step = 0; step < 10; ++step) sg::train(sg::profiled(loss, profile), optimizer);
    const std::string table = profile.text();
    CHECK_THAT(table, ContainsSubstring("10  forward   linear, tanh, add  2.0.linear (Linear<8, 8>)\n"));
    const auto& entries = profile.entries();
    CHECK(std::ranges::is_sorted(entries, std::greater{}, &sg::ProfileEntry::seconds));
    const auto first = std::ranges::find(entries, "linear, relu", &sg::ProfileEntry::ops);
    REQUIRE(first != entries.end());
    CHECK(first->layer == "0 (Linear<4, 8>)");
    CHECK(first->calls == 10);
    CHECK(first->seconds > 0);
    CHECK(!first->is_backward);
  }
}

TEST_CASE("the check tells layers without weights apart, and the two passes") {
  const sg::Sequential<sg::ReLU<>, sg::Sequential<Root, Roots, Root>> model;
  const sg::Tensor<float, 3> x{1e4F, 1e4F, 1e4F};
  const auto check = [&](float middle) {
    x(1) = middle;
    sg::grad(sg::check_finite(model(x)), x);
  };
  CHECK_NOTHROW(check(1e4F));
  CHECK_THROWS_WITH(check(0.5F), "sqrt in 1.1.second (Root) made NaN");
  CHECK_THROWS_WITH(check(1), "the derivative of sqrt in 1.2 (Root) made an infinity");

  constexpr float infinity = std::numeric_limits<float>::infinity();
  CHECK(sg::predict(sg::check_finite(sg::softmax(sg::where(x > 2, x, -infinity))))(1) == 0);
}

TEST_CASE("programs print as text and for Graphviz") {
  const sg::UnbiasedLinear<3, 2> layer;
  const sg::Tensor<float, batch, 3> x(5);
  const auto y = sg::exp(layer(x));
  CHECK(sg::forward_program(y).text() == R"(%0 = input(weight) : float[2, 3]
%1 = input(#2) : float[batch, 3]
%2 = permute(%0; 1, 0) : float[3, 2]  // UnbiasedLinear<3, 2>
%3 = matmul(%1, %2) : float[batch, 2]  // UnbiasedLinear<3, 2>
%4 = exp(%3) : float[batch, 2]
output = %4
)");
  CHECK_THAT(sg::derivative_program(y).text(), ContainsSubstring("gradient of weight = %"));
  CHECK(sg::forward_program(sg::named<"a\"\\&\t">(x)).dot() == R"(digraph program {
  node [shape=box];
  0 [label="%0 = input(#0) : float[batch, 3]"];
  1 [label="%1 = named(%0; a\"\\&amp; ) : float[batch, 3]"];
  0 -> 1;
  2 [label="output = %1", shape=ellipse];
  1 -> 2;
}
)");
}

TEST_CASE("inspection reaches into loops and other layouts, and changes no result") {
  sg::Sequential<sg::Conv2d<1, 3, 2>, sg::BatchNorm2d<3>> features;
  sg::initialize(features, 1);
  sg::Tensor<float, 2, 1, 4, 3> images;
  randomize(2, images);
  const auto add_image = [](auto total, auto image) {
    return std::tuple{sg::named<"total">(total + sg::sum(sg::exp(image))), total};
  };
  const auto loss = std::get<0>(sg::scan(add_image, sg::Tensor<float>(), sg::named<"features">(features(images))));

  std::string order;
  double last_total = 0;
  const auto note = [&](const sg::ValueReport& report) {
    order += report.name + (report.is_gradient ? "' " : " ");
    if (!report.is_gradient) last_total = report.figures.mean;
  };
  const auto [logged, logged_gradient] = sg::value_and_grad(sg::log_values(loss, note), images);
  const auto [checked, checked_gradient] = sg::value_and_grad(sg::check_finite(loss), images);
  CHECK(order == "features total total total' total' features' ");
  CHECK(logged.item() == last_total);
  CHECK_THAT(checked.item(), WithinRel(logged.item(), 1e-5F));
  for (int i = 0; i < 24; ++i) CHECK_THAT(checked_gradient.data()[i], WithinAbs(logged_gradient.data()[i], 1e-4));

  features.get<1>().weight(2) = 1000;
  CHECK_THROWS_WITH(sg::value_and_grad(sg::check_finite(loss), images), "exp made an infinity");
}
