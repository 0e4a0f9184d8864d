#include <cmath>

#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

struct Dot {
  static constexpr auto name = "my_dot";

  static constexpr sg::SymbolicShape shape(sg::ShapeCheck check, sg::SymbolicShape a, sg::SymbolicShape b) {
    check.equal(a[0], b[0], "the lengths must be equal");
    return {};
  }
  static void kernel(auto a, auto b, auto product) {
    for (sg::Index i = 0; i < a.size(); ++i) product() += a(i) * b(i);
  }
};
constexpr sg::Primitive<Dot> my_dot;

using Three = sg::Tensor<float, 3>;

// case: a primitive's shape rule
// error: my_dot: the lengths must be equal; got float[3] and float[4]
void lengths_differ(const Three& x) {
#ifdef MISTAKE
  sg::predict(my_dot(x, sg::Tensor<float, 4>()));
#else
  sg::predict(my_dot(x, x));
#endif
}

// case: a primitive without a derivative
// found in the whole program
// error: my_dot: it has no derivative rule
void no_derivative(const Three& x) {
#ifdef MISTAKE
  sg::grad(my_dot(x, x), x);
#else
  sg::predict(my_dot(x, x));
#endif
}

// case: a derivative on numbers has no derivative itself
// found in the whole program
// error: sine_derivative: it has no derivative rule
constexpr auto sine = sg::pointwise<"sine">([](float x) { return std::sin(x); }, [](float x) { return std::cos(x); });
void second_derivative(const Three& x) {
  const auto slope = sg::grad_of([](auto v) { return sg::sum(sine(v)); })(x);
#ifdef MISTAKE
  sg::grad(slope, x);
#else
  sg::predict(slope);
#endif
}

// case: a custom gradient of the wrong shape
// found in the whole program
// error: total: the derivative must have the shape of its operand; got float[] and float[3]
constexpr auto total =
    sg::custom_gradient<"total">([](auto x) { return sg::sum(x); }, [](auto g, auto, auto) { return g; });
void wrong_gradient(const Three& x) {
#ifdef MISTAKE
  sg::grad(total(x), x);
#else
  sg::predict(total(x));
#endif
}

// case: an op's lambda captures
// error: must be lambdas that capture nothing
void capture([[maybe_unused]] float rate) {
#ifdef MISTAKE
  sg::pointwise<"scale">([rate](float x) { return rate * x; }, [rate](float) { return rate; });
#else
  sg::pointwise<"scale">([](float x) { return 2 * x; }, [](float) { return 2; });
#endif
}

// case: an AnyExpr of another shape
// error: an AnyExpr must have the element type and the shape of the expression
void erased_shape(const Three& x) {
#ifdef MISTAKE
  const sg::AnyExpr<float, 4> any = x;
#else
  const sg::AnyExpr<float, 3> any = x;
#endif
}

// case: an inspection inside an expression
// error: go around a whole expression
void inner_check(const Three& x) {
#ifdef MISTAKE
  sg::predict(sg::check_finite(sg::check_finite(x)));
#else
  sg::predict(sg::check_finite(x));
#endif
}
