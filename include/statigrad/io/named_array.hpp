#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <statigrad/io/message.hpp>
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
    arrays_.push_back({name, stored_array(*owners_.emplace_back(in_c_order(tensor)))});
  }

  [[nodiscard]] const std::vector<NamedArray>& arrays() const { return arrays_; }

 private:
  std::vector<Handle> owners_;
  std::vector<NamedArray> arrays_;
};

[[gnu::cold]] inline std::string tensor_called(std::string_view name) { return "tensor " + excerpt(name); }

/// `entries` is a range of anything with a `name`.
[[gnu::cold]] void check_distinct_names(const auto& entries) {
  std::set<std::string_view> seen;
  for (const auto& entry : entries) {
    if (!seen.insert(entry.name).second) fail("two tensors are named ", excerpt(entry.name));
  }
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
       std::ssize(entries) > shown ? ", ..." : "");
}

}  // namespace statigrad::detail::io
