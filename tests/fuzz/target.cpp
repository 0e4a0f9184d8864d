// The libFuzzer target of the parser that the environment variable FORMAT names. The script `run` builds it.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "fuzz/onnx_parser.hpp"
#include "fuzz/parsers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string format = std::getenv("FORMAT") != nullptr ? std::getenv("FORMAT") : "";
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (format == "onnx") {
    fuzz::imports(bytes);
  } else {
    fuzz::accepts(fuzz::parsers().at(format), bytes, static_cast<fuzz::DType>(size % 10));
  }
  return 0;
}
