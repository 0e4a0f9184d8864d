#pragma once

#include <cstddef>

#include <statigrad/backend/gpu/cuda/api.hpp>
#include <statigrad/backend/gpu/gemm.hpp>

namespace statigrad::detail::gpu {

/// Starts products on one stream. The stream's context must be current.
class Cublas {
 public:
  /// What NVIDIA advises for the H100, and more than for those before it.
  static constexpr std::size_t workspace_bytes = std::size_t{32} << 20U;

  /// Without a workspace of its own, cuBLAS would allocate while it is captured, which a child graph may not do.
  Cublas(const CublasApi& api, void* stream, void* workspace) : api_(api) {
    api_.call(api_.create, &handle_);
    api_.call(api_.set_stream, handle_, stream);  // This resets the workspace, so it comes first.
    api_.call(api_.set_workspace, handle_, workspace, workspace_bytes);
  }

  void start(const Gemm& gemm) const {
    api_.call(api_.set_math_mode, handle_, gemm.allows_tf32 ? CublasApi::tf32_math : CublasApi::default_math);
    if (gemm.dtype == DType::float32) return multiply<float>(api_.multiply_floats, gemm);
    multiply<double>(api_.multiply_doubles, gemm);
  }

 private:
  template <class T>
  void multiply(const CublasApi::Multiply<T>& function, const Gemm& g) const {
    const auto operation = [](const Gemm::Operand& x) {
      return x.is_transposed ? CublasApi::transposed : CublasApi::plain;
    };
    const T alpha = 1;
    const T beta = 0;
    api_.call(function, handle_, operation(g.a), operation(g.b), g.m, g.n, g.k, &alpha, static_cast<const T*>(g.a.data),
              g.a.leading, g.a.batch_stride, static_cast<const T*>(g.b.data), g.b.leading, g.b.batch_stride, &beta,
              static_cast<T*>(g.c), g.m, Index{g.m} * g.n, g.batch);
  }

  CublasApi api_;
  void* handle_ = nullptr;
};

}  // namespace statigrad::detail::gpu
