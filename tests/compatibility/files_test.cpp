// The samples were written by release 0.1, and stand for the files that users have.
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include <statigrad/io.hpp>

#include "compatibility/training.hpp"
#include "support/catch.hpp"

namespace sg = statigrad;
using compatibility::Journal;
using compatibility::Training;

namespace {

std::filesystem::path sample(const std::string& name) { return "tests/compatibility/samples/" + name; }

/// Kernels round differently with other flags and processors, so training cannot be compared bit for bit.
constexpr double rounding = 1e-5;

void check_against(const std::string& file, const Journal& actual, double tolerance) {
  const Journal expected = compatibility::read_journal(sample(file));
  REQUIRE(actual.size() == expected.size());
  for (const auto& [name, numbers] : expected) {
    CAPTURE(file, name);
    REQUIRE(actual.at(name).size() == numbers.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) CHECK_THAT(actual.at(name)[i], WithinAbs(numbers[i], tolerance));
  }
}

std::vector<double> elements_of(const auto& tensor) { return {tensor.data(), tensor.data() + tensor.size()}; }

}  // namespace

TEST_CASE("a checkpoint of 0.1 opens whole, and training goes on as it did in 0.1") {
  Training training(3);
  training.with_parts([](auto&... parts) { sg::load_checkpoint(sample("checkpoint.safetensors"), parts...); });
  check_against("checkpoint.txt", training.state(), 0);
  training.run(compatibility::steps_after);
  check_against("checkpoint_resumed.txt", training.state(), rounding);
}

TEST_CASE("weights of 0.1 open whole, and train as they did in 0.1") {
  Training training(2);
  sg::load(training.models, sample("weights.safetensors"));
  check_against("weights.txt", training.weights(), 0);
  training.run(compatibility::steps_after);
  check_against("weights_resumed.txt", training.state(), rounding);
}

TEST_CASE("tensors of 0.1 open in each format") {
  using Matrix = sg::Tensor<double, 2, 3>;
  const std::vector<double> matrix{0, 1, 2, 3, 4, 100};
  for (const char* file : {"tensors.safetensors", "stored.npz", "deflated.npz"}) {
    for (const char* name : {"uint8", "int8", "int16", "int32", "int64", "float", "double", "fortran"}) {
      CAPTURE(file, name);
      CHECK(elements_of(sg::load_tensor<Matrix>(sample(file), name)) == matrix);
    }
    CHECK(elements_of(sg::load_tensor<sg::Tensor<bool, 2>>(sample(file), "bool")) == std::vector{1.0, 0.0});
  }
  CHECK(elements_of(sg::load_npy<Matrix>(sample("matrix.npy"))) == matrix);
}
