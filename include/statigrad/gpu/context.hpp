#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include <statigrad/backend/gpu/text/sweep.hpp>
#include <statigrad/backend/gpu/text/utilities.hpp>
#include <statigrad/gpu/cache.hpp>
#include <statigrad/gpu/program.hpp>
#include <statigrad/io/float_environment.hpp>

namespace statigrad::detail::gpu {

/// A device, with its queue and all that has been compiled for it. A thread that uses it holds the mutex.
class Context {
  std::unique_ptr<Device> device_;

 public:
  /// All devices share it, since a weight moves from one to another in the middle of an evaluation.
  std::recursive_mutex& mutex = shared_mutex();
  int jobs = 0;  ///< How many evaluations are under way.
  Queue queue{*device_};

  explicit Context(std::unique_ptr<Device> device) : device_(std::move(device)) {}

  [[nodiscard]] const Program& program(const ir::Tables& plan, Code code) {
    return find(programs_, &plan, [&] { return std::make_unique<Program>(plan, code); });
  }

  [[nodiscard]] const Kernel& sweep(const SweepFormula& formula) {
    return find(sweeps_, formula, [&] { return std::make_unique<Single>(sweep_text(formula)); }).kernel;
  }

  [[nodiscard]] const Kernel& utility(Utility which, DType dtype) {
    const auto make = [&] { return std::make_unique<Single>(utility_text(which, dtype)); };
    return find(utilities_, std::pair{which, dtype}, make).kernel;
  }

  /// Gives the sum of the squares of the first operand's elements, in the widest type that the device has.
  [[nodiscard]] const Reduction& sum_of_squares(DType dtype) {
    return find(squares_, dtype, [&] { return std::make_unique<Squares>(dtype, widest()); }).reduction;
  }

  [[nodiscard]] DType widest() const { return device_->has_double() ? DType::float64 : DType::float32; }

  /// As a kernel, so that a step is one sequence of them.
  void copy(void* to, const void* from, Index bytes) {
    const bool has_words = (std::bit_cast<Index>(to) | std::bit_cast<Index>(from) | bytes) % 4 == 0;
    const Index count = has_words ? bytes / 4 : bytes;
    utility(Utility::copy, has_words ? DType::int32 : DType::uint8)
        .start(queue, groups_for(count), {}, {to, const_cast<void*>(from)}, {count});
  }

 private:
  static std::recursive_mutex& shared_mutex() {
    static auto& one = *new std::recursive_mutex;
    return one;
  }

  struct Single {
    Module module;
    const Kernel& kernel;

    explicit Single(const KernelText& text) : kernel(module.add(text)) {}
  };

  struct Squares {
    Module module;
    Reduction reduction;

    Squares(DType dtype, DType sum)
        : reduction(module, operands(dtype),
                    {true, "", "const wide x = elements[reduced];\n", {Reduction::sum(sum, "x * x", "*result")}}) {}

    static KernelText operands(DType dtype) {
      KernelText kernel(dtype);
      kernel.operand(0, "elements");
      kernel.operand(1, "result", "wide");
      return kernel;
    }
  };

  template <class Key, class Compiled>
  const Compiled& find(std::map<Key, std::unique_ptr<Compiled>>& known, const Key& key, const auto& make) {
    if (const auto entry = known.find(key); entry != known.end()) return *entry->second;
    const io::DefaultFloatEnvironment environment;  // A compiler's arithmetic would raise the host program's traps.
    std::unique_ptr<Compiled> made = make();
    link(made->module);
    return *known.emplace(key, std::move(made)).first->second;
  }

  void link(Module& module) {
    if (module.is_empty()) return;
    if (module.uses_double() && !device_->has_double()) fail(device_->name(), " cannot compute in double");
    const std::string text = module.text();
    const CacheEntry entry(cache_folder(), device_->toolchain(), text);
    const std::optional<std::string> cached = entry.read();
    void* compiled = cached ? device_->load(*cached) : nullptr;
    if (compiled == nullptr) {
      std::string binary;
      compiled = device_->compile(text, binary);
      entry.write(binary);
    }
    module.link(*device_, compiled);
  }

  std::map<const ir::Tables*, std::unique_ptr<Program>> programs_;
  std::map<SweepFormula, std::unique_ptr<Single>> sweeps_;
  std::map<std::pair<Utility, DType>, std::unique_ptr<Single>> utilities_;
  std::map<DType, std::unique_ptr<Squares>> squares_;
};

}  // namespace statigrad::detail::gpu
