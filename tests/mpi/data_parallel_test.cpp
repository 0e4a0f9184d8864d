// Runs on two ranks. A failed REQUIRE would leave the other rank waiting, so there are only CHECKs.
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <vector>

#include <statigrad/mpi.hpp>
#include <statigrad/statigrad.hpp>

#include "gpu/tested.hpp"
#include "support/catch.hpp"
#include "support/training.hpp"

namespace sg = statigrad;

namespace {

void start_mpi() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
}

struct World {
  World() {
    [[maybe_unused]] static const int once = (start_mpi(), std::atexit([] { MPI_Finalize(); }));
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  }

  int rank = 0;
};

struct Model {
  sg::Linear<3, 2, double> layer;
  sg::Weight<float> gain = 1.F;
  STATIGRAD_LAYER(Model, layer, gain);

  constexpr auto forward(auto x) const { return sg::tanh(layer(x)) * sg::cast<double>(gain); }
};

struct Experts {
  sg::Weight<double> first, second, unused;
  STATIGRAD_STRUCT(Experts, first, second, unused);
};

struct Gain {
  sg::Weight<double> weight;
  STATIGRAD_LAYER(Gain, weight);

  constexpr auto forward(auto x) const { return weight * x; }
};

struct Router {
  Gain positive, negative;
  STATIGRAD_LAYER(Router, positive, negative);

  constexpr auto forward(auto x) const { return sg::cond(x > 0, positive, negative, x); }
};

/// Notes the gradients in the order in which a sum over all of them would meet them.
struct Witness {
  std::vector<double> seen;
  bool is_broken = false;

  void apply(sg::Gradients& gradients) {
    if (is_broken) throw std::runtime_error("broken");
    seen.clear();
    gradients.for_each([&](auto weight) { seen.push_back(weight.gradient[0]); });
  }
};

}  // namespace

TEST_CASE_METHOD(World, "two ranks match one process on the joined batch") {
  // Even shards; unequal ones; and a last batch that leaves a rank without a sample.
  const sg::Index samples = GENERATE(12, 17, 13);
  const sg::Index batch_size = samples == 17 ? 5 : 4;
  sg::Random random(1);
  const auto inputs = sg::Tensor<double, sg::dynamic, 3>::randn(random, samples);
  const auto targets = sg::Tensor<double, sg::dynamic, 2>::randn(random, samples);
  const sg::TensorDataset dataset(inputs, targets);

  Model alone;
  sg::initialize(alone, 0);
  auto own_optimizer = sg::chain(sg::ClipByNorm{1.0}, sg::sgd({.learning_rate = 0.1, .momentum = 0.9}));
  sg::DataLoader whole(dataset, {.batch_size = batch_size, .shuffle = true, .seed = 1});
  while (whole.epoch() < 3) {
    for (auto [x, y] : whole) sg::train(sg::mse_loss(alone(x), y), own_optimizer);
  }

  Model model;
  sg::initialize(model, static_cast<std::uint64_t>(rank));
  sg::abort_on_error(MPI_COMM_WORLD, [&] {
    sg::DataParallel parallel(MPI_COMM_WORLD, model);
    sg::DataLoader loader(dataset, {.batch_size = batch_size, .shuffle = true, .seed = 1});
    parallel.shard(loader);
    auto optimizer = sg::chain(parallel, sg::ClipByNorm{1.0}, sg::sgd({.learning_rate = 0.1, .momentum = 0.9}));
    while (loader.epoch() < 3) {
      for (auto [x, y] : loader) sg::train(sg::mse_loss(model(x), y), optimizer);
    }
  });
  CHECK(support::distance(model, alone) < 1e-6);  // The gain is a float.

  std::vector<double> first_ranks = support::weights_of(model);
  MPI_Bcast(first_ranks.data(), static_cast<int>(first_ranks.size()), MPI_DOUBLE, 0, MPI_COMM_WORLD);
  CHECK(support::weights_of(model) == first_ranks);
}

TEST_CASE_METHOD(World, "two ranks on GPUs match one process on the CPU", "[.gpu]") {
  sg::Random random(2);
  const auto x = sg::Tensor<double, sg::dim<"batch">, 3>::randn(random, 6);
  const auto y = sg::Tensor<double, sg::dim<"batch">, 2>::randn(random, 6);
  Model alone;
  Model model;
  sg::initialize(alone, 0);
  sg::initialize(model, static_cast<std::uint64_t>(rank));
  auto own_optimizer = sg::sgd({.learning_rate = 0.1, .momentum = 0.9});
  auto optimizer = sg::chain(sg::DataParallel(MPI_COMM_WORLD, model), sg::sgd({.learning_rate = 0.1, .momentum = 0.9}));
  const auto half = [&](const auto& all) { return all.template slice<0>(3 * rank, 3 * rank + 3); };
  for (int step = 0; step < 3; ++step) {
    sg::train(sg::mse_loss(alone(x), y), own_optimizer);
    sg::train(sg::on(tested_gpu(), sg::mse_loss(model(half(x)), half(y))), optimizer);
  }
  CHECK(support::distance(model, alone) < 1e-12);
}

TEST_CASE_METHOD(World, "ranks may reach different weights, with different numbers of samples") {
  Experts experts;
  experts.unused = 1.0;
  const sg::DataParallel parallel(MPI_COMM_WORLD, experts);
  auto optimizer = sg::chain(parallel, sg::L2{1}, sg::LearningRate{1});
  parallel.set_samples(rank == 0 ? 3 : 1);
  optimizer.step(rank == 0 ? experts.first : experts.second, 8.0);
  CHECK(support::weights_of(experts) == std::vector{-6.0, -2.0, 1.0});

  parallel.set_samples(rank);
  optimizer.step(rank == 0 ? experts.first : experts.second, rank == 0 ? NAN : 1.0);
  CHECK(support::weights_of(experts) == std::vector{-6.0, -1.0, 1.0});
}

TEST_CASE_METHOD(World, "ranks whose cond takes different branches see the same gradients in the same order") {
  Router router;
  auto optimizer = sg::chain(sg::DataParallel(MPI_COMM_WORLD, router), Witness{}, sg::LearningRate{1});
  sg::train(router(sg::Tensor<double>::full(rank == 0 ? 2 : -6)), optimizer);
  CHECK(optimizer.get<Witness>().seen == std::vector{1.0, -3.0});
  sg::train(router(sg::Tensor<double>::full(-6)), optimizer);
  CHECK(optimizer.get<Witness>().seen == std::vector{-6.0});
  CHECK(support::weights_of(router) == std::vector{-1.0, 9.0});
}

TEST_CASE_METHOD(World, "a step that fails after the exchange keeps the state of earlier steps") {
  Experts experts;
  auto optimizer =
      sg::chain(sg::DataParallel(MPI_COMM_WORLD, experts), Witness{}, sg::sgd({.learning_rate = 1, .momentum = 0.5}));
  optimizer.step(experts.second, 4.0);
  optimizer.get<Witness>().is_broken = true;
  CHECK_THROWS_WITH(optimizer.step(experts.first, 1.0), "broken");
  optimizer.get<Witness>().is_broken = false;
  optimizer.step(experts.second, 0.0);
  CHECK(support::weights_of(experts) == std::vector{0.0, -6.0, 0.0});
}

TEST_CASE_METHOD(World, "a tensor that is named for training is averaged too") {
  auto x = sg::Tensor<double>::full(rank);
  auto optimizer = sg::chain(sg::DataParallel(MPI_COMM_WORLD, x), sg::LearningRate{1});
  sg::train(x * (4.0 * rank), optimizer, x);
  CHECK(x.item() == -2);
}

TEST_CASE_METHOD(World, "the user may free the communicator") {
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &own);
  sg::Weight<double> w;
  auto optimizer = sg::chain(sg::DataParallel(own, w), sg::LearningRate{1});
  MPI_Comm_free(&own);
  optimizer.step(w, 4.0 * rank);
  CHECK(w.item() == -2);
}

TEST_CASE_METHOD(World, "what the standard forbids is an error") {
  sg::Weight<double> w;
  MPI_Comm bridge = MPI_COMM_NULL;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &bridge);
  CHECK_THROWS_WITH(sg::DataParallel(bridge, w), ContainsSubstring("intercommunicator"));
  MPI_Comm_free(&bridge);

  auto optimizer = sg::chain(sg::DataParallel(MPI_COMM_WORLD, w), sg::LearningRate{1});
  std::thread([&] { CHECK_THROWS_WITH(optimizer.step(w, 1.0), ContainsSubstring("MPI_THREAD_SERIALIZED")); }).join();
}

TEST_CASE_METHOD(World, "the plugin keeps to the user's communicator") {
  sg::Weight<double> w = static_cast<double>(rank);
  auto optimizer = sg::chain(sg::DataParallel(MPI_COMM_SELF, w), sg::LearningRate{1});
  optimizer.step(w, 3.0 * rank);
  CHECK(w.item() == -2 * rank);
}

TEST_CASE_METHOD(World, "ranks that disagree all get an error") {
  sg::Weight<double> w;
  sg::Weight<double, 2> longer;
  const auto mismatch = [&] {
    return rank == 0 ? sg::DataParallel(MPI_COMM_WORLD, w) : sg::DataParallel(MPI_COMM_WORLD, longer);
  };
  CHECK_THROWS_WITH(mismatch(), ContainsSubstring("models differ"));

  sg::Weight<double, 1, 2> row;
  CHECK_THROWS_WITH(rank == 0 ? sg::DataParallel(MPI_COMM_WORLD, row) : sg::DataParallel(MPI_COMM_WORLD, longer),
                    ContainsSubstring("models differ"));
  Experts experts;
  sg::tie_weights(experts.unused, rank == 0 ? experts.first : experts.second);
  CHECK_THROWS_WITH(sg::DataParallel(MPI_COMM_WORLD, experts), ContainsSubstring("models differ"));

  const sg::DataParallel parallel(MPI_COMM_WORLD, w);
  sg::DataLoader loader(sg::TensorDataset(sg::Tensor<float, 4>::zeros()), {.seed = static_cast<std::uint64_t>(rank)});
  CHECK_THROWS_WITH(parallel.shard(loader), ContainsSubstring("loaders differ"));

  auto optimizer = sg::chain(parallel, sg::LearningRate{1});
  const sg::Weight<double> stranger;
  CHECK_THROWS_WITH(optimizer.step(rank == 0 ? w : stranger, 1.0), ContainsSubstring("not in the model"));
  CHECK(w.item() == 0);
}

// Hidden, as it starts and ends MPI itself: CMakeLists.txt runs it alone.
TEST_CASE("plain MPI_Init gets a warning, and use before it or after MPI_Finalize an error", "[.lifetime]") {
  sg::Weight<double> w;
  const auto not_running = ContainsSubstring("MPI is not running");
  CHECK_THROWS_WITH(sg::DataParallel(MPI_COMM_WORLD, w), not_running);
  MPI_Init(nullptr, nullptr);
  const sg::DataParallel parallel(MPI_COMM_WORLD, w);
  auto optimizer = sg::chain(parallel, sg::LearningRate{1});
  optimizer.step(w, 1.0);
  MPI_Finalize();

  sg::DataLoader loader(sg::TensorDataset(sg::Tensor<float, 4>::zeros()), {});
  CHECK_THROWS_WITH(optimizer.step(w, 1.0), not_running);
  CHECK_THROWS_WITH(parallel.shard(loader), not_running);
  CHECK_THROWS_WITH(sg::DataParallel(MPI_COMM_WORLD, w), not_running);
  CHECK_THROWS_WITH(sg::abort_on_error(MPI_COMM_WORLD, [] {}), not_running);
  CHECK(w.item() == -1);
}

// Hidden, as it ends the job: CMakeLists.txt runs it alone, and looks for the message.
TEST_CASE_METHOD(World, "a rank that throws ends the job with its message", "[.abort]") {
  sg::abort_on_error(MPI_COMM_WORLD, [&] {
    sg::Weight<double> w;
    auto optimizer = sg::chain(sg::DataParallel(MPI_COMM_WORLD, w), sg::LearningRate{1});
    if (rank == 1) throw std::runtime_error("the disk is on fire");
    optimizer.step(w, 1.0);
  });
}
