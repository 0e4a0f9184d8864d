#pragma once

#include <memory>
#include <string>
#include <vector>

#include <statigrad/backend/gpu/cuda/api.hpp>
#include <statigrad/backend/gpu/text/dialect.hpp>

namespace statigrad::detail::gpu {

/// Compiles kernel text for one architecture, such as 90. That needs no GPU.
class Nvrtc {
 public:
  struct Output {
    std::string binary;
    std::string log;
  };

  // Two loops that compute one value must round it alike, so only an explicit fma is fused.
  explicit Nvrtc(int architecture, bool may_be_13 = true)
      : api_{may_be_13}, options_{joined("--gpu-architecture=sm_", architecture), "--fmad=false"} {}

  void add_option(const char* option) { options_.emplace_back(option); }

  [[nodiscard]] std::string toolchain() const {
    int major = 0;
    int minor = 0;
    api_.call(api_.get_version, &major, &minor);
    std::string text = joined("NVRTC ", major, ".", minor);
    for (const std::string& option : options_) append_all(text, {" ", option});
    return text + cuda_dialect;
  }

  [[nodiscard]] Output compile(const std::string& text) const {
    void* program = nullptr;
    api_.call(api_.create_program, &program, (cuda_dialect + text).c_str(), "kernels.cu", 0, nullptr, nullptr);
    const std::unique_ptr<void*, int (*)(void**)> owner(&program, api_.destroy_program.address);
    const auto fetch = [&](const auto& get_size, const auto& get) {
      std::size_t size = 0;
      api_.call(get_size, program, &size);
      std::string bytes(size, '\0');
      api_.call(get, program, bytes.data());
      return bytes;
    };
    std::vector<const char*> options(options_.size());
    for (std::size_t i = 0; i < options.size(); ++i) options[i] = options_[i].c_str();
    const int status = api_.compile(program, static_cast<int>(options.size()), options.data());
    std::string log = fetch(api_.get_log_size, api_.get_log);
    log.pop_back();  // Its size counts the final NUL.
    if (status != 0) fail("NVRTC could not compile the kernels: ", api_.get_error_string(status), "\n", log);
    return {fetch(api_.get_cubin_size, api_.get_cubin), log};
  }

 private:
  NvrtcApi api_;
  std::vector<std::string> options_;
};

}  // namespace statigrad::detail::gpu
