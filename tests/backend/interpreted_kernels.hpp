#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include <statigrad/backend/host_call.hpp>
#include <statigrad/backend/random_stream.hpp>
#include <statigrad/ops/cross_entropy.hpp>
#include <statigrad/ops/cumsum.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/random.hpp>

#include "backend/interpreted_map.hpp"

// The ops that have no composite form, and so the least that a back end must bring.
namespace reference {

template <class T>
void run(ir::Count /*op*/, const detail::Launch& launch) {
  const auto [first, size] = launch.geometry<ir::CountGeometry>();
  for (Index i = 0; i < size; ++i) launch.operand<T>(0)[i] = static_cast<T>(first + i);
}

template <class T>
void run(ir::Cumsum /*op*/, const detail::Launch& launch) {
  const auto [outer, length, inner] = launch.geometry<ir::AxisGeometry>();
  T* sums = launch.operand<T>(1);
  for (Index i = 0; i < outer * length * inner; ++i) {
    sums[i] = launch.operand<T>(0)[i] + (i / inner % length > 0 ? sums[i - inner] : 0);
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
    double fraction = std::ldexp(detail::hash_words(position, key) >> 8U, -24);
    if (std::is_same_v<T, double>) fraction += std::ldexp(detail::hash_words(~position, key) >> 3U, -53);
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
