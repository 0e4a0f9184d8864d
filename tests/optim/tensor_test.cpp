// What is named for training is trained, or refused.
#include <tuple>
#include <vector>

#include <statigrad/io/checkpoint.hpp>

#include "support/files.hpp"
#include "support/gradient.hpp"

namespace trained_tensors {

struct Controls {
  sg::Tensor<double, 2> thrust{1, 2};
  sg::Scalar<double> angle = 3.0;
  STATIGRAD_STRUCT(Controls, thrust, angle);
};

struct Mixed {
  sg::Weight<double, 2> gain{1, 2};
  sg::Tensor<double, 2> table{1, 1};
  STATIGRAD_STRUCT(Mixed, gain, table);
};

struct Labelled {
  sg::Tensor<double, 2> x{1, 2};
  sg::Tensor<sg::Index, 2> count{5, 5};
  STATIGRAD_STRUCT(Labelled, x, count);
};

struct Scale {
  sg::Tensor<double, 2> factors{3, 4};
  STATIGRAD_LAYER(Scale, factors);

  constexpr auto forward(auto x) const { return x * factors; }
};

struct Wrapper {
  Scale scale;
  STATIGRAD_STRUCT(Wrapper, scale);
};

}  // namespace trained_tensors

TEST_CASE("a tensor that is named is trained, and one beside a weight is data") {
  const trained_tensors::Controls controls;
  const trained_tensors::Mixed mixed;
  const sg::Tensor<double, sg::dynamic> plain{4, 8};
  auto optimizer = sg::sgd({.learning_rate = 0.5, .momentum = 0.5});
  const auto loss = controls.thrust + controls.angle + mixed.gain * mixed.table + plain;
  for (int step = 0; step < 2; ++step) sg::train(loss, optimizer, controls, mixed, plain);
  CHECK(values(controls.thrust) == std::vector<double>{1 - 1.25, 2 - 1.25});
  CHECK(values(mixed.gain.value()) == std::vector<double>{1 - 1.25, 2 - 1.25});
  CHECK(sg::predict(controls.angle).item() == 3 - 2 * 1.25);
  CHECK(values(mixed.table) == std::vector<double>{1, 1});

  optimizer.step(plain, sg::Tensor<double, sg::dynamic>{1, 0});
  CHECK(values(plain) == std::vector<double>{4 - 1.25 - 0.875, 8 - 1.25 - 0.375});
  CHECK_THROWS_WITH(optimizer.step(plain, sg::Tensor<double, sg::dynamic>{1}),
                    ContainsSubstring("must have the shape"));
}

TEST_CASE("a view of a variable is refused, and a neighbour in its table is not") {
  const sg::Tensor<double, 2, 2> table{{1, 2}, {3, 4}};
  const auto left = table.slice<1, 0, 1>();
  const auto right = table.slice<1, 1, 2>();
  auto optimizer = sg::sgd();
  CHECK(values(std::get<0>(sg::grad(left * right, left))) == std::vector<double>{2, 4});
  CHECK_THROWS_WITH(sg::grad(left * right, table), ContainsSubstring("through a view"));
  CHECK_THROWS_WITH(sg::grad(table * left, left), ContainsSubstring("through a view"));
  CHECK_THROWS_WITH(sg::grad(sg::Tensor<double, sg::dynamic, 2>(table) * 2, table), ContainsSubstring("another type"));
  CHECK_THROWS_WITH(sg::grad(sg::AnyExpr<double, 2, 1>(left * right), table), ContainsSubstring("through a view"));
  CHECK_THROWS_WITH(sg::train(left * right, optimizer, table), ContainsSubstring("through a view"));
  CHECK_THROWS_WITH(sg::train(left * right, optimizer, left), ContainsSubstring("must be contiguous"));
  CHECK(values(table) == std::vector<double>{1, 2, 3, 4});
}

TEST_CASE("flush applies a window that is not full") {
  const sg::Weight<double> weight = 0.0;
  auto optimizer = sg::chain(sg::Accumulate(3), sg::LearningRate{1});
  const auto feed = [&](auto... gradients) { (sg::train(weight * gradients, optimizer), ...); };
  optimizer.flush();
  feed(1.0, 2.0, 3.0, 10.0, 20.0);
  CHECK(weight.item() == -2);
  optimizer.flush();
  optimizer.flush();
  CHECK(weight.item() == -2 - 15);
  CHECK(optimizer.steps() == 2);
  feed(100.0, 200.0);
  CHECK(weight.item() == -17);
  feed(300.0);
  optimizer.flush();
  CHECK(weight.item() == -217);
}

TEST_CASE("what has no gradient to lose is no view to refuse") {
  const sg::Tensor<double, 2> v{2, 3};
  CHECK(values(std::get<0>(sg::grad(sg::sum(v) * sg::stop_gradient(v.slice<0, 0, 1>()), v))) ==
        std::vector<double>{2, 2});

  const trained_tensors::Labelled sample;
  CHECK(values(std::get<0>(sg::grad(sample.x * sample.count, sample)).x) == std::vector<double>{5, 5});

  const trained_tensors::Mixed mixed;
  const auto frozen = mixed.gain.value();
  CHECK(values(std::get<0>(sg::grad(mixed.gain * frozen, frozen))) == std::vector<double>{1, 2});
}

TEST_CASE("the state of a layer inside a struct is not trained") {
  const trained_tensors::Wrapper wrapper;
  const sg::Weight<double, 2> weight{1, 2};
  sg::train(wrapper.scale(weight), sg::chain(sg::LearningRate{1}), wrapper, weight);
  CHECK(values(wrapper.scale.factors) == std::vector<double>{3, 4});
  CHECK(values(weight.value()) == std::vector<double>{-2, -2});
}

TEST_CASE("a trained tensor keeps its momentum when it is borrowed anew, and through a checkpoint") {
  const auto make = [] { return sg::sgd({.learning_rate = 1, .momentum = 0.5}); };
  double memory = 0;
  auto optimizer = make();
  for (int step = 0; step < 3; ++step) {
    const auto borrowed = sg::Tensor<double>::borrow(&memory, {});
    sg::train(borrowed, optimizer, borrowed);
  }
  CHECK(memory == -1 - 1.5 - 1.75);

  const support::ScratchFolder folder;
  const trained_tensors::Controls saved;
  auto first = make();
  sg::train(saved.thrust, first, saved);
  sg::save_checkpoint("controls.safetensors", saved, first);
  trained_tensors::Controls resumed;
  auto second = make();
  sg::load_checkpoint("controls.safetensors", resumed, second);
  sg::train(resumed.thrust, second, resumed);
  CHECK(resumed.thrust(0) == 1 - 1 - 1.5);
}
