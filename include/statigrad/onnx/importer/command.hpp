#pragma once

#include <cstdio>
#include <exception>
#include <string>
#include <string_view>

#include <statigrad/io/output.hpp>
#include <statigrad/onnx/importer/import.hpp>

namespace statigrad::detail::onnx::importer {

/// The `main` of the program behind statigrad_import_onnx.
inline int run_command(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: statigrad_onnx_importer MODEL.onnx NAME HEADER.hpp\n", stderr);
    return 2;
  }
  try {
    const std::string header = io::concerning(argv[1], [&] {
      io::InputFiles files;
      const std::string_view bytes = files.open(argv[1]);
      const auto [format, description] = io::recognise(bytes);
      if (format == io::Format::foreign || format == io::Format::torch || format == io::Format::safetensors)
        fail("it is no ONNX model, but ", description);
      return header_for(bytes, argv[2], files);
    });
    io::concerning(argv[3], [&] { io::write_file(argv[3], {header}); });
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace statigrad::detail::onnx::importer
