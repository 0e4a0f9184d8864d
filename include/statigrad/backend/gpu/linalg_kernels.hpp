#pragma once

#include <concepts>

#include <statigrad/backend/gpu/text/linalg/elimination.hpp>
#include <statigrad/backend/gpu/text/linalg/exponential.hpp>
#include <statigrad/backend/gpu/text/linalg/orthogonal.hpp>

// Joins each op of linear algebra with the writer of its text. The ops are only declared, since a program that does not
// include linalg.hpp need not read them.
namespace statigrad::detail::ir::linalg {
struct MatrixKernel;
struct SystemKernel;
struct Cholesky;
struct Cofactors;
struct Determinant;
struct Eigh;
struct LogDeterminant;
struct LuFactor;
struct MatrixExp;
struct Qr;
struct Svd;
}  // namespace statigrad::detail::ir::linalg

namespace statigrad::detail::gpu {

template <class Op>
concept Decomposition = std::derived_from<Op, ir::linalg::MatrixKernel>;
template <class Op>
concept Solver = std::derived_from<Op, ir::linalg::SystemKernel>;

template <Decomposition Op>
Starter write(Op /*op*/, const StepSpec& step) {
  if constexpr (std::same_as<Op, ir::linalg::Cholesky>) return linalg::write_cholesky(step);
  if constexpr (std::same_as<Op, ir::linalg::Cofactors>) return linalg::write_cofactors(step);
  if constexpr (std::same_as<Op, ir::linalg::Determinant>) return linalg::write_determinant(step);
  if constexpr (std::same_as<Op, ir::linalg::Eigh>) return linalg::write_eigh(step);
  if constexpr (std::same_as<Op, ir::linalg::LogDeterminant>) return linalg::write_log_determinant(step);
  if constexpr (std::same_as<Op, ir::linalg::LuFactor>) return linalg::write_lu_factor(step);
  if constexpr (std::same_as<Op, ir::linalg::MatrixExp>) return linalg::write_matrix_exp(step);
  if constexpr (std::same_as<Op, ir::linalg::Qr>) return linalg::write_qr(step);
  if constexpr (std::same_as<Op, ir::linalg::Svd>) return linalg::write_svd(step);
}

Starter write(Solver auto /*op*/, const StepSpec& step) { return linalg::write_systems(step); }

/// Whether a step's sizes are past what its kernel is for, so that it runs on the host.
template <class Op>
  requires Decomposition<Op> || Solver<Op>
bool is_too_large(const Launch& launch) {
  return Solver<Op> ? linalg::has_large_systems(launch) : linalg::has_large_matrices(launch);
}

}  // namespace statigrad::detail::gpu
