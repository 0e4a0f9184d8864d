#include <statigrad/linalg.hpp>
#include <statigrad/onnx.hpp>

namespace sg = statigrad;

template <auto... E>
const sg::Tensor<float, E...> floats;

// case: the ops without an ONNX form are named
// error: save_onnx: ONNX has no form for cholesky, lgamma
void export_factor() {
#ifdef MISTAKE
  sg::save_onnx([](auto x) { return sg::lgamma(sg::linalg::cholesky(x)); }, "model.onnx", floats<3, 3>);
#else
  sg::save_onnx([](auto x) { return sg::log(x); }, "model.onnx", floats<3, 3>);
#endif
}

// case: an imported layer checks its inputs
// error: an input must have the extents that the ONNX graph declares
// error: float[5, 4]
void imported_inputs() {
  using State = sg::Tensor<float, sg::dim<"batch">, 3>;
#ifdef MISTAKE
  sg::onnx::check_inputs<State>(floats<5, 4>);
#else
  sg::onnx::check_inputs<State>(floats<5, 3>);
#endif
}

// case: an exported function captures nothing
// error: outside a traced function, a lambda cannot capture
void export_capture(const sg::Linear<3, 2>& layer) {
#ifdef MISTAKE
  sg::save_onnx([&](auto x) { return layer(x); }, "model.onnx", floats<3>);
#else
  sg::save_onnx([](auto x, const auto& own) { return own(x); }, "model.onnx", floats<3>, layer);
#endif
}
