#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

#include <statigrad/io/message.hpp>

// Paths and POSIX file descriptors. The messages leave the file's name to `concerning`.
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

  /// After a read (POLLIN) or a write (POLLOUT) has failed: returns once it is worth repeating. An inherited
  /// descriptor may be non-blocking.
  void recover(short event) const {
    if (errno != EINTR && errno != EAGAIN) fail_to(event == POLLIN ? "read" : "write");
    pollfd ready{number_, event, 0};
    ::poll(&ready, 1, -1);
  }

 private:
  int number_;
};

/// What a chain of symbolic links leads to.
struct LinkTarget {
  Path path;                      ///< It need not exist.
  std::optional<int> descriptor;  ///< If the path is one of this process's own, as /dev/stdout and /dev/fd/3 are.
};

[[gnu::cold]] inline LinkTarget link_target(Path path) {
  constexpr int most_links = 40;  // Linux's limit, which ends a cycle.
  for (int links = 0; links < most_links; ++links) {
    std::error_code error;
    const std::string name = path.filename().string();
    int number = 0;
    const auto [end, status] = std::from_chars(name.data(), name.data() + name.size(), number);
    const bool is_number = status == std::errc() && end == name.data() + name.size();
    if (is_number && std::filesystem::equivalent(path.parent_path(), "/dev/fd", error)) return {path, number};
    const Path next = std::filesystem::read_symlink(path, error);
    if (error) break;
    path = path.parent_path() / next;
  }
  return {path, std::nullopt};
}

/// A descriptor of this process is shared, not opened again: that fails for a socket or another user's pipe, and
/// would lose the position in a file.
[[gnu::cold]] inline Descriptor open_existing(const Path& path, int mode) {
  const std::optional<int> own = link_target(path).descriptor;
  return Descriptor(own ? ::fcntl(*own, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), mode | O_CLOEXEC));
}

}  // namespace statigrad::detail::io
