#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <type_traits>

#include <dlpack/dlpack.h>

#include <statigrad/model/members.hpp>
#include <statigrad/tensor/tensor.hpp>

namespace statigrad {
namespace detail::dlpack {

/// DLManagedTensor, or from DLPack 1.0 on, DLManagedTensorVersioned.
template <class M>
concept Managed = requires(M* managed) {
  managed->dl_tensor;
  managed->deleter(managed);
};

template <class M>
concept Versioned = requires(M* managed) { managed->version.major; };

// Older headers lack these.
inline constexpr std::uint8_t bool_code = 6;
inline constexpr std::uint64_t read_only_flag = 1;

inline DLDataType type_of(DType dtype) {
  const int code = visit_dtype(dtype, []<class T>(std::type_identity<T>) -> int {
    if constexpr (std::is_same_v<T, bool>) return bool_code;
    if constexpr (std::is_integral_v<T>) return std::is_signed_v<T> ? kDLInt : kDLUInt;
    return std::is_same_v<T, bfloat16> ? kDLBfloat : kDLFloat;
  });
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

[[gnu::cold]] inline Handle view_of(const DLTensor& given, DType dtype, bool (*accepts)(Extents), const char* wanted) {
  if (given.device.device_type != kDLCPU && given.device.device_type != kDLCUDAHost)
    fail("from_dlpack: the tensor is on a device of type ", int{given.device.device_type},
         "; move it to the host first");
  const DLDataType own = type_of(dtype);
  if (given.dtype.code != own.code || given.dtype.bits != own.bits || given.dtype.lanes != 1) {
    constexpr const char* kinds[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool", "other"};
    fail("from_dlpack: the elements are ", given.dtype.lanes != 1 ? "vectors of " : "",
         kinds[std::min<int>(given.dtype.code, 7)], int{given.dtype.bits}, ", but ", name_of(dtype), " was asked for");
  }
  if (given.ndim < 0 || given.ndim > max_rank)
    fail("from_dlpack: the tensor has ", given.ndim, " axes; the limit is ", max_rank);
  Index extents[max_rank]{};
  Index strides[max_rank]{};
  std::copy_n(given.shape, given.ndim, extents);
  const Extents shape{extents, given.ndim};
  if (!accepts(shape)) fail("from_dlpack: the shape is ", shape, ", but ", wanted, " was asked for");
  default_strides(extents, given.ndim, Order::c, strides);
  if (given.strides != nullptr) std::copy_n(given.strides, given.ndim, strides);
  const char* const first = given.data != nullptr ? static_cast<const char*>(given.data) + given.byte_offset : nullptr;
  if (std::bit_cast<Index>(first) % size_of(dtype) != 0)
    fail("from_dlpack: the elements are not aligned; copy them first");
  return Handle::view(dtype, first, shape, strides, {});
}

template <Managed M>
struct Borrowed : Loan {
  M* managed;

  static void give_back(Loan* loan) noexcept {
    const std::unique_ptr<Borrowed> own(static_cast<Borrowed*>(loan));
    if (own->managed->deleter != nullptr) own->managed->deleter(own->managed);
  }
};

template <Managed M>
struct Lent {
  M managed{};
  Handle handle;
  std::int64_t extents[max_rank]{};
  std::int64_t strides[max_rank]{};
};

}  // namespace detail::dlpack

/// A view of another library's tensor, which must outlive it and every expression that uses it.
template <class TensorType>
[[nodiscard]] TensorType from_dlpack(const DLTensor& tensor) {
  using S = typename TensorType::Shape;
  constexpr detail::DType dtype = detail::dtype_of<typename TensorType::value_type>;
  return detail::Access::wrap<TensorType>(
      detail::dlpack::view_of(tensor, dtype, detail::fits<S>, detail::shape_text<S>.data()));
}

/// Takes over a managed tensor, whose deleter is called when its last view is gone. If this throws, it stays the
/// caller's.
template <class TensorType, detail::dlpack::Managed M>
[[nodiscard]] TensorType from_dlpack(M* managed) {
  using namespace detail::dlpack;
  if (managed == nullptr) detail::fail("from_dlpack: the pointer is null");
  if constexpr (Versioned<M>) {
    constexpr bool is_const = std::is_const_v<std::remove_pointer_t<decltype(std::declval<TensorType>().data())>>;
    if (managed->version.major != 1)
      detail::fail("from_dlpack: version ", Index{managed->version.major}, " is not supported");
    if ((managed->flags & read_only_flag) != 0 && !is_const)
      detail::fail("from_dlpack: the tensor is read-only; ask for const elements");
  }
  TensorType view = from_dlpack<TensorType>(managed->dl_tensor);
  detail::Access::handle(view)->loan = new Borrowed<M>{{Borrowed<M>::give_back}, managed};
  return view;
}

/// Shares the elements of a tensor or a weight, which stay alive until the result's deleter is called.
template <detail::dlpack::Managed M = DLManagedTensor, detail::Leaf X>
[[nodiscard]] M* to_dlpack(const X& tensor) {
  using namespace detail::dlpack;
  constexpr bool is_const = std::is_const_v<std::remove_pointer_t<decltype(std::declval<X&>().data())>>;
  static_assert(!is_const || Versioned<M>,
                "to_dlpack: only a DLManagedTensorVersioned can say that elements are const");
  auto lent = std::make_unique<Lent<M>>(Lent<M>{{}, detail::Access::handle(tensor)});
  const detail::Block& block = *lent->handle;
  std::copy_n(block.extents, block.rank, lent->extents);
  std::copy_n(block.strides, block.rank, lent->strides);
  M& managed = lent->managed;
  managed.dl_tensor = {block.data(), {kDLCPU, 0}, block.rank, type_of(block.dtype), lent->extents, lent->strides, 0};
  managed.deleter = [](M* own) { delete static_cast<Lent<M>*>(own->manager_ctx); };
  if constexpr (Versioned<M>) {
    managed.version = {1, 0};
    managed.flags = is_const ? read_only_flag : 0;
  }
  managed.manager_ctx = lent.release();
  return &managed;
}

}  // namespace statigrad
