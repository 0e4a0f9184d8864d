#pragma once

#include <algorithm>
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

// As much of zip as .npz needs: stored and deflated members, and Zip64. The format is PKWARE's APPNOTE.TXT.
namespace statigrad::detail::io::zip {

inline constexpr std::string_view local_signature = "PK\3\4";
inline constexpr std::string_view central_signature = "PK\1\2";
inline constexpr std::string_view end_signature = "PK\5\6";
inline constexpr std::string_view end64_signature = "PK\6\6";
inline constexpr std::string_view locator_signature = "PK\6\7";
inline constexpr std::uint64_t stored = 0;
inline constexpr std::uint64_t deflated = 8;
inline constexpr std::uint64_t zip64_field = 1;
/// Stands in a 32-bit field whose value is in the Zip64 field.
inline constexpr std::uint64_t see_zip64 = 0xffffffff;

/// An empty archive begins with one of its end records.
inline bool is_archive(std::string_view bytes) {
  return bytes.starts_with(local_signature) || bytes.starts_with(end_signature) || bytes.starts_with(end64_signature);
}

/// A member as the central directory lists it.
struct Member {
  std::string_view name;
  bool encrypted = false;
  std::uint64_t method = stored;
  std::uint64_t checksum = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
};

inline constexpr const char* a_record = "a zip record";

inline void expect_signature(ByteReader& reader, std::string_view signature) {
  if (reader.take(4, a_record) != signature) fail("the zip archive is damaged: a record is not where it should be");
}

inline ByteReader record_at(std::string_view archive, std::uint64_t offset, std::string_view signature) {
  ByteReader reader(archive);
  reader.take(offset, "what precedes a zip record");
  expect_signature(reader, signature);
  return reader;
}

inline void read_zip64_fields(ByteReader extra, Member& member) {
  while (extra.rest().size() >= 4) {
    const std::uint64_t kind = extra.integer(2, a_record);
    ByteReader field(extra.take(extra.integer(2, a_record), a_record));
    if (kind != zip64_field) continue;
    for (std::uint64_t* value : {&member.size, &member.stored_size, &member.offset}) {
      if (*value == see_zip64) *value = field.integer(8, a_record);
    }
  }
}

inline Member read_member(ByteReader& directory) {
  const auto next = [&](std::uint64_t width) { return directory.integer(width, a_record); };
  expect_signature(directory, central_signature);
  Member member;
  next(4);  // versions
  member.encrypted = (next(2) & 1U) != 0;
  member.method = next(2);
  next(4);  // time and date
  member.checksum = next(4);
  member.stored_size = next(4);
  member.size = next(4);
  const std::uint64_t name_size = next(2);
  const std::uint64_t extra_size = next(2);
  const std::uint64_t comment_size = next(2);
  next(8);  // disk and attributes
  member.offset = next(4);
  member.name = directory.take(name_size, a_record);
  read_zip64_fields(ByteReader(directory.take(extra_size, a_record)), member);
  directory.take(comment_size, a_record);
  return member;
}

inline std::string_view central_directory(std::string_view archive) {
  constexpr std::size_t end_size = 22;
  constexpr std::size_t locator_size = 20;
  constexpr std::size_t longest_comment = 65535;
  const std::size_t tail = archive.size() - std::min(archive.size(), end_size + longest_comment);
  const std::size_t found = archive.substr(tail).rfind(end_signature, archive.size() - tail - end_size);
  if (found == std::string_view::npos) fail("the file is cut short: the zip archive has no directory");
  const std::size_t end = tail + found;

  const bool is_zip64 = end >= locator_size && archive.substr(end - locator_size).starts_with(locator_signature);
  const std::uint64_t end64 =
      is_zip64 ? integer_from(archive.substr(end - locator_size + 8, 8), std::endian::little) : 0;
  ByteReader record = is_zip64 ? record_at(archive, end64, end64_signature) : record_at(archive, end, end_signature);
  record.take(is_zip64 ? 36 : 8, a_record);  // versions, disks and counts
  const std::uint64_t size = record.integer(is_zip64 ? 8 : 4, a_record);
  ByteReader reader(archive);
  reader.take(record.integer(is_zip64 ? 8 : 4, a_record), "what precedes the zip directory");
  return reader.take(size, "the zip directory");
}

[[gnu::cold]] inline List<Member> list(std::string_view archive) {
  List<Member> members;
  for (ByteReader directory(central_directory(archive)); !directory.rest().empty();) {
    members.push(read_member(directory));
  }
  return members;
}

/// A member's contents: part of the archive, or of `buffer` if they had to be inflated.
[[gnu::cold]] inline std::string_view extract(std::string_view archive, const Member& member, std::string& buffer) {
  if (member.encrypted) fail("it is encrypted");
  ByteReader reader = record_at(archive, member.offset, local_signature);
  reader.take(22, a_record);  // what the directory has already said
  const std::uint64_t name_size = reader.integer(2, a_record);
  const std::uint64_t extra_size = reader.integer(2, a_record);
  if (reader.take(name_size, a_record) != member.name) fail("the zip archive is damaged: it has two names for it");
  reader.take(extra_size, a_record);
  std::string_view contents = reader.take(member.stored_size, "its data");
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
