#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

#include <statigrad/io.hpp>

// Each parser as a function of arbitrary bytes, for libFuzzer and for the seeded tests in tests/io.
namespace fuzz {

namespace io = statigrad::detail::io;
using statigrad::detail::DType;

inline void npy(std::string_view bytes, const io::Request& request) { (void)request.fulfil(io::parse_npy(bytes)); }
inline void npz(std::string_view bytes, const io::Request& request) { io::decode_npz(bytes, "x", request); }
inline void idx(std::string_view bytes, const io::Request& request) { io::decode_idx(bytes, request); }

inline void safetensors(std::string_view bytes, const io::Request& request) {
  for (const auto& [name, array] : io::parse_safetensors(bytes).tensors) {
    if (array.type.kind != io::StoredType::Kind::unsupported) (void)request.fulfil(array);
  }
}

inline void pt(std::string_view bytes, const io::Request& request) {
  for (const auto& [name, array] : io::torch::parse(bytes)) {
    // An expanded tensor may be far larger than its file.
    if (array.type.kind != io::StoredType::Kind::unsupported && array.byte_count() < 1 << 20)
      (void)request.fulfil(array);
  }
}

inline void index(std::string_view bytes, const io::Request& /*request*/) { io::WeightFiles::parse_index(bytes); }

/// The length of the input picks the options.
inline void csv(std::string_view bytes, const io::Request& request) {
  statigrad::CsvOptions options;
  if (bytes.size() % 3 != 0) options.header = bytes.size() % 3 == 1;
  if (bytes.size() % 5 == 0) options.missing = 0;
  if (bytes.size() % 7 == 0) options.columns = {"b"};
  options.skip_empty_rows = bytes.size() % 11 == 0;
  (void)request.fulfil(io::csv::read_table(bytes, options, request.dtype).array());
}

using Parser = void (*)(std::string_view, const io::Request&);

inline const std::map<std::string, Parser>& parsers() {
  static const std::map<std::string, Parser> by_name{{"csv", csv},
                                                     {"idx", idx},
                                                     {"index", index},
                                                     {"npy", npy},
                                                     {"npz", npz},
                                                     {"pt", pt},
                                                     {"safetensors", safetensors}};
  return by_name;
}

/// Whether the parser takes the bytes. Any failure but an Error of one line escapes.
inline bool accepts(Parser parser, std::string_view bytes, DType dtype = DType::float64) {
  try {
    parser(bytes, {dtype, [](statigrad::detail::Extents) { return true; }, "any shape"});
    return true;
  } catch (const statigrad::Error& error) {
    (void)io::recognise(bytes);
    if (std::string_view(error.what()).find('\n') != std::string_view::npos) throw std::logic_error(error.what());
    return false;
  }
}

}  // namespace fuzz
