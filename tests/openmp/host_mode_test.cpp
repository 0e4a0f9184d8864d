// The host program's floating-point settings are its own.
#include <omp.h>

#include <cfenv>
#include <cstdint>
#include <limits>
#include <span>
#include <thread>

#include "support/gradient.hpp"

namespace host_mode {

bool keeps_denormals() {
  const volatile double least = std::numeric_limits<double>::min();
  const volatile double half = least / 2;
  return half != 0;
}

struct Probe {
  static constexpr auto name = "probe";
  static constexpr auto shape(sg::ShapeCheck /*check*/, sg::SymbolicShape x) { return x; }
  static void kernel(std::span<const float> /*x*/, std::span<float> y) { y[0] = keeps_denormals() ? 1 : 0; }
};

struct ProbingPlugin {
  bool kept = false;
  void apply(sg::Gradients& /*gradients*/) { kept = keeps_denormals(); }
};

}  // namespace host_mode

TEST_CASE("threads that a kernel starts do not keep its mode") {
  int keeping = 0;
  // A new thread has no team yet.
  std::thread([&] {
    omp_set_num_threads(3);
    (void)sg::predict(sg::exp(sg::Tensor<float, sg::dynamic>::ones(1 << 20)));
#pragma omp parallel reduction(+ : keeping)
    keeping += host_mode::keeps_denormals() ? 1 : 0;
  }).join();
  CHECK(keeping == 3);
}

TEST_CASE("users' kernels, plugins and callbacks run in the host's mode") {
  const sg::Weight<float, 1> weight{1};
  CHECK(sg::predict(sg::Primitive<host_mode::Probe>{}(weight)).item() == 1);
  auto optimizer = sg::chain(host_mode::ProbingPlugin{}, sg::sgd());
  bool kept = false;
  sg::train(
      sg::log_values(sg::named<"w">(weight), [&](const sg::ValueReport&) { kept = host_mode::keeps_denormals(); }),
      optimizer);
  CHECK(kept);
  CHECK(optimizer.get<0>().kept);
}

TEST_CASE("kernels round to nearest, whatever the host does") {
  const sg::Tensor<float, 1> one{1};
  std::fesetround(FE_UPWARD);
  const auto sum = sg::predict(one + 1e-10F);
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(sum.item() == 1);
  CHECK(mode == FE_UPWARD);
}

#if defined(__GLIBC__)
TEST_CASE("finite work raises no trap, and leaves no flag") {
  constexpr int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  sg::Random random(1);
  const auto x = sg::Tensor<float, batch, 3>::randn(random, 70'001);
  const sg::Tensor<std::int64_t, batch> labels(70'001);
  sg::Linear<3, 5> layer;
  auto optimizer = sg::chain(sg::Accumulate(1), sg::ClipByNorm{1}, sg::adam({.eps = 0}));
  std::feclearexcept(traps);
  feenableexcept(traps);
  const float before = sg::train(sg::cross_entropy(layer(x / (x * x + 1)), labels), optimizer).item();
  const float after = sg::train(sg::cross_entropy(layer(x / (x * x + 1)), labels), optimizer).item();
  const float small = sg::predict(sg::sigmoid(sg::Tensor<float>::full(-200))).item();
  const int enabled = fedisableexcept(traps);
  CHECK(std::fetestexcept(traps) == 0);
  CHECK(enabled == traps);
  CHECK(after < before);
  CHECK(small == 0);
}
#endif
