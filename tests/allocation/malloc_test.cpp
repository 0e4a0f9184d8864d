// Counts calls of malloc and its kin, on every thread, by replacing them in this program.
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <tuple>
#include <vector>

#include <statigrad/fft.hpp>

#include "support/gradient.hpp"

namespace {
std::atomic<int> allocations;
}

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): glibc's names.
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
void* calloc(std::size_t count, std::size_t size) noexcept {
  ++allocations;
  return __libc_calloc(count, size);
}
void* realloc(void* memory, std::size_t size) noexcept {
  ++allocations;
  return __libc_realloc(memory, size);
}
void* memalign(std::size_t alignment, std::size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept { return memalign(alignment, size); }
int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  *memory = memalign(alignment, size);
  return *memory != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace {

int allocations_of(auto action) {
  const int before = allocations;
  action();
  return allocations - before;
}

/// The first round must allocate, or nothing is being counted. Later ones must not.
void check_settles(auto round) {
  sg::release_workspace();
  CHECK(allocations_of(round) > 0);
  for (int i = 0; i < 3; ++i) CHECK(allocations_of(round) == 0);
}

}  // namespace

TEST_CASE("a steady step allocates nothing, while full and short batches alternate") {
  sg::Sequential<sg::Conv2d<1, 16, 3, {.padding = 1}>, sg::ReLU<>, sg::MaxPool2d<2>, sg::Conv2d<16, 16, 3>,
                 sg::Flatten<>, sg::Linear<16 * 12 * 12, 10>>
      model;
  auto optimizer = sg::adam({});
  sg::Tensor<float, batch, 1, 28, 28> all_images(69);
  randomize(1, all_images);
  sg::DataLoader loader(sg::TensorDataset(all_images, sg::Tensor<std::int64_t, batch>(69)),
                        {.batch_size = 64, .shuffle = true});
  const sg::Tensor<float, batch, 10> logits(69);
  float loss = 0;
  check_settles([&] {
    for (const auto [images, labels] : loader) {
      loss = sg::train(sg::cross_entropy(model(images), labels), optimizer).item();
      sg::predict(model(images));
      sg::predict_into(logits.slice<0>(0, labels.size()), model(images));
    }
  });
  CHECK(loss < 2);
}

TEST_CASE("a compiled function on the caller's arrays allocates nothing") {
  const sg::Sequential<sg::Linear<3, 2>, sg::Tanh<>> model;
  const Eigen::Matrix<float, 3, 10> states = Eigen::Matrix<float, 3, 10>::Ones();
  std::vector<float> value(2);
  Eigen::Matrix<float, 2, 3> slope;
  const auto linearize = sg::compile([](auto u, const auto& f) { return std::tuple{f(u), sg::jacobian(f, u)}; });
  check_settles([&] {
    for (int cell = 0; cell < 10; ++cell) linearize.predict_into(std::tie(value, slope), states.col(cell), model);
  });
}

TEST_CASE("a step through a loop allocates nothing, at any length up to the longest so far") {
  const sg::Linear<2, 2> cell;
  auto optimizer = sg::adam({});
  const sg::Tensor<float, batch, 2> inputs(200);
  const sg::Tensor<float, 2> first;
  const auto body = [](auto h, auto x, const auto& layer) { return std::tuple{sg::tanh(layer(h) + x), h}; };
  check_settles([&] {
    for (const int length : {200, 3, 77})
      sg::train(sg::sum(std::get<1>(sg::scan(body, first, inputs.slice<0>(0, length), cell))), optimizer);
  });
}

TEST_CASE("plugins that see all gradients allocate nothing, and nor does an update from given gradients") {
  const sg::Linear<5, 3> model;
  const auto gradients = sg::clone(model);
  auto optimizer = sg::chain(sg::Accumulate(2), sg::ClipByNorm{1.0}, sg::adamw(),
                             sg::LogWeights(model, [](const sg::WeightReport& /*report*/) {}));
  check_settles([&] {
    // The first update takes a pooled block for good, for the weight that its last batch misses. The second refills.
    for (int update = 0; update < 2; ++update) {
      optimizer.step(model, gradients);
      optimizer.step(model.bias, gradients.bias);
    }
  });
}

TEST_CASE("a Fourier transform allocates nothing at lengths that it has met, primes included") {
  const sg::Tensor<float, 3, batch> signals(128);
  check_settles([&] {
    for (const int length : {128, 101}) sg::predict(sg::fft::rfft(signals.slice<1>(0, length)));
  });
}
