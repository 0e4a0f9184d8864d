#include <statigrad/backend/cpu/few_queries.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "checks.hpp"

namespace attention_checks {

using namespace kernel_checks;
using cpu::AttentionShape;
using cpu::HeadStrides;

/// Heads one after another or side by side within rows, now and then with gaps.
HeadStrides random_strides(Random& random, const AttentionShape& s, Index rows, Index columns) {
  const Index pitch = columns + random.among({0, 0, 3});
  const Index outer = s.inner * rows * pitch;
  return random.between(0, 1) == 0 ? HeadStrides{outer, rows * pitch, pitch}
                                   : HeadStrides{outer, pitch, s.inner * pitch};
}

AttentionShape random_shape(Random& random, Index queries, Index keys) {
  AttentionShape s{};
  s.outer = random.between(1, 2);
  s.inner = random.between(1, 3);
  s.queries = queries;
  s.keys = keys;
  s.features = random.between(1, 20);
  s.width = random.between(1, 40);
  s.is_causal = random.between(0, 1);
  s.query = random_strides(random, s, queries, s.features);
  s.key = random_strides(random, s, keys, s.features);
  s.value = random_strides(random, s, keys, s.width);
  s.output = random_strides(random, s, queries, s.width);
  s.bias_column = random.among({0, 1, 1, 2});
  s.bias = random_strides(random, s, queries, 2 * keys + 1);
  return s;
}

/// The output, where `s.output` puts it, and the three gradients in a row, one query at a time and in double.
template <class T>
struct Naive {
  const AttentionShape& s;
  const cpu::AttentionInputs<T>& in;
  const T* incoming;
  Buffer<T> output = Buffer<T>(s.outer * s.output.outer);
  Buffer<T> gradients = Buffer<T>(s.heads() * (s.queries * s.features + s.keys * (s.features + s.width)), 0);

  static double dot(const T* a, const T* b, Index count) {
    double sum = 0;
    for (Index i = 0; i < count; ++i) sum += double{a[i]} * b[i];
    return sum;
  }

  static void add(T* target, double factor, const T* source, Index count) {
    for (Index i = 0; i < count; ++i) target[i] += static_cast<T>(factor * source[i]);
  }

  [[nodiscard]] Buffer<double> weights_of(Index head, Index row) const {
    Buffer<double> weights(s.is_causal != 0 ? std::min(row + 1, s.keys) : s.keys);
    double total = 0;
    for (Index j = 0; j < weights.size(); ++j) {
      const double bias = in.bias == nullptr ? 0 : in.bias[s.offset(s.bias, head, row) + j * s.bias_column];
      const double product =
          dot(in.query + s.offset(s.query, head, row), in.key + s.offset(s.key, head, j), s.features);
      total += weights[j] = std::exp(product * in.scale + bias);
    }
    for (Index j = 0; j < weights.size() && total > 0; ++j) weights[j] /= total;
    return weights;
  }

  void add_query(Index head, Index row) {
    const Buffer<double> weights = weights_of(head, row);
    const T* given = incoming + s.offset(s.output, head, row);
    T* mixed = output.data() + s.offset(s.output, head, row);
    std::fill_n(mixed, s.width, 0);
    double mean = 0;
    for (Index j = 0; j < weights.size(); ++j) {
      add(mixed, weights[j], in.value + s.offset(s.value, head, j), s.width);
      mean += weights[j] * dot(given, in.value + s.offset(s.value, head, j), s.width);
    }
    T* of_key = gradients.data() + s.heads() * s.queries * s.features;
    T* of_value = of_key + s.heads() * s.keys * s.features;
    for (Index j = 0; j < weights.size(); ++j) {
      const double slope = in.scale * weights[j] * (dot(given, in.value + s.offset(s.value, head, j), s.width) - mean);
      add(gradients.data() + (head * s.queries + row) * s.features, slope, in.key + s.offset(s.key, head, j),
          s.features);
      add(of_key + (head * s.keys + j) * s.features, slope, in.query + s.offset(s.query, head, row), s.features);
      add(of_value + (head * s.keys + j) * s.width, weights[j], given, s.width);
    }
  }
};

template <class T>
void check(Random& random, const AttentionShape& s) {
  INFO(describe(s));
  const auto numbers = [&](const HeadStrides& strides) { return random.numbers<T>(s.outer * strides.outer, 0.25); };
  const Buffer<T> query = numbers(s.query);
  const Buffer<T> key = numbers(s.key);
  const Buffer<T> value = numbers(s.value);
  const Buffer<T> incoming = numbers(s.output);
  Buffer<T> bias = numbers(s.bias);
  for (Index i = 0; i < bias.size(); ++i) bias[i] = bias[i] > 0.5 ? -std::numeric_limits<T>::infinity() : bias[i];
  const cpu::AttentionInputs<T> inputs{query.data(), key.data(), value.data(),
                                       random.between(0, 1) == 0 ? bias.data() : nullptr, T{0.75}};
  Naive<T> expected{s, inputs, incoming.data()};
  for (Index row = 0; row < s.heads() * s.queries; ++row) expected.add_query(row / s.queries, row % s.queries);

  // A key's gradient sums a term of about 1 for each query.
  const T tolerance = std::numeric_limits<T>::epsilon() * static_cast<T>(32 + 4 * s.queries);
  for (const bool is_by_query : {false, true}) {
    Buffer<T> output(expected.output.size());
    is_by_query ? cpu::attend_by_query<T>(s, inputs, output.data()) : cpu::attend<T>(s, inputs, output.data());
    require_equal(output, expected.output, tolerance);

    Buffer<T> gradients(expected.gradients.size());
    T* const of_key = gradients.data() + s.heads() * s.queries * s.features;
    T* const of_value = of_key + s.heads() * s.keys * s.features;
    is_by_query ? cpu::attend_backward_by_query<T>(s, inputs, incoming.data(), gradients.data(), of_key, of_value)
                : cpu::attend_backward<T>(s, inputs, incoming.data(), gradients.data(), of_key, of_value);
    require_equal(gradients, expected.gradients, tolerance);
  }
}

TEMPLATE_TEST_CASE("attention takes any extents, strides and masks", "[attention]", float, double) {
  Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const Index queries = random.between(0, trial);
    check<TestType>(random, random_shape(random, queries, random.between(0, trial / 2)));
  }
}

TEMPLATE_TEST_CASE("attention spans several blocks and threads", "[attention]", float, double) {
  const ThreadCount threads(GENERATE(1, 2, 5));
  Random random(2);
  check<TestType>(random, random_shape(random, 150, 131));
  check<TestType>(random, random_shape(random, 50, 400));
  check<TestType>(random, random_shape(random, 200, 90));
  AttentionShape one_head = random_shape(random, 300, 300);
  one_head.outer = one_head.inner = 1;
  for (const Index is_causal : {0, 1}) {
    one_head.is_causal = is_causal;
    check<TestType>(random, one_head);
  }
}

}  // namespace attention_checks
