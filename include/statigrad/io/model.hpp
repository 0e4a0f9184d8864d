#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <statigrad/io/convert.hpp>
#include <statigrad/io/safetensors.hpp>
#include <statigrad/io/sizing.hpp>

namespace statigrad {

/// The options of `load`.
struct LoadOptions {
  /// Whether a tensor that only the model or only the file has is an error. A wrong shape always is.
  bool strict = true;
  /// Turns a name in the file into the model's name for it. An empty result leaves that tensor out.
  std::function<std::string(const std::string&)> rename = nullptr;
};

/// What a load that was not strict has left out.
struct LoadReport {
  std::vector<std::string> missing_keys;     ///< In the model only. These keep their values.
  std::vector<std::string> unexpected_keys;  ///< In the file only, under their names there.
};

namespace detail::io {

[[gnu::cold]] inline void save_state(const State& state, const Path& path, const Metadata& metadata) {
  for (const StateEntry& entry : state) require_sizes(*entry.handle, entry.name.c_str());
  ArraysToWrite contents;
  for (const StateEntry& entry : state) contents.add(entry.name, entry.handle);
  concerning(path, [&] { write_safetensors(contents.arrays(), metadata, path); });
}

[[gnu::cold]] inline Offered offered_by(const Safetensors& file, const LoadOptions& options = {}) {
  Offered offered{file.tensors, List<std::string>(options.rename ? file.tensors.size : 0), {}};
  for (int i = 0; i < file.tensors.size; ++i) {
    const std::string& own = file.tensors[i].name;
    const std::string& name = options.rename ? offered.renamed[i] = options.rename(own) : own;
    if (!options.rename || !name.empty()) offered.index.entries.push({name, i});
  }
  if (const NameIndex::Entry* twice = offered.index.sort()) fail("two tensors are renamed to ", excerpt(twice->name));
  return offered;
}

/// Matches a file's tensors with a model's. Nothing changes until every one has been checked and converted.
class StateLoader {
 public:
  [[gnu::cold]] StateLoader(const State& state, const Offered& offered, bool is_strict) {
    const List<bool> is_taken(offered.tensors.size);
    for (const StateEntry& entry : state) {
      const int position = offered.index.find(entry.name);
      if (position >= 0 && !std::exchange(is_taken[position], true)) stage(entry, offered.tensors[position]);
    }
    // A tied weight is loaded under any of its names: safetensors' save_model writes only one.
    for (const StateEntry& entry : state) {
      if (!entry.is_optional && find_staged(*entry.handle) == nullptr) missing_.push(&entry.name);
    }
    for (const NameIndex::Entry& entry : offered.index.entries) {
      if (!is_taken[entry.position]) unexpected_.push(&offered.tensors[entry.position].name);
    }

    // A load that matches nothing is a mistake even when it need not be complete.
    if (is_strict || (staged_.size == 0 && state.size > 0)) {
      note_names("missing from the file: ", missing_);
      note_names("not in the model: ", unexpected_);
    }
    if (!faults_.empty()) fail("it does not fit the model", faults_);
  }

  /// What `commit` will write into a block.
  [[nodiscard]] const Block& staged(const Block& target) const { return *find_staged(target)->values; }

  [[gnu::cold]] void commit() const {
    for (const auto& [target, values] : staged_) copy_elements(*values, *target);
  }

  [[nodiscard, gnu::cold]] LoadReport report() const { return {copy_of(missing_), copy_of(unexpected_)}; }

 private:
  using Names = List<const std::string*>;

  struct Staged {
    Block* target;
    Handle values;
  };

  [[nodiscard, gnu::cold]] Staged* find_staged(const Block& target) const {
    for (Staged& staged : staged_) {
      if (staged.target == &target) return &staged;
    }
    return nullptr;
  }

  [[gnu::cold]] void stage(const StateEntry& entry, const NamedArray& source) {
    Block& target = *entry.handle;
    if (find_staged(target) == nullptr) staged_.push({&target, {}});
    Handle& staged = find_staged(target)->values;
    try {
      StoredArray array = source.array;
      if (target.rank == 0 && array.extents.size == 1 && array.extents[0] == 1)
        array.extents.size = 0;  // as PyTorch allows
      if (awaits_sizes(entry))
        fail("its shape is ", array.shape(), " in the file and ", entry.declared.text, " in the model");
      if (!array.has_shape(target.shape())) {
        fail("its shape is ", array.shape(), " in the file and ", target.shape(), " in the model");
      }
      const Handle values = convert(array, target.dtype);
      if (staged && std::memcmp(staged->data(), values->data(), values->bytes()) != 0) {
        fail("the model ties it to another, which has different values in the file");
      }
      staged = values;
    } catch (const Error& error) {
      append_all(faults_, {"; ", tensor_called(source.name), ": ", error.what()});
    }
  }

  [[gnu::cold]] void note_names(const char* heading, const Names& names) {
    std::string list;
    for (const std::string* name : names) append_to_list(list, excerpt(*name));
    if (!list.empty()) append_all(faults_, {"; ", heading, list});
  }

  [[gnu::cold]] static std::vector<std::string> copy_of(const Names& names) {
    std::vector<std::string> copy(static_cast<std::size_t>(names.size));
    for (int i = 0; i < names.size; ++i) copy.data()[i] = *names[i];
    return copy;
  }

  List<Staged> staged_;
  Names missing_;
  Names unexpected_;
  std::string faults_;
};

[[gnu::cold]] inline LoadReport load_state(const State& state, const Path& path, const LoadOptions& options) {
  return parse_file(path, {Format::safetensors}, [&](std::string_view bytes) {
    const Safetensors file = parse_safetensors(bytes);
    const Offered offered = offered_by(file, options);
    Sizing sizing(state, offered);
    const StateLoader loader(state, offered, options.strict);
    LoadReport report = loader.report();
    sizing.commit();
    loader.commit();
    return report;
  });
}

}  // namespace detail::io

/// Writes a model's weights and tensors as safetensors, under PyTorch's names.
[[gnu::cold]] void save(const auto& model, const std::filesystem::path& path) {
  // Hugging Face's loaders look for this entry.
  detail::io::save_state(detail::io::state_of(model), path.native(), {{"format", "pt"}});
}

/// Reads a safetensors file into a model. Weights that have no sizes yet take the file's. One error lists all that does
/// not fit, and the model stays as it was.
template <class Model>
[[gnu::cold]] LoadReport load(Model& model, const std::filesystem::path& path, const LoadOptions& options = {}) {
  static_assert(!std::is_const_v<Model>, "load: the model is const");
  return detail::io::load_state(detail::io::state_of(model), path.native(), options);
}

}  // namespace statigrad
