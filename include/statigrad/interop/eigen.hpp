#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include <statigrad/ops/permute.hpp>
#include <statigrad/ops/strided_leaf.hpp>
#include <statigrad/support/eigen.hpp>

// Eigen's dense types as operands: a vector has rank 1, and a matrix rank 2. An lvalue, a block or a map is read
// where it lies, and must outlive the expression. A temporary matrix, or an Eigen expression, is evaluated into a
// tensor.
namespace statigrad {
namespace detail {

template <class M>
concept EigenDense = std::is_base_of_v<Eigen::DenseBase<typename M::PlainObject>, typename M::PlainObject> &&
                     Element<typename M::Scalar>;

template <int Size>
constexpr auto eigen_extent() {
  if constexpr (Size == Eigen::Dynamic) {
    return dynamic;
  } else {
    return Size;
  }
}

template <class M, class T>
using EigenTensor =
    std::conditional_t<M::IsVectorAtCompileTime != 0, Tensor<T, eigen_extent<M::SizeAtCompileTime>()>,
                       Tensor<T, eigen_extent<M::RowsAtCompileTime>(), eigen_extent<M::ColsAtCompileTime>()>>;

/// The class that Eigen takes M for, as it takes a segment for a block, or a user's subclass for its matrix.
template <class M>
using EigenSelf = std::remove_cvref_t<decltype(std::declval<M&>().derived())>;

template <class M>
concept HasStridedMemory =
    (static_cast<unsigned>(M::Flags) & Eigen::DirectAccessBit) != 0 && requires(const M& matrix) { matrix.data(); };

/// The operand of a tensor that borrows the memory of an M, with its axes in the order of that memory.
template <class M>
auto eigen_operand(auto tensor) {
  constexpr bool has_no_gaps = (Eigen::internal::evaluator<EigenSelf<M>>::Flags & Eigen::LinearAccessBit) != 0;
  if constexpr (has_no_gaps && M::InnerStrideAtCompileTime == 1) {
    return tensor;
  } else {
    constexpr Index stride = M::InnerStrideAtCompileTime;
    return read_in_place<(stride == Eigen::Dynamic ? 0 : stride)>(std::move(tensor));
  }
}

}  // namespace detail

template <detail::EigenDense M>
struct DeepLearning<M> {
  using Data = detail::EigenTensor<M, typename M::Scalar>;
  using Delta = Data;
  static constexpr bool is_foreign = true;

  static auto borrow(auto& matrix) {
    static_assert(detail::HasStridedMemory<M>,
                  "this Eigen expression has no memory for predict_into to write into, or for grad to know it by");
    using View = detail::EigenTensor<M, std::remove_pointer_t<decltype(matrix.data())>>;
    if constexpr (View::rank == 1) {
      return View::borrow(matrix.data(), {matrix.size()}, typename View::Indices{matrix.innerStride()});
    } else {
      return View::borrow(matrix.data(), {matrix.rows(), matrix.cols()}, {matrix.rowStride(), matrix.colStride()});
    }
  }

  template <class X>
  static auto forward(X&& matrix) {
    using Self = detail::EigenSelf<M>;
    const M& source = matrix;  // Eigen 5 cannot compile the other data() of some views of constants.
    // A Ref to const may hold a copy of what it was made from.
    constexpr bool owns_memory =
        std::is_base_of_v<Eigen::PlainObjectBase<Self>, M> || std::is_base_of_v<Eigen::RefBase<Self>, M>;
    if constexpr (!detail::HasStridedMemory<M>) {
      return DeepLearning<typename M::PlainObject>::forward(typename M::PlainObject(source));
    } else if constexpr (owns_memory && !std::is_lvalue_reference_v<X>) {
      return borrow(source).clone();
    } else if constexpr (Data::rank == 2 && M::IsRowMajor == 0) {
      // Column by column is the transpose in C order, and a program reads a transpose in place.
      return statigrad::transpose(detail::eigen_operand<M>(borrow(source).template permute<1, 0>()));
    } else {
      return detail::eigen_operand<M>(borrow(source));
    }
  }
};

/// An Eigen::Map of a tensor of rank 1 or 2, with its strides. It is valid for as long as the tensor's elements are.
template <class T, auto... E>
  requires(sizeof...(E) == 1 || sizeof...(E) == 2)
auto as_eigen(const Tensor<T, E...>& tensor) {
  // Eigen puts what it computes from a matrix of constant size on the stack, and refuses a large one.
  constexpr Index bytes = (Index{sizeof(T)} * ... * std::max<Index>(detail::static_extent(E), 1));
  constexpr bool is_large = EIGEN_STACK_ALLOCATION_LIMIT > 0 && bytes > EIGEN_STACK_ALLOCATION_LIMIT;
  constexpr int extents[] = {(detail::static_extent(E) == detail::unknown || (is_large && detail::static_extent(E) != 1)
                                  ? Eigen::Dynamic
                                  : static_cast<int>(detail::static_extent(E)))...,
                             1};
  using Matrix = Eigen::Matrix<std::remove_const_t<T>, extents[0], extents[1]>;
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const Index down = tensor.strides().front();
  const Index across = tensor.strides().back();
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Matrix, Matrix>, Eigen::Unaligned, Strides>(
      tensor.data(), tensor.extent(0), sizeof...(E) == 2 ? tensor.shape().back() : 1,
      Matrix::IsRowMajor ? Strides(down, across) : Strides(across, down));
}

}  // namespace statigrad
