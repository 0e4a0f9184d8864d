// Attention, a few queries at a time. Their scores never leave the cache, the backward pass computes them again, and
// keys that a causal query cannot see cost nothing.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/matmul/large_product.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/simd/registers.hpp>
#include <statigrad/plan/geometry.hpp>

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

struct Larger {
  static auto apply(auto math, auto a, auto b) { return math.select(a > b, a, b); }
};

/// Turns the first `visible` scores of a row into weights that sum to 1, or into zeros if all are hidden.
/// It writes whole vectors, and zeros from there up to `length`.
template <class T>
void softmax_row(T* row, Index visible, Index length, T scale, const T* bias, Index bias_step) {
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
  for (Index at = 0; at < length; at += lanes<T>) store(row + at, at < visible ? load(row + at) * factor : Vector<T>{});
}

/// Turns the gradient of a row of weights into that of the products of query and keys, in whole vectors.
template <class T>
void pull_through_softmax(T* gradient, const T* weights, Index length, T scale) {
  Vector<T> products{};
  for (Index at = 0; at < length; at += lanes<T>) {
    products = multiply_add(load(weights + at), load(gradient + at), products);
  }
  const T mean = sum_lanes(products);
  for (Index at = 0; at < length; at += lanes<T>) {
    store(gradient + at, load(weights + at) * (load(gradient + at) - mean) * scale);
  }
}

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
    const Index room = (s.features + s.width + 2 * block_rows(s)) * odd_lines<T>(s.keys);
    const Index table = round_up(3 * longest_side(s), line_elements<Index>);
    const Scratch<T> rooms(threads * room);
    const Scratch<Index> tables(threads * table);
    parallel_for(s.heads() * parts, threads, [&](Index begin, Index end, int thread) {
      for (Index task = begin; task < end; ++task) {
        const AttentionHead worker(s, inputs, task / parts, parts, rooms.data() + thread * room,
                                   tables.data() + thread * table);
        work(worker, task / parts, task % parts);
      }
    });
  }

  void forward(Index part, T* output) const {
    for (Index first = part * block_rows(s_); first < s_.queries; first += parts_ * block_rows(s_)) {
      product(weigh(first), rows_of(in_.value, s_.value, 0, s_.width), output + s_.offset(s_.output, head_, first),
              s_.output.row);
    }
  }

  /// The three gradients are the head's own, and packed. Those of the key and the value are this part's terms.
  void backward(Index part, const T* incoming, T* of_query, T* of_key, T* of_value) const {
    lay_across(in_.value, s_.value, s_.width, values_across_);
    clear(of_key, s_.keys * s_.features);
    clear(of_value, s_.keys * s_.width);
    for (Index first = part * block_rows(s_); first < s_.queries; first += parts_ * block_rows(s_)) {
      const MatrixView<T> weights = weigh(first);
      const MatrixView<T> given = rows_of(incoming, s_.output, first, s_.width, weights.rows);
      const Index length = round_up(weights.columns, lanes<T>);
      product(given, {values_across_, s_.width, length, pitch_, 1}, slopes_, pitch_);
      for (Index row = 0; row < weights.rows; ++row) {
        pull_through_softmax(slopes_ + row * pitch_, weights_ + row * pitch_, length, in_.scale);
      }
      const MatrixView<T> slopes{slopes_, weights.rows, weights.columns, pitch_, 1};
      product(slopes, rows_of(in_.key, s_.key, 0, s_.features), of_query + first * s_.features, s_.features);
      product(flipped(slopes), rows_of(in_.query, s_.query, first, s_.features), of_key, s_.features, true);
      product(flipped(weights), given, of_value, s_.width, true);
    }
  }

 private:
  AttentionHead(const AttentionShape& s, const AttentionInputs<T>& inputs, Index head, Index parts, T* room,
                Index* table)
      : s_(s),
        in_(inputs),
        head_(head),
        parts_(parts),
        pitch_(odd_lines<T>(s.keys)),
        keys_across_(room),
        values_across_(keys_across_ + s.features * pitch_),
        weights_(values_across_ + s.width * pitch_),
        slopes_(weights_ + block_rows(s) * pitch_),
        table_(table) {
    lay_across(in_.key, s_.key, s_.features, keys_across_);
  }

  static int threads_of(const AttentionShape& s) {
    return threads_for(2 * s.heads() * s.queries * s.keys * (s.features + s.width));
  }

  /// Short blocks skip more of a causal head, and long ones repay packing its keys.
  static Index block_rows(const AttentionShape& s) { return s.keys <= 128 ? 24 : 48; }

  static Index longest_side(const AttentionShape& s) {
    return greater(greater(s.keys, block_rows(s)), greater(s.features, s.width));
  }

  static MatrixView<T> flipped(const MatrixView<T>& m) {
    return {m.data, m.columns, m.rows, m.column_stride, m.row_stride};
  }

  /// A right operand need not say how many rows it has.
  [[nodiscard]] MatrixView<T> rows_of(const T* all, const HeadStrides& strides, Index first, Index columns,
                                      Index rows = 0) const {
    return {all + s_.offset(strides, head_, first), rows, columns, strides.row, 1};
  }

  /// Transposes the head's keys or values, into rows of whole vectors.
  void lay_across(const T* all, const HeadStrides& strides, Index columns, T* across) const {
    if (s_.keys == 0) return;
    for (Index row = 0; row < columns; ++row) {
      store(across + row * pitch_ + round_up(s_.keys, lanes<T>) - lanes<T>, Vector<T>{});
    }
    transpose_block(all + s_.offset(strides, head_), strides.row, s_.keys, columns, across, pitch_);
  }

  /// The weights of the block of queries from `first` on, for as many keys as the last of them sees.
  [[nodiscard]] MatrixView<T> weigh(Index first) const {
    const Index rows = lesser(block_rows(s_), s_.queries - first);
    const auto seen_by = [&](Index row) { return s_.is_causal != 0 ? lesser(first + row + 1, s_.keys) : s_.keys; };
    const Index length = round_up(seen_by(rows - 1), lanes<T>);
    product(rows_of(in_.query, s_.query, first, s_.features, rows), {keys_across_, s_.features, length, pitch_, 1},
            weights_, pitch_);
    const T* bias = in_.bias != nullptr ? in_.bias + s_.offset(s_.bias, head_, first) : nullptr;
    for (Index row = 0; row < rows; ++row) {
      softmax_row(weights_ + row * pitch_, seen_by(row), length, in_.scale,
                  bias != nullptr ? bias + row * s_.bias.row : nullptr, s_.bias_column);
    }
    return {weights_, rows, seen_by(rows - 1), pitch_, 1};
  }

  [[gnu::noinline]] void product(const MatrixView<T>& a, const MatrixView<T>& b, T* c, Index c_row,
                                 bool accumulate = false) const {
    Index* const c_rows = table_ + a.rows;
    Index* const a_depths = c_rows + a.rows;
    fill_offsets(table_, a.rows, 0, a.row_stride);
    fill_offsets(c_rows, a.rows, 0, c_row);
    fill_offsets(a_depths, a.columns, 0, a.column_stride);
    multiply<T, Pairing::broadcast>(
        {a.rows, b.columns, a.columns, a.data, table_, a_depths, b.data, b.row_stride, 1, c, c_rows, accumulate});
  }

  const AttentionShape& s_;
  const AttentionInputs<T>& in_;
  Index head_;
  Index parts_;
  Index pitch_;
  T* keys_across_;
  T* values_across_;
  T* weights_;
  T* slopes_;
  Index* table_;
};

/// `softmax(query * key' * scale + bias) * value` for each head.
template <class T>
[[gnu::noinline]] void attend(const AttentionShape& s, const AttentionInputs<T>& inputs, T* output) {
  AttentionHead<T>::share(s, inputs, [&](const auto& worker, Index, Index part) { worker.forward(part, output); });
}

/// Writes the gradients of the query, the key and the value, each packed.
template <class T>
[[gnu::noinline]] void attend_backward(const AttentionShape& s, const AttentionInputs<T>& inputs, const T* incoming,
                                       T* of_query, T* of_key, T* of_value) {
  const Index key_size = s.heads() * s.keys * s.features;
  const Index value_size = s.heads() * s.keys * s.width;
  const Index later_parts = AttentionHead<T>::parts_of(s) - 1;
  const Scratch<T> terms(later_parts * (key_size + value_size));
  const auto terms_of = [&](Index part) { return terms.data() + (part - 1) * (key_size + value_size); };
  AttentionHead<T>::share(s, inputs, [&](const auto& worker, Index head, Index part) {
    worker.backward(part, incoming, of_query + head * s.queries * s.features,
                    (part == 0 ? of_key : terms_of(part)) + head * s.keys * s.features,
                    (part == 0 ? of_value : terms_of(part) + key_size) + head * s.keys * s.width);
  });
  for (Index part = 1; part <= later_parts; ++part) {
    for (Index i = 0; i < key_size; ++i) of_key[i] += terms_of(part)[i];
    for (Index i = 0; i < value_size; ++i) of_value[i] += terms_of(part)[key_size + i];
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
