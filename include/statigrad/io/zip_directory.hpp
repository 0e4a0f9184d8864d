#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <statigrad/io/bytes.hpp>
#include <statigrad/support/list.hpp>

// Finds the members of a zip archive, Zip64 too, and needs no zlib. The format is PKWARE's APPNOTE.TXT.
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

[[gnu::cold]] inline ByteReader record_at(std::string_view archive, std::uint64_t offset, std::string_view signature) {
  ByteReader reader(archive);
  reader.take(offset, "what precedes a zip record");
  expect_signature(reader, signature);
  return reader;
}

[[gnu::cold]] inline void read_zip64_fields(ByteReader extra, Member& member) {
  while (extra.rest().size() >= 4) {
    const std::uint64_t kind = extra.integer(2, a_record);
    ByteReader field(extra.take(extra.integer(2, a_record), a_record));
    if (kind != zip64_field) continue;
    for (std::uint64_t* value : {&member.size, &member.stored_size, &member.offset}) {
      if (*value == see_zip64) *value = field.integer(8, a_record);
    }
  }
}

[[gnu::cold]] inline Member read_member(ByteReader& directory) {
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

[[gnu::cold]] inline std::string_view central_directory(std::string_view archive) {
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

/// A member's bytes as they lie in the archive.
[[gnu::cold]] inline std::string_view stored_bytes(std::string_view archive, const Member& member) {
  if (member.encrypted) fail("it is encrypted");
  ByteReader reader = record_at(archive, member.offset, local_signature);
  reader.take(22, a_record);  // what the directory has already said
  const std::uint64_t name_size = reader.integer(2, a_record);
  const std::uint64_t extra_size = reader.integer(2, a_record);
  if (reader.take(name_size, a_record) != member.name) fail("the zip archive is damaged: it has two names for it");
  reader.take(extra_size, a_record);
  return reader.take(member.stored_size, "its data");
}

}  // namespace statigrad::detail::io::zip
