#pragma once

#include <string_view>

#include <statigrad/backend/gpu/text/fourier.hpp>
#include <statigrad/backend/gpu/text/lookup.hpp>
#include <statigrad/backend/gpu/text/random.hpp>
#include <statigrad/backend/gpu/text/resample.hpp>
#include <statigrad/backend/gpu/text/sequences.hpp>
#include <statigrad/backend/gpu/text/widening.hpp>
#include <statigrad/backend/gpu/text/window.hpp>
#include <statigrad/ops/argmax.hpp>
#include <statigrad/ops/cross_entropy.hpp>
#include <statigrad/ops/cumsum.hpp>
#include <statigrad/ops/fourier.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/product.hpp>
#include <statigrad/ops/random.hpp>
#include <statigrad/ops/resample.hpp>
#include <statigrad/ops/sorting.hpp>
#include <statigrad/ops/widening.hpp>

// Joins each op that emits a kernel step with the writer of its text. A step of any other op runs on the host.
namespace statigrad::detail::gpu {

/// These fused ops become products and maps.
constexpr bool has_kernel(const ir::Node& node) {
  return !std::string_view(node.kind->name).starts_with("attention") && !ir::is<ir::ArgExtreme<false>>(&node) &&
         !ir::is<ir::ArgExtreme<true>>(&node);
}

inline Starter write(ir::MatMul /*op*/, const StepSpec& step) { return write_matmul(step); }
inline Starter write(ir::Count /*op*/, const StepSpec& step) { return write_count(step); }
inline Starter write(ir::Cumsum /*op*/, const StepSpec& step) { return write_cumsum(step); }
inline Starter write(ir::CheckedLabels /*op*/, const StepSpec& step) { return write_checked_labels(step); }
inline Starter write(ir::Draw /*op*/, const StepSpec& step) { return write_draw(step); }
inline Starter write(ir::DropoutScale /*op*/, const StepSpec& step) { return write_dropout_scale(step); }

template <class Narrow>
Starter write(ir::Widen<Narrow> /*op*/, const StepSpec& step) {
  return write_widening(step, std::same_as<Narrow, float16>);
}

template <ir::Side S>
Starter write(ir::Convolution<S> /*op*/, const StepSpec& step) {
  return write_convolution(step, S);
}

template <ir::PoolStep S>
Starter write(ir::MaxPool<S> /*op*/, const StepSpec& step) {
  return write_max_pool(step, S);
}

template <bool IsTransposed>
Starter write(ir::Resample<IsTransposed> /*op*/, const StepSpec& step) {
  return write_resample(step, IsTransposed);
}

template <bool HasTerms, bool IsReversed>
Starter write(ir::Recurrence<HasTerms, IsReversed> /*op*/, const StepSpec& step) {
  return write_recurrence(step, HasTerms, IsReversed);
}

template <bool IsDescending>
Starter write(ir::Ranking<IsDescending> /*op*/, const StepSpec& step) {
  return write_ranking(step, IsDescending);
}

template <bool IsRight>
Starter write(ir::Search<IsRight> /*op*/, const StepSpec& step) {
  return write_search(step, IsRight);
}

template <Text Name, bool Takes>
Starter write(ir::Lookup<Name, Takes> /*op*/, const StepSpec& step) {
  return Takes ? write_gather(step) : write_scatter(step);
}

template <ir::RealSide Side>
Starter write(ir::Fourier<Side> /*op*/, const StepSpec& step) {
  return write_fourier(step, Side);
}

}  // namespace statigrad::detail::gpu
