#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/xattr.h>
#endif

#include <cerrno>
#include <cstdio>
#include <string>
#include <string_view>

#include <statigrad/io/descriptor.hpp>
#include <statigrad/io/message.hpp>
#include <statigrad/support/list.hpp>

// Writes whole files, so that a failure loses nothing.
namespace statigrad::detail::io {

/// A file's contents in parts, which spares joining a header and large tensors in memory.
using Pieces = List<std::string_view>;

/// Writes all but the first `skipped` bytes.
[[gnu::cold]] inline void write_pieces(const Descriptor& file, const Pieces& pieces, std::size_t skipped = 0) {
  for (std::string_view rest : pieces) {
    const std::size_t passed = skipped < rest.size() ? skipped : rest.size();
    rest.remove_prefix(passed);
    skipped -= passed;
    while (!rest.empty()) {
      const ssize_t count = ::write(file.number(), rest.data(), rest.size());
      if (count < 0) file.recover(POLLOUT);
      if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
    }
  }
}

/// Creates a hidden file in the target's folder, since renaming is atomic only within one file system.
[[gnu::cold]] inline Descriptor create_beside(const Path& target, mode_t mode, Path& created) {
  static constinit Index serial = 0;
  while (true) {
    created = folder_of(target);
    append_all(created, {".statigrad-", Index{::getpid()}, "-", __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED)});
    const int number = ::open(created.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (number >= 0) return Descriptor(number);
    if (errno != EEXIST) fail_to("create");
  }
}

/// Access control lists are among them. What the system refuses to copy is left out.
[[gnu::cold]] inline void copy_extended_attributes([[maybe_unused]] const Path& from,
                                                   [[maybe_unused]] const Descriptor& to) {
#if defined(__linux__)
  constexpr std::size_t longest = 65536;  // Linux's limit, for the list and for a value.
  std::string buffer;
  buffer.append(2 * longest, '\0');
  char* const names = buffer.data();
  char* const value = names + longest;
  ::fremovexattr(to.number(), "system.posix_acl_access");  // The folder may have handed one down.
  const ssize_t end = ::listxattr(from.c_str(), names, longest);
  for (ssize_t at = 0; at < end; at += std::ssize(std::string_view(names + at)) + 1) {
    const ssize_t size = ::getxattr(from.c_str(), names + at, value, longest);
    if (size >= 0) ::fsetxattr(to.number(), names + at, value, static_cast<std::size_t>(size), 0);
  }
#endif
}

/// Gives a new file the old one's owner, group and permissions. False if this user may not give it away.
[[gnu::cold]] inline bool inherit(const Descriptor& file, const Path& target, const struct stat& old) {
  struct stat own{};
  if (::fstat(file.number(), &own) != 0) fail_to("create");
  const bool is_alike = own.st_uid == old.st_uid && own.st_gid == old.st_gid;
  if (!is_alike && ::fchown(file.number(), old.st_uid, old.st_gid) != 0) return false;
  copy_extended_attributes(target, file);
  ::fchmod(file.number(), old.st_mode & 0777U);  // Some file systems have no modes, and refuse.
  return true;
}

/// Appends what the new contents have beyond the old, so that a full disk shows while those are still whole.
[[gnu::cold]] inline void reserve(const Descriptor& file, const Pieces& pieces) {
  const off_t old_size = ::lseek(file.number(), 0, SEEK_END);
  if (old_size < 0) fail_to("write");
  try {
    write_pieces(file, pieces, static_cast<std::size_t>(old_size));
    if (::fsync(file.number()) != 0) fail_to("write");
  } catch (...) {
    if (::ftruncate(file.number(), old_size) != 0) fail_to("restore its length");
    throw;
  }
}

[[gnu::cold]] inline void overwrite(const Descriptor& file, const Pieces& pieces) {
  if (::lseek(file.number(), 0, SEEK_SET) != 0) fail_to("write");
  write_pieces(file, pieces);
  const off_t size = ::lseek(file.number(), 0, SEEK_CUR);
  if (::ftruncate(file.number(), size) != 0 || ::fsync(file.number()) != 0) fail_to("write");
}

/// Writes a hidden file and renames it. A file that cannot be replaced by its like, as another user's or a mount
/// point, is overwritten instead, and the hidden one stays until that has succeeded.
[[gnu::cold]] inline void replace_file(const Path& target, const struct stat* old, const Pieces& pieces) {
  Path temporary;
  const Descriptor file = create_beside(target, old != nullptr ? 0600 : 0666, temporary);
  bool is_only_copy = false;
  try {
    const bool may_rename = old == nullptr || inherit(file, target, *old);
    write_pieces(file, pieces);
    if (::fsync(file.number()) != 0) fail_to("write");
    if (may_rename && std::rename(temporary.c_str(), target.c_str()) == 0) return;
    if (may_rename && errno != EBUSY) fail_to("replace");

    const Descriptor original = open_existing(target, O_WRONLY);
    if (!original.is_open()) fail_to("write");
    reserve(original, pieces);
    is_only_copy = true;
    std::string rescue = "the new contents are in ";
    concerning(rescue += temporary, [&] { overwrite(original, pieces); });
  } catch (...) {
    if (!is_only_copy) ::unlink(temporary.c_str());
    throw;
  }
  ::unlink(temporary.c_str());
}

/// Whether the path is a pipe, a device or a descriptor of this process, which are written to and not replaced.
[[gnu::cold]] inline bool is_stream(const Path& path) {
  struct stat status{};
  return link_target(path).descriptor >= 0 || (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

[[gnu::cold]] inline void write_file(const Path& path, const Pieces& pieces) {
  const LinkTarget target = link_target(path);
  if (is_stream(path)) {
    if (target.descriptor == STDOUT_FILENO) std::fflush(stdout);  // What was printed before comes first.
    const Descriptor stream = open_existing(path, O_WRONLY);
    if (!stream.is_open()) fail_to("write");
    write_pieces(stream, pieces);
    return;
  }
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists ? ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 : errno != ENOENT) fail_to("write");
  replace_file(target.path, exists ? &old : nullptr, pieces);
}

}  // namespace statigrad::detail::io
