// The libFuzzer target of the parser that the environment variable FORMAT names. The script `run` builds it.

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "fuzz/parsers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const format = std::getenv("FORMAT");
  static const fuzz::Parser parser = fuzz::parsers().at(format != nullptr ? format : "");
  fuzz::accepts(parser, {reinterpret_cast<const char*>(data), size}, static_cast<fuzz::DType>(size % 10));
  return 0;
}
