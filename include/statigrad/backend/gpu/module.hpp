#pragma once

#include <bit>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <statigrad/backend/gpu/queue.hpp>
#include <statigrad/backend/gpu/text/kernel.hpp>
#include <statigrad/backend/gpu/text/polygamma.hpp>
#include <statigrad/backend/launch.hpp>
#include <statigrad/support/frozen.hpp>

namespace statigrad::detail::gpu {

/// A kernel as one step calls it.
class Kernel {
 public:
  Kernel(Signature signature, std::string name) : signature_(std::move(signature)), name_(std::move(name)) {}

  void find_in(Device& device, void* module) { handle_ = device.kernel(module, name_.c_str()); }

  /// `buffers` and `numbers` are those that the text has named besides the step's own, in that order.
  void start(Queue& queue, Index groups, const Launch& launch, std::span<void* const> buffers,
             std::span<const Index> numbers) const {
    buffers_.clear();
    numbers_.clear();
    for (const int operand : signature_.operands) buffers_.push_back(launch.operands[operand]);
    for (void* buffer : buffers) buffers_.push_back(buffer);
    if (signature_.may_fault) buffers_.push_back(queue.fault_flag());
    for (const Size& size : signature_.sizes) numbers_.push_back(launch.sizes[size.position]);
    for (const Index number : numbers) numbers_.push_back(number);
    queue.launch(handle_, groups, buffers_, numbers_);
  }

  void start(Queue& queue, Index groups, const Launch& launch, std::initializer_list<void*> buffers = {},
             std::initializer_list<Index> numbers = {}) const {
    start(queue, groups, launch, std::span(buffers), std::span(numbers));
  }

 private:
  Signature signature_;
  std::string name_;
  void* handle_ = nullptr;
  mutable std::vector<void*> buffers_;
  mutable std::vector<Index> numbers_;
};

/// Kernels that are compiled together. Those of equal text are one.
class Module {
 public:
  /// The kernel can be started once the module is linked.
  const Kernel& add(const KernelText& kernel) {
    // No name begins another, since Oclgrind finds a kernel's shared memory by its prefix.
    const auto [entry, is_new] = names_.emplace(kernel.text(), joined("kernel", std::ssize(names_), "_"));
    if (is_new) append_all(text_, {"KERNEL void ", entry->second, entry->first});
    return kernels_.emplace_back(kernel.signature(), entry->second);
  }

  [[nodiscard]] bool is_empty() const { return kernels_.empty(); }
  [[nodiscard]] bool uses_double() const { return mentions("double"); }
  [[nodiscard]] std::string text() const { return (mentions("polygamma") ? polygamma_text : "") + text_; }

  void link(Device& device, void* compiled) {
    for (Kernel& kernel : kernels_) kernel.find_in(device, compiled);
  }

 private:
  [[nodiscard]] bool mentions(const char* word) const { return text_.find(word) != std::string::npos; }

  std::map<std::string, std::string> names_;
  std::deque<Kernel> kernels_;
  std::string text_;
};

/// Queues the kernels of one step. It chooses among them by the sizes, so a new size compiles nothing.
using Starter = std::function<void(Queue&, const Launch&)>;

/// What the writer of a step's kernels is told.
struct StepSpec {
  Module& module;
  DType dtype;
  Table<ir::Extent> sizes;

  [[nodiscard]] Size size(int position) const { return {sizes[position], position}; }

  template <template <class> class Geometry>
  [[nodiscard]] Geometry<Size> geometry() const {
    Size fields[sizeof(Geometry<Size>) / sizeof(Size)];
    for (int position = 0; Size & field : fields) field = size(position++);
    return std::bit_cast<Geometry<Size>>(fields);
  }

  /// Starts a kernel with as many threads as `count` makes of the geometry.
  template <template <class> class Geometry>
  [[nodiscard]] Starter with_threads(const KernelText& text, Index (*count)(const Geometry<Index>&)) const {
    return [&kernel = module.add(text), count](Queue& queue, const Launch& launch) {
      kernel.start(queue, groups_for(count(launch.geometry<Geometry>())), launch);
    };
  }
};

}  // namespace statigrad::detail::gpu
