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
#include <statigrad/model/members.hpp>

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

struct StateEntry {
  std::string name;
  Handle handle;
  bool is_optional = false;  ///< It keeps its value if the file lacks it.
};

/// What PyTorch calls a state_dict.
using State = std::vector<StateEntry>;

/// PyTorch does without a batch norm's count, which files from its early versions and from other frameworks lack.
inline bool is_batch_count(const std::string& name) { return ('.' + name).ends_with(".num_batches_tracked"); }

/// Weights, and tensors such as running statistics. PyTorch would refuse a file that held scalars or generators too,
/// and a tensor of const elements could not be loaded.
[[gnu::cold]] State state_of(auto& model) {
  State state;
  for_each_named_leaf(model, [&]<class L>(const std::string& name, const L& leaf) {
    if constexpr (role_of<L> == Role::weight) {
      state.push_back({name, Access::handle(leaf)});
    } else if constexpr (role_of<L> == Role::tensor) {
      if (std::is_const_v<std::remove_pointer_t<decltype(leaf.data())>>) return;
      state.push_back({name, Access::handle(leaf), is_batch_count(name)});
    }
  });
  return state;
}

[[gnu::cold]] inline void save_state(const State& state, const Path& path, const Metadata& metadata) {
  ArraysToWrite contents;
  for (const StateEntry& entry : state) contents.add(entry.name, entry.handle);
  concerning(path.string(), [&] { write_safetensors({contents.arrays(), metadata}, path); });
}

/// Matches a file's tensors with a model's. Nothing changes until every one has been checked and converted.
class StateLoader {
 public:
  [[gnu::cold]] StateLoader(const State& state, const Safetensors& file, const LoadOptions& options) {
    std::map<std::string, const NamedArray*> offered;
    for (const NamedArray& tensor : file.tensors) {
      const std::string name = options.rename ? options.rename(tensor.name) : tensor.name;
      if (options.rename && name.empty()) continue;
      if (!offered.emplace(name, &tensor).second) fail("two tensors are renamed to ", excerpt(name));
    }
    for (const StateEntry& entry : state) {
      if (const auto match = offered.extract(entry.name)) stage(*entry.handle, *match.mapped());
    }
    // A tied weight is loaded under any of its names: safetensors' save_model writes only one.
    for (const auto& [name, handle, is_optional] : state) {
      if (!is_optional && !staged_.contains(&*handle)) report_.missing_keys.push_back(name);
    }
    for (const auto& [name, tensor] : offered) report_.unexpected_keys.push_back(tensor->name);

    // A load that matches nothing is a mistake even when it need not be complete.
    if (options.strict || (staged_.empty() && !state.empty())) {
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
  void stage(Block& target, const NamedArray& source) {
    Handle& staged = staged_[&target];
    try {
      StoredArray array = source.array;
      if (target.rank == 0 && array.extents == std::vector<Index>{1}) array.extents.clear();  // as PyTorch allows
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
    return StateLoader(state, parse_safetensors(bytes), options).commit();
  });
}

}  // namespace detail::io

/// Writes a model's weights and tensors as safetensors, under PyTorch's names.
void save(const auto& model, const std::filesystem::path& path) {
  // Hugging Face's loaders look for this entry.
  detail::io::save_state(detail::io::state_of(model), path, {{"format", "pt"}});
}

/// Reads a safetensors file into a model. One error lists all that does not fit, and the model stays as it was.
template <class Model>
LoadReport load(Model& model, const std::filesystem::path& path, const LoadOptions& options = {}) {
  static_assert(!std::is_const_v<Model>, "load: the model is const");
  return detail::io::load_state(detail::io::state_of(model), path, options);
}

}  // namespace statigrad
