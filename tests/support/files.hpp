#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace support {

inline std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path.string() + "; tests run in the repository's root");
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

/// An empty folder that is the working directory for as long as it lives.
class ScratchFolder {
 public:
  ScratchFolder() {
    if (::mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot create " + folder_);
    std::filesystem::current_path(folder_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::current_path(previous_, ignored);
    std::filesystem::remove_all(folder_, ignored);
  }

  /// Writes a file here, and returns its name.
  std::string file(const std::string& name, std::string_view contents) const {
    std::ofstream(std::filesystem::path(folder_) / name, std::ios::binary) << contents;
    return name;
  }

  [[nodiscard]] long file_count() const { return std::distance(std::filesystem::directory_iterator(folder_), {}); }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  std::string folder_ = (std::filesystem::temp_directory_path() / "statigrad-test-XXXXXX").string();
};

}  // namespace support
