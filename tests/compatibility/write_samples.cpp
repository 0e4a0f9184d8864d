// Writes the samples into the working directory. The script `write_samples` builds it with the headers of 0.1.
#include <cstdint>
#include <string>

#include <statigrad/io.hpp>

#include "training.hpp"

namespace sg = statigrad;
using compatibility::Training;

namespace {

void write_training() {
  Training training(1);
  training.run(compatibility::steps_before);
  training.with_parts([](const auto&... parts) { sg::save_checkpoint("checkpoint.safetensors", parts...); });
  sg::save(training.models, "weights.safetensors");
  compatibility::write_journal(training.state(), "checkpoint.txt");
  compatibility::write_journal(training.weights(), "weights.txt");

  // A loop that is left early loses the rest of its epoch, which a restored loader does not.
  Training unbroken(1);
  unbroken.run(compatibility::steps_before + compatibility::steps_after);
  compatibility::write_journal(unbroken.state(), "checkpoint_resumed.txt");

  Training tuned(2);
  sg::load(tuned.models, "weights.safetensors");
  tuned.run(compatibility::steps_after);
  compatibility::write_journal(tuned.state(), "weights_resumed.txt");
}

template <class T>
sg::Tensor<T, 2, 3> matrix() {
  return {{0, 1, 2}, {3, 4, 100}};
}

void write_tensors() {
  const auto save = [](const std::string& path, bool compress) {
    sg::save_tensors({{"bool", sg::Tensor<bool, 2>{true, false}},
                      {"uint8", matrix<std::uint8_t>()},
                      {"int8", matrix<std::int8_t>()},
                      {"int16", matrix<std::int16_t>()},
                      {"int32", matrix<std::int32_t>()},
                      {"int64", matrix<std::int64_t>()},
                      {"float", matrix<float>()},
                      {"double", matrix<double>()},
                      {"fortran", matrix<float>().clone(sg::Order::fortran)}},
                     path, {.compress = compress});
  };
  save("tensors.safetensors", false);
  save("stored.npz", false);
  save("deflated.npz", true);
  sg::save_npy(matrix<float>(), "matrix.npy");
}

}  // namespace

int main() {
  write_training();
  write_tensors();
}
