#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include <statigrad/backend/gpu/text/dialect.hpp>
#include <statigrad/io/file.hpp>
#include <statigrad/io/output.hpp>

// Compiled kernels on disk. A file appears whole, by renaming, so processes can share a folder. One that cannot be
// read, written or trusted only costs a compilation.
namespace statigrad::detail::gpu {

/// Empty if there is none.
inline std::string cache_folder() {
  if (const char* own = std::getenv("STATIGRAD_CACHE_DIR")) return own;
  if (const char* all = std::getenv("XDG_CACHE_HOME"); all != nullptr && *all != '\0') return joined(all, "/statigrad");
  const char* home = std::getenv("HOME");
  return home != nullptr ? joined(home, "/.cache/statigrad") : "";
}

inline std::string digest_of(std::string_view bytes) { return std::to_string(std::hash<std::string_view>{}(bytes)); }

/// A file holds the toolchain, the kernels' text, the binary's digest and the binary, with a NUL between each two.
class CacheEntry {
 public:
  CacheEntry(const std::string& folder, const std::string& toolchain, const std::string& text)
      : folder_(folder),
        key_(toolchain + '\0' + text + '\0'),
        path_(joined(folder, "/", digest_of(key_), ".kernels")) {}

  [[nodiscard]] std::optional<std::string> read() const try {
    if (folder_.empty()) return {};
    const io::InputFile file(path_);
    if (!file.bytes().starts_with(key_)) return {};
    const std::string_view rest = file.bytes().substr(key_.size());
    const std::string_view digest = rest.substr(0, rest.find('\0'));
    const std::string_view binary = rest.substr(std::min(rest.size(), digest.size() + 1));
    return digest == digest_of(binary) ? std::optional(std::string(binary)) : std::nullopt;
  } catch (const Error&) {
    return {};
  }

  void write(const std::string& binary) const try {
    if (folder_.empty()) return;
    std::error_code ignored;
    std::filesystem::create_directories(folder_, ignored);
    const std::string contents = key_ + digest_of(binary) + '\0' + binary;
    io::Pieces pieces;
    pieces.push(contents);
    io::replace_file(path_, nullptr, pieces);
  } catch (const Error&) {
    return;
  }

 private:
  std::string folder_;
  std::string key_;
  std::string path_;
};

}  // namespace statigrad::detail::gpu
