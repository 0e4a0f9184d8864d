#include <tuple>

#include <statigrad/statigrad.hpp>
#include <statigrad/transforms/conjugate_gradient.hpp>

namespace sg = statigrad;

const sg::Tensor<float, 3, 2> rows;
constexpr auto halve = [](auto x) { return x / 2; };
constexpr auto total = [](auto x) { return sg::sum(x); };
constexpr auto is_large = [](auto x) { return sg::sum(x) > 1; };

// case: the inputs of a vmap have one length
// error: vmap: all inputs must have the same length
void unlike_lengths() {
  const auto add = sg::vmap([](auto pair) { return std::get<0>(pair) + std::get<1>(pair); });
#ifdef MISTAKE
  (void)add(std::tuple{rows, sg::Tensor<float, 4, 2>()});
#else
  (void)add(std::tuple{rows, rows});
#endif
}

// case: the carry of a while_loop keeps its shape
// error: while_loop: the body must return a carry of the shape
void changing_carry() {
#ifdef MISTAKE
  (void)sg::while_loop(is_large, total, rows);
#else
  (void)sg::while_loop(is_large, halve, rows);
#endif
}

// case: a derivative of a while_loop needs a bound
// error: a derivative needs a bound on the steps
// found in the whole program
void no_bound() {
#ifdef MISTAKE
  (void)sg::grad(sg::while_loop(is_large, halve, rows), rows);
#else
  (void)sg::grad(sg::while_loop<9>(is_large, halve, rows), rows);
#endif
}

// case: the operator of cg keeps the shape
// error: cg: the operator must return the shape and element type that it takes
void no_square_operator() {
#ifdef MISTAKE
  (void)sg::linalg::cg(total, rows);
#else
  (void)sg::linalg::cg(halve, rows);
#endif
}

// case: a wrong shape in a compiled function is one error
// error: split: the axis is out of range
void compiled_mistake() {
#ifdef MISTAKE
  (void)sg::compile([](auto x) { return std::get<0>(sg::split<2, 1>(x)); }).predict(rows);
#else
  (void)sg::compile([](auto x) { return std::get<0>(sg::split<1, 1>(x)); }).predict(rows);
#endif
}

// case: a tensor of one integer is data, even beside an extent
// error: a length cannot be data
// found in the whole program
void length_from_tensor() {
#ifdef MISTAKE
  (void)sg::predict(sg::narrow<0>(rows, 0, sg::size<0>(rows) - sg::Tensor<std::int64_t>()));
#else
  (void)sg::predict(sg::narrow<0>(rows, 0, sg::size<0>(rows) - sg::Scalar<std::int64_t>(1)));
#endif
}

// case: the number of a scan's steps is no data
// error: a length cannot be data
// found in the whole program
void steps_from_data() {
  const auto step = [](auto x, auto /*number*/) { return std::tuple{x / 2, std::tuple{}}; };
#ifdef MISTAKE
  (void)sg::predict(std::get<0>(sg::scan(step, rows, sg::argmax(rows))));
#else
  (void)sg::predict(std::get<0>(sg::scan(step, rows, sg::size<0>(rows))));
#endif
}

// case: a vmap does not map a model
// error: vmap: the first argument is the array to map
void model_first(const sg::Linear<2, 2>& layer) {
#ifdef MISTAKE
  (void)sg::vmap([](const auto& f, auto x) { return f(x); })(layer, rows);
#else
  (void)sg::vmap([](auto x, const auto& f) { return f(x); })(rows, layer);
#endif
}
