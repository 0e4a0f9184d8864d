#pragma once

#include <type_traits>

#include <statigrad/model/flat.hpp>
#include <statigrad/model/model.hpp>
#include <statigrad/support/eigen.hpp>

// A model's weights as one Eigen vector, for an optimiser of the user's own.
namespace statigrad {
namespace detail {

/// double if any of the leaves that would be trained holds doubles, and otherwise float.
template <class M, class... L>
auto widest_element(boost::mp11::mp_list<L...> /*leaves*/) -> std::conditional_t<
    (((L::role == Role::weight || trains_data<M>) && std::is_same_v<typename L::value_type, double>) || ...), double,
    float>;

template <class M>
Index parameter_count(const M& model) {
  require_trainable<M>();
  Index count = 0;
  for (const Block* weight : trained_of(model)) {
    if (weight == nullptr) continue;
    require_sizes(*weight);
    count += weight->size;
  }
  return count;
}

}  // namespace detail

/// The weights of a model, or of its gradient, one after another in a new Eigen vector. A tied weight comes once. The
/// elements are doubles if any weight's are.
template <detail::Model M>
auto parameters_to_vector(const M& model) {
  using Real = decltype(detail::widest_element<M>(detail::LeavesOf<M>{}));
  Eigen::Matrix<Real, Eigen::Dynamic, 1> vector(detail::parameter_count(model));
  Real* next = vector.data();
  for (const detail::Block* weight : detail::trained_of(model)) {
    if (weight != nullptr) next = detail::copy_to_flat(*weight, next);
  }
  return vector;
}

/// Copies an Eigen vector, or an expression of one, into a model's weights, in the order of `parameters_to_vector`.
template <class Vector, detail::Model M>
void vector_to_parameters(const Eigen::DenseBase<Vector>& vector, M& model) {
  static_assert(!std::is_const_v<M>, "vector_to_parameters: the model is const");
  static_assert(Vector::IsVectorAtCompileTime != 0, "vector_to_parameters: give a vector, and not a matrix");
  if (const Index count = detail::parameter_count(model); vector.size() != count)
    detail::fail("vector_to_parameters: the model has ", count, " parameters, but the vector has ", vector.size());
  // A vector is read in place. An expression, which may read the weights, is evaluated before any of them changes.
  const auto& values = vector.derived().eval();
  const auto* next = values.data();
  for (const detail::Block* weight : detail::trained_of(model)) {
    if (weight != nullptr) next = detail::copy_from_flat(next, *weight);
  }
}

}  // namespace statigrad
