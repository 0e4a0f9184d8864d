#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <type_traits>
#include <vector>

#include <statigrad/backend/host_call.hpp>
#include <statigrad/backend/random_stream.hpp>
#include <statigrad/ops/cross_entropy.hpp>
#include <statigrad/ops/cumsum.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/product.hpp>
#include <statigrad/ops/random.hpp>
#include <statigrad/ops/sorting.hpp>

#include "backend/interpreted_map.hpp"

// The ops that have no composite form, but for those of linalg.hpp, and so the least that a back end must bring.
namespace reference {

template <class T>
void run(ir::Count /*op*/, const detail::Launch& launch) {
  const auto [first, size] = launch.geometry<ir::CountGeometry>();
  for (Index i = 0; i < size; ++i) launch.operand<T>(0)[i] = static_cast<T>(first + i);
}

template <class T, class Narrow>
void run(ir::Widen<Narrow> /*op*/, const detail::Launch& launch) {
  std::copy_n(launch.operand<Narrow>(0), launch.geometry<ir::CountGeometry>().size, launch.operand<T>(1));
}

template <class T>
void run(ir::Cumsum /*op*/, const detail::Launch& launch) {
  const auto [outer, length, inner] = launch.geometry<ir::AxisGeometry>();
  T* sums = launch.operand<T>(1);
  for (Index i = 0; i < outer * length * inner; ++i) {
    sums[i] = launch.operand<T>(0)[i] + (i / inner % length > 0 ? sums[i - inner] : 0);
  }
}

template <class T, bool HasTerms, bool IsReversed>
void run(ir::Recurrence<HasTerms, IsReversed> /*op*/, const detail::Launch& launch) {
  const auto [outer, length, inner] = launch.geometry<ir::AxisGeometry>();
  const Index size = outer * length * inner;
  T* states = launch.operand<T>(HasTerms ? 2 : 1);
  for (Index done = 0; done < size; ++done) {
    const Index i = IsReversed ? size - 1 - done : done;
    const Index last = IsReversed ? i + inner : i - inner;
    if (done / inner % length == 0) {
      states[i] = HasTerms ? 0 : 1;
    } else {
      states[i] = states[last] * launch.operand<T>(0)[last] + (HasTerms ? launch.operand<T>(1)[last] : 0);
    }
  }
}

/// NaN lies above all numbers.
bool is_below(auto a, auto b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

template <class T, bool IsDescending>
void run(ir::Ranking<IsDescending> /*op*/, const detail::Launch& launch) {
  const auto shape = launch.geometry<ir::LookupGeometry>();
  std::vector<Index> order(static_cast<std::size_t>(shape.length));
  for (Index row = 0; row < shape.outer * shape.inner; ++row) {
    const auto offset = [&](Index length, Index i) {
      return (row / shape.inner * length + i) * shape.inner + row % shape.inner;
    };
    const auto element = [&](Index i) { return launch.operand<T>(0)[offset(shape.length, i)]; };
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](Index a, Index b) {
      if (is_below(element(a), element(b))) return !IsDescending;
      return is_below(element(b), element(a)) ? IsDescending : a < b;
    });
    for (Index i = 0; i < shape.count; ++i) launch.operand<Index>(1)[offset(shape.count, i)] = order.data()[i];
  }
}

template <class T, bool IsRight>
void run(ir::Search<IsRight> /*op*/, const detail::Launch& launch) {
  const auto [rows, count, length, stride] = launch.geometry<ir::SearchGeometry>();
  for (Index i = 0; i < rows * count; ++i) {
    const T* sequence = launch.operand<T>(0) + i / count * stride;
    const T value = launch.operand<T>(1)[i];
    launch.operand<Index>(2)[i] = std::count_if(sequence, sequence + length, [&](T element) {
      return IsRight ? !is_below(value, element) : is_below(element, value);
    });
  }
}

template <class T, detail::Text Name, bool Takes>
void run(ir::Lookup<Name, Takes> op, const detail::Launch& launch) {
  const auto geometry = launch.geometry<ir::LookupGeometry>();
  const auto [outer, length, count, inner, is_per_element] = geometry;
  const Index* indices = launch.operand<Index>(1);
  for (Index i = 0; i < geometry.index_count(); ++i) {
    if (indices[i] < 0 || indices[i] >= length) op.refuse(indices[i], i, length);
  }
  const T* source = launch.operand<T>(0);
  T* target = launch.operand<T>(2);
  if (!Takes) std::fill_n(target, outer * length * inner, T{});
  for (Index pick = 0; pick < outer * count * inner; ++pick) {
    const Index row = indices[is_per_element != 0 ? pick : pick / inner % count];
    const Index entry = (pick / inner / count * length + row) * inner + pick % inner;
    target[Takes ? pick : entry] = Takes ? source[entry] : static_cast<T>(target[entry] + source[pick]);
  }
}

template <class T>
void run(ir::CheckedLabels /*op*/, const detail::Launch& launch) {
  const auto [size, classes, ignored] = launch.geometry<ir::LabelGeometry>();
  for (Index i = 0; i < size; ++i) {
    const Index label = launch.operand<Index>(0)[i];
    const bool is_class = label >= 0 && label < classes;
    if (!is_class && label != ignored) ir::CheckedLabels::refuse(label, i, classes);
    launch.operand<T>(1)[i] = label == ignored ? T{-1} : static_cast<T>(label);
  }
}

template <class T>
void run(ir::Draw /*op*/, const detail::Launch& launch) {
  const auto draw = launch.geometry<ir::DrawGeometry>();
  for (Index i = 0; i < draw.size; ++i) {
    const std::uint64_t key = detail::fold_in(detail::key_of(draw, launch), i / detail::random_block);
    const auto position = static_cast<std::uint32_t>(i % detail::random_block);
    const auto hashed = [key](std::uint32_t word) {
      detail::hash_in_place(word, key);
      return word;
    };
    double fraction = std::ldexp(hashed(position) >> 8U, -24);
    if (std::is_same_v<T, double>) fraction += std::ldexp(hashed(~position) >> 3U, -53);
    launch.operand<T>(static_cast<int>(draw.keys))[i] = static_cast<T>(fraction);
  }
}

template <class T>
void run(ir::DropoutScale /*op*/, const detail::Launch& launch) {
  const T rate = *launch.operand<T>(0);
  if (std::isnan(rate) || rate < 0 || rate > 1) ir::DropoutScale::refuse(rate);
  *launch.operand<T>(1) = rate == 1 ? 0 : 1 / (1 - rate);
}

template <class T, class Rules, class... A>
void run(detail::UserKernel<Rules, A...> /*op*/, const detail::Launch& launch) {
  detail::HostCall<Rules, A...>::template run<T>(launch);
}

}  // namespace reference
