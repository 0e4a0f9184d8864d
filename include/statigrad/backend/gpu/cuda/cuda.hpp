#pragma once

#include <bit>
#include <cstddef>
#include <optional>
#include <string>

#include <statigrad/backend/gpu/cuda/nvrtc.hpp>
#include <statigrad/backend/gpu/cuda/stream.hpp>

namespace statigrad::detail::gpu {

/// The driver for NVIDIA's devices. It works in the primary context, which the CUDA runtime shares.
class Cuda final : public Device {
 public:
  static int device_count() {
    const CudaApi& api = CudaApi::get();
    const int status = api.init(0);
    if (status == CudaApi::no_device) return 0;
    api.check(status, api.init.name);
    int count = 0;
    api.call(api.get_device_count, &count);
    return count;
  }

  explicit Cuda(int ordinal)
      : device_(device_at(ordinal)),
        architecture_(10 * attribute(CudaApi::capability_major) + attribute(CudaApi::capability_minor)),
        compiler_(architecture_, runs_cuda_13()) {
    api_.call(api_.retain_context, &context_, device_);
    const Current current(*this);
    stream_.emplace();
  }

  [[nodiscard]] std::string name() const override {
    char letters[256]{};
    api_.call(api_.get_name, letters, int{sizeof letters}, device_);
    return letters;
  }

  [[nodiscard]] std::string toolchain() const override { return compiler_.toolchain(); }
  [[nodiscard]] bool has_double() const override { return true; }

  /// cuBLAS takes long to load, so that waits for the first large product. Without it, our own kernels do.
  [[nodiscard]] bool has_blas() override {
    if (stream_->blas || lacks_blas_) return !lacks_blas_;
    void* workspace = allocate(Cublas::workspace_bytes);
    if (workspace == nullptr) return false;
    try {
      const Current current(*this);
      stream_->blas.emplace(CublasApi{runs_cuda_13()}, stream_->handle, workspace);
    } catch (const Error&) {
      lacks_blas_ = true;
      free(workspace);
    }
    return !lacks_blas_;
  }

  [[nodiscard]] void* allocate(Index bytes) override {
    const Current current(*this);
    CudaApi::Address address = 0;
    const int status = api_.allocate(&address, static_cast<std::size_t>(bytes));
    if (status == CudaApi::out_of_memory) return nullptr;
    api_.check(status, api_.allocate.name);
    return std::bit_cast<void*>(address);
  }

  void free(void* address) override { call(api_.free, bits_of(address)); }

  /// Our memory is pageable, and the driver has staged such memory by the time that it returns.
  void upload(void* to, const void* from, Index bytes) override {
    call(api_.upload, bits_of(to), from, static_cast<std::size_t>(bytes), stream_->handle);
  }

  void download(void* to, const void* from, Index bytes) override {
    call(api_.download, to, bits_of(from), static_cast<std::size_t>(bytes), stream_->handle);
    finish();
  }

  [[nodiscard]] void* compile(const std::string& text, std::string& binary) override {
    binary = compiler_.compile(text).binary;
    void* module = nullptr;
    call(api_.load_module, &module, binary.data());
    return module;
  }

  [[nodiscard]] void* load(const std::string& binary) override {
    const Current current(*this);
    void* module = nullptr;
    return api_.load_module(&module, binary.data()) == 0 ? module : nullptr;
  }

  [[nodiscard]] void* kernel(void* module, const char* name) override {
    void* function = nullptr;
    call(api_.get_function, &function, module, name);
    return function;
  }

  void start(const Commands& commands) override {
    const Current current(*this);
    stream_->start(commands);
  }

  void finish() override { call(api_.synchronize, stream_->handle); }

 private:
  /// The caller's thread gets its own context back at the end of the scope.
  struct Current {
    const CudaApi& api;

    explicit Current(const Cuda& cuda) : api(cuda.api_) { api.call(api.push_context, cuda.context_); }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
      void* ours = nullptr;
      api.pop_context(&ours);
    }
  };

  static CudaApi::Address bits_of(const void* address) { return std::bit_cast<CudaApi::Address>(address); }

  void call(const auto& function, auto... arguments) const {
    const Current current(*this);
    api_.call(function, arguments...);
  }

  [[nodiscard]] int device_at(int ordinal) const {
    int device = 0;
    api_.call(api_.get_device, &device, ordinal);
    return device;
  }

  /// CUDA 13 needs a driver of its own time, and has dropped the devices before Turing.
  [[nodiscard]] bool runs_cuda_13() const {
    int version = 0;
    api_.call(api_.get_driver_version, &version);
    return version >= 13000 && architecture_ >= 75;
  }

  [[nodiscard]] int attribute(int which) const {
    int value = 0;
    api_.call(api_.get_attribute, &value, which, device_);
    return value;
  }

  const CudaApi& api_ = CudaApi::get();
  int device_;
  int architecture_;
  Nvrtc compiler_;
  void* context_ = nullptr;
  std::optional<CudaStream> stream_;
  bool lacks_blas_ = false;
};

}  // namespace statigrad::detail::gpu
