#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

constexpr auto hidden = sg::dim<"hidden">;
constexpr auto in = sg::dim<"in">;

// case: a weight takes a size for each run-time extent
// error: give one size for each extent that is not a constant, or one for every extent
void too_few_for_weight() {
#ifdef MISTAKE
  const sg::Weight<float, hidden, in, 3> weight(4);
#else
  const sg::Weight<float, hidden, in, 3> weight(4, 5);
#endif
}

// case: so does a layer
// error: give one size for each extent that is not a constant, or one for every extent
void too_few_for_layer() {
#ifdef MISTAKE
  const sg::Linear<in, hidden> layer(4);
#else
  const sg::Linear<in, hidden> layer(4, 5);
#endif
}

// case: two names never match, in weights as in activations
// error: linear:
// error: [2, in]
// error: [3, hidden]
void other_name(const sg::Linear<hidden, 3>& layer, const sg::Tensor<float, 2, in>& x,
                const sg::Tensor<float, 2, hidden>& h) {
#ifdef MISTAKE
  (void)layer(x);
#else
  (void)layer(h);
#endif
}

// case: a constructor that takes sizes needs a default one beside it
// error: beside one that takes sizes, write Net() = default
template <bool HasDefault>
struct Net {
  sg::Linear<3, hidden> first;
  STATIGRAD_LAYER(Net, first);

  Net()
    requires HasDefault
  = default;
  explicit Net(int width) : first(width) {}

  constexpr auto forward(auto x) const { return first(x); }
};
void no_default_constructor(const sg::Tensor<float, 3>& x) {
#ifdef MISTAKE
  (void)Net<false>(4)(x);
#else
  (void)Net<true>(4)(x);
#endif
}

// case: parameters come from a vector
// error: vector_to_parameters: give a vector, and not a matrix
void from_matrix(sg::Weight<float, 2, 2>& weight, const Eigen::Matrix2f& matrix) {
#ifdef MISTAKE
  sg::vector_to_parameters(matrix, weight);
#else
  sg::vector_to_parameters(matrix.reshaped(), weight);
#endif
}

// case: lbfgs is no plugin
// error: chain: lbfgs evaluates the loss itself
void chained() {
#ifdef MISTAKE
  const auto optimizer = sg::chain(sg::ClipByNorm{1.0}, sg::lbfgs());
#else
  const auto optimizer = sg::lbfgs();
#endif
}

// case: PyTorch's name for the learning rate of lbfgs
// error: there is no option lr
void lbfgs_with_lr() {
#ifdef MISTAKE
  const auto optimizer = sg::lbfgs({.lr = 0.5, .max_iter = 5});
#else
  const auto optimizer = sg::lbfgs({.learning_rate = 0.5, .max_iter = 5});
#endif
}
