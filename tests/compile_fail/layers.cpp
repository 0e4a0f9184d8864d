#include <tuple>

#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

constexpr auto batch = sg::dim<"batch">;

struct Residual {
  sg::Conv2d<32, 32, 3, {.padding = 1}> conv1, conv2;
  STATIGRAD_LAYER(Residual, conv1, conv2);
  constexpr auto forward(auto x) const { return sg::relu(x + conv2(sg::relu(conv1(x)))); }
};

template <int Channels, int Features>
using Network =
    sg::Sequential<sg::Conv2d<1, 16, 3, {.padding = 1}>, sg::ReLU<>, sg::MaxPool2d<2>,
                   sg::Sequential<sg::Conv2d<16, Channels, 3, {.padding = 1}>, sg::Repeat<Residual, 3>>,
                   sg::MaxPool2d<2>, sg::Flatten<>, sg::Linear<Features, 128>, sg::ReLU<>, sg::Linear<128, 10>>;

const sg::Tensor<float, batch, 1, 28, 28> images;
const sg::Tensor<std::int64_t, batch> labels;
const sg::Tensor<float, 2> pair;

// case: a wrong size late in a Sequential gives one error, though the result is trained
// error: linear: the last extent of the input must equal that of the weight
// error: float[batch, 1568]
// error: float[128, 1000]
float late_in_sequential() {
  auto optimizer = sg::adam({});
#ifdef MISTAKE
  return sg::train(sg::cross_entropy(Network<32, 1000>()(images), labels), optimizer).item();
#else
  (void)sg::cross_entropy(Network<32, 1568>()(images), labels);
  return 0;
#endif
}

// case: wrong channels in a layer in a Repeat in a Sequential in a Sequential
// error: conv2d: the channels of the input must equal those of the weight
// error: float[batch, 24, 14, 14]
// error: float[32, 32, 3, 3]
void deep_in_sequential() {
#ifdef MISTAKE
  const sg::Tensor<float, batch, 10> logits = sg::predict(Network<24, 1568>()(images));
#else
  (void)Network<32, 1568>()(images);
#endif
}

// case: a mistake inside forward is shown at its own line
// error: add: to broadcast
// error: float[2] and float[3]
struct Shifted {
  sg::Weight<float, 2> fits;
  sg::Weight<float, 3> other;
  STATIGRAD_LAYER(Shifted, fits, other);
#ifdef MISTAKE
  constexpr auto forward(auto x) const { return sg::tanh(x + other) * x; }
#else
  constexpr auto forward(auto x) const { return sg::tanh(x + fits) * x; }
#endif
};
void inside_forward() { (void)sg::sum(Shifted()(pair)); }

// case: a weight, and so a model, cannot be copied
// error: deleted
void copied_weight(sg::Weight<float, 2>& critic) {
#ifdef MISTAKE
  auto target = critic;
#else
  auto target = sg::clone(critic);
#endif
}

// case: a plain number is no member of a layer
// error: use statigrad::Scalar
template <class Rate>
struct WithRate {
  Rate rate = 0.1F;
  STATIGRAD_LAYER(WithRate, rate);
  constexpr auto forward(auto x) const { return rate * x; }
};
void plain_member() {
#ifdef MISTAKE
  (void)WithRate<float>()(pair);
#else
  (void)WithRate<sg::Scalar<float>>()(pair);
#endif
}

// case: every member must be listed
// error: only 1 name
template <class T>
struct Forgetful {
  sg::Weight<T, 2> first, second;
#ifdef MISTAKE
  STATIGRAD_LAYER(Forgetful, first);
#else
  STATIGRAD_LAYER(Forgetful, first, second);
#endif
  constexpr auto forward(auto x) const { return first * x; }
};
void unlisted_member() { (void)Forgetful<float>()(pair); }

// case: a loss does not broadcast
// error: mse_loss: the input and the target must have the same shape
void loss_of_column_and_vector() {
#ifdef MISTAKE
  (void)sg::mse_loss(sg::Tensor<float, batch, 1>(), sg::Tensor<float, batch>());
#else
  (void)sg::mse_loss(sg::Tensor<float, batch, 1>(), sg::Tensor<float, batch, 1>());
#endif
}

// case: a body cannot capture a model outside a traced function
// error: a lambda cannot capture
void captured_model(const sg::Linear<2, 2>& cell) {
  const sg::Tensor<float, batch, 2> inputs;
#ifdef MISTAKE
  (void)sg::predict(sg::scan([&](auto h, auto x) { return std::tuple{cell(h + x), h}; }, pair, inputs));
#else
  (void)sg::scan([](auto h, auto x, const auto& layer) { return std::tuple{layer(h + x), h}; }, pair, inputs, cell);
#endif
}

// case: a carry keeps its shape
// error: scan: the body must return a carry of the shape
// error: float[2] and float[]
void changed_carry() {
#ifdef MISTAKE
  auto [last, all] = sg::scan([](auto h, auto x) { return std::tuple{sg::sum(h * x), h}; }, pair, pair);
#else
  auto [last, all] = sg::scan([](auto h, auto x) { return std::tuple{h * x, h}; }, pair, pair);
#endif
}

// case: the branches of cond agree
// error: cond: both branches must return the same shape
void unlike_branches() {
  const auto same = [](auto x) { return x; };
#ifdef MISTAKE
  (void)sg::cond(sg::sum(pair) > 0, same, [](auto x) { return sg::sum(x); }, pair);
#else
  (void)sg::cond(sg::sum(pair) > 0, same, [](auto x) { return -x; }, pair);
#endif
}
