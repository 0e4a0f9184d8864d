// Loads the layer that statigrad_import_onnx has written, and links the GPU's drivers.

#include <cmath>
#include <cstdlib>

#include <Closure.hpp>
#include <statigrad/gpu.hpp>

namespace {

// It refuses the name before it looks for a driver, so the machine needs none.
bool refuses_unknown_device() try {
  const statigrad::Gpu gpu("abacus");
  return false;
} catch (const statigrad::Error&) {
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || !refuses_unknown_device()) return EXIT_FAILURE;
  const auto model = statigrad::load_model<Closure>(argv[1]);
  const auto flux = statigrad::predict(model(Closure::State::zeros(1)));
  return std::abs(flux(0, 0) - 0.1595885) < 1e-6 ? EXIT_SUCCESS : EXIT_FAILURE;
}
