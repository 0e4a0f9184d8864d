#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <statigrad/io/float_environment.hpp>
#include <statigrad/io/state_loader.hpp>
#include <statigrad/io/weight_files.hpp>

namespace statigrad {

/// The options of `load` and `load_model`.
struct LoadOptions {
  /// Whether a tensor that only the model or only the file has is an error. A wrong shape always is.
  bool strict = true;
  /// Turns a name in the file into the model's name for it. An empty result leaves that tensor out.
  std::function<std::string(const std::string&)> rename = nullptr;
};

/// The options of `save`.
struct SaveOptions {
  /// Turns a name in the model into the file's name for it. An empty result leaves that tensor out.
  std::function<std::string(const std::string&)> rename = nullptr;
};

/// What a load that was not strict has left out.
struct LoadReport {
  std::vector<std::string> missing_keys;     ///< In the model only. These keep their values.
  std::vector<std::string> unexpected_keys;  ///< In the file only, under their names there.
};

namespace detail::io {

[[gnu::cold]] inline void save_state(const State& state, const Path& path, const Metadata& metadata,
                                     const SaveOptions& options = {}) {
  ArraysToWrite contents;
  for (const StateEntry& entry : state) {
    const std::string name = options.rename ? options.rename(entry.name) : entry.name;
    if (options.rename && name.empty()) continue;
    require_sizes(*entry.handle, entry.name.c_str());
    contents.add(name, entry.handle);
  }
  concerning(path, [&] { write_safetensors(contents.arrays(), metadata, path); });
}

[[gnu::cold]] inline Offered offered_by(const List<NamedArray>& tensors, const LoadOptions& options = {}) {
  Offered offered{tensors, List<std::string>(options.rename ? tensors.size : 0), {}};
  for (int i = 0; i < tensors.size; ++i) {
    const std::string& own = tensors[i].name;
    const std::string& name = options.rename ? offered.renamed[i] = options.rename(own) : own;
    if (!options.rename || !name.empty()) offered.index.entries.push({name, i});
  }
  if (const NameIndex::Entry* twice = offered.index.sort()) fail("two tensors are renamed to ", excerpt(twice->name));
  return offered;
}

/// With `draws_missing`, the weights that the file lacks follow their initializers.
[[gnu::cold]] inline LoadReport load_state(const State& state, const Path& path, const LoadOptions& options,
                                           WeightFiles::Reader own_reader, bool draws_missing) {
  return concerning(path, [&] {
    const DefaultFloatEnvironment environment;
    const WeightFiles files(path, own_reader);
    const Offered offered = offered_by(files.tensors, options);
    Sizing sizing(state, offered);
    const StateLoader loader(state, offered, options.strict, &files);
    LoadReport report{std::vector<std::string>(static_cast<std::size_t>(loader.missing.size)),
                      std::vector<std::string>(static_cast<std::size_t>(loader.unexpected.size))};
    for (int i = 0; i < loader.missing.size; ++i) report.missing_keys.data()[i] = loader.missing[i]->name;
    for (int i = 0; i < loader.unexpected.size; ++i) report.unexpected_keys.data()[i] = *loader.unexpected[i];
    sizing.commit();
    loader.commit();
    for (const StateEntry* entry : loader.missing) {
      const Filling filling = settings_of(*entry->handle).filling;
      if (draws_missing && filling.fill != nullptr) follow(*entry->handle, filling);
    }
    return report;
  });
}

/// A model that has been imported from ONNX brings the reader of that file.
template <class Model>
WeightFiles::Reader own_reader() {
  if constexpr (requires { Model::onnx_origin; }) {
    return [](WeightFiles& files, std::string_view bytes) { Access::read(Model::onnx_origin, files, bytes); };
  } else {
    return nullptr;
  }
}

template <class Model>
Model without_first_values(FirstValues start) {
  struct Restorer {
    FirstValues outer;
    ~Restorer() { first_values = outer; }
  };
  const Restorer restorer{std::exchange(first_values, start)};
  return Model{};
}

}  // namespace detail::io

/// Writes a model's weights and tensors as safetensors, under PyTorch's names.
[[gnu::cold]] void save(const auto& model, const std::filesystem::path& path, const SaveOptions& options = {}) {
  // Hugging Face's loaders look for this entry.
  detail::io::save_state(detail::io::state_of(model), path.native(), {{"format", "pt"}}, options);
}

/// Reads safetensors, the state_dict of `torch.save`, or the shards that an index.json names, into a model. Weights
/// that have no sizes yet take the file's. One error lists all that does not fit, and the model stays as it was.
template <class Model>
[[gnu::cold]] LoadReport load(Model& model, const std::filesystem::path& path, const LoadOptions& options = {}) {
  static_assert(!std::is_const_v<Model>, "load: the model is const");
  using namespace detail::io;
  return load_state(state_of(model), path.native(), options, own_reader<Model>(), false);
}

/// A new model with the weights of a file, as `load` reads them. It draws no random weights first.
template <class Model>
[[nodiscard, gnu::cold]] Model load_model(const std::filesystem::path& path, const LoadOptions& options = {}) {
  using namespace detail::io;
  // A strict load writes every weight, so their memory is first touched then.
  Model model = without_first_values<Model>(options.strict ? detail::FirstValues::unset : detail::FirstValues::zeros);
  load_state(state_of(model), path.native(), options, own_reader<Model>(), true);
  return model;
}

}  // namespace statigrad
