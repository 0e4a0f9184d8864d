// PyTorch's spellings, and functions that the compiler cannot run. Each error says what to write instead.
#include <tuple>

#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

const sg::Tensor<float, 3, 2> points;

/// Trains, so that errors which follow from the first would show.
float step(const auto& loss) {
  auto optimizer = sg::sgd({});
  return sg::train(loss, optimizer).item();
}

auto at_run_time(auto x) { return x * x; }
constexpr auto in_compiler(auto x) { return x * x; }

// case: forward is constexpr
// error: write constexpr before forward
struct Unmarked {
  sg::Linear<2, 2> linear;
  STATIGRAD_LAYER(Unmarked, linear);
  auto forward(auto x) const { return sg::relu(linear(x)); }
};
void unmarked_forward() {
#ifdef MISTAKE
  step(sg::sum(Unmarked()(points)));
#else
  (void)sg::Linear<2, 2>()(points);
#endif
}

// case: a helper is constexpr, and the error names the layer that calls it
// error: in 1.0: the compiler cannot run
// error: before each function that it calls
template <bool IsConstexpr>
struct Helped {
  STATIGRAD_LAYER(Helped);
  constexpr auto forward(auto x) const {
    if constexpr (IsConstexpr) {
      return in_compiler(x);
    } else {
      return at_run_time(x);
    }
  }
};
void unmarked_helper() {
#ifdef MISTAKE
  step(sg::Sequential<sg::Linear<2, 2>, sg::Repeat<Helped<false>, 2>, sg::ReLU<>>()(points));
#else
  (void)sg::Sequential<sg::Linear<2, 2>, sg::Repeat<Helped<true>, 2>, sg::ReLU<>>()(points);
#endif
}

// case: a helper of a compiled function is constexpr
// error: before each function that it calls
void unmarked_in_compile() {
#ifdef MISTAKE
  (void)sg::compile([](auto x) { return at_run_time(x); }).predict(points);
#else
  (void)sg::compile([](auto x) { return in_compiler(x); })(points);
#endif
}

// case: forward is const
// error: write constexpr auto forward(auto x) const
struct Mutating {
  sg::Linear<2, 2> linear;
  STATIGRAD_LAYER(Mutating, linear);
  auto forward(auto x) { return linear(x); }
};
void mutating_forward() {
#ifdef MISTAKE
  step(Mutating()(points));
#else
  (void)sg::Linear<2, 2>()(points);
#endif
}

// case: a tensor has no mean
// error: there is no x.mean(): write mean(x)
void mean_of_tensor() {
#ifdef MISTAKE
  step(points.mean() * points.mean());
#else
  (void)sg::mean(points);
#endif
}

// case: an expression has no methods, and a chain of them is one mistake
// error: there is no x.pow(): write pow(x, 2)
void methods_of_expression(const sg::Linear<2, 2>& model) {
#ifdef MISTAKE
  step((model(points) - points).pow(2).sum(1).mean());
#else
  (void)sg::pow(model(points) - points, 2);
#endif
}

// case: a placeholder has no view
// error: write reshape<-1, 4>(x)
struct Viewing {
  sg::Linear<6, 1> linear;
  STATIGRAD_LAYER(Viewing, linear);
#ifdef MISTAKE
  constexpr auto forward(auto x) const { return linear(x.view(-1, 6)); }
#else
  constexpr auto forward(auto x) const { return linear(sg::reshape<-1, 6>(x)); }
#endif
};
void viewed() { (void)sg::sum(Viewing()(points)); }

// case: the axis of a reduction is a template argument
// error: write sum<1>(x)
void axis_of_sum() {
#ifdef MISTAKE
  step(sg::sum(points, 1, sg::keepdim));
#else
  (void)sg::sum<1>(points, sg::keepdim);
#endif
}

// case: so is that of softmax, in forward
// error: write softmax<1>(x)
struct Classifying {
  sg::Linear<2, 2> linear;
  STATIGRAD_LAYER(Classifying, linear);
#ifdef MISTAKE
  constexpr auto forward(auto x) const { return sg::softmax(linear(x), -1); }
#else
  constexpr auto forward(auto x) const { return sg::softmax<-1>(linear(x)); }
#endif
};
void classified() { (void)sg::sum(Classifying()(points)); }

// case: so are extents in braces
// error: write reshape<-1, 4>(x)
void extents_in_braces() {
#ifdef MISTAKE
  step(sg::reshape(points, {2, 3}));
#else
  (void)sg::reshape<2, 3>(points);
#endif
}

// case: so is the axis of concat
// error: as in concat<1>(a, b)
void axis_of_concat() {
#ifdef MISTAKE
  step(sg::concat(points, points, 1));
#else
  (void)sg::concat<1>(points, points);
#endif
}

// case: an optimizer has no lr
// error: write learning_rate
void misnamed_rate() {
#ifdef MISTAKE
  auto optimizer = sg::adam({.lr = 1e-3, .betas = {0.9, 0.99}});
#else
  auto optimizer = sg::adam({.learning_rate = 1e-3, .beta1 = 0.9});
#endif
  (void)optimizer;
}

// case: a pool has no kernel_size
// error: write kernel
void misnamed_kernel(const sg::Tensor<float, 1, 1, 4, 4>& image) {
#ifdef MISTAKE
  step(sg::max_pool2d<{.kernel_size = 2, .stride = 2}>(image));
#else
  (void)sg::max_pool2d<{.kernel = 2, .stride = 2}>(image);
#endif
}

// case: a weight is not passed by value
// error: take a weight as const auto&
constexpr auto scale_by_copy(auto x, auto weight) { return x * weight; }
constexpr auto scale(auto x, const auto& weight) { return x * weight; }
void scaled(const sg::Weight<float, 2>& gain) {
#ifdef MISTAKE
  step(sg::sum(scale_by_copy(points, gain)));
#else
  (void)scale(points, gain);
#endif
}

// case: further arguments are not dropped
// error: Sequential: no layer takes the further arguments
void unused_argument(const sg::Sequential<sg::Linear<2, 2>, sg::ReLU<>>& model) {
#ifdef MISTAKE
  step(sg::sum(model(points, points)));
#else
  (void)model(points);
#endif
}

// case: an expression that doubles with each op stops at a stated size
// error: more than 12000 tensors, weights, numbers and layer calls
// error: sg::compile
constexpr auto slope(auto x) { return x - x * x * x; }
constexpr auto runge_kutta(auto x, float h) {
  const auto k1 = slope(x);
  const auto k2 = slope(x + h / 2 * k1);
  const auto k3 = slope(x + h / 2 * k2);
  const auto k4 = slope(x + h * k3);
  return x + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
}
void two_steps() {
#ifdef MISTAKE
  (void)sg::predict(runge_kutta(runge_kutta(points, 0.1F), 0.1F));
#else
  (void)sg::predict(sg::compile([](auto x) { return runge_kutta(runge_kutta(x, 0.1F), 0.1F); })(points));
#endif
}

// case: a lambda that captures needs an operand that is no number
// error: a lambda cannot capture
void captured_beside_numbers() {
#ifdef MISTAKE
  (void)sg::grad_of([copy = points](auto t) { return t * copy; })(1.0F);
#else
  (void)sg::grad_of([](auto t, auto x) { return t * x; })(1.0F, points);
#endif
}
