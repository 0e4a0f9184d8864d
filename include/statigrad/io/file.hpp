#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <statigrad/io/message.hpp>

// Whole files in and out. The messages leave the file's name to `concerning`.
namespace statigrad::detail::io {

using Path = std::filesystem::path;

[[noreturn]] inline void fail_to(const char* action) {
  fail("cannot ", action, ": ", std::generic_category().message(errno));
}

/// An open file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) ::close(number_);
  }

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

/// A file's bytes. They are mapped where possible, so that one tensor of a large file costs only its own pages.
class InputFile {
 public:
  explicit InputFile(const Path& path) {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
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

 private:
  std::string_view read_stream(const Descriptor& file) {
    char chunk[4096];
    while (const ssize_t count = ::read(file.number(), chunk, sizeof(chunk))) {
      if (count < 0 && errno != EINTR) fail_to("read");
      if (count > 0) streamed_.append(chunk, static_cast<std::size_t>(count));
    }
    return streamed_;
  }

  void* mapping_ = MAP_FAILED;
  std::string streamed_;
  std::string_view bytes_;
};

/// Returns `parse(bytes of the file)`. Any Error names the file.
auto parse_file(const Path& path, auto parse) {
  return concerning(path.string(), [&] { return parse(InputFile(path).bytes()); });
}

/// A file's contents in parts, which spares joining a header and large tensors in memory.
using Pieces = std::vector<std::string_view>;

inline void write_pieces(const Descriptor& file, const Pieces& pieces) {
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      const ssize_t count = ::write(file.number(), rest.data(), rest.size());
      if (count < 0 && errno != EINTR) fail_to("write");
      if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
    }
  }
}

/// Creates a hidden file in the target's folder, since renaming is atomic only within one file system.
[[gnu::cold]] inline Descriptor create_beside(const Path& target, Path& created) {
  static std::atomic<unsigned> serial = 0;
  while (true) {
    created = target.parent_path() / (".statigrad-" + std::to_string(::getpid()) + '-' + std::to_string(serial++));
    const int number = ::open(created.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (number >= 0) return Descriptor(number);
    if (errno != EEXIST) fail_to("create");
  }
}

/// What a chain of symbolic links leads to, even if that does not exist yet.
[[gnu::cold]] inline Path link_target(Path path) {
  std::error_code not_a_link;
  for (Path next; next = std::filesystem::read_symlink(path, not_a_link), !not_a_link;)
    path = path.parent_path() / next;
  return path;
}

/// Replaces a file at once: whenever the program or the machine stops, the path holds the old contents or the new.
[[gnu::cold]] inline void write_file(const Path& path, const Pieces& pieces) {
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists ? ::access(path.c_str(), W_OK) != 0 : errno != ENOENT) fail_to("write");
  if (exists && !S_ISREG(old.st_mode)) {  // A pipe or a device must be written to, not replaced.
    const Descriptor stream(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!stream.is_open()) fail_to("write");
    write_pieces(stream, pieces);
    return;
  }

  const Path target = link_target(path);
  Path temporary;
  const Descriptor file = create_beside(target, temporary);
  try {
    if (exists) ::fchmod(file.number(), old.st_mode & 0777U);  // Some file systems have no modes, and refuse.
    write_pieces(file, pieces);
    if (::fsync(file.number()) != 0) fail_to("write");
    if (std::rename(temporary.c_str(), target.c_str()) != 0) fail_to("replace");
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
}

}  // namespace statigrad::detail::io
