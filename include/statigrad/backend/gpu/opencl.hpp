#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <statigrad/backend/gpu/device.hpp>
#include <statigrad/backend/gpu/opencl_api.hpp>
#include <statigrad/backend/gpu/text/dialect.hpp>

namespace statigrad::detail::gpu {

/// The driver for any vendor's device. OpenCL 1.2 has buffers and no addresses, so an address here is a buffer's
/// number in its high bits, and an offset in the others.
class OpenCl final : public Device {
  using Api = OpenClApi;
  using Object = Api::Object;

 public:
  struct Found {
    Object device;
    bool is_gpu;
  };

  /// The devices of all platforms, GPUs first.
  static std::vector<Found> devices() {
    unsigned count = 0;
    if (const int status = api().get_platforms(0, nullptr, &count); status != Api::platform_not_found)
      check(status, api().get_platforms.name);
    std::vector<Object> platforms(count);
    if (count > 0) call(api().get_platforms, count, platforms.data(), nullptr);
    std::vector<Found> found;
    for (Object platform : platforms) {
      if (api().get_devices(platform, Api::type_all, 0, nullptr, &count) == Api::device_not_found) continue;
      std::vector<Object> own(count);
      call(api().get_devices, platform, Api::type_all, count, own.data(), nullptr);
      for (Object device : own) {
        const bool is_gpu = (property<Api::Bits>(device, Api::device_type) & Api::type_gpu) != 0;
        found.insert(is_gpu ? std::ranges::find(found, false, &Found::is_gpu) : found.end(), {device, is_gpu});
      }
    }
    return found;
  }

  explicit OpenCl(Object device) : device_(device) {
    if (const auto most = static_cast<Index>(property<Api::Size>(device, Api::max_group_size)); most < group_size)
      fail(name(), " has work-groups of at most ", most, ", and the kernels need ", group_size);
    if ((property<Api::Bits>(device, Api::single_config) & Api::rounds_quotients) != 0)
      options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    if (has_double()) options_ += " -DHAS_DOUBLE";
    context_ = create(api().create_context, nullptr, 1U, &device_, nullptr, nullptr);
    queue_ = create(api().create_queue, context_, device_, Api::Bits{0});
  }

  [[nodiscard]] std::string name() const override { return text_of(api().get_device_info, device_, Api::device_name); }

  [[nodiscard]] std::string toolchain() const override {
    return joined("OpenCL, ", name(), ", ", text_of(api().get_device_info, device_, Api::device_version), ", ",
                  text_of(api().get_device_info, device_, Api::driver_version), ", ", options_, opencl_dialect);
  }

  [[nodiscard]] bool has_double() const override { return property<Api::Bits>(device_, Api::double_config) != 0; }
  [[nodiscard]] bool has_blas() override { return false; }

  [[nodiscard]] void* allocate(Index bytes) override {
    if (bytes >= Index{1} << offset_bits) return nullptr;
    auto slot = std::find(buffers_.begin(), buffers_.end(), nullptr);
    if (slot == buffers_.end()) slot = buffers_.insert(slot, nullptr);
    int status = 0;
    *slot = api().create_buffer(context_, Api::read_write, static_cast<Api::Size>(bytes), nullptr, &status);
    for (const int full :
         {Api::allocation_failure, Api::out_of_resources, Api::out_of_host_memory, Api::invalid_buffer_size}) {
      if (status == full) return nullptr;
    }
    check(status, api().create_buffer.name);
    return std::bit_cast<void*>(static_cast<std::uint64_t>(slot - buffers_.begin() + first_number) << offset_bits);
  }

  void free(void* address) override { call(api().release_buffer, std::exchange(buffer_at(bits_of(address)), nullptr)); }

  /// A write that blocks would wait for all commands before it, so a small one is made from a copy.
  void upload(void* to, const void* from, Index bytes) override {
    constexpr Index largest_copy = Index{1} << 24U;
    const auto write = [&](unsigned blocks, const void* source, Object* event) {
      call(api().write_buffer, queue_, buffer_at(bits_of(to)), blocks, offset_of(bits_of(to)),
           static_cast<Api::Size>(bytes), source, 0U, nullptr, event);
    };
    if (bytes > largest_copy) return write(1, from, nullptr);
    std::swap(uploads_[0], uploads_[1]);
    Upload& older = uploads_[0];
    if (Object event = std::exchange(older.event, nullptr)) {
      const int status = api().wait_for_events(1, &event);
      api().release_event(event);
      check(status, api().wait_for_events.name);
    }
    older.bytes.assign(static_cast<const char*>(from), static_cast<const char*>(from) + bytes);
    write(0, older.bytes.data(), &older.event);
  }

  void download(void* to, const void* from, Index bytes) override {
    call(api().read_buffer, queue_, buffer_at(bits_of(from)), 1U, offset_of(bits_of(from)),
         static_cast<Api::Size>(bytes), to, 0U, nullptr, nullptr);
  }

  [[nodiscard]] void* compile(const std::string& text, std::string& binary) override {
    const char* parts[] = {opencl_dialect, text.c_str()};
    Object program = create(api().program_of_source, context_, 2U, parts, nullptr);
    if (!builds(program)) {
      const std::string log = text_of(api().get_build_info, program, device_, Api::build_log);
      api().release_program(program);
      fail("OpenCL could not compile the kernels for ", name(), ":\n", log);
    }
    Api::Size size = 0;
    call(api().get_program_info, program, Api::binary_sizes, sizeof size, &size, nullptr);
    binary.resize(size);
    char* first = binary.data();
    call(api().get_program_info, program, Api::binaries, sizeof first, static_cast<void*>(&first), nullptr);
    return program;
  }

  [[nodiscard]] void* load(const std::string& binary) override {
    const Api::Size size = binary.size();
    const char* first = binary.data();
    Object program =
        api().program_of_binary(context_, 1, &device_, &size, static_cast<const void*>(&first), nullptr, nullptr);
    if (program == nullptr || builds(program)) return program;
    api().release_program(program);
    return nullptr;
  }

  [[nodiscard]] void* kernel(void* module, const char* name) override {
    return create(api().create_kernel, module, name);
  }

  void start(const Commands& commands) override {
    for (const Command& command : commands.list) {
      unsigned position = 0;
      const auto pass = [&](const auto& value) {
        call(api().set_argument, command.kernel, position++, sizeof value, static_cast<const void*>(&value));
      };
      for (int i = 0; const std::uint64_t argument : commands.arguments_of(command)) {
        const bool is_address = i++ < command.buffers;
        if (is_address) pass(buffer_at(argument));
        pass(is_address ? offset_of(argument) : argument);
      }
      const Api::Size threads = group_size;
      const Api::Size all = static_cast<Api::Size>(command.groups) * threads;
      call(api().launch, queue_, command.kernel, 1U, nullptr, &all, &threads, 0U, nullptr, nullptr);
    }
    call(api().flush, queue_);
  }

  void finish() override { call(api().finish, queue_); }

 private:
  struct Upload {
    std::vector<char> bytes;
    Object event = nullptr;
  };

  static constexpr unsigned offset_bits = 40;
  static constexpr int first_number = 1 << 20;  // so that no address is also one of the host's

  static const Api& api() {
    static const Api loaded;
    return loaded;
  }

  static void check(int status, const char* function) {
    if (status == Api::allocation_failure) fail("the GPU is out of memory: ", function, " failed");
    if (status != 0) fail(function, " failed with OpenCL's error ", status);
  }

  static void call(const auto& function, auto... arguments) { check(function(arguments...), function.name); }

  static Object create(const auto& function, auto... arguments) {
    int status = 0;
    Object object = function(arguments..., &status);
    check(status, function.name);
    return object;
  }

  template <class T>
  static T property(Object device, unsigned which) {
    T value{};
    call(api().get_device_info, device, which, sizeof value, &value, nullptr);
    return value;
  }

  static std::string text_of(const auto& get_info, auto... which) {
    Api::Size size = 0;
    call(get_info, which..., Api::Size{0}, nullptr, &size);
    std::vector<char> letters(size + 1);
    call(get_info, which..., size, letters.data(), nullptr);
    return letters.data();
  }

  static std::uint64_t bits_of(const void* address) { return std::bit_cast<std::uint64_t>(address); }
  static std::uint64_t offset_of(std::uint64_t address) { return address & ((std::uint64_t{1} << offset_bits) - 1); }
  Object& buffer_at(std::uint64_t address) { return buffers_.at((address >> offset_bits) - first_number); }

  bool builds(Object program) const {
    return api().build_program(program, 1, &device_, options_.c_str(), nullptr, nullptr) == 0;
  }

  Object device_;
  Object context_ = nullptr;
  Object queue_ = nullptr;
  std::string options_ = "-cl-std=CL1.2";
  std::vector<Object> buffers_;
  std::array<Upload, 2> uploads_;
};

}  // namespace statigrad::detail::gpu
