#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <statigrad/model/weight_settings.hpp>
#include <statigrad/support/list.hpp>
#include <statigrad/tensor/handle.hpp>
#include <statigrad/tensor/random.hpp>

namespace statigrad {

/// A rule for a weight's first values. A weight follows it when it is made, and again in `initialize`.
class Initializer {
 public:
  constexpr Initializer(const detail::Filling& filling) : filling_(filling) {}

 private:
  template <class T, auto... E>
  friend class Weight;

  detail::Filling filling_;
};

namespace init {

/// Whether a variance is kept on the way forward, by counting a layer's inputs, or backward, by counting its outputs.
enum class Mode : std::uint8_t { fan_in, fan_out };

}  // namespace init

namespace detail {

[[gnu::noinline]] inline void set_real(void* elements, DType dtype, Index position, double value) {
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      refuse_dtype(dtype);
    } else {
      static_cast<T*>(elements)[position] = static_cast<T>(value);
    }
  });
}

/// Sets each element of a packed weight to `next()`.
void fill_with(Block& block, auto next) {
  void* const elements = block.data();
  for (Index i = 0; i < block.size; ++i) set_real(elements, block.dtype, i, static_cast<double>(next()));
}

/// The inputs to one output, for a weight in PyTorch's layout `[out, in, kernel...]`.
inline double fan_in(const Block& block) {
  return block.rank < 2 || block.size == 0 ? 1
                                           : static_cast<double>(block.size) / static_cast<double>(block.extents[0]);
}

[[gnu::cold]] inline void fill_constant(Block& block, Random& /*random*/, double value, double /*unused*/) {
  fill_with(block, [&] { return value; });
}
[[gnu::cold]] inline void fill_uniform(Block& block, Random& random, double low, double high) {
  fill_with(block, [&] { return random.uniform(low, high); });
}
[[gnu::cold]] inline void fill_normal(Block& block, Random& random, double mean, double deviation) {
  fill_with(block, [&] { return random.normal(mean, deviation); });
}
[[gnu::cold]] inline void fill_default(Block& block, Random& random, double inputs, double /*unused*/) {
  const double bound = 1 / std::sqrt(inputs > 0 ? inputs : fan_in(block));
  fill_uniform(block, random, -bound, bound);
}

inline void require_matrix(const Block& block, const char* initializer) {
  if (block.rank < 2) fail(initializer, ": the weight must have at least 2 axes; got ", block.shape());
}

/// Draws with a variance of `scale / fan`, where the fan is a mix of the inputs to an output and the outputs of an
/// input.
template <bool IsUniform>
void fill_scaled(Block& block, Random& random, double scale, double share_of_outputs) {
  require_matrix(block, "Kaiming and Xavier initializers");
  const double fan_out = static_cast<double>(block.size) / static_cast<double>(block.extents[1]);
  const double variance = scale / ((1 - share_of_outputs) * fan_in(block) + share_of_outputs * fan_out);
  if constexpr (IsUniform) {
    fill_uniform(block, random, -std::sqrt(3 * variance), std::sqrt(3 * variance));
  } else {
    fill_normal(block, random, 0, std::sqrt(variance));
  }
}

template <bool IsUniform>
constexpr Initializer kaiming(double slope, init::Mode mode) {
  return Filling{fill_scaled<IsUniform>, 2 / (1 + slope * slope), mode == init::Mode::fan_out ? 1.0 : 0.0};
}

/// Makes vector number `done` of length 1, and orthogonal to those before it, by Gram and Schmidt's method.
/// Eigen's vectors would cost every program 0.1 s to compile, and 0.6 s more where nothing else includes Eigen.
inline void orthonormalize(double* vectors, Index done, Index length) {
  double* own = vectors + done * length;
  const auto dot = [&](const double* other) {
    double sum = 0;
    for (Index i = 0; i < length; ++i) sum += own[i] * other[i];
    return sum;
  };
  for (const double* earlier = vectors; earlier != own; earlier += length) {
    const double shared = dot(earlier);
    for (Index i = 0; i < length; ++i) own[i] -= shared * earlier[i];
  }
  const double norm = std::sqrt(dot(own));
  for (Index i = 0; i < length; ++i) own[i] /= norm;
}

inline void fill_orthogonal(Block& block, Random& random, double gain, double /*unused*/) {
  require_matrix(block, "init::orthogonal");
  if (block.size == 0) return;
  const Index rows = block.extents[0];
  const Index columns = block.size / rows;
  const Index length = rows <= columns ? columns : rows;
  const List<double> vectors(static_cast<int>(block.size));
  for (double& element : vectors) element = random.normal();
  for (Index done = 0; done * length < block.size; ++done) orthonormalize(vectors.items, done, length);
  fill_with(block, [&, i = Index{-1}]() mutable {
    ++i;
    return gain * vectors.items[rows <= columns ? i : i % columns * rows + i / columns];
  });
}

template <class F>
void fill_custom(Block& block, Random& random, double /*unused*/, double /*unused*/) {
  const List<double> values(static_cast<int>(block.size));
  F{}(std::span<double>(values.begin(), values.end()),
      std::span<const Index>(block.extents, static_cast<std::size_t>(block.rank)), random);
  fill_with(block, [next = values.begin()]() mutable { return *next++; });
}

/// PyTorch's default for linear and convolutional layers, weights and biases alike: uniform within 1 / sqrt(inputs).
/// If the inputs are `unknown`, they are those of the weight itself, or for a bias, of the weight before it.
constexpr Initializer layer_default(Index inputs) {
  return Filling{fill_default, inputs == unknown ? 0 : static_cast<double>(inputs), 0, inputs == unknown};
}

/// Serves weights that nobody has passed to `initialize`, so that they too differ from each other and from zero.
inline Random& unseeded_random() {
  static constinit std::uint64_t threads = 0;
  static thread_local Random random(~__atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED));
  return random;
}

/// What the weights that this thread makes start as. While `load_model` makes a model, a file will give their values.
enum class FirstValues : std::uint8_t { drawn, zeros, unset };
inline thread_local constinit FirstValues first_values = FirstValues::drawn;

[[gnu::noinline]] inline Handle new_weight(DType dtype, Extents shape) {
  return first_values == FirstValues::unset ? Handle::allocate(dtype, shape) : Handle::zeros(dtype, shape);
}

/// Gives a weight its rule, and fills it if it has its sizes.
[[gnu::noinline]] inline void follow(Block& weight, const Filling& filling) {
  if (!settings_of(weight).lacks_sizes && first_values == FirstValues::drawn)
    filling.fill(weight, unseeded_random(), filling.first, filling.second);
  own_settings(weight).filling = filling;
}

}  // namespace detail

namespace init {

/// Every element is `value`.
constexpr Initializer constant(double value) { return detail::Filling{detail::fill_constant, value}; }

/// Uniform between two bounds.
constexpr Initializer uniform(double low = 0, double high = 1) {
  return detail::Filling{detail::fill_uniform, low, high};
}

/// Normal, with this mean and standard deviation.
constexpr Initializer normal(double mean = 0, double std = 1) {
  return detail::Filling{detail::fill_normal, mean, std};
}

/// A variance of 2 / ((1 + a * a) * fan), for a leaky ReLU of slope `a`: 0 suits ReLU, and 1 a linear layer.
constexpr Initializer kaiming_uniform(double a = 0, Mode mode = Mode::fan_in) { return detail::kaiming<true>(a, mode); }

/// As `kaiming_uniform`, from a normal distribution of the same variance.
constexpr Initializer kaiming_normal(double a = 0, Mode mode = Mode::fan_in) { return detail::kaiming<false>(a, mode); }

/// A variance of gain * gain * 2 / (fan_in + fan_out).
constexpr Initializer xavier_uniform(double gain = 1) {
  return detail::Filling{detail::fill_scaled<true>, gain * gain, 0.5};
}

/// As `xavier_uniform`, from a normal distribution of the same variance.
constexpr Initializer xavier_normal(double gain = 1) {
  return detail::Filling{detail::fill_scaled<false>, gain * gain, 0.5};
}

/// Orthogonal rows of length `gain`, or columns if there are fewer of those. All axes but the first make up a row.
constexpr Initializer orthogonal(double gain = 1) { return detail::Filling{detail::fill_orthogonal, gain}; }

/// Calls `fill(std::span<double> values, std::span<const Index> shape, Random&)`. The values start as zeros.
template <class F>
constexpr Initializer custom(F /*fill*/) {
  static_assert(std::is_empty_v<F>, "init::custom: pass a lambda that captures nothing");
  if constexpr (std::is_empty_v<F>) return detail::Filling{detail::fill_custom<F>};
  return constant(0);
}

}  // namespace init
}  // namespace statigrad
