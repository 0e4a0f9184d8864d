#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <type_traits>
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
  for (const StateEntry& entry : state) require_sizes(*entry.handle, entry.name);
  ArraysToWrite contents;
  for (const StateEntry& entry : state) contents.add(entry.name, entry.handle);
  concerning(path.string(), [&] { write_safetensors({contents.arrays(), metadata}, path); });
}

[[gnu::cold]] inline Offered offered_by(const Safetensors& file, const LoadOptions& options = {}) {
  Offered offered;
  for (const NamedArray& tensor : file.tensors) {
    const std::string name = options.rename ? options.rename(tensor.name) : tensor.name;
    if (options.rename && name.empty()) continue;
    if (!offered.emplace(name, &tensor).second) fail("two tensors are renamed to ", excerpt(name));
  }
  return offered;
}

/// Matches a file's tensors with a model's. Nothing changes until every one has been checked and converted.
class StateLoader {
 public:
  [[gnu::cold]] StateLoader(const State& state, Offered offered, bool is_strict) {
    for (const StateEntry& entry : state) {
      if (const auto match = offered.extract(entry.name)) stage(entry, *match.mapped());
    }
    // A tied weight is loaded under any of its names: safetensors' save_model writes only one.
    for (const StateEntry& entry : state) {
      if (!entry.is_optional && !staged_.contains(&*entry.handle)) report_.missing_keys.push_back(entry.name);
    }
    for (const auto& [name, tensor] : offered) report_.unexpected_keys.push_back(tensor->name);

    // A load that matches nothing is a mistake even when it need not be complete.
    if (is_strict || (staged_.empty() && !state.empty())) {
      note_names("missing from the file: ", report_.missing_keys);
      note_names("not in the model: ", report_.unexpected_keys);
    }
    if (!faults_.empty()) fail("it does not fit the model", faults_);
  }

  /// What `commit` will write into a block.
  [[nodiscard]] const Block& staged(Block& target) const { return *staged_.at(&target); }

  [[nodiscard]] LoadReport commit() const {
    for (const auto& [target, values] : staged_) copy_elements(*values, *target);
    return report_;
  }

 private:
  void stage(const StateEntry& entry, const NamedArray& source) {
    Block& target = *entry.handle;
    Handle& staged = staged_[&target];
    try {
      StoredArray array = source.array;
      if (target.rank == 0 && array.extents == std::vector<Index>{1}) array.extents.clear();  // as PyTorch allows
      if (awaits_sizes(entry))
        fail("its shape is ", array.shape(), " in the file and ", entry.declared.text, " in the model");
      if (!std::ranges::equal(array.extents, std::span(target.extents, target.extents + target.rank))) {
        fail("its shape is ", array.shape(), " in the file and ", target.shape(), " in the model");
      }
      const Handle values = convert(array, target.dtype);
      if (staged && std::memcmp(staged->data, values->data, values->bytes()) != 0) {
        fail("the model ties it to another, which has different values in the file");
      }
      staged = values;
    } catch (const Error& error) {
      faults_ += "; " + tensor_called(source.name) + ": " + error.what();
    }
  }

  [[gnu::cold]] void note_names(const char* heading, const std::vector<std::string>& names) {
    std::string list;
    for (const std::string& name : names) append_to_list(list, excerpt(name));
    if (!list.empty()) faults_.append("; ").append(heading).append(list);
  }

  std::map<Block*, Handle> staged_;
  LoadReport report_;
  std::string faults_;
};

[[gnu::cold]] inline LoadReport load_state(const State& state, const Path& path, const LoadOptions& options) {
  return parse_file(path, {Format::safetensors}, [&](std::string_view bytes) {
    const Safetensors file = parse_safetensors(bytes);
    const Offered offered = offered_by(file, options);
    Sizing sizing(state, offered);
    const StateLoader loader(state, offered, options.strict);
    sizing.commit();
    return loader.commit();
  });
}

}  // namespace detail::io

/// Writes a model's weights and tensors as safetensors, under PyTorch's names.
void save(const auto& model, const std::filesystem::path& path) {
  // Hugging Face's loaders look for this entry.
  detail::io::save_state(detail::io::state_of(model), path, {{"format", "pt"}});
}

/// Reads a safetensors file into a model. Weights that have no sizes yet take the file's. One error lists all that does
/// not fit, and the model stays as it was.
template <class Model>
LoadReport load(Model& model, const std::filesystem::path& path, const LoadOptions& options = {}) {
  static_assert(!std::is_const_v<Model>, "load: the model is const");
  return detail::io::load_state(detail::io::state_of(model), path, options);
}

}  // namespace statigrad
