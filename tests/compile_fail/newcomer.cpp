// What a PyTorch user writes first. Each error says what to write instead.
#include <ostream>
#include <vector>

#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

const sg::Tensor<float, 2> pair;

// case: an image needs a batch axis
// error: unsqueeze<0> adds a batch axis
void unbatched(const sg::Conv2d<1, 2, 3>& conv, const sg::Tensor<float, 1, 5, 5>& image) {
#ifdef MISTAKE
  (void)conv(image);
#else
  (void)conv(sg::unsqueeze<0>(image));
#endif
}

// case: a variable in forward keeps its shape
// error: give the result a new name
struct Reassigning {
  sg::Linear<2, 2> same;
  sg::Linear<2, 3> wider;
  STATIGRAD_LAYER(Reassigning, same, wider);
  constexpr auto forward(auto x) const {
#ifdef MISTAKE
    x = wider(x);
    return x;
#else
    x = same(x);
    x *= 2;
    return wider(x);
#endif
  }
};
void reassigned() { (void)sg::predict(Reassigning()(pair)); }

// case: forward cannot branch on a value
// error: write where(condition, a, b) or cond
struct Branching {
  sg::Linear<2, 2> same;
  sg::Linear<2, 3> wider;
  STATIGRAD_LAYER(Branching, same, wider);
  constexpr auto forward(auto x) const {
#ifdef MISTAKE
    return sg::sum(x) > 0 ? x : -x;
#else
    return sg::where(sg::sum(x) > 0, x, -x);
#endif
  }
};
void branched() { (void)sg::predict(Branching()(pair)); }

// case: a loss cannot grow in place
// error: auto total = loss + penalty
void accumulated() {
  auto loss = sg::sum(pair);
#ifdef MISTAKE
  loss += sg::mean(pair);
#else
  (void)(loss + sg::mean(pair));
#endif
}

// case: an expression has no item
// error: write predict(e).item()
float item_of_expression() {
#ifdef MISTAKE
  return sg::sum(pair).item();
#else
  return sg::predict(sg::sum(pair)).item();
#endif
}

// case: an expression has no backward
// error: write train(loss, optimizer)
void backward(const sg::Weight<float>& weight) {
#ifdef MISTAKE
  (weight * weight).backward();
#else
  (void)sg::grad(weight * weight, weight);
#endif
}

// case: an expression is no tensor
// error: write predict(e) for its value
sg::Tensor<float, 2> as_tensor(const sg::Linear<2, 2>& model) {
#ifdef MISTAKE
  return model(pair);
#else
  return sg::predict(model(pair));
#endif
}

// case: an expression cannot be printed
// error: print predict(e)
void printed(std::ostream& out) {
#ifdef MISTAKE
  out << sg::sum(pair);
#else
  out << sg::predict(sg::sum(pair));
#endif
}

// case: a std::vector of layers is no member
// error: write Repeat<Layer, count>
template <class Layers>
struct Stack {
  Layers layers;
  STATIGRAD_LAYER(Stack, layers);
  constexpr auto forward(auto x) const { return layers[0](x); }
};
void vector_of_layers() {
#ifdef MISTAKE
  (void)Stack<std::vector<sg::ReLU<>>>()(pair);
#else
  (void)Stack<sg::Repeat<sg::ReLU<>, 2>>()(pair);
#endif
}

// case: a variable that is an expression must be a part of the loss
// error: an expression that the differentiated one does not use
void gradient_at_expression(const sg::Linear<2, 1>& critic) {
  const auto mixed = 0.5 * pair;
#ifdef MISTAKE
  (void)sg::grad(critic(pair), mixed);
#else
  (void)sg::grad(critic(mixed), mixed);
#endif
}

// case: a plain number is no variable
// error: make it a Scalar
void gradient_of_number(float number, const sg::Scalar<float>& scalar) {
#ifdef MISTAKE
  (void)sg::grad(number * scalar, number);
#else
  (void)sg::grad(number * scalar, scalar);
#endif
}

// case: the compiler makes a layer too
// error: make any constructor constexpr
struct Constructed {
  sg::Scalar<float> gain;
  STATIGRAD_LAYER(Constructed, gain);
  constexpr explicit Constructed(float first = 1) : gain(first) {}
  constexpr auto forward(auto x) const { return gain * x; }
};
struct ConstructedAtRunTime {
  sg::Scalar<float> gain;
  STATIGRAD_LAYER(ConstructedAtRunTime, gain);
  explicit ConstructedAtRunTime(float first = 1) : gain(first) {}
  constexpr auto forward(auto x) const { return gain * x; }
};
void constructed() {
#ifdef MISTAKE
  (void)sg::predict(ConstructedAtRunTime(2)(pair));
#else
  (void)sg::predict(Constructed(2)(pair));
#endif
}
