// Loads the layer that statigrad_import_onnx has written.

#include <cmath>
#include <cstdlib>

#include <Closure.hpp>

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  const auto model = statigrad::load_model<Closure>(argv[1]);
  const auto flux = statigrad::predict(model(Closure::State::zeros(1)));
  return std::abs(flux(0, 0) - 0.1595885) < 1e-6 ? EXIT_SUCCESS : EXIT_FAILURE;
}
