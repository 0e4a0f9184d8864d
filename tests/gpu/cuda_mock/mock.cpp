// It is built against NVIDIA's headers, which give each function its symbol and its parameters.
#include "mock.hpp"

#include <cublas_v2.h>
#include <cuda.h>

#include <cstring>
#include <deque>

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's names.
struct CUfunc_st {
  std::string name;
};
struct CUgraph_st {
  std::vector<std::string> nodes;
};
struct CUgraphExec_st : CUgraph_st {};

MockCuda& MockCuda::get() {
  static MockCuda mock;
  return mock;
}

namespace {

CUgraph capturing = nullptr;
bool has_workspace = false;

CUresult require(bool holds, const std::string& mistake) {
  if (!holds) MockCuda::get().mistakes.push_back(mistake);
  return CUDA_SUCCESS;
}

CUresult count(const char* function, bool needs_context = true) {
  ++MockCuda::get().calls[function];
  return require(!needs_context || MockCuda::get().contexts_pushed > 0, std::string(function) + " has no context");
}

std::string describe(CUfunction function, unsigned grid, void** arguments) {
  return function->name + " " + std::to_string(grid) + " " + std::to_string(*static_cast<std::uint64_t*>(arguments[0]));
}

CUresult add_node(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t dependencies, std::string what) {
  const std::uintptr_t previous = dependencies == 1 ? reinterpret_cast<std::uintptr_t>(*after) : 0;
  require(previous == graph->nodes.size(), "a node does not follow the one before");
  graph->nodes.push_back(std::move(what));
  *node = reinterpret_cast<CUgraphNode>(graph->nodes.size());  // NOLINT(performance-no-int-to-ptr)
  return count("add_node");
}

cublasStatus_t multiply() {
  require(capturing == nullptr || has_workspace, "cuBLAS is captured without a workspace");
  (capturing != nullptr ? capturing->nodes : MockCuda::get().ran).emplace_back("gemm");
  return static_cast<cublasStatus_t>(count("gemm"));
}

}  // namespace

CUresult cuInit(unsigned) { return count("init", false); }
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }  // NVRTC asks.
CUresult cuGetErrorString(CUresult, const char** text) { return *text = "mock", CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return *version = 13000, CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* devices) { return *devices = 2, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return *device = ordinal, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char* name, int, CUdevice device) {
  std::strcpy(name, device == 0 ? "mock 0" : "mock 1");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) { return count("retain", false); }
CUresult cuCtxPushCurrent(CUcontext) { return ++MockCuda::get().contexts_pushed, CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext*) { return --MockCuda::get().contexts_pushed, CUDA_SUCCESS; }
CUresult cuStreamCreate(CUstream*, unsigned) { return count("create_stream"); }
CUresult cuStreamSynchronize(CUstream) { return count("synchronize"); }
CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  static CUdeviceptr next = 1U << 20U;
  if (bytes > size_t{1} << 36U) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = next;
  next += bytes;
  return count("allocate");
}
CUresult cuMemFree(CUdeviceptr) { return count("free"); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr, const void*, size_t, CUstream) { return count("upload"); }
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr, size_t bytes, CUstream) {
  std::memset(to, 0, bytes);
  return count("download");
}
CUresult cuModuleLoadData(CUmodule*, const void* image) {
  require(std::memcmp(image, "\177ELF", 4) == 0, "a module is no cubin");
  return count("load");
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  static std::deque<CUfunc_st> all;
  *function = &all.emplace_back(CUfunc_st{name});
  return count("get_function");
}
CUresult cuLaunchKernel(CUfunction function, unsigned grid, unsigned, unsigned, unsigned block, unsigned, unsigned,
                        unsigned, CUstream, void** arguments, void**) {
  require(block == 256 && capturing == nullptr, "a launch has another block, or is captured");
  MockCuda::get().ran.push_back(describe(function, grid, arguments));
  return count("launch");
}
CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) { return capturing = new CUgraph_st, count("capture"); }
CUresult cuStreamEndCapture(CUstream, CUgraph* graph) { return *graph = capturing, capturing = nullptr, CUDA_SUCCESS; }
CUresult cuGraphCreate(CUgraph* graph, unsigned) { return *graph = new CUgraph_st, count("create_graph"); }
CUresult cuGraphDestroy(CUgraph graph) { return delete graph, count("destroy_graph"); }
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t dependencies,
                              const CUDA_KERNEL_NODE_PARAMS* kernel) {
  require(kernel->blockDimX == 256 && kernel->gridDimZ == 1 && kernel->extra == nullptr, "a node's fields are wrong");
  return add_node(node, graph, after, dependencies, describe(kernel->func, kernel->gridDimX, kernel->kernelParams));
}
CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t dependencies,
                                  CUgraph child) {
  return add_node(node, graph, after, dependencies, child->nodes.at(0));
}
CUresult cuGraphInstantiate(CUgraphExec* instance, CUgraph graph, unsigned long long) {
  *instance = new CUgraphExec_st{*graph};
  return count("instantiate");
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec instance, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  instance->nodes.at(reinterpret_cast<std::uintptr_t>(node) - 1) =
      describe(kernel->func, kernel->gridDimX, kernel->kernelParams);
  return count("update");
}
CUresult cuGraphLaunch(CUgraphExec instance, CUstream) {
  for (const std::string& node : instance->nodes) MockCuda::get().ran.push_back(node);
  return count("launch_graph");
}
CUresult cuGraphExecDestroy(CUgraphExec instance) { return delete instance, count("destroy_instance"); }

const char* cublasGetStatusString(cublasStatus_t) { return "mock"; }
cublasStatus_t cublasCreate(cublasHandle_t*) { return static_cast<cublasStatus_t>(count("create_blas")); }
cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) { return has_workspace = false, CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetWorkspace(cublasHandle_t, void*, size_t) { return has_workspace = true, CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t mode) {
  MockCuda::get().math_mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                         const float*, const float*, int, long long, const float*, int, long long,
                                         const float*, float*, int, long long, int) {
  return multiply();
}
cublasStatus_t cublasDgemmStridedBatched(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                         const double*, const double*, int, long long, const double*, int, long long,
                                         const double*, double*, int, long long, int) {
  return multiply();
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
