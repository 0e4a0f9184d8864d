#pragma once

#include <limits>

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/indexing.hpp>

namespace statigrad {
namespace detail {

inline constexpr int no_padding = std::numeric_limits<int>::min();

struct EmbeddingOptions {
  int padding_idx = no_padding;
};

/// Standard normal, but for one row of zeros.
inline void fill_embedding(Block& block, Random& random, double padding_row, double /*unused*/) {
  Index position = 0;
  fill_with(block,
            [&] { return position++ / block.extents[1] == static_cast<Index>(padding_row) ? 0 : random.normal(); });
}

namespace ir {

constexpr Value padded_embedding(Value index, Value weight, int padding_row) {
  const Value rows = embedding(index, weight);
  if (padding_row < 0 || index.graph().failure.happened) return rows;
  return where(reshape(equal(index, number(index, padding_row)), join(index.dims(), {1})), stop_gradient(rows), rows);
}

}  // namespace ir
}  // namespace detail

/// A table of `Count` vectors, looked up by integers. Option: padding_idx, a row that starts as zeros and gets no
/// gradient.
template <int Count, int Features, detail::EmbeddingOptions Options = detail::EmbeddingOptions{}, class T = float>
struct Embedding {
 private:
  static constexpr bool is_padded = Options.padding_idx != detail::no_padding;
  static_assert(!is_padded || (Options.padding_idx >= -Count && Options.padding_idx < Count),
                "Embedding: padding_idx must name one of the rows");
  static constexpr int padding_row = is_padded ? (Options.padding_idx + Count) % Count : -1;

 public:
  Weight<T, Count, Features> weight = Initializer(detail::Filling{detail::fill_embedding, padding_row});
  STATIGRAD_LAYER(Embedding, weight);

  constexpr auto forward(auto index) const {
    return detail::apply<detail::Op<"embedding", detail::ir::padded_embedding, padding_row>>(index, weight);
  }
};

}  // namespace statigrad
