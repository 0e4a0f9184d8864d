#pragma once

#include <string>
#include <string_view>

#include <statigrad/io/named_array.hpp>
#include <statigrad/io/npy.hpp>
#include <statigrad/io/zip.hpp>

// NumPy's .npz: a zip archive with one NAME.npy for each array.
namespace statigrad::detail::io {

inline constexpr std::string_view npy_suffix = ".npy";

template <class = void>
[[gnu::cold]] Handle decode_npz(std::string_view bytes, std::string_view name, const Request& request) {
  struct Entry {
    std::string_view name;
    zip::Member member;
  };
  List<Entry> entries;
  for (const zip::Member& member : zip::list(bytes)) {
    if (member.name.ends_with(npy_suffix)) {
      entries.push({member.name.substr(0, member.name.size() - npy_suffix.size()), member});
    }
  }
  check_distinct_names(entries);
  const zip::Member member = find_named(entries, name).member;
  return concerning(tensor_called(name), [&] {
    std::string buffer;
    return request.fulfil(parse_npy(zip::extract(bytes, member, buffer)));
  });
}

template <class Text = std::string>
[[gnu::cold]] void write_npz(const List<NamedArray>& tensors, const Path& path, bool compress) {
  check_distinct_names(tensors);
  zip::Writer<Text> writer;
  for (const auto& [name, array] : tensors) {
    writer.add(name + std::string(npy_suffix), npy_header(array), array.bytes, compress);
  }
  write_file(path, writer.finish());
}

}  // namespace statigrad::detail::io
