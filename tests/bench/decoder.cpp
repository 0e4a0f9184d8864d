// Times SmolLM2-135M, for peers/decoder.py: decoder WEIGHTS COUNT PROMPT_ID...
// It prints one line of "name value" pairs, and one of the tokens.

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include <statigrad/io/model.hpp>

#include "../../examples/support/llama.hpp"
#include "timing.hpp"

namespace sg = statigrad;

#if !defined(WEIGHT_TYPE)
#define WEIGHT_TYPE sg::bfloat16
#endif
using Model = llama::Model<llama::smollm2_135m, WEIGHT_TYPE>;

std::unique_ptr<char[]> read_whole(const char* path) {
  const std::size_t size = std::filesystem::file_size(path);
  auto bytes = std::make_unique_for_overwrite<char[]>(size);
  const int file = ::open(path, O_RDONLY);
  if (::read(file, bytes.get(), size) != static_cast<ssize_t>(size)) throw sg::Error("cannot read the weights");
  ::close(file);
  return bytes;
}

/// getrusage would count the process that has started this one.
double peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return 1024 * std::stod(word);
}

/// The bytes a second at which all threads add up an array far larger than the cache.
double memory_bandwidth() {
  const std::vector<std::uint64_t> words(std::size_t{1} << 26U, 1);
  const int threads = sg::detail::cpu::available_threads();
  constexpr sg::Index streams = 4;  // One alone does not keep the memory busy.
  const sg::Index length = std::ssize(words) / streams;
  const double seconds = bench::median_seconds(0.3, [&] {
    sg::detail::cpu::parallel_for(length, threads, [&](sg::Index begin, sg::Index end, int) {
      std::uint64_t sum = 0;
      for (sg::Index i = begin; i < end; ++i) {
        for (sg::Index stream = 0; stream < streams; ++stream) sum += words.data()[stream * length + i];
      }
      [[maybe_unused]] const volatile std::uint64_t sink = sum;
    });
  });
  return 8.0 * static_cast<double>(words.size()) / seconds;
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  using Clock = std::chrono::steady_clock;
  const auto seconds_since = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  auto start = Clock::now();
  const auto model = sg::load_model<Model>(argv[1]);
  const double load_seconds = seconds_since(start);
  const double peak = peak_bytes();
  start = Clock::now();
  const auto bytes = read_whole(argv[1]);
  const double read_seconds = seconds_since(start);

  double weight_bytes = 0;
  sg::for_each_weight(model, [&](const std::string& /*name*/, const auto& weight) {
    weight_bytes += static_cast<double>(weight.size()) * sizeof(*weight.data());
  });
  std::vector<std::int64_t> prompt;
  for (int i = 3; i < argc; ++i) prompt.push_back(std::stol(argv[i]));
  std::string tokens;
  const int count = std::stoi(argv[2]);
  llama::generate(model, prompt, count, [&](std::int64_t token) {
    if (tokens.empty()) start = Clock::now();  // The prompt does not count.
    tokens += std::to_string(token) + ' ';
    return true;
  });
  const double rate = (count - 1) / seconds_since(start);
  std::printf("load %g read %g peak %g weights %g rate %g bandwidth %g\n%s\n", load_seconds, read_seconds, peak,
              weight_bytes, rate, memory_bandwidth(), tokens.c_str());
}
