#pragma once

#include <statigrad/graph/loop.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/piecewise.hpp>
#include <statigrad/ops/slice.hpp>

namespace statigrad::detail::ir {

/// A Loop that runs as a loop over chunks, each about the root of the length long. A derivative stores the carries at
/// the start of each chunk, and runs one chunk again at a time.
class ChunkedLoop {
 public:
  static constexpr ChunkedLoop open(Value count, Extent length) {
    Graph& graph = count.graph();
    const Extent chunk = graph.symbols.root(length);
    const Extent chunks = graph.symbols.divide(graph.symbols.add(length, graph.symbols.add(chunk, -1)), chunk);
    const Value size = value_of(graph, DType::int64, chunk);
    const Loop outer = Loop::open(value_of(graph, DType::int64, chunks), chunks);
    const Value start = outer.counter() * size;
    if (chunks * chunk == length) return {outer, Loop::open(size, chunk), start, length};
    return {outer, Loop::open_bounded(minimum(size, count - start), chunk), start, length};
  }

  [[nodiscard]] constexpr Value counter() const { return start_ + inner_.counter(); }
  [[nodiscard]] constexpr Value carry(Value first) const { return inner_.carry(outer_.carry(first)); }

  [[nodiscard]] constexpr Value row(Value array) const {
    if (!array.graph().require(array.rank() < max_rank, "with two levels, an input has at most 7 axes")) return array;
    const Dims row = part(array.dims(), 1);
    if (padded_length() != length_)
      array = embed(array, join({padded_length()}, row), Striding::identity(array.rank()));
    return inner_.row(outer_.row(reshape(array, join({outer_.scope().length, inner_.scope().length}, row))));
  }

  constexpr void close() const {
    const Values carries = inner_.carries();  // Closing adds those of the layers' state.
    inner_.close();
    inner_.scope().end->is_recomputed = true;
    for (const Value carry : carries) Loop::pass_on({carry.node->inputs[0]}, inner_.final(carry));
    outer_.close();
  }

  [[nodiscard]] constexpr Value final(Value carry) const { return outer_.final({carry.node->inputs[0]}); }

  [[nodiscard]] constexpr Value stacked(Value y) const {
    return narrow(reshape(outer_.stacked(inner_.stacked(y)), join({padded_length()}, y.dims())), 0, 0, length_);
  }

 private:
  constexpr ChunkedLoop(Loop outer, Loop inner, Value start, Extent length)
      : outer_(outer), inner_(inner), start_(start), length_(length) {}

  [[nodiscard]] constexpr Extent padded_length() const { return outer_.scope().length * inner_.scope().length; }

  Loop outer_;
  Loop inner_;
  Value start_;
  Extent length_;
};

}  // namespace statigrad::detail::ir
