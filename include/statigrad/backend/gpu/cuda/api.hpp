#pragma once

#include <cstddef>
#include <cstdint>

#include <statigrad/backend/gpu/shared_library.hpp>

// The parts of NVIDIA's libraries that the driver calls, as they are from CUDA 12 on, so that users need no headers.
// A test compares them with NVIDIA's own. Each function that can fail returns 0 if it has not.
namespace statigrad::detail::gpu {

struct CudaApi {
  using Object = void*;
  using Address = std::uint64_t;

  struct KernelNode {
    Object function = nullptr;
    unsigned grid[3]{1, 1, 1};
    unsigned block[3]{1, 1, 1};
    unsigned shared_bytes = 0;
    void** arguments = nullptr;
    void** extra = nullptr;
    Object kernel = nullptr;
    Object context = nullptr;
  };

  static constexpr int out_of_memory = 2, no_device = 100;
  static constexpr int capability_major = 75, capability_minor = 76, capture_thread_local = 1;
  static constexpr unsigned stream_non_blocking = 1;

  SharedLibrary library{"libcuda.so.1"};
  Function<int(unsigned)> init{library, "cuInit"};
  Function<int(int, const char**)> get_error_string{library, "cuGetErrorString"};
  Function<int(int*)> get_driver_version{library, "cuDriverGetVersion"};
  Function<int(int*)> get_device_count{library, "cuDeviceGetCount"};
  Function<int(int*, int)> get_device{library, "cuDeviceGet"};
  Function<int(char*, int, int)> get_name{library, "cuDeviceGetName"};
  Function<int(int*, int, int)> get_attribute{library, "cuDeviceGetAttribute"};
  Function<int(Object*, int)> retain_context{library, "cuDevicePrimaryCtxRetain"};
  Function<int(Object)> push_context{library, "cuCtxPushCurrent_v2"};
  Function<int(Object*)> pop_context{library, "cuCtxPopCurrent_v2"};
  Function<int(Object*, unsigned)> create_stream{library, "cuStreamCreate"};
  Function<int(Object)> synchronize{library, "cuStreamSynchronize"};
  Function<int(Address*, std::size_t)> allocate{library, "cuMemAlloc_v2"};
  Function<int(Address)> free{library, "cuMemFree_v2"};
  Function<int(Address, const void*, std::size_t, Object)> upload{library, "cuMemcpyHtoDAsync_v2"};
  Function<int(void*, Address, std::size_t, Object)> download{library, "cuMemcpyDtoHAsync_v2"};
  Function<int(Object*, const void*)> load_module{library, "cuModuleLoadData"};
  Function<int(Object*, Object, const char*)> get_function{library, "cuModuleGetFunction"};
  Function<int(Object, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Object, void**, void**)>
      launch{library, "cuLaunchKernel"};
  Function<int(Object, int)> begin_capture{library, "cuStreamBeginCapture_v2"};
  Function<int(Object, Object*)> end_capture{library, "cuStreamEndCapture"};
  Function<int(Object*, unsigned)> create_graph{library, "cuGraphCreate"};
  Function<int(Object)> destroy_graph{library, "cuGraphDestroy"};
  Function<int(Object*, Object, const Object*, std::size_t, const KernelNode*)> add_kernel_node{
      library, "cuGraphAddKernelNode_v2"};
  Function<int(Object*, Object, const Object*, std::size_t, Object)> add_child_node{library,
                                                                                    "cuGraphAddChildGraphNode"};
  Function<int(Object*, Object, unsigned long long)> instantiate{library, "cuGraphInstantiateWithFlags"};
  Function<int(Object, Object, const KernelNode*)> update_kernel_node{library, "cuGraphExecKernelNodeSetParams_v2"};
  Function<int(Object, Object)> launch_graph{library, "cuGraphLaunch"};
  Function<int(Object)> destroy_instance{library, "cuGraphExecDestroy"};

  static const CudaApi& get() {
    static const CudaApi loaded;
    return loaded;
  }

  void check(int status, const char* function) const {
    if (status == 0) return;
    const char* reason = nullptr;
    get_error_string(status, &reason);
    fail(function, " failed with CUDA's error ", status, ": ", reason != nullptr ? reason : "unknown");
  }

  void call(const auto& function, auto... arguments) const { check(function(arguments...), function.name); }
};

struct NvrtcApi {
  using Object = void*;

  bool may_be_13 = true;
  SharedLibrary library{may_be_13 ? "libnvrtc.so.13" : nullptr, "libnvrtc.so.12"};
  Function<int(int*, int*)> get_version{library, "nvrtcVersion"};
  Function<const char*(int)> get_error_string{library, "nvrtcGetErrorString"};
  Function<int(Object*, const char*, const char*, int, const char* const*, const char* const*)> create_program{
      library, "nvrtcCreateProgram"};
  Function<int(Object*)> destroy_program{library, "nvrtcDestroyProgram"};
  Function<int(Object, int, const char* const*)> compile{library, "nvrtcCompileProgram"};
  Function<int(Object, std::size_t*)> get_log_size{library, "nvrtcGetProgramLogSize"};
  Function<int(Object, char*)> get_log{library, "nvrtcGetProgramLog"};
  Function<int(Object, std::size_t*)> get_cubin_size{library, "nvrtcGetCUBINSize"};
  Function<int(Object, char*)> get_cubin{library, "nvrtcGetCUBIN"};

  void call(const auto& function, auto... arguments) const {
    if (const int status = function(arguments...)) fail(function.name, " failed: ", get_error_string(status));
  }
};

struct CublasApi {
  using Object = void*;
  template <class T>
  using Multiply = Function<int(Object, int, int, int, int, int, const T*, const T*, int, long long, const T*, int,
                                long long, const T*, T*, int, long long, int)>;

  static constexpr int plain = 0, transposed = 1, default_math = 0, tf32_math = 3;

  bool may_be_13 = true;
  SharedLibrary library{may_be_13 ? "libcublas.so.13" : nullptr, "libcublas.so.12"};
  Function<const char*(int)> get_error_string{library, "cublasGetStatusString"};
  Function<int(Object*)> create{library, "cublasCreate_v2"};
  Function<int(Object, Object)> set_stream{library, "cublasSetStream_v2"};
  Function<int(Object, void*, std::size_t)> set_workspace{library, "cublasSetWorkspace_v2"};
  Function<int(Object, int)> set_math_mode{library, "cublasSetMathMode"};
  Multiply<float> multiply_floats{library, "cublasSgemmStridedBatched"};
  Multiply<double> multiply_doubles{library, "cublasDgemmStridedBatched"};

  void call(const auto& function, auto... arguments) const {
    if (const int status = function(arguments...)) fail(function.name, " failed: ", get_error_string(status));
  }
};

}  // namespace statigrad::detail::gpu
