// usage: compile_for_cuda FOLDER
// Compiles the text of every module in a kernel cache for an H100, which needs NVRTC and no GPU. It fails on a warning
// or a spilled register, and prints the most registers and shared memory that a kernel takes.

#include <algorithm>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <optional>
#include <regex>
#include <string>

#include <statigrad/backend/gpu/cuda/nvrtc.hpp>

#include "support/files.hpp"

namespace {

struct Figures {
  int count = 0;
  int largest = 0;

  void add(const std::string& log, const char* pattern) {
    const std::regex expression(pattern);
    for (std::sregex_iterator match(log.begin(), log.end(), expression), end; match != end; ++match, ++count)
      largest = std::max(largest, std::stoi((*match)[1]));
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw statigrad::Error("usage: compile_for_cuda FOLDER");
  std::optional<statigrad::detail::gpu::Nvrtc> nvrtc;
  try {
    nvrtc.emplace(90);
  } catch (const statigrad::Error& error) {
    std::printf("skipped: %s\n", error.what());
    return 77;
  }
  nvrtc->add_option("--ptxas-options=--verbose");
  Figures registers;
  Figures shared;
  bool is_clean = true;
  for (const auto& file : std::filesystem::directory_iterator(argv[1])) {
    const std::string entry = support::contents_of(file.path());
    const char* text = entry.c_str() + entry.find('\0') + 1;
    const std::string log = nvrtc->compile(text).log;
    registers.add(log, R"(Used (\d+) registers)");
    shared.add(log, R"((\d+) bytes smem)");
    Figures spills;
    spills.add(log, R"((\d+) bytes spill)");
    if (spills.largest == 0 && log.find("warning") == std::string::npos) continue;
    std::printf("%s:\n%s\n", file.path().c_str(), log.c_str());
    is_clean = false;
  }
  std::printf("%d kernels, with at most %d registers and %d bytes of shared memory\n", registers.count,
              registers.largest, shared.largest);
  return is_clean && registers.count > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
