#pragma once

// Dense linear algebra on batches of matrices, in statigrad::linalg. A program compiles only the parts that it calls.
#include <statigrad/statigrad.hpp>
// The rules, and the host's kernels for them.
#include <statigrad/eval/host_linalg.hpp>
#include <statigrad/ops/linalg/cholesky.hpp>
#include <statigrad/ops/linalg/determinant.hpp>
#include <statigrad/ops/linalg/eigh.hpp>
#include <statigrad/ops/linalg/lstsq.hpp>
#include <statigrad/ops/linalg/matrix_exp.hpp>
#include <statigrad/ops/linalg/qr.hpp>
#include <statigrad/ops/linalg/solve.hpp>
#include <statigrad/ops/linalg/solve_triangular.hpp>
#include <statigrad/ops/linalg/svd.hpp>
#include <statigrad/transforms/conjugate_gradient.hpp>
