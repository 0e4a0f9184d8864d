// The CUDA driver against NVIDIA's headers, the real NVRTC, and a stand-in for the rest.
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <utility>

#include <statigrad/gpu.hpp>

#include "gpu/api_shape.hpp"
#include "mock.hpp"

namespace sg = statigrad;
namespace gpu = sg::detail::gpu;

TEST_CASE("our declarations are NVIDIA's") {
  using Api = gpu::CudaApi;
  const Api api;
  CHECK_DECLARATION(api.init, cuInit);
  CHECK_DECLARATION(api.get_error_string, cuGetErrorString);
  CHECK_DECLARATION(api.get_driver_version, cuDriverGetVersion);
  CHECK_DECLARATION(api.get_device_count, cuDeviceGetCount);
  CHECK_DECLARATION(api.get_device, cuDeviceGet);
  CHECK_DECLARATION(api.get_name, cuDeviceGetName);
  CHECK_DECLARATION(api.get_attribute, cuDeviceGetAttribute);
  CHECK_DECLARATION(api.retain_context, cuDevicePrimaryCtxRetain);
  CHECK_DECLARATION(api.push_context, cuCtxPushCurrent);
  CHECK_DECLARATION(api.pop_context, cuCtxPopCurrent);
  CHECK_DECLARATION(api.create_stream, cuStreamCreate);
  CHECK_DECLARATION(api.synchronize, cuStreamSynchronize);
  CHECK_DECLARATION(api.allocate, cuMemAlloc);
  CHECK_DECLARATION(api.free, cuMemFree);
  CHECK_DECLARATION(api.upload, cuMemcpyHtoDAsync);
  CHECK_DECLARATION(api.download, cuMemcpyDtoHAsync);
  CHECK_DECLARATION(api.load_module, cuModuleLoadData);
  CHECK_DECLARATION(api.get_function, cuModuleGetFunction);
  CHECK_DECLARATION(api.launch, cuLaunchKernel);
  CHECK_DECLARATION(api.begin_capture, cuStreamBeginCapture);
  CHECK_DECLARATION(api.end_capture, cuStreamEndCapture);
  CHECK_DECLARATION(api.create_graph, cuGraphCreate);
  CHECK_DECLARATION(api.destroy_graph, cuGraphDestroy);
  CHECK_DECLARATION(api.add_kernel_node, cuGraphAddKernelNode);
  CHECK_DECLARATION(api.add_child_node, cuGraphAddChildGraphNode);
  CHECK_DECLARATION(api.instantiate, cuGraphInstantiate);
  CHECK_DECLARATION(api.update_kernel_node, cuGraphExecKernelNodeSetParams);
  CHECK_DECLARATION(api.launch_graph, cuGraphLaunch);
  CHECK_DECLARATION(api.destroy_instance, cuGraphExecDestroy);
  static_assert(Api::out_of_memory == CUDA_ERROR_OUT_OF_MEMORY && Api::no_device == CUDA_ERROR_NO_DEVICE);
  static_assert(Api::capability_major == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  static_assert(Api::capability_minor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  static_assert(Api::capture_thread_local == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  static_assert(Api::stream_non_blocking == CU_STREAM_NON_BLOCKING);
  static_assert(sizeof(Api::KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS));
  static_assert(offsetof(Api::KernelNode, arguments) == offsetof(CUDA_KERNEL_NODE_PARAMS, kernelParams));

  const gpu::NvrtcApi nvrtc;
  CHECK_DECLARATION(nvrtc.get_version, nvrtcVersion);
  CHECK_DECLARATION(nvrtc.get_error_string, nvrtcGetErrorString);
  CHECK_DECLARATION(nvrtc.create_program, nvrtcCreateProgram);
  CHECK_DECLARATION(nvrtc.destroy_program, nvrtcDestroyProgram);
  CHECK_DECLARATION(nvrtc.compile, nvrtcCompileProgram);
  CHECK_DECLARATION(nvrtc.get_log_size, nvrtcGetProgramLogSize);
  CHECK_DECLARATION(nvrtc.get_log, nvrtcGetProgramLog);
  CHECK_DECLARATION(nvrtc.get_cubin_size, nvrtcGetCUBINSize);
  CHECK_DECLARATION(nvrtc.get_cubin, nvrtcGetCUBIN);

  using Blas = gpu::CublasApi;
  const Blas blas;
  CHECK_DECLARATION(blas.get_error_string, cublasGetStatusString);
  CHECK_DECLARATION(blas.create, cublasCreate);
  CHECK_DECLARATION(blas.set_stream, cublasSetStream);
  CHECK_DECLARATION(blas.set_workspace, cublasSetWorkspace);
  CHECK_DECLARATION(blas.set_math_mode, cublasSetMathMode);
  CHECK_DECLARATION(blas.multiply_floats, cublasSgemmStridedBatched);
  CHECK_DECLARATION(blas.multiply_doubles, cublasDgemmStridedBatched);
  static_assert(Blas::plain == CUBLAS_OP_N && Blas::transposed == CUBLAS_OP_T);
  static_assert(Blas::default_math == CUBLAS_DEFAULT_MATH && Blas::tf32_math == CUBLAS_TF32_TENSOR_OP_MATH);
}

TEST_CASE("a step that repeats is one graph, which runs what the launches would") {
  MockCuda& mock = MockCuda::get();
  constexpr auto batch = sg::dim<"batch">;
  const sg::Sequential<sg::Linear<256, 256>, sg::Tanh<>, sg::Linear<256, 1>> model;
  auto optimizer = sg::adam({.learning_rate = 1e-3});
  const auto step = [&](const sg::Gpu& device, const sg::Tensor<float, batch, 256>& x) {
    mock.calls.clear();
    mock.ran.clear();
    sg::train(sg::on(device, sg::sum(model(x))), optimizer);
    return mock.ran;
  };
  const sg::Gpu device("cuda:0");
  const auto large = sg::to(device, sg::Tensor<float, batch, 256>(128));
  step(device, large);
  step(device, large);
  step(device, large);
  const auto replayed = step(device, large);
  CHECK(mock.calls == std::map<std::string, int>{{"launch_graph", 1}, {"update", 1}});  // Adam's corrections change.
  CHECK(std::ranges::count(replayed, "gemm") == 2);
  CHECK(mock.math_mode == CUBLAS_DEFAULT_MATH);

  // Other sequences push it out, so that it is launched kernel by kernel again.
  for (sg::Index size = 64; size < 100; ++size) step(device, large.slice<0>(0, size));
  CHECK(step(device, large) == replayed);
  CHECK(mock.calls["launch_graph"] == 0);

  // Without cuBLAS, another size is the same graph with other arguments.
  const auto small = step(device, large.slice<0>(0, 3));
  CHECK(mock.calls["launch_graph"] == 0);
  CHECK(step(device, large.slice<0>(0, 5)) != small);
  CHECK(step(device, large.slice<0>(0, 3)) == small);
  CHECK(mock.calls["launch_graph"] == 1);

  step(sg::Gpu("cuda:0", {.tf32 = true}), large);
  CHECK(mock.math_mode == CUBLAS_TF32_TENSOR_OP_MATH);
  CHECK(mock.contexts_pushed == 0);
  CHECK(mock.mistakes.empty());
}

TEST_CASE("each rank of a machine takes its own device") {
  for (const auto& [rank, name] : {std::pair{"0", "mock 0"}, {"1", "mock 1"}, {"2", "mock 0"}}) {
    ::setenv("OMPI_COMM_WORLD_LOCAL_RANK", rank, 1);
    CHECK(sg::Gpu().name() == name);
  }
  CHECK_THROWS_WITH(sg::Gpu("cuda:2"), ContainsSubstring("there is no device 2; the last is 1"));
}
