#pragma once

#include <string>
#include <string_view>

#include <statigrad/io/file.hpp>
#include <statigrad/tensor/handle.hpp>

namespace statigrad::detail::io {

/// A file and those that it names, which all stay open.
class InputFiles {
 public:
  static constexpr int most_files = 1 << 15;

  List<Handle> decoded;  ///< Memory for what could not be read where it lies.

  InputFiles() = default;
  InputFiles(const InputFiles&) = delete;
  InputFiles& operator=(const InputFiles&) = delete;
  [[gnu::cold]] ~InputFiles() {
    for (const Open& open : files_) delete open.file;
  }

  [[gnu::cold]] std::string_view open(const Path& path) {
    for (const Open& known : files_) {
      if (known.path == path) return known.file->bytes();
    }
    if (files_.size == most_files) fail("a model may have at most ", most_files, " files");
    files_.push({path, nullptr});
    Open& added = files_[--files_.size];  // It counts only once the file is open.
    added.file = new InputFile(path);
    ++files_.size;
    return added.file->bytes();
  }

  /// The bytes of a file that the first one names. The name cannot lead out of that one's folder.
  [[gnu::cold]] std::string_view open_beside(const std::string& name) {
    std::string steps = "/";
    (steps += name) += '/';
    if (name.starts_with('/') || steps.find("/../") != std::string::npos || name.find('\0') != std::string::npos)
      fail("it names the file ", excerpt(name), ", which is not within its own folder");
    if (files_.size == 0) fail("it names the file ", excerpt(name), ", but lies in no folder");
    return concerning(name, [&] { return open(folder_of(files_[0].path) += name); });
  }

  /// Lets the system take back the memory of bytes that have been read. They can still be read again.
  [[gnu::cold]] void release(std::string_view bytes) const {
    for (const Open& open : files_) open.file->release(bytes);
  }

 private:
  struct Open {
    Path path;
    const InputFile* file;
  };

  List<Open> files_;
};

}  // namespace statigrad::detail::io
