// Attention for too few queries to fill a vector, as when a decoder adds a token. Each lane has a key of its own, and
// keys and values are read where they lie.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/attention.hpp>
#include <statigrad/backend/cpu/matmul/matvec.hpp>

#define STATIGRAD_KERNELS "few_queries.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Up to this many queries are quicker one by one.
template <class T>
inline constexpr Index few_queries = greater(1, lanes<T> / 5);

struct Larger {
  static auto apply(auto math, auto a, auto b) { return math.select(a > b, a, b); }
};

/// Turns the first `visible` scores of a row into weights that sum to 1, or into zeros if all are hidden.
/// It writes whole vectors.
template <class T>
void softmax_row(T* row, Index visible, T scale, const T* bias, Index bias_step) {
  using L = InRegister<T, lanes<T>>;
  const Vector<T> hidden = splat(-infinity<T>);
  Vector<T> highest = hidden;
  for (Index at = 0; at < visible; at += lanes<T>) {
    const Index count = lesser(lanes<T>, visible - at);
    Vector<T> scores = load(row + at) * scale;
    if (bias != nullptr) {
      scores += bias_step == 1 ? L::template read<1>(bias + at, 1, count)
                               : L::template read<unknown>(bias + at * bias_step, bias_step, count);
    }
    scores = L::first(scores, count, hidden);
    highest = formula<Larger>(scores, highest);
    store(row + at, scores);
  }
  highest = L::template fold<Larger>(highest);
  const Vector<T> shift = highest == hidden ? Vector<T>{} : highest;
  Vector<T> totals{};
  for (Index at = 0; at < visible; at += lanes<T>) {
    const Vector<T> powers = exp(load(row + at) - shift);
    totals += powers;
    store(row + at, powers);
  }
  const T total = sum_lanes(totals);
  const T factor = total <= 0 ? 0 : 1 / total;
  for (Index at = 0; at < visible; at += lanes<T>) store(row + at, load(row + at) * factor);
}

/// Writes the weights of a query, and returns how many keys it sees.
template <class T>
[[gnu::noinline]] Index weigh_keys(const AttentionShape& s, const AttentionInputs<T>& in, Index head, Index query,
                                   T* weights) {
  const Index keys = s.is_causal != 0 ? lesser(query + 1, s.keys) : s.keys;
  dot_rows<T, unknown, unknown>(in.key + s.offset(s.key, head), s.key.row, keys, s.features,
                                in.query + s.offset(s.query, head, query), weights);
  softmax_row(weights, keys, in.scale, in.bias != nullptr ? in.bias + s.offset(s.bias, head, query) : nullptr,
              s.bias_column);
  return keys;
}

/// Calls `work(head, weights, slopes)` for each head, with two rows of whole vectors.
template <class T>
void share_heads(const AttentionShape& s, const auto& work) {
  constexpr Index work_per_element = 8;  // Memory sets the pace, not arithmetic.
  const int threads = threads_for(work_per_element * s.heads() * s.queries * s.keys * (s.features + s.width));
  const Index row = round_up(s.keys, line_elements<T>);
  const Scratch<T> rows(2 * row * threads);
  parallel_for(s.heads(), threads, [&](Index begin, Index end, int thread) {
    T* const weights = rows.data() + 2 * row * thread;
    for (Index head = begin; head < end; ++head) work(head, weights, weights + row);
  });
}

/// Does what `attend` does, one query at a time.
template <class T>
[[gnu::noinline]] void attend_by_query(const AttentionShape& s, const AttentionInputs<T>& in, T* output) {
  share_heads<T>(s, [&](Index head, T* weights, T* /*slopes*/) {
    for (Index query = 0; query < s.queries; ++query) {
      const Index keys = weigh_keys(s, in, head, query, weights);
      combine_rows(in.value + s.offset(s.value, head), s.value.row, s.width, keys, weights, 1,
                   output + s.offset(s.output, head, query));
    }
  });
}

/// Does what `attend_backward` does, one query at a time.
template <class T>
[[gnu::noinline]] void attend_backward_by_query(const AttentionShape& s, const AttentionInputs<T>& in,
                                                const T* incoming, T* of_query, T* of_key, T* of_value) {
  share_heads<T>(s, [&](Index head, T* weights, T* slopes) {
    T* const of_keys = of_key + head * s.keys * s.features;
    T* const of_values = of_value + head * s.keys * s.width;
    clear(of_keys, s.keys * s.features);
    clear(of_values, s.keys * s.width);
    for (Index query = 0; query < s.queries; ++query) {
      const Index keys = weigh_keys(s, in, head, query, weights);
      const T* const asked = in.query + s.offset(s.query, head, query);
      const T* const given = incoming + s.offset(s.output, head, query);
      dot_rows<T, unknown, unknown>(in.value + s.offset(s.value, head), s.value.row, keys, s.width, given, slopes);
      T mean = 0;
      dot_tile<T, 1>(weights, 0, keys, slopes, &mean);
      for (Index key = 0; key < keys; ++key) {
        slopes[key] = weights[key] * (slopes[key] - mean) * in.scale;
        add_scaled_rows<T, 1>(asked, 0, s.features, slopes + key, 0, of_keys + key * s.features);
        add_scaled_rows<T, 1>(given, 0, s.width, weights + key, 0, of_values + key * s.width);
      }
      combine_rows(in.key + s.offset(s.key, head), s.key.row, s.features, keys, slopes, 1,
                   of_query + (head * s.queries + query) * s.features);
    }
  });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
