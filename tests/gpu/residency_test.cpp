// Where weights, state and tensors lie, and what a step costs.
#include <array>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <thread>
#include <tuple>
#include <vector>

#include <statigrad/io/checkpoint.hpp>

#include "backend/agreement.hpp"
#include "gpu/spy.hpp"
#include "support/files.hpp"
#include "support/training.hpp"

namespace gpu_residency {

thread_local int host_allocations = 0;

struct Net {
  sg::Linear<3, 4, double> first;
  sg::BatchNorm1d<4, {}, double> norm;
  sg::Linear<4, 2, double> second;
  STATIGRAD_LAYER(Net, first, norm, second);

  constexpr auto forward(auto x) const { return second(sg::tanh(norm(first(x)))); }
};

/// Two equal models, of which the CPU trains one.
struct Twins {
  Net actual, expected;
  sg::Random random{1};
  sg::Tensor<double, batch, 3> x = sg::Tensor<double, batch, 3>::randn(random, 5);
  sg::Tensor<double, batch, 2> y = sg::Tensor<double, batch, 2>::randn(random, 5);

  Twins() {
    sg::initialize(actual, 1);
    sg::initialize(expected, 1);
  }

  [[nodiscard]] auto loss(const Net& model) const { return sg::mse_loss(model(x), y); }

  void step(const sg::Gpu& gpu, auto& there, auto& here) const {
    require_close(sg::train(sg::on(gpu, loss(actual)), there), sg::train(loss(expected), here));
  }

  void require_equal() const {
    REQUIRE(support::distance(actual, expected) < 1e-12);
    require_close(actual.norm.running_var, expected.norm.running_var);
  }
};

// A bias before batch norm has a gradient of rounding errors alone, which a small eps would blow up.
auto adam() { return sg::adam({.learning_rate = 0.01, .eps = 0.01}); }

TEST_CASE("the host reads and writes weights between steps, and takes the training over") {
  const Twins twins;
  auto there = adam();
  auto here = adam();
  for (int step = 0; step < 3; ++step) twins.step(tested_gpu(), there, here);
  twins.require_equal();
  for (const Net* model : {&twins.actual, &twins.expected}) const_cast<Net*>(model)->second.weight(1, 2) = 0.5;
  twins.step(tested_gpu(), there, here);
  require_close(sg::predict(twins.actual(twins.x)), sg::predict(twins.expected(twins.x)));
  twins.step(tested_gpu(), there, here);
  require_close(sg::train(twins.loss(twins.actual), there), sg::train(twins.loss(twins.expected), here));
  twins.step(Spy::make().gpu(), there, here);
  twins.step(tested_gpu(), there, here);
  twins.require_equal();
}

TEST_CASE("a checkpoint holds what the device has, and loading one reaches the device") {
  const support::ScratchFolder folder;
  Twins twins;
  auto there = adam();
  auto here = adam();
  twins.step(tested_gpu(), there, here);
  sg::save_checkpoint("step.safetensors", twins.actual, there);
  sg::train(sg::on(tested_gpu(), twins.loss(twins.actual)), there);
  sg::load_checkpoint("step.safetensors", twins.actual, there);
  twins.step(tested_gpu(), there, here);
  twins.require_equal();
}

TEST_CASE("a steady step allocates, compiles and copies nothing, and waits only for a result that is read") {
  Spy& spy = Spy::make();
  Twins twins;
  twins.x = sg::to(spy.gpu(), twins.x);
  twins.y = sg::to(spy.gpu(), twins.y);
  auto optimizer = sg::chain(adam(), sg::CosineDecay{.steps = 100});
  const auto step = [&, gpu = spy.gpu()] { return sg::train(sg::on(gpu, twins.loss(twins.actual)), optimizer); };
  for (int warm = 0; warm < 2; ++warm) step();
  spy.counts = {};
  const int before = host_allocations;
  for (int i = 0; i < 3; ++i) step();
  const int after = host_allocations;
  CHECK(after == before);
  CHECK(spy.counts.launches > 0);
  CHECK(spy.counts.allocations + spy.counts.compilations + spy.counts.loads == 0);
  CHECK(spy.counts.uploaded_bytes + spy.counts.waits == 0);
  CHECK(step().item() > 0);
  CHECK(spy.counts.downloaded_bytes == sizeof(double));

  twins.x = sg::Tensor<double, batch, 3>::randn(twins.random, 900);
  twins.y = sg::Tensor<double, batch, 2>::randn(twins.random, 900);
  CHECK(step().item() > 0);
  CHECK(spy.counts.compilations + spy.counts.loads == 0);
}

TEST_CASE("a scan whose length the host knows never waits") {
  Spy& spy = Spy::make();
  const auto inputs = sg::Tensor<double, sg::dim<"time">, 2>::ones(4);
  const sg::Tensor<double, 2> first;
  const auto [last, none] =
      sg::scan([](auto state, auto input) { return std::tuple{2 * state + input, std::tuple{}}; }, first, inputs);
  const auto [gradient] = sg::grad(sg::on(spy.gpu(), last), inputs);
  CHECK(spy.counts.waits == 0);
  CHECK(values(gradient) == std::vector<double>{8, 8, 4, 4, 2, 2, 1, 1});
}

TEST_CASE("a full device or a failed launch, wherever it comes, leaves weights and state as they were") {
  for (const bool is_full : {true, false}) {
    for (sg::Index left = 0;; ++left) {
      const Twins twins;
      auto there = adam();
      auto here = adam();
      Spy& spy = Spy::make();
      (is_full ? spy.allocations_left : spy.starts_left) = left;
      try {
        sg::train(sg::on(spy.gpu(), twins.loss(twins.actual)), there);
        REQUIRE(left > 1);
        break;
      } catch (const sg::Error& error) {
        REQUIRE_THAT(error.what(), ContainsSubstring(is_full ? "out of memory" : "launch has failed"));
      }
      spy.allocations_left = spy.starts_left = -1;
      INFO("full: " << is_full << ", after " << left);
      twins.require_equal();
      twins.step(spy.gpu(), there, here);
      twins.require_equal();
    }
  }
}

TEST_CASE("a value that is too large for the real device is refused") {
  const sg::Tensor<float, sg::dim<"n">> x(1 << 21);
  const auto outer = sg::unsqueeze<1>(x) + x;
  CHECK_THROWS_WITH(sg::predict(sg::on(tested_gpu(), outer)), ContainsSubstring("out of memory"));
}

TEST_CASE("a device without double says so") {
  Spy& spy = Spy::make();
  spy.claims_double = false;
  CHECK_THROWS_WITH(sg::predict(sg::on(spy.gpu(), -sg::Tensor<double, 2>())), ContainsSubstring("in double"));
}

TEST_CASE("results repeat bit for bit") {
  const auto train = [] {
    const Twins twins;
    auto optimizer = adam();
    for (int step = 0; step < 4; ++step) sg::train(sg::on(tested_gpu(), twins.loss(twins.actual)), optimizer);
    return support::weights_of(twins.actual);
  };
  CHECK(train() == train());
}

TEMPLATE_TEST_CASE("a strided view of resident 16-bit floats is packed on the device", "", sg::bfloat16, sg::float16) {
  const sg::Gpu gpu = tested_gpu();
  const auto resident = sg::to(gpu, sg::Tensor<TestType, 2, 2>{{1, -2}, {0.5, 4}});
  const auto doubled = sg::predict(sg::on(gpu, resident.template permute<1, 0>() * 2));
  CHECK(values(doubled) == std::vector<float>{2, 1, -4, 8});
}

TEST_CASE("a host tensor is sent anew each time, and a resident one and its views are not") {
  Spy& spy = Spy::make();
  using Matrix = sg::Tensor<float, 2, 2>;
  const auto negated = [&](const Matrix& x) { return sg::predict(sg::on(spy.gpu(), -x)); };
  const Matrix host{{1, 2}, {3, 4}};
  float* const kept = host.data();
  CHECK(values(negated(host)) == std::vector<float>{-1, -2, -3, -4});
  kept[0] = 5;
  CHECK(values(negated(host.permute<1, 0>())) == std::vector<float>{-5, -3, -2, -4});

  const auto resident = sg::to(spy.gpu(), sg::Tensor<float, 4, 2>::arange());
  spy.counts = {};
  CHECK(values(negated(resident.slice<0, 2, 4>())) == std::vector<float>{-4, -5, -6, -7});
  const Matrix result = negated(negated(resident.slice<0, 0, 4, 2>().permute<1, 0>()));
  CHECK(spy.counts.uploaded_bytes == 0);
  CHECK(values(result) == std::vector<float>{0, 4, 1, 5});

  resident(3, 1) = 9;
  CHECK(values(negated(resident.slice<0, 2, 4>())) == std::vector<float>{-4, -5, -6, -9});
  float* const of_result = result.data();
  negated(result);
  of_result[0] = 8;
  CHECK(values(negated(result)) == std::vector<float>{-8, -4, -1, -5});

  const Matrix target;
  sg::predict_into(target.permute<1, 0>(), sg::on(spy.gpu(), -host));
  CHECK(values(target) == std::vector<float>{-5, -3, -2, -4});
}

TEST_CASE("borrowed memory that is trained is up to date when train returns") {
  std::array<double, 2> own{1, -2};
  const auto x = sg::Tensor<double, 2>::borrow(own);
  auto optimizer = sg::sgd({.learning_rate = 0.25});
  sg::train(sg::on(tested_gpu(), sg::sum(x * x)), optimizer, x);
  CHECK(own == std::array{0.5, -1.0});
  own[0] = 4;
  sg::train(sg::on(tested_gpu(), sg::sum(x * x)), optimizer, x);
  CHECK(own == std::array{2.0, -0.5});

  Spy& spy = Spy::make();
  spy.starts_left = 1;  // The upload of the variable starts the steps before it, and the update comes second.
  CHECK_THROWS(sg::train(sg::on(spy.gpu(), sg::sum(x * x)), optimizer, x));
  own[0] = 8;
  sg::train(sg::on(spy.gpu(), sg::sum(x * x)), optimizer, x);
  CHECK(own == std::array{4.0, -0.25});
}

TEST_CASE("threads share a model, between the host and two devices") {
  const Twins twins;
  auto there = adam();
  auto here = adam();
  twins.step(tested_gpu(), there, here);
  const std::array gpus{tested_gpu(), Spy::make().gpu()};
  std::array<sg::Tensor<double, batch, 2>, 6> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (auto& result : results) {
      threads.emplace_back([&] {
        const auto place = static_cast<std::size_t>(&result - results.data()) % 3;
        for (int i = 0; i < 5; ++i) {
          result = place == 2 ? sg::predict(twins.actual(twins.x))
                              : sg::predict(sg::on(gpus.at(place), twins.actual(twins.x)));
        }
      });
    }
  }
  for (const auto& result : results) require_close(result, sg::predict(twins.expected(twins.x)));
}

struct Lion {
  [[nodiscard]] static auto elementwise(sg::Step /*step*/) {
    return [](auto& gradient, auto weight, auto& mean) {
      const auto direction = sign(0.9 * mean + 0.1 * gradient);
      mean = 0.99 * mean + 0.01 * gradient;
      gradient = direction * min(abs(gradient), 0.5) + max(weight, 0);
    };
  }
};

/// Host code, which needs all gradients at once.
struct Centre {
  static void apply(sg::Gradients& gradients) {
    gradients.for_each([](auto parameter) {
      for (auto& element : parameter.gradient) element -= parameter.weight[0] / 8;
    });
  }
};

TEST_CASE("plugins of both kinds, and L-BFGS, train as on the CPU") {
  const auto compare = [](auto make) {
    const Twins twins;
    auto there = make();
    auto here = make();
    for (int step = 0; step < 4; ++step) twins.step(tested_gpu(), there, here);
    twins.require_equal();
  };
  compare([] {
    return sg::chain(Lion{}, Centre{}, sg::Accumulate{2}, sg::ClipByNorm{0.1}, Centre{},
                     sg::sgd({.learning_rate = 0.1}));
  });
  compare([] { return sg::lbfgs({.learning_rate = 0.1, .max_iter = 2}); });
}

TEST_CASE("Accumulate keeps its sums on the device, also for a weight that the last batch has not reached") {
  Spy& spy = Spy::make();
  const sg::Weight<double, 2> a{1, 2};
  const sg::Weight<double, 2> b{1, 2};
  auto optimizer = sg::chain(sg::Accumulate{2}, sg::sgd({.learning_rate = 1}));
  sg::train(sg::on(spy.gpu(), sg::sum(a * a + 4 * b)), optimizer);
  sg::train(sg::on(spy.gpu(), sg::sum(-a)), optimizer);
  CHECK(spy.counts.waits == 0);
  CHECK(values(a.value()) == std::vector<double>{0.5, 0.5});
  CHECK(values(b.value()) == std::vector<double>{-1, 0});
}

TEST_CASE("a user's kernel may read a result that the running program also reads") {
  static sg::Tensor<double, 3> shared;
  shared = sg::predict(sg::on(tested_gpu(), -sg::Tensor<double, 3>{-3, -1, -2}));
  constexpr auto plus_first = sg::pointwise<"plus_first">(
      [](double v) {
        std::jthread([&] { v += shared(0); }).join();
        return v;
      },
      [](double) { return 1.0; });
  const auto sorted = std::get<0>(sg::sort<0>(plus_first(shared)));
  CHECK(values(sg::predict(sg::on(tested_gpu(), sorted * shared))) == std::vector<double>{12, 5, 12});
}

TEST_CASE("a tied weight gets the sum of its gradients") {
  sg::Weight<double, 2> a{1, 2};
  sg::Weight<double, 2> b;
  sg::tie_weights(b, a);
  const auto loss = sg::on(tested_gpu(), sg::sum(a * 3) + sg::sum(sg::flip(b) * 5));
  CHECK(values(std::get<0>(sg::grad(loss, a))) == std::vector<double>{8, 8});
  sg::train(loss, sg::sgd({.learning_rate = 0.5}));
  CHECK(values(b.value()) == std::vector<double>{-3, -2});
}

}  // namespace gpu_residency

// Counts what the library takes from the heap, and not what a driver does.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  gpu_residency::host_allocations += Spy::is_in_driver ? 0 : 1;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
