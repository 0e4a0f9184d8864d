#pragma once

#include <statigrad/support/error.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <string>
#include <system_error>

// Paths and POSIX file descriptors. The messages leave the file's name to `concerning`.
namespace statigrad::detail::io {

/// The `native` text of a std::filesystem::path, whose own operations are slow to compile.
using Path = std::string;

/// All up to and including the last slash.
[[gnu::cold]] inline Path folder_of(const Path& path) { return {path.data(), path.rfind('/') + 1}; }

inline std::string_view name_in(const Path& path) { return std::string_view(path).substr(path.rfind('/') + 1); }

/// From the name's last dot on, unless the name begins with that.
[[gnu::cold]] inline std::string_view extension_of(const Path& path) {
  const std::string_view name = name_in(path);
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos || dot == 0 ? std::string_view() : name.substr(dot);
}

[[noreturn, gnu::cold]] inline void fail_to(const char* action) {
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
  Path path;       ///< It need not exist.
  int descriptor;  ///< If the path is one of this process's own, as /dev/stdout and /dev/fd/3 are; otherwise -1.
};

/// The number that a path in /dev/fd has for a name, or -1 for any other path.
[[gnu::cold]] inline int descriptor_at(const Path& path) {
  const std::string_view name = name_in(path);
  if (name.empty() || name.size() > 9) return -1;
  int number = 0;
  for (const char letter : name) {
    if (letter < '0' || letter > '9') return -1;
    number = number * 10 + (letter - '0');
  }
  struct stat folder{};
  struct stat own{};
  const bool both_exist = ::stat(folder_of(path).c_str(), &folder) == 0 && ::stat("/dev/fd", &own) == 0;
  return both_exist && folder.st_dev == own.st_dev && folder.st_ino == own.st_ino ? number : -1;
}

[[gnu::cold]] inline LinkTarget link_target(const Path& path) {
  constexpr int most_links = 40;  // Linux's limit, which ends a cycle.
  LinkTarget target{path, -1};
  for (int links = 0; links < most_links; ++links) {
    target.descriptor = descriptor_at(target.path);
    char next[PATH_MAX + 1]{};
    if (target.descriptor >= 0 || ::readlink(target.path.c_str(), next, PATH_MAX) < 0) break;
    target.path = next[0] == '/' ? Path() : folder_of(target.path);
    append_to(target.path, next);
  }
  return target;
}

/// A descriptor of this process is shared, not opened again: that fails for a socket or another user's pipe, and
/// would lose the position in a file.
[[gnu::cold]] inline Descriptor open_existing(const Path& path, int mode) {
  const int own = link_target(path).descriptor;
  return Descriptor(own >= 0 ? ::fcntl(own, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), mode | O_CLOEXEC));
}

}  // namespace statigrad::detail::io
