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

template <class T>
inline constexpr Index few_queries = greater(1, lanes<T> / 4);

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

/// Does what `attend` does, one query at a time.
template <class T>
[[gnu::noinline]] void attend_by_query(const AttentionShape& s, const AttentionInputs<T>& in, T* output) {
  constexpr Index work_per_element = 8;  // Memory sets the pace, not arithmetic.
  const int threads = threads_for(work_per_element * s.heads() * s.queries * s.keys * (s.features + s.width));
  const Index room = round_up(s.keys, line_elements<T>);
  const Scratch<T> rooms(threads * room);
  parallel_for(s.heads() * s.queries, threads, [&](Index begin, Index end, int thread) {
    T* const scores = rooms.data() + thread * room;
    for (Index task = begin; task < end; ++task) {
      const Index head = task / s.queries;
      const Index query = task % s.queries;
      const Index keys = s.is_causal != 0 ? lesser(query + 1, s.keys) : s.keys;
      dot_rows<T, unknown, unknown>(in.key + s.offset(s.key, head), s.key.row, keys, s.features,
                                    in.query + s.offset(s.query, head, query), scores);
      softmax_row(scores, keys, in.scale, in.bias != nullptr ? in.bias + s.offset(s.bias, head, query) : nullptr,
                  s.bias_column);
      combine_rows(in.value + s.offset(s.value, head), s.value.row, s.width, keys, scores, 1,
                   output + s.offset(s.output, head, query));
    }
  });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
