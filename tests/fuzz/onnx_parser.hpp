#pragma once

#include <string_view>

#include <statigrad/onnx/importer/import.hpp>

namespace fuzz {

/// Whether the importer takes the bytes, all of which it then has read as loading would. Any failure but an Error
/// escapes.
inline bool imports(std::string_view bytes) {
  try {
    statigrad::detail::io::InputFiles files;
    return !statigrad::detail::onnx::importer::header_for(bytes, "Net", files).empty();
  } catch (const statigrad::Error&) {
    return false;
  }
}

}  // namespace fuzz
