#include <tuple>

#include <statigrad/gpu.hpp>

namespace sg = statigrad;

using Vector = sg::Tensor<float, 3>;

// case: on inside an expression
// error: on goes around a whole expression
// found in the whole program
void inside(const sg::Gpu& gpu, const Vector& x) {
#ifdef MISTAKE
  sg::predict(std::tuple{sg::on(gpu, x)});
#else
  sg::predict(sg::on(gpu, std::tuple{x}));
#endif
}

// case: on inside a profile
// error: on goes around all else
void inside_profile(const sg::Gpu& gpu, const Vector& x, sg::Profile& profile) {
#ifdef MISTAKE
  sg::predict(sg::profiled(sg::on(gpu, -x), profile));
#else
  sg::predict(sg::on(gpu, sg::profiled(-x, profile)));
#endif
}

// case: check_finite on a GPU
// error: check_finite and log_values run on the host alone
void checked(const sg::Gpu& gpu, const Vector& x) {
#ifdef MISTAKE
  sg::predict(sg::on(gpu, sg::check_finite(-x)));
#else
  sg::predict(sg::on(gpu, -x));
#endif
}

// case: an AnyExpr on a GPU
// error: holds an AnyExpr runs on the host alone
void erased(const sg::Gpu& gpu, const Vector& x) {
#ifdef MISTAKE
  sg::predict(sg::on(gpu, sg::AnyExpr<float, 3>(-x)));
#else
  sg::predict(sg::on(gpu, -x));
#endif
}
