#pragma once

#include <deque>
#include <memory>
#include <string>
#include <utility>

#include "gpu/tested.hpp"

/// Passes all on to the tested device, counts it, and fails when it is told to.
class Spy final : public statigrad::detail::gpu::Device {
 public:
  using Index = statigrad::Index;

  struct Counts {
    Index allocations = 0, compilations = 0, loads = 0, launches = 0, waits = 0;
    Index uploaded_bytes = 0, downloaded_bytes = 0;
  };

  Counts counts;
  Index allocations_left = -1;  ///< Until the device is full, unless this is negative.
  Index starts_left = -1;       ///< Until one fails.
  bool claims_double = true;
  static inline thread_local bool is_in_driver = false;

  /// A spy with a context of its own, which has compiled nothing. Like every context, it lasts.
  static Spy& make() {
    static auto& contexts = *new std::deque<statigrad::detail::gpu::Context>;
    auto own = std::make_unique<Spy>();
    Spy& spy = *own;
    spy.context_ = &contexts.emplace_back(std::move(own));
    return spy;
  }

  [[nodiscard]] statigrad::Gpu gpu() const { return statigrad::detail::Access::make<statigrad::Gpu>(context_); }

  [[nodiscard]] std::string name() const override { return real_.name(); }
  [[nodiscard]] std::string toolchain() const override { return real_.toolchain(); }
  [[nodiscard]] bool has_double() const override { return claims_double && real_.has_double(); }
  [[nodiscard]] bool has_blas() override { return real_.has_blas(); }

  [[nodiscard]] void* allocate(Index bytes) override {
    if (allocations_left == 0) return nullptr;
    --allocations_left;
    ++counts.allocations;
    return real_.allocate(bytes);
  }

  void free(void* address) override { real_.free(address); }

  void upload(void* to, const void* from, Index bytes) override {
    const InDriver scope;
    counts.uploaded_bytes += bytes;
    real_.upload(to, from, bytes);
  }

  void download(void* to, const void* from, Index bytes) override {
    const InDriver scope;
    counts.downloaded_bytes += bytes;
    ++counts.waits;
    real_.download(to, from, bytes);
  }

  [[nodiscard]] void* compile(const std::string& text, std::string& binary) override {
    ++counts.compilations;
    return real_.compile(text, binary);
  }

  [[nodiscard]] void* load(const std::string& binary) override {
    ++counts.loads;
    return real_.load(binary);
  }

  [[nodiscard]] void* kernel(void* module, const char* name) override { return real_.kernel(module, name); }

  void start(const statigrad::detail::gpu::Commands& commands) override {
    if (starts_left-- == 0) throw statigrad::Error("the launch has failed");
    const InDriver scope;
    counts.launches += std::ssize(commands.list);
    real_.start(commands);
  }

  void finish() override {
    ++counts.waits;
    real_.finish();
  }

 private:
  struct InDriver {
    InDriver() { is_in_driver = true; }
    ~InDriver() { is_in_driver = false; }
  };

  Device& real_ = tested_backend().context->queue.device();
  statigrad::detail::gpu::Context* context_ = nullptr;
};
