#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include <statigrad/io/descriptor.hpp>
#include <statigrad/io/float_environment.hpp>
#include <statigrad/io/formats.hpp>
#include <statigrad/io/message.hpp>

// Reads whole files.
namespace statigrad::detail::io {

/// A file's bytes. They are mapped where possible, so that one tensor of a large file costs only its own pages.
class InputFile {
 public:
  [[gnu::cold]] explicit InputFile(const Path& path) {
    const Descriptor file = open_existing(path, O_RDONLY);
    struct stat status{};
    if (!file.is_open() || ::fstat(file.number(), &status) != 0) fail_to("open");
    const auto size = static_cast<std::size_t>(status.st_size);
    mapping_ = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
    bytes_ = mapping_ != MAP_FAILED ? std::string_view(static_cast<const char*>(mapping_), size) : read_stream(file);
    if (bytes_.empty()) fail("the file is empty");
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() {
    if (mapping_ != MAP_FAILED) ::munmap(mapping_, bytes_.size());
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

  /// If the bytes are mapped from this file, their pages stop counting as the process's memory.
  [[gnu::cold]] void release(std::string_view part) const {
    // Reading one page maps its neighbours too, up to a huge page of the file's cache, so a wider range goes.
    constexpr std::uintptr_t unit = 1 << 21;
    const auto offset = reinterpret_cast<std::uintptr_t>(part.data()) - reinterpret_cast<std::uintptr_t>(mapping_);
    if (mapping_ == MAP_FAILED || offset >= bytes_.size()) return;
    const std::uintptr_t first = offset < unit ? 0 : (offset / unit - 1) * unit;
    const std::uintptr_t end = offset + part.size() + unit;
    ::madvise(static_cast<char*>(mapping_) + first, (end < bytes_.size() ? end : bytes_.size()) - first, MADV_DONTNEED);
  }

 private:
  [[gnu::cold]] std::string_view read_stream(const Descriptor& file) {
    char chunk[4096];
    while (const ssize_t count = ::read(file.number(), chunk, sizeof(chunk))) {
      if (count < 0) file.recover(POLLIN);
      if (count > 0) streamed_.append(chunk, static_cast<std::size_t>(count));
    }
    return streamed_;
  }

  void* mapping_ = MAP_FAILED;
  std::string streamed_;
  std::string_view bytes_;
};

/// Returns `parse(bytes of the file)`. Any Error names the file, and says so if that is of another format.
[[gnu::cold]] auto parse_file(const Path& path, std::initializer_list<Format> readable, auto parse) {
  return concerning(path, [&] {
    const InputFile file(path);
    const DefaultFloatEnvironment environment;
    try {
      return parse(file.bytes());
    } catch (const Error&) {
      refuse_other_format(file.bytes(), readable);
      throw;
    }
  });
}

}  // namespace statigrad::detail::io
