// Uses one model in two translation units, and the file formats that need zlib.

#include <cmath>
#include <cstdlib>

#include <statigrad/io.hpp>

#include "fit.hpp"

namespace sg = statigrad;

int main() {
  Line trained;
  sg::initialize(trained, /*seed=*/1);
  fit(trained);
  sg::save(trained, "line.safetensors");

  Line loaded;
  sg::load(loaded, "line.safetensors");
  sg::save_tensors({{"y", sg::predict(loaded(sg::Tensor<float, 1, 1>::full(2)))}}, "y.npz", {.compress = true});
  const float y = sg::load_tensor<sg::Tensor<float, 1, 1>>("y.npz", "y").item();
  return std::abs(y - 5) < 0.01f ? EXIT_SUCCESS : EXIT_FAILURE;
}
