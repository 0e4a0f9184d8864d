// Attention, a few queries at a time. Their scores never leave the cache, the backward pass computes them again, and
// keys that a causal query cannot see cost nothing. Scores lie as `[key][query]`, so each lane has a query of its own,
// and softmax needs no sums across lanes.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/matmul/panels.hpp>
#include <statigrad/backend/cpu/random.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/simd/registers.hpp>
#include <statigrad/backend/cpu/transpose.hpp>
#include <statigrad/plan/geometry.hpp>

#include <cstdint>

#define STATIGRAD_KERNELS "attention.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

using HeadStrides = ir::HeadStrides<Index>;
using AttentionShape = ir::AttentionGeometry<Index>;

template <class T>
struct AttentionInputs {
  const T* query;
  const T* key;
  const T* value;
  const T* bias;  ///< May be null.
  T scale;
};

/// The scores of a vector's worth of queries, or an array like them: one vector for each key, `pitch` apart.
template <class T>
struct ScoreColumn {
  T* data;
  Index pitch;

  [[nodiscard, gnu::always_inline]] T* operator[](Index key) const { return data + key * pitch; }
};

/// How many keys' terms are added in a row.
inline constexpr Index keys_in_a_run = 64;

/// Turns the scores of `keys` keys into weights that sum to 1, or into zeros if all are hidden. The first query sees
/// `visible` keys, and each other one a key more. The `bias` may be null, and if it `is_shared` by all queries, as a
/// mask of padding is, it has one number for each key.
template <class T>
[[gnu::noinline]] void softmax_column(ScoreColumn<T> scores, Index keys, Index visible, T scale,
                                      ScoreColumn<const T> bias, bool is_shared) {
  const Vector<T> hidden = splat(-infinity<T>);
  const Index seen = lesser(keys, visible + lanes<T> - 1);
  Vector<T> highest = hidden;
  for (Index key = 0; key < seen; ++key) {
    Vector<T> score = load(scores[key]) * scale;
    if (bias.data != nullptr) score += is_shared ? splat(*bias[key]) : load(bias[key]);
    if (key >= visible) score = InRegister<T, lanes<T>>::first(hidden, key - visible + 1, score);
    highest = score > highest ? score : highest;
    store(scores[key], score);
  }
  const Vector<T> shift = highest == hidden ? Vector<T>{} : highest;
  Vector<T> total{};
  for (Index first = 0; first < seen; first += keys_in_a_run) {
    Vector<T> run{};
    for (Index key = first; key < lesser(seen, first + keys_in_a_run); ++key) {
      const Vector<T> power = exp(load(scores[key]) - shift);
      run += power;
      store(scores[key], power);
    }
    total += run;
  }
  const Vector<T> factor = total <= 0 ? Vector<T>{} : divide(splat(T{1}), total);
  for (Index key = 0; key < seen; ++key) store(scores[key], load(scores[key]) * factor);
  for (Index key = seen; key < keys; ++key) store(scores[key], Vector<T>{});
}

/// Turns the gradient of such weights into that of the products of queries and keys.
template <class T>
void pull_through_softmax(ScoreColumn<T> gradient, ScoreColumn<const T> weights, Index keys, T scale) {
  Vector<T> mean{};
  for (Index first = 0; first < keys; first += keys_in_a_run) {
    const Index end = lesser(keys, first + keys_in_a_run);
    Vector<T> even{};
    Vector<T> odd{};
    for (Index key = first; key < end; key += 2) {
      even = multiply_add(load(weights[key]), load(gradient[key]), even);
      if (key + 1 < end) odd = multiply_add(load(weights[key + 1]), load(gradient[key + 1]), odd);
    }
    mean += even + odd;
  }
  for (Index key = 0; key < keys; ++key) {
    store(gradient[key], load(weights[key]) * (load(gradient[key]) - mean) * scale);
  }
}

struct NoDropout {};

/// Drops the weights whose numbers in a random stream, `[head][query][key]`, lie below the rate.
template <class T>
struct WeightDropout {
  T rate;
  std::uint64_t stream;

  /// Zeroes those scores of a column. The first query's numbers begin at `start`, and each other one's `step` later.
  [[gnu::noinline]] void apply(ScoreColumn<T> scores, Index keys, Index start, Index step) const {
    T by_query[lanes<T> * keys_in_a_run];
    T by_key[lanes<T> * keys_in_a_run];
    for (Index first = 0; first < keys; first += keys_in_a_run) {
      const Index count = lesser(keys_in_a_run, keys - first);
      for (Index query = 0; query < lanes<T>; ++query)
        fill_uniform(by_query + query * keys_in_a_run, start + query * step + first, count, stream);
      transpose_block(by_query, keys_in_a_run, lanes<T>, count, by_key, lanes<T>);
      for (Index key = 0; key < count; ++key)
        store(scores[first + key], load(by_key + key * lanes<T>) < rate ? Vector<T>{} : load(scores[first + key]));
    }
  }
};

/// One thread's means to work on one head.
template <class T>
class AttentionHead {
 public:
  /// Into how many parts each head's blocks are dealt, so that all threads have work even if heads are few.
  static Index parts_of(const AttentionShape& s) {
    return greater(1, lesser(threads_of(s) / greater(s.heads(), 1), divide_up(s.queries, block_rows(s))));
  }

  /// Calls `work(worker, head, part)` for each part of each head.
  static void share(const AttentionShape& s, const AttentionInputs<T>& inputs, const auto& work) {
    const int threads = threads_of(s);
    const Index parts = parts_of(s);
    const Index room =
        round_up(s.keys * (2 * pitch_of(s) + widest_row(s)) + widest_row(s) * pitch_of(s), line_elements<T>);
    const Scratch<T> rooms(threads * room);
    const Index strides[] = {1, pitch_of(s), s.key.row, s.value.row, s.output.row, s.features, s.width};
    const Scratch<Index> tables(table_count * longest_side(s));
    for (int i = 0; i < table_count; ++i)
      fill_offsets(tables.data() + i * longest_side(s), longest_side(s), 0, strides[i]);
    parallel_for(s.heads() * parts, threads, [&](Index begin, Index end, int thread) {
      for (Index task = begin; task < end; ++task) {
        const AttentionHead worker(s, inputs, task / parts, parts, rooms.data() + thread * room, tables.data());
        work(worker, task / parts, task % parts);
      }
    });
  }

  void forward(Index part, T* output, const auto& dropout) const {
    const MatrixView<T> values = rows_of(in_.value, s_.value, 0, s_.keys, s_.width);
    if (repays_packing()) pack_panels(values, head_panels_);
    for (Index first = part * block_rows(s_); first < s_.queries; first += parts_ * block_rows(s_)) {
      const Block block = weigh(first);
      drop(dropout, block, first, weights_);
      sum_over_keys(block, weights_, values, output + s_.offset(s_.output, head_, first), output_rows);
    }
  }

  /// The three gradients are the head's own, and packed. Those of the key and the value are this part's terms.
  void backward(Index part, const T* incoming, T* of_query, T* of_key, T* of_value, const auto& dropout) const {
    const MatrixView<T> keys = rows_of(in_.key, s_.key, 0, s_.keys, s_.features);
    if (repays_packing()) pack_panels(keys, head_panels_);
    clear(of_key, s_.keys * s_.features);
    clear(of_value, s_.keys * s_.width);
    for (Index first = part * block_rows(s_); first < s_.queries; first += parts_ * block_rows(s_)) {
      const Block block = weigh(first);
      const MatrixView<T> given = rows_of(incoming, s_.output, first, block.queries, s_.width);
      score(block, in_.value + s_.offset(s_.value, head_), value_rows, given, slopes_);
      drop(dropout, block, first, slopes_);
      for (Index query = 0; query < block.queries; query += lanes<T>) {
        pull_through_softmax<T>({slopes_ + query, pitch_}, {weights_ + query, pitch_}, block.keys, in_.scale);
      }
      sum_over_keys(block, slopes_, keys, of_query + first * s_.features, packed_key_rows);
      add_over_queries(block, slopes_, rows_of(in_.query, s_.query, first, block.queries, s_.features), of_key,
                       packed_key_rows);
      drop(dropout, block, first, weights_);
      add_over_queries(block, weights_, given, of_value, packed_value_rows);
    }
  }

 private:
  /// The tables of offsets that the products read, each the multiples of one stride.
  enum Table : std::uint8_t {
    neighbours,
    score_rows,
    key_rows,
    value_rows,
    output_rows,
    packed_key_rows,
    packed_value_rows,
    table_count
  };

  /// Some queries, and as many keys as the last of them sees.
  struct Block {
    Index queries, keys;
  };

  AttentionHead(const AttentionShape& s, const AttentionInputs<T>& inputs, Index head, Index parts, T* room,
                const Index* tables)
      : s_(s),
        in_(inputs),
        head_(head),
        parts_(parts),
        pitch_(pitch_of(s)),
        weights_(room),
        slopes_(weights_ + s.keys * pitch_),
        head_panels_(slopes_ + s.keys * pitch_),
        block_panels_(head_panels_ + s.keys * widest_row(s)),
        tables_(tables) {}

  static int threads_of(const AttentionShape& s) {
    return threads_for(2 * s.heads() * s.queries * s.keys * (s.features + s.width));
  }

  /// Short blocks skip more of a causal head, and long ones make longer sums for the gradients of keys and values.
  static Index block_rows(const AttentionShape& s) {
    return s.is_causal != 0 && s.keys <= 128 ? greater(16, 2 * lanes<T>) : greater(32, panel_width<T>);
  }

  static Index pitch_of(const AttentionShape& s) { return round_up(lesser(block_rows(s), s.queries), lanes<T>); }
  static Index widest_row(const AttentionShape& s) { return round_up(greater(s.features, s.width), lanes<T>); }
  static Index longest_side(const AttentionShape& s) { return greater(greater(s.keys, block_rows(s)), widest_row(s)); }

  [[nodiscard]] bool repays_packing() const { return s_.queries > parts_ * block_rows(s_); }
  [[nodiscard]] const Index* table(Table which) const { return tables_ + which * longest_side(s_); }

  [[nodiscard]] MatrixView<T> rows_of(const T* all, const HeadStrides& strides, Index first, Index rows,
                                      Index columns) const {
    return {all + s_.offset(strides, head_, first), rows, columns, strides.row, 1};
  }

  /// Writes the weights of the block of queries from `first` on.
  [[nodiscard, gnu::noinline]] Block weigh(Index first) const {
    const Index queries = lesser(block_rows(s_), s_.queries - first);
    const Block block{queries, s_.is_causal != 0 ? lesser(first + queries, s_.keys) : s_.keys};
    score(block, in_.key + s_.offset(s_.key, head_), key_rows,
          rows_of(in_.query, s_.query, first, queries, s_.features), weights_);
    const T* const bias = in_.bias != nullptr ? in_.bias + s_.offset(s_.bias, head_, first) : nullptr;
    const bool is_packed = bias != nullptr && s_.bias.row != 0;
    if (is_packed) pack_panels<T>({bias, block.keys, queries, s_.bias_column, s_.bias.row}, slopes_);
    for (Index query = 0; query < queries; query += lanes<T>) {
      const Index panel = query / panel_width<T> * panel_width<T>;
      const ScoreColumn<const T> packed{slopes_ + panel * block.keys + query - panel,
                                        lesser(panel_width<T>, round_up(queries - panel, lanes<T>))};
      softmax_column<T>({weights_ + query, pitch_}, block.keys, s_.is_causal != 0 ? first + query + 1 : block.keys,
                        in_.scale, is_packed ? packed : ScoreColumn<const T>{bias, s_.bias_column}, !is_packed);
    }
    return block;
  }

  static void drop(NoDropout /*dropout*/, Block /*block*/, Index /*first*/, T* /*scores*/) {}
  void drop(const WeightDropout<T>& dropout, Block block, Index first, T* scores) const {
    for (Index query = 0; query < block.queries; query += lanes<T>)
      dropout.apply({scores + query, pitch_}, block.keys, (head_ * s_.queries + first + query) * s_.keys, s_.keys);
  }

  /// Multiplies each key's row by each query's, into whole vectors.
  [[gnu::noinline]] void score(Block block, const T* of_keys, Table rows, const MatrixView<T>& of_queries,
                               T* scores) const {
    const Index depth = of_queries.columns;
    pack_panels<T>({of_queries.data, depth, block.queries, 1, of_queries.row_stride}, block_panels_);
    multiply_panels<T>({block.keys, round_up(block.queries, lanes<T>), depth, of_keys, table(rows), table(neighbours),
                        block_panels_, 0, 0, scores, table(score_rows), false},
                       depth);
  }

  /// Gives each query the sum of the rows of `b`, times its scores. If it repays packing, `b` is in `head_panels_`.
  [[gnu::noinline]] void sum_over_keys(Block block, const T* scores, const MatrixView<T>& b, T* c, Table rows) const {
    Product<T> product{block.queries, b.columns,    block.keys, scores, table(neighbours), table(score_rows),
                       b.data,        b.row_stride, 1,          c,      table(rows),       false};
    if (!repays_packing()) return multiply<T, Pairing::broadcast>(product);
    product.b = head_panels_;
    multiply_panels(product, b.rows);
  }

  /// Adds to each key the sum of the rows of `b`, times its scores.
  [[gnu::noinline]] void add_over_queries(Block block, const T* scores, const MatrixView<T>& b, T* c,
                                          Table rows) const {
    multiply<T, Pairing::broadcast>({block.keys, b.columns, block.queries, scores, table(score_rows), table(neighbours),
                                     b.data, b.row_stride, 1, c, table(rows), true});
  }

  const AttentionShape& s_;
  const AttentionInputs<T>& in_;
  Index head_;
  Index parts_;
  Index pitch_;
  T* weights_;
  T* slopes_;  ///< The gradient of the scores. Until that is computed, it holds the block's bias.
  T* head_panels_;
  T* block_panels_;
  const Index* tables_;
};

/// `softmax(query * key' * scale + bias) * value` for each head.
template <class T, class Dropout = NoDropout>
[[gnu::noinline]] void attend(const AttentionShape& s, const AttentionInputs<T>& inputs, T* output,
                              const Dropout& dropout = {}) {
  AttentionHead<T>::share(s, inputs,
                          [&](const auto& worker, Index, Index part) { worker.forward(part, output, dropout); });
}

/// Writes the gradients of the query, the key and the value, each packed.
template <class T, class Dropout = NoDropout>
[[gnu::noinline]] void attend_backward(const AttentionShape& s, const AttentionInputs<T>& inputs, const T* incoming,
                                       T* of_query, T* of_key, T* of_value, const Dropout& dropout = {}) {
  const Index key_size = s.heads() * s.keys * s.features;
  const Index value_size = s.heads() * s.keys * s.width;
  const Index later_parts = AttentionHead<T>::parts_of(s) - 1;
  const Scratch<T> terms(later_parts * (key_size + value_size));
  const auto terms_of = [&](Index part) { return terms.data() + (part - 1) * (key_size + value_size); };
  AttentionHead<T>::share(s, inputs, [&](const auto& worker, Index head, Index part) {
    worker.backward(part, incoming, of_query + head * s.queries * s.features,
                    (part == 0 ? of_key : terms_of(part)) + head * s.keys * s.features,
                    (part == 0 ? of_value : terms_of(part) + key_size) + head * s.keys * s.width, dropout);
  });
  for (Index part = 1; part <= later_parts; ++part) {
    for (Index i = 0; i < key_size; ++i) of_key[i] += terms_of(part)[i];
    for (Index i = 0; i < value_size; ++i) of_value[i] += terms_of(part)[key_size + i];
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
