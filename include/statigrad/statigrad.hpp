#pragma once

// All of the library but files (io.hpp) and MPI (mpi.hpp).

// GCC checks a template constructor's parameters against the globals of the file that instantiates it.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wshadow"
#endif

// First, so that a shape error is not headed by a long chain of includes.
#include <statigrad/graph/message.hpp>
// The rest.
#include <statigrad/data/arrays.hpp>
#include <statigrad/data/eigen.hpp>
#include <statigrad/data/loader.hpp>
#include <statigrad/expr/grad.hpp>
#include <statigrad/expr/layer.hpp>
#include <statigrad/expr/model.hpp>
#include <statigrad/expr/predict.hpp>
#include <statigrad/expr/state.hpp>
#include <statigrad/expr/train.hpp>
#include <statigrad/inspect/check_finite.hpp>
#include <statigrad/inspect/layers.hpp>
#include <statigrad/inspect/log_values.hpp>
#include <statigrad/inspect/profile.hpp>
#include <statigrad/inspect/program.hpp>
#include <statigrad/inspect/summary.hpp>
#include <statigrad/nn/activation.hpp>
#include <statigrad/nn/attention.hpp>
#include <statigrad/nn/convolution.hpp>
#include <statigrad/nn/dropout.hpp>
#include <statigrad/nn/embedding.hpp>
#include <statigrad/nn/linear.hpp>
#include <statigrad/nn/normalization.hpp>
#include <statigrad/nn/pooling.hpp>
#include <statigrad/nn/recurrent.hpp>
#include <statigrad/nn/sequential.hpp>
#include <statigrad/nn/shape.hpp>
#include <statigrad/nn/upsample.hpp>
#include <statigrad/ops/activation.hpp>
#include <statigrad/ops/any_expr.hpp>
#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/attention.hpp>
#include <statigrad/ops/axes.hpp>
#include <statigrad/ops/broadcast.hpp>
#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/compile.hpp>
#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/cond.hpp>
#include <statigrad/ops/constant.hpp>
#include <statigrad/ops/convolution.hpp>
#include <statigrad/ops/counting.hpp>
#include <statigrad/ops/cross_entropy.hpp>
#include <statigrad/ops/cumsum.hpp>
#include <statigrad/ops/custom.hpp>
#include <statigrad/ops/custom_pointwise.hpp>
#include <statigrad/ops/derivatives.hpp>
#include <statigrad/ops/exponential.hpp>
#include <statigrad/ops/gradcheck.hpp>
#include <statigrad/ops/im2col.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/loss.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/max_pool.hpp>
#include <statigrad/ops/named.hpp>
#include <statigrad/ops/pad.hpp>
#include <statigrad/ops/permute.hpp>
#include <statigrad/ops/piecewise.hpp>
#include <statigrad/ops/pointwise.hpp>
#include <statigrad/ops/power.hpp>
#include <statigrad/ops/primitive.hpp>
#include <statigrad/ops/random.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/ops/resample.hpp>
#include <statigrad/ops/reshape.hpp>
#include <statigrad/ops/scan.hpp>
#include <statigrad/ops/slice.hpp>
#include <statigrad/ops/softmax.hpp>
#include <statigrad/ops/spread.hpp>
#include <statigrad/ops/strided.hpp>
#include <statigrad/ops/trigonometric.hpp>
#include <statigrad/ops/window.hpp>
#include <statigrad/optim/accumulate.hpp>
#include <statigrad/optim/clipping.hpp>
#include <statigrad/optim/logging.hpp>
#include <statigrad/optim/presets.hpp>
#include <statigrad/optim/schedules.hpp>
#include <statigrad/tensor/print.hpp>

#pragma GCC diagnostic pop
