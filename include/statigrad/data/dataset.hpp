#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <span>
#include <tuple>
#include <type_traits>

#include <statigrad/tensor/tensor.hpp>

// Datasets, and how some of their samples become a batch.
namespace statigrad {
namespace detail {

template <class T, auto... E>
using BatchOf = Tensor<std::remove_const_t<T>, dim<"batch">, normalize(E)...>;

/// Uninitialised room for `count` samples of this shape.
inline Handle allocate_batch(DType dtype, Index count, Extents sample) {
  Index extents[max_rank + 1]{count};
  std::copy_n(sample.values, sample.count, extents + 1);
  return Handle::allocate(dtype, {extents, sample.count + 1});
}

/// Some rows of a packed array.
[[gnu::noinline]] Handle gather_rows(const Block& all, const auto& rows) {
  Handle batch = allocate_batch(all.dtype, static_cast<Index>(rows.size()), {all.extents + 1, all.rank - 1});
  const std::size_t row_bytes = batch->bytes() / rows.size();
  auto* out = static_cast<std::byte*>(batch->data());
  const auto* elements = static_cast<const std::byte*>(all.data());
  for (std::size_t i = 0; i < rows.size() && row_bytes > 0; ++i) {
    const std::size_t offset = static_cast<std::size_t>(rows[i]) * row_bytes;
    std::memcpy(out + i * row_bytes, elements + offset, row_bytes);
  }
  return batch;
}

template <class T, auto Samples, auto... E>
auto gather_samples(const Tensor<T, Samples, E...>& all, std::span<const Index> rows) {
  return Access::wrap<BatchOf<T, E...>>(gather_rows(*Access::handle(all), rows));
}

}  // namespace detail

/// Tensors whose first axis counts the same samples. Contiguous ones are shared, not copied.
template <class... Tensors>
class TensorDataset {
  static_assert(sizeof...(Tensors) > 0 && ((Tensors::rank > 0) && ...),
                "TensorDataset: give tensors whose first axis counts the samples");

 public:
  explicit TensorDataset(const Tensors&... tensors) : handle_(tensors.contiguous()...) {
    for (const Index count : {tensors.extent(0)...}) {
      if (count != size()) {
        detail::fail("TensorDataset: the tensors must have equally many samples; got ", size(), " and ", count);
      }
    }
  }

  [[nodiscard]] Index size() const { return std::get<0>(handle_).extent(0); }

 private:
  friend detail::Access;

  std::tuple<Tensors...> handle_;
};

namespace detail {

/// The user's own: `dataset[i]` gives a tensor, a number, or a tuple or pair of them.
template <class D>
concept SampleDataset = requires(D& dataset) {
  { dataset.size() } -> std::integral;
  dataset[dataset.size()];
};

template <class... Tensors>
auto collate(const TensorDataset<Tensors...>& dataset, std::span<const Index> samples) {
  return std::apply([&](const Tensors&... all) { return std::tuple(gather_samples(all, samples)...); },
                    Access::handle(dataset));
}

template <class T, auto... E>
auto batch_for(const Tensor<T, E...>& part, Index count) {
  return Access::wrap<BatchOf<T, E...>>(allocate_batch(dtype_of<T>, count, Access::handle(part)->shape()));
}
template <Element T>
auto batch_for(T /*part*/, Index count) {
  return Access::wrap<BatchOf<T>>(allocate_batch(dtype_of<T>, count, {nullptr, 0}));
}

[[gnu::noinline]] inline void put_row(const Block& batch, Index row, const Block& part) {
  if (!std::equal(part.extents, part.extents + part.rank, batch.extents + 1)) {
    fail("DataLoader: the samples of a batch must have one shape; got ", Extents{batch.extents + 1, part.rank}, " and ",
         part.shape());
  }
  copy_elements(part,
                packed_like(part, static_cast<std::byte*>(batch.data()) + row * static_cast<Index>(part.bytes())));
}

template <class Part>
void put_sample(const auto& batch, Index row, const Part& part) {
  if constexpr (Element<Part>) {
    batch.data()[row] = part;
  } else {
    put_row(*Access::handle(batch), row, *Access::handle(part));
  }
}

template <class Sample>
auto parts_of(const Sample& sample) {
  if constexpr (requires { std::tuple_size<Sample>::value; }) {
    return sample;
  } else {
    return std::tuple(sample);
  }
}

template <SampleDataset D>
auto collate(D& dataset, std::span<const Index> samples) {
  const auto read = [&](Index row) {
    return parts_of(dataset[static_cast<decltype(dataset.size())>(samples[static_cast<std::size_t>(row)])]);
  };
  const auto count = static_cast<Index>(samples.size());
  const auto first = read(0);
  auto batch = std::apply([&](const auto&... part) { return std::tuple(batch_for(part, count)...); }, first);
  const auto put = [&]<std::size_t... I>(Index row, const auto& sample, std::index_sequence<I...>) {
    (put_sample(std::get<I>(batch), row, std::get<I>(sample)), ...);
  };
  constexpr std::make_index_sequence<std::tuple_size_v<decltype(batch)>> parts;
  put(0, first, parts);
  for (Index row = 1; row < count; ++row) put(row, read(row), parts);
  return batch;
}

}  // namespace detail

/// A TensorDataset, or a type with `size()` and an `operator[]` that gives a tensor, a number, or a tuple of them.
template <class D>
concept Dataset = requires(D& dataset, std::span<const Index> samples) { detail::collate(dataset, samples); };

}  // namespace statigrad
