#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/arg_extreme.hpp>
#include <statigrad/backend/cpu/conv/convolution.hpp>
#include <statigrad/backend/cpu/few_queries.hpp>
#include <statigrad/backend/cpu/lookup.hpp>
#include <statigrad/backend/cpu/matmul/long_product.hpp>
#include <statigrad/backend/cpu/matmul/widening_product.hpp>
#include <statigrad/backend/cpu/pooling.hpp>
#include <statigrad/backend/cpu/random.hpp>
#include <statigrad/backend/cpu/recurrence.hpp>
#include <statigrad/backend/cpu/resample.hpp>
#include <statigrad/backend/cpu/running_sum.hpp>
#include <statigrad/backend/cpu/sorting.hpp>
#include <statigrad/backend/host_call.hpp>
#include <statigrad/ops/argmax.hpp>
#include <statigrad/ops/attention.hpp>
#include <statigrad/ops/cache.hpp>
#include <statigrad/ops/convolution.hpp>
#include <statigrad/ops/cross_entropy.hpp>
#include <statigrad/ops/cumsum.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/matmul_panels.hpp>
#include <statigrad/ops/max_pool.hpp>
#include <statigrad/ops/product.hpp>
#include <statigrad/ops/random.hpp>
#include <statigrad/ops/resample.hpp>
#include <statigrad/ops/sorting.hpp>
#include <statigrad/ops/widening.hpp>

#define STATIGRAD_KERNELS "op_kernels.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Joins each op that emits a kernel step with the CPU's code for it. Those of fft/ and linalg/ are joined there.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Has `run<T, Known...>(launch, finish)`. `Known` are the step's sizes, with `unknown` for those that are no
/// constants, and for the rows of a step that divides. A kernel calls `finish` if its op has told the lowering the
/// length of a row.
template <class Op>
struct KernelOf;

template <>
struct KernelOf<ir::MatMul> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish finish) {
    constexpr MatmulShape known = known_of_pieces(known_geometry<ir::MatmulGeometry, Known...>());
    MatmulShape shape = launch.geometry_with<ir::MatmulGeometry, Known...>();
    if constexpr (known.k == unknown) {
      shape.k = launch.geometry<ir::MatmulGeometry>().k;
      if (shape.k > longest_product) return multiply_long<T>(run<T, Known...>, launch, finish);
    }
    matmul<T, known>(shape, launch.operand<T>(0), launch.operand<T>(1), launch.operand<T>(2), finish);
  }
};

template <>
struct KernelOf<ir::PackPanels> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    const Index* sizes = launch.sizes;
    pack_panels<T>({launch.operand<T>(0), sizes[0], sizes[1], sizes[2], sizes[3]}, launch.operand<T>(1));
  }
};

template <class Narrow>
struct KernelOf<ir::Widen<Narrow>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    widen(launch.operand<Narrow>(0), launch.geometry<ir::CountGeometry>().size, launch.operand<T>(1));
  }
};

template <class Narrow>
struct KernelOf<ir::WideningMatMul<Narrow>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    multiply_widening(launch.geometry<ir::MatmulGeometry>(), launch.operand<T>(0), launch.operand<Narrow>(1),
                      launch.operand<T>(2));
  }
};

template <ir::Side S>
struct KernelOf<ir::Convolution<S>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, [[maybe_unused]] Finish finish) {
    constexpr ConvShape known = ConvShape::of(known_geometry<ir::ConvolutionGeometry, Known...>());
    const ConvShape shape = ConvShape::of(launch.geometry_with<ir::ConvolutionGeometry, Known...>());
    const T* first = launch.operand<T>(0);
    const T* second = launch.operand<T>(1);
    T* result = launch.operand<T>(2);
    if constexpr (S == ir::Side::y) {
      convolve<T, known>(shape, first, second, result, finish);
    } else if constexpr (S == ir::Side::x) {
      convolve_input_gradient<T, known>(shape, second, first, result, finish);
    } else {
      convolve_weight_gradient<T, known>(shape, first, second, result);
    }
  }
};

template <ir::PoolStep S>
struct KernelOf<ir::MaxPool<S>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, [[maybe_unused]] Finish finish) {
    constexpr PoolShape known = known_geometry<ir::WindowGeometry, Known...>();
    const PoolShape shape = launch.geometry_with<ir::WindowGeometry, Known...>();
    if constexpr (S == ir::PoolStep::maximum) {
      max_pool<T, known>(shape, launch.operand<T>(0), launch.operand<T>(1));
    } else if constexpr (S == ir::PoolStep::spread) {
      max_pool_spread<T, known>(shape, launch.operand<T>(0), launch.operand<T>(1), launch.operand<T>(2), finish);
    } else {
      max_pool_select<T, known>(shape, launch.operand<T>(0), launch.operand<T>(1), launch.operand<T>(2));
    }
  }
};

template <bool IsTransposed>
struct KernelOf<ir::Resample<IsTransposed>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    const auto [window, method, source_pitch, result_pitch] = launch.geometry<ir::ResampleGeometry>();
    const Resampler<T, known_geometry<ir::ResampleGeometry, Known...>().window.in_channels> resampler(
        {window.batch, window.in_channels, window.depth, window.height, window.width, static_cast<Resampling>(method),
         source_pitch, result_pitch},
        IsTransposed);
    resampler.run(launch.operand<T>(0), launch.operand<T>(1));
  }
};

template <class Op, class T>
AttentionInputs<T> attention_inputs(const Launch& launch) {
  return {launch.operand<T>(Op::query), launch.operand<T>(Op::key), launch.operand<T>(Op::value),
          Op::has_bias ? launch.operand<T>(Op::bias) : nullptr, *launch.operand<T>(Op::scale)};
}

template <class Op, class T>
auto attention_dropout([[maybe_unused]] const Launch& launch) {
  if constexpr (Op::has_dropout) {
    return WeightDropout<T>{*launch.operand<T>(Op::rate), *launch.operand<std::uint64_t>(Op::stream)};
  } else {
    return NoDropout{};
  }
}

template <bool HasBias, bool HasDropout>
struct KernelOf<ir::Attention<HasBias, HasDropout>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    using Op = ir::Attention<HasBias, HasDropout>;
    constexpr Index queries = known_geometry<ir::AttentionGeometry, Known...>().queries;
    const AttentionShape shape = launch.geometry<ir::AttentionGeometry>();
    const AttentionInputs<T> inputs = attention_inputs<Op, T>(launch);
    T* const output = launch.operand<T>(Op::input_count);
    if constexpr (!HasDropout && (queries == unknown || queries <= few_queries<T>)) {
      if (shape.queries <= few_queries<T>) return attend_by_query(shape, inputs, output);
    }
    if constexpr (HasDropout || queries == unknown || queries > few_queries<T>)
      attend(shape, inputs, output, attention_dropout<Op, T>(launch));
  }
};

template <bool HasBias, bool HasDropout>
struct KernelOf<ir::AttentionBackward<HasBias, HasDropout>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    using Op = ir::AttentionBackward<HasBias, HasDropout>;
    constexpr Index queries = known_geometry<ir::AttentionGeometry, Known...>().queries;
    const AttentionShape shape = launch.geometry<ir::AttentionGeometry>();
    const auto gradient = [&](int input) { return launch.operand<T>(Op::input_count + input); };
    const auto call = [&](auto* kernel, const auto&... dropout) {
      kernel(shape, attention_inputs<Op, T>(launch), launch.operand<T>(Op::incoming), gradient(Op::query),
             gradient(Op::key), gradient(Op::value), dropout...);
    };
    if constexpr (!HasDropout && (queries == unknown || queries <= few_queries<T>)) {
      if (shape.queries <= few_queries<T>) return call(attend_backward_by_query<T>);
    }
    if constexpr (HasDropout || queries == unknown || queries > few_queries<T>) {
      auto dropout = attention_dropout<Op, T>(launch);
      call(attend_backward<T, decltype(dropout)>, dropout);
    }
  }
};

template <bool IsMax>
struct KernelOf<ir::ArgExtreme<IsMax>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    arg_extreme<IsMax>(launch.geometry<ir::AxisGeometry>(), launch.operand<T>(0), launch.operand<Index>(1));
  }
};

template <>
struct KernelOf<ir::Cumsum> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    const auto [outer, length, inner] = launch.geometry<ir::AxisGeometry>();
    running_sum(outer, length, inner, launch.operand<T>(0), launch.operand<T>(1));
  }
};

template <bool HasTerms, bool IsReversed>
struct KernelOf<ir::Recurrence<HasTerms, IsReversed>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    recur<HasTerms, IsReversed>(launch.geometry<ir::AxisGeometry>(), launch.operand<T>(0),
                                HasTerms ? launch.operand<T>(1) : nullptr, launch.operand<T>(HasTerms ? 2 : 1));
  }
};

template <bool IsDescending>
struct KernelOf<ir::Ranking<IsDescending>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    rank_elements<IsDescending>(launch.geometry<ir::LookupGeometry>(), launch.operand<T>(0), launch.operand<Index>(1));
  }
};

template <bool IsRight>
struct KernelOf<ir::Search<IsRight>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    search_sorted<IsRight>(launch.geometry<ir::SearchGeometry>(), launch.operand<T>(0), launch.operand<T>(1),
                           launch.operand<Index>(2));
  }
};

template <Text Name, bool Takes>
struct KernelOf<ir::Lookup<Name, Takes>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    constexpr auto known = known_geometry<ir::LookupGeometry, Known...>();
    const auto geometry = launch.geometry<ir::LookupGeometry>();
    const Index* indices = launch.operand<Index>(1);
    for (Index i = 0; i < geometry.index_count(); ++i) {
      if (indices[i] < 0 || indices[i] >= geometry.length)
        ir::Lookup<Name, Takes>::refuse(indices[i], launch.first_row * geometry.indices_per_row(known.outer == 1) + i,
                                        geometry.length);
    }
    look_up<Takes, known.inner, known.is_per_element != 0>(geometry, launch.operand<T>(0), indices,
                                                           launch.operand<T>(2));
  }
};

template <class Op>
struct KernelOf<ir::CheckedOffsets<Op>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    const auto geometry = launch.geometry<ir::OffsetGeometry>();
    const T* indices = launch.operand<T>(0);
    const Index bad = find_offsets(geometry, indices, launch.operand<T>(1));
    if (bad < geometry.count) Op::refuse(indices[bad], launch.first_row + bad, geometry.length);
  }
};

template <>
struct KernelOf<ir::Count> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    const auto [first, size] = launch.geometry<ir::CountGeometry>();
    for (Index i = 0; i < size; ++i) launch.operand<T>(0)[i] = static_cast<T>(first + i);
  }
};

template <>
struct KernelOf<ir::CountWritten> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    *launch.operand<T>(2) = launch.sizes[0];
  }
};

template <>
struct KernelOf<ir::CheckedLabels> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    const auto [size, classes, ignored] = launch.geometry<ir::LabelGeometry>();
    for (Index i = 0; i < size; ++i) {
      const Index label = launch.operand<Index>(0)[i];
      if (label != ignored && (label < 0 || label >= classes)) ir::CheckedLabels::refuse(label, i, classes);
      launch.operand<T>(1)[i] = static_cast<T>(label == ignored ? -1 : label);
    }
  }
};

template <>
struct KernelOf<ir::Draw> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    const auto draw = launch.geometry<ir::DrawGeometry>();
    fill_uniform(launch.operand<T>(static_cast<int>(draw.keys)), launch.first_row, draw.size, key_of(draw, launch));
  }
};

template <>
struct KernelOf<ir::StreamKey> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    const auto draw = launch.geometry<ir::DrawGeometry>();
    *launch.operand<std::uint64_t>(static_cast<int>(draw.keys)) = key_of(draw, launch);
  }
};

template <>
struct KernelOf<ir::DropoutScale> {
  template <class T>
  static void run(const Launch& launch, Finish /*finish*/) {
    const T p = *launch.operand<T>(0);
    if (!(p >= 0 && p <= 1)) ir::DropoutScale::refuse(p);
    *launch.operand<T>(1) = p < 1 ? 1 / (1 - p) : 0;
  }
};

template <class Rules, class... A>
struct KernelOf<UserKernel<Rules, A...>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    const HostMode mode;
    HostCall<Rules, A...>::template run<T>(launch);
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
