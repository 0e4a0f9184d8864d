#pragma once

#include <limits>

#include <statigrad/expr/layer.hpp>
#include <statigrad/nn/sizes.hpp>
#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/support/deferred.hpp>

namespace statigrad {
namespace detail {

inline constexpr int no_padding = std::numeric_limits<int>::min();

struct EmbeddingOptions {
  int padding_idx = no_padding;
};

/// Standard normal, but for one row of zeros, which if negative counts from the end.
inline void fill_embedding(Block& block, Random& random, double padding_idx, double /*unused*/) {
  const Index padding_row = static_cast<Index>(padding_idx) + (padding_idx < 0 ? block.extents[0] : 0);
  Index position = 0;
  fill_with(block, [&] { return position++ / block.extents[1] == padding_row ? 0 : random.normal(); });
}

/// How many rows a table needs for this option.
constexpr Index rows_for_padding(int padding_idx) {
  return padding_idx == no_padding ? 0 : padding_idx < 0 ? -Index{padding_idx} : Index{padding_idx} + 1;
}

namespace ir {

template <class = void>
constexpr Value padded_embedding(Value index, Value weight, int padding_idx) {
  Graph& graph = index.graph();
  const Value rows = embedding(index, weight);
  if (padding_idx == no_padding || graph.failure.happened) return rows;
  // The layer itself checks a constant count.
  if (!weight[0].is_static())
    graph.require_at_least(weight[0], rows_for_padding(padding_idx), "padding_idx must name one of the rows");
  const Extent row = padding_idx < 0 ? graph.symbols.add(weight[0], padding_idx) : Extent(padding_idx);
  const Value is_padding = equal(
      index, row.is_static() ? number(index, static_cast<double>(row.factor)) : value_of(graph, DType::int64, row));
  return where(reshape(is_padding, join(index.dims(), {1})), stop_gradient(rows), rows);
}

}  // namespace ir

namespace nn {

template <class C, C Count, class F, F Features, EmbeddingOptions Options, class T, class Sizes = Shape<>>
struct Embedding {
  static_assert(static_extent(Count) == unknown || static_extent(Count) >= rows_for_padding(Options.padding_idx),
                "Embedding: padding_idx must name one of the rows");

  Weight<T, Count, Features> weight = Initializer(Filling{fill_embedding, Options.padding_idx});
  STATIGRAD_LAYER(Embedding, weight);

  constexpr auto forward(auto index) const {
    return detail::apply<Op<"embedding", ir::padded_embedding<Deferred<void, T>>, Options.padding_idx>>(index, weight);
  }
};

template <class C, C Count, class F, F Features, EmbeddingOptions Options, class T, RunTimeShape Sizes>
struct Embedding<C, Count, F, Features, Options, T, Sizes> : Embedding<C, Count, F, Features, Options, T> {
  constexpr Embedding() = default;
  constexpr Embedding(std::integral auto... sizes) {
    if (!std::is_constant_evaluated()) {
      const auto [count, features] = all_sizes(Sizes{}, sizes...);
      if (count < rows_for_padding(Options.padding_idx))
        fail("Embedding: padding_idx must name one of the rows; got ", Options.padding_idx, " for ", count, " rows");
      size_member(this->weight, count, features);
      draw_weights(*this, unseeded_random());
    }
  }
};

}  // namespace nn
}  // namespace detail

/// A table of `Count` vectors, `weight` `[Count, Features]`, looked up by integers. The row `padding_idx` starts as
/// zeros and gets no gradient.
template <auto Count, auto Features, detail::EmbeddingOptions Options = detail::EmbeddingOptions{}, class T = float>
using Embedding = detail::nn::Embedding<detail::SizeType<Count>, Count, detail::SizeType<Features>, Features, Options,
                                        T, detail::RunTimeSizes<Count, Features>>;

}  // namespace statigrad
