#pragma once

#include <cstdint>
#include <forward_list>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include <statigrad/io/bytes.hpp>
#include <statigrad/io/compression.hpp>
#include <statigrad/io/encoding.hpp>
#include <statigrad/io/output.hpp>
#include <statigrad/io/zip_directory.hpp>

// As much of zip as .npz needs: reading and writing stored and deflated members.
namespace statigrad::detail::io::zip {

/// A member's contents: part of the archive, or of `buffer` if they had to be inflated.
[[gnu::cold]] inline std::string_view extract(std::string_view archive, const Member& member, std::string& buffer) {
  std::string_view contents = stored_bytes(archive, member);
  if (member.method == deflated) {
    contents = buffer = decompress(contents, Wrapper::none, member.size + 1);
  } else if (member.method != stored) {
    fail("compression method ", static_cast<Index>(member.method), " is not supported; only deflate is");
  }
  if (contents.size() != member.size) fail("its size is not the one in the zip directory");
  if (checksum(contents) != member.checksum) fail("the data is damaged: its checksum is wrong");
  return contents;
}

/// Lays out an archive. Unless empty, it is Zip64, so that large ones need no path of their own.
template <class Text = std::string>
class Writer {
 public:
  /// Adds a member that holds `head` and then `body`, which must outlive the writer.
  [[gnu::cold]] void add(const std::string& name, std::string head, std::string_view body, bool compress) {
    check_utf8(name);
    if (name.size() > 0xffff || name.find('\0') != std::string::npos) fail("zip cannot hold the name ", excerpt(name));
    const std::uint64_t size = head.size() + body.size();
    const std::uint32_t sum = checksum(body, checksum(head));
    if (compress) head = compress_raw(head, std::exchange(body, {}));

    constexpr std::uint64_t utf8_names = 0x800;
    constexpr std::uint64_t first_of_1980 = 0x210000;
    const std::string common = fields({{version, 2},
                                       {utf8_names, 2},
                                       {compress ? deflated : stored, 2},  //
                                       {first_of_1980, 4},
                                       {sum, 4},
                                       {see_zip64, 4},
                                       {see_zip64, 4},
                                       {name.size(), 2}});
    const std::string sizes = fields({{size, 8}, {head.size() + body.size(), 8}});
    directory_ += std::string(central_signature) + fields({{version, 2}}) + common;
    directory_ += fields({{28, 2}, {0, 2}, {0, 8}, {see_zip64, 4}}) + name;  // extra, comment, attributes, offset
    directory_ += fields({{zip64_field, 2}, {24, 2}}) + sizes + fields({{offset_, 8}});
    ++count_;

    put(std::string(local_signature) + common + fields({{20, 2}}) + name + fields({{zip64_field, 2}, {16, 2}}) + sizes);
    put(std::move(head));
    put_view(body);
  }

  /// Ends the archive. The pieces are valid as long as the writer is.
  const Pieces& finish() {
    if (count_ == 0) {  // NumPy does not recognise an archive that begins with a Zip64 record.
      put(std::string(end_signature) + fields({{0, 8}, {0, 8}, {0, 2}}));
      return pieces_;
    }
    const std::uint64_t start = offset_;
    const std::uint64_t size = directory_.size();
    put(std::move(directory_));
    const std::uint64_t end64 = offset_;
    put(std::string(end64_signature) +
        fields({{44, 8}, {version, 2}, {version, 2}, {0, 8}, {count_, 8}, {count_, 8}, {size, 8}, {start, 8}}));
    put(std::string(locator_signature) + fields({{0, 4}, {end64, 8}, {1, 4}}));
    put(std::string(end_signature) + fields({{0, 4}, {see_zip64, 4}, {see_zip64, 4}, {see_zip64, 4}, {0, 2}}));
    return pieces_;
  }

 private:
  static constexpr std::uint64_t version = 45;  // 4.5, the first with Zip64

  /// Little-endian integers, each given with its width in bytes.
  static std::string fields(std::initializer_list<std::pair<std::uint64_t, int>> values) {
    std::string bytes;
    for (const auto& [value, width] : values) append_little_endian(bytes, value, width);
    return bytes;
  }

  void put(std::string bytes) { put_view(owned_.emplace_front(std::move(bytes))); }
  void put_view(std::string_view bytes) {
    pieces_.push(bytes);
    offset_ += bytes.size();
  }

  std::forward_list<Text> owned_;  // A list, because its elements stay where the pieces point.
  Pieces pieces_;
  std::string directory_;
  std::uint64_t offset_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace statigrad::detail::io::zip
