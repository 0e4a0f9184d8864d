#pragma once

// The core of the library. fft.hpp, linalg.hpp, io.hpp, onnx.hpp, dlpack.hpp, tensorboard.hpp, gpu.hpp and mpi.hpp add
// the rest.

// GCC checks a template constructor's parameters against the globals of the file that instantiates it.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wshadow"
#endif

// First, so that their errors are not headed by a long chain of includes.
#include <statigrad/graph/shape_error.hpp>
#include <statigrad/model/weight.hpp>
// The rest.
#include <statigrad/data/loader.hpp>
#include <statigrad/eval/any_expr.hpp>
#include <statigrad/eval/compile.hpp>
#include <statigrad/eval/grad.hpp>
#include <statigrad/eval/gradcheck.hpp>
#include <statigrad/eval/laws.hpp>
#include <statigrad/eval/predict.hpp>
#include <statigrad/eval/train.hpp>
#include <statigrad/expr/layer.hpp>
#include <statigrad/expr/state.hpp>
#include <statigrad/inspect/check_finite.hpp>
#include <statigrad/inspect/layers.hpp>
#include <statigrad/inspect/log_values.hpp>
#include <statigrad/inspect/profile.hpp>
#include <statigrad/inspect/program.hpp>
#include <statigrad/inspect/summary.hpp>
#include <statigrad/interop/arrays.hpp>
#include <statigrad/interop/eigen.hpp>
#include <statigrad/interop/parameters.hpp>
#include <statigrad/model/model.hpp>
#include <statigrad/nn/activation.hpp>
#include <statigrad/nn/attention.hpp>
#include <statigrad/nn/convolution.hpp>
#include <statigrad/nn/dropout.hpp>
#include <statigrad/nn/embedding.hpp>
#include <statigrad/nn/kv_cache.hpp>
#include <statigrad/nn/linear.hpp>
#include <statigrad/nn/normalization.hpp>
#include <statigrad/nn/pooling.hpp>
#include <statigrad/nn/recurrent.hpp>
#include <statigrad/nn/sequential.hpp>
#include <statigrad/nn/shape.hpp>
#include <statigrad/nn/upsample.hpp>
#include <statigrad/ops/activation.hpp>
#include <statigrad/ops/argmax.hpp>
#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/attention.hpp>
#include <statigrad/ops/axes.hpp>
#include <statigrad/ops/axis_arguments.hpp>
#include <statigrad/ops/broadcast.hpp>
#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/convolution.hpp>
#include <statigrad/ops/cross_entropy.hpp>
#include <statigrad/ops/cumsum.hpp>
#include <statigrad/ops/custom.hpp>
#include <statigrad/ops/custom_pointwise.hpp>
#include <statigrad/ops/diagonal.hpp>
#include <statigrad/ops/einsum.hpp>
#include <statigrad/ops/exponential.hpp>
#include <statigrad/ops/full_like.hpp>
#include <statigrad/ops/gamma.hpp>
#include <statigrad/ops/grid_sample.hpp>
#include <statigrad/ops/hyperbolic.hpp>
#include <statigrad/ops/im2col.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/loss.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/max_pool.hpp>
#include <statigrad/ops/misnamed_options.hpp>
#include <statigrad/ops/multinomial.hpp>
#include <statigrad/ops/named.hpp>
#include <statigrad/ops/norm.hpp>
#include <statigrad/ops/one_hot.hpp>
#include <statigrad/ops/pad.hpp>
#include <statigrad/ops/permute.hpp>
#include <statigrad/ops/piecewise.hpp>
#include <statigrad/ops/pointwise.hpp>
#include <statigrad/ops/power.hpp>
#include <statigrad/ops/primitive.hpp>
#include <statigrad/ops/product.hpp>
#include <statigrad/ops/random.hpp>
#include <statigrad/ops/ranges.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/ops/remainder.hpp>
#include <statigrad/ops/resample.hpp>
#include <statigrad/ops/reshape.hpp>
#include <statigrad/ops/roll.hpp>
#include <statigrad/ops/rotary.hpp>
#include <statigrad/ops/rounding.hpp>
#include <statigrad/ops/run_time_shapes.hpp>
#include <statigrad/ops/slice.hpp>
#include <statigrad/ops/softmax.hpp>
#include <statigrad/ops/sorting.hpp>
#include <statigrad/ops/standard_names.hpp>
#include <statigrad/ops/stop_gradient.hpp>
#include <statigrad/ops/strided.hpp>
#include <statigrad/ops/trigonometric.hpp>
#include <statigrad/ops/variance.hpp>
#include <statigrad/ops/vector_products.hpp>
#include <statigrad/ops/widening.hpp>
#include <statigrad/ops/window.hpp>
#include <statigrad/optim/accumulate.hpp>
#include <statigrad/optim/clipping.hpp>
#include <statigrad/optim/lbfgs.hpp>
#include <statigrad/optim/logging.hpp>
#include <statigrad/optim/misnamed_options.hpp>
#include <statigrad/optim/presets.hpp>
#include <statigrad/optim/schedules.hpp>
#include <statigrad/tensor/print.hpp>
#include <statigrad/transforms/cond.hpp>
#include <statigrad/transforms/derivatives.hpp>
#include <statigrad/transforms/fixed_point.hpp>
#include <statigrad/transforms/recompute.hpp>
#include <statigrad/transforms/scan.hpp>
#include <statigrad/transforms/vmap.hpp>
#include <statigrad/transforms/while_loop.hpp>

#pragma GCC diagnostic pop
