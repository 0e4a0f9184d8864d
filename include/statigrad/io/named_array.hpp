#pragma once

#include <string>
#include <string_view>

#include <statigrad/io/message.hpp>
#include <statigrad/io/name_index.hpp>
#include <statigrad/io/stored_array.hpp>

// What the formats that hold several tensors have in common.
namespace statigrad::detail::io {

struct NamedArray {
  std::string name;
  StoredArray array;
};

/// Gathers tensors for a writer. It keeps them alive, and packs those that have other strides.
class ArraysToWrite {
 public:
  [[gnu::cold]] void add(const std::string& name, const Handle& tensor) {
    const Handle packed = in_c_order(tensor);
    owners_.push(packed);
    arrays_.push({name, stored_array(*packed)});
  }

  [[nodiscard]] const List<NamedArray>& arrays() const { return arrays_; }

 private:
  List<Handle> owners_;
  List<NamedArray> arrays_;
};

[[gnu::cold]] inline std::string tensor_called(std::string_view name) {
  std::string text = "tensor ";
  append_to(text, excerpt(name));
  return text;
}

/// `entries` is a List of anything with a `name`.
[[gnu::cold]] void check_distinct_names(const auto& entries) {
  NameIndex names;
  for (const auto& entry : entries) names.entries.push({entry.name});
  if (const NameIndex::Entry* twice = names.sort()) fail("two tensors are named ", excerpt(twice->name));
}

/// The entry of that name, or an error that shows the first few names that there are.
const auto& find_named(const auto& entries, std::string_view name) {
  constexpr Index shown = 10;
  std::string names;
  for (Index count = 0; const auto& entry : entries) {
    if (entry.name == name) return entry;
    if (++count <= shown) append_to_list(names, excerpt(entry.name));
  }
  fail("there is no ", tensor_called(name), "; the file has ", names.empty() ? "none" : names,
       entries.size > shown ? ", ..." : "");
}

}  // namespace statigrad::detail::io
