#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <filesystem>
#include <string>
#include <string_view>

#include <statigrad/io/bytes.hpp>
#include <statigrad/io/file.hpp>
#include <statigrad/io/output.hpp>
#include <statigrad/io/typed.hpp>

// NumPy's .npy: a magic string, a version, the header's length, the header, and the elements.
namespace statigrad {
namespace detail::io {

/// Reads the header, a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class NpyHeaderParser {
 public:
  explicit NpyHeaderParser(std::string_view text) : rest_(text) {}

  StoredArray parse() {
    StoredArray array;
    bool has_type = false;
    bool has_order = false;
    bool has_shape = false;
    sequence("{", "}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        read_type(array);
        has_type = true;
      } else if (key == "fortran_order") {
        array.order = boolean() ? Order::fortran : Order::c;
        has_order = true;
      } else if (key == "shape" && !has_shape) {
        sequence("(", ")", [&] { array.extents.push(extent()); });
        has_shape = true;
      } else {
        fail("the header has the unexpected key ", excerpt(key));
      }
    });
    if (!has_type || !has_order || !has_shape) fail("the header lacks one of descr, fortran_order and shape");
    skip_spaces();
    if (!rest_.empty()) fail_expecting("the end");
    return array;
  }

 private:
  void read_type(StoredArray& array) {
    using enum StoredType::Kind;
    if (accept("[")) fail("structured arrays are not supported");
    const std::string_view name = string();
    if (name.size() == 3 && std::string_view("<>|=").find(name[0]) != std::string_view::npos) {
      const auto kind = static_cast<StoredType::Kind>(name[1]);
      const std::string_view widths = kind == natural || kind == integer  ? "1248"
                                      : kind == real                      ? "248"
                                      : kind == StoredType::Kind::boolean ? "1"
                                                                          : "";
      if (widths.find(name[2]) != std::string_view::npos) {
        array.type = {kind, static_cast<std::size_t>(name[2] - '0')};
        array.endian = name[0] == '>' ? std::endian::big : std::endian::little;
        return;
      }
    }
    fail("the element type ", excerpt(name),
         " is not supported: only booleans, integers and floats of up to 64 bits are");
  }

  /// Items between brackets, with commas between them and perhaps after the last.
  void sequence(std::string_view open, std::string_view close, auto read_item) {
    expect(open);
    while (!accept(close)) {
      read_item();
      if (accept(close)) return;
      expect(",");
    }
  }

  std::string_view string() {
    const std::string_view quote = accept("'") ? "'" : accept("\"") ? "\"" : "";
    const std::size_t end = rest_.find(quote);
    if (quote.empty() || end == std::string_view::npos) fail_expecting("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  Index extent() {
    skip_spaces();
    Index value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) fail_expecting("an extent");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // Python 2 marked long integers.
    return value;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail_expecting(excerpt(token));
  }

  [[noreturn]] void fail_expecting(const std::string& wanted) const {
    fail("the header is damaged: expected ", wanted, " at ", excerpt(rest_.substr(0, 20)));
  }

  std::string_view rest_;
};

[[gnu::cold]] inline StoredArray parse_npy(std::string_view bytes) {
  constexpr std::uint64_t header_limit = 65535;
  if (!bytes.starts_with(npy_magic)) fail("not a .npy file: it does not begin with \\x93NUMPY");
  ByteReader reader(bytes.substr(npy_magic.size()));
  const auto version = static_cast<Index>(reader.integer(2, "the version") % 256);
  if (version < 1 || version > 3) fail("version ", version, " of .npy is not supported; 1 to 3 are");
  const std::string_view header =
      reader.take(reader.integer(version == 1 ? 2 : 4, "the header's length"), "the header");
  if (header.size() > header_limit) fail("the header takes ", std::ssize(header), " bytes; the limit is 65535");
  StoredArray array = NpyHeaderParser(header).parse();
  array.bytes = reader.take_last(array.byte_count(), "the data");
  return array;
}

/// All that precedes the elements of a little-endian array in C order.
[[gnu::cold]] inline std::string npy_header(const StoredArray& array) {
  if (array.type.kind == StoredType::Kind::bfloat)
    fail("NumPy has no bfloat16; write safetensors, or save predict(x), which holds floats");
  std::string text = "{'descr': '";
  text += {array.type.width == 1 ? '|' : '<', static_cast<char>(array.type.kind)};
  text += std::to_string(array.type.width) + "', 'fortran_order': False, 'shape': (";
  std::string extents;
  for (const Index extent : array.extents) append_to_list(extents, std::to_string(extent));
  text += extents + (array.extents.size == 1 ? ",), }" : "), }");

  constexpr std::size_t alignment = 64;
  constexpr std::size_t preamble = npy_magic.size() + 4;
  text.append(alignment - 1 - (preamble + text.size()) % alignment, ' ') += '\n';
  std::string header(npy_magic);
  append_little_endian(header, 1, 2);  // version 1.0
  append_little_endian(header, text.size(), 2);
  return header + text;
}

[[gnu::cold]] inline void write_npy(const Handle& tensor, const Path& path) {
  const Handle elements = in_c_order(tensor);
  const StoredArray array = stored_array(*elements);
  concerning(path, [&] {
    check_extension(extension_of(path), ".npy");
    write_file(path, {npy_header(array), array.bytes});
  });
}

}  // namespace detail::io

/// Reads a .npy file as the given Tensor type.
template <class TensorType>
[[nodiscard]] TensorType load_npy(const std::filesystem::path& path) {
  using namespace detail::io;
  return load_as<TensorType>([&](const Request& request) {
    return parse_file(path.native(), {Format::npy},
                      [&](std::string_view bytes) { return request.fulfil(parse_npy(bytes)); });
  });
}

/// Writes a tensor or a weight as a .npy file.
void save_npy(const detail::io::HasElements auto& tensor, const std::filesystem::path& path) {
  detail::io::write_npy(detail::Access::handle(tensor), path.native());
}

}  // namespace statigrad
