// The only file that includes statigrad, so the model compiles once, however often its callers change.

#include "closure_model.h"

#include <exception>
#include <string>
#include <tuple>

#include <Closure.hpp>
#include <statigrad/dlpack.hpp>

namespace sg = statigrad;

struct ClosureModel {
  Closure layer;
};

namespace {

constexpr auto batch = sg::dim<"batch">;
using State = sg::Tensor<const double, batch, 3>;

thread_local std::string last_error;

/// An exception must not leave through C or Fortran.
auto guarded(const auto& action) noexcept -> decltype(action()) {
  try {
    return action();
  } catch (const std::exception& error) {
    last_error = error.what();
    return {};
  }
}

/// Each cell's flux, and its Jacobian in column-major order.
constexpr auto linearize = [](auto state, const auto& layer) {
  const auto of_cell = [&](auto cell) { return sg::squeeze<0>(layer(sg::unsqueeze<0>(cell))); };
  return std::tuple{layer(state),
                    sg::vmap([&](auto cell) { return sg::transpose(sg::jacobian(of_cell, cell)); })(state)};
};

}  // namespace

const char* closure_error() { return last_error.c_str(); }

ClosureModel* closure_load(const char* path) {
  return guarded([&] { return new ClosureModel{sg::load_model<Closure>(path)}; });
}

void closure_free(ClosureModel* model) { delete model; }

int closure_linearize(const ClosureModel* model, int64_t cells, const double* state, double* flux, double* slopes) {
  return guarded([&] {
    static const auto compiled = sg::compile(linearize);
    auto values = sg::Tensor<double, batch, 2>::borrow(flux, {cells, 2});
    auto jacobians = sg::Tensor<double, batch, 3, 2>::borrow(slopes, {cells, 3, 2});
    compiled.predict_into(std::tie(values, jacobians), State::borrow(state, {cells, 3}), model->layer);
    return 1;
  });
}

DLManagedTensor* closure_flux(const ClosureModel* model, const DLManagedTensor* state) {
  return guarded([&] { return sg::to_dlpack(sg::predict(model->layer(sg::from_dlpack<State>(state->dl_tensor)))); });
}
