#pragma once

#include <string>
#include <string_view>

#include <statigrad/io/file.hpp>
#include <statigrad/io/safetensors.hpp>
#include <statigrad/io/torch.hpp>

namespace statigrad::detail::io {

/// The tensors of a model, in one file or in several, which stay open.
class WeightFiles {
 public:
  /// Adds the tensors of a file in a format that only some models know. False if the file is of another.
  using Reader = bool (*)(WeightFiles&, const Path&, std::string_view bytes);

  List<NamedArray> tensors;

  [[gnu::cold]] WeightFiles(const Path& path, Reader own_reader) : WeightFiles() {
    const std::string_view bytes = open(path);
    if (own_reader != nullptr && own_reader(*this, path, bytes)) return;
    if (recognise(bytes).format == Format::shard_index) {
      add_shards(path, bytes);
    } else {
      add_all(parse(bytes));
    }
  }
  WeightFiles(const WeightFiles&) = delete;
  WeightFiles& operator=(const WeightFiles&) = delete;
  [[gnu::cold]] ~WeightFiles() {
    for (const InputFile* file : files_) delete file;
  }

  /// The bytes of a file that another one names. The name cannot lead out of that one's folder.
  [[gnu::cold]] std::string_view open_beside(const Path& path, const std::string& name) {
    std::string steps = "/";
    (steps += name) += '/';
    if (name.starts_with('/') || steps.find("/../") != std::string::npos || name.find('\0') != std::string::npos)
      fail("it names the file ", excerpt(name), ", which is not within its own folder");
    return concerning(name, [&] { return open(folder_of(path) += name); });
  }

  /// Lets the system take back the memory of bytes that have been read. They can still be read again.
  [[gnu::cold]] void release(std::string_view bytes) const {
    for (const InputFile* file : files_) file->release(bytes);
  }

  /// Which of the tensors in an index's "weight_map" each file holds.
  [[gnu::cold]] static Metadata parse_index(std::string_view bytes) {
    JsonReader json(bytes);
    Metadata shards;
    if (!json.accept("{")) json.refuse_value("the index is not a JSON object");
    for (bool is_first = true; json.has_item("}", is_first); is_first = false) {
      if (json.name() == "weight_map") {
        read_metadata(json, shards, "its weight_map must map the names of tensors to those of files");
      } else {
        json.skip_value();
      }
    }
    json.expect_end();
    return shards;
  }

 private:
  // Once this has run, the destructor does too, even if the other constructor throws.
  WeightFiles() = default;

  [[gnu::cold]] std::string_view open(const Path& path) {
    files_.push(nullptr);
    return (files_[files_.size - 1] = new InputFile(path))->bytes();
  }

  [[gnu::cold]] static List<NamedArray> parse(std::string_view bytes) {
    try {
      return torch::is_saved(bytes) ? torch::parse(bytes) : parse_safetensors(bytes).tensors;
    } catch (const Error&) {
      refuse_other_format(bytes, {Format::safetensors, Format::torch});
      throw;
    }
  }

  [[gnu::cold]] void add_all(const List<NamedArray>& more) {
    for (const NamedArray& tensor : more) tensors.push(tensor);
  }

  [[gnu::cold]] void add_shards(const Path& path, std::string_view index) {
    constexpr int most_shards = 4096;
    if (index.size() > safetensors_header_limit) fail("the index takes more than 100 MB");
    const Metadata shards = parse_index(index);
    NameIndex by_file;
    for (int i = 0; i < shards.size; ++i) by_file.entries.push({shards[i].text, i});
    by_file.sort();
    for (int next = 0; next < shards.size;) {
      if (files_.size > most_shards) fail("the index names more than ", most_shards, " files");
      const std::string& file = shards[by_file.entries[next].position].text;
      const std::string_view bytes = open_beside(path, file);
      concerning(file, [&] {
        const List<NamedArray> held = parse(bytes);
        NameIndex names;
        for (int i = 0; i < held.size; ++i) names.entries.push({held[i].name, i});
        names.sort();
        for (; next < shards.size && by_file.entries[next].name == file; ++next) {
          const std::string& name = shards[by_file.entries[next].position].key;
          if (names.find(name) < 0) fail("the index says that it holds ", tensor_called(name), ", but it does not");
          tensors.push(held[names.find(name)]);
        }
      });
    }
    check_distinct_names(tensors);
  }

  List<InputFile*> files_;
};

}  // namespace statigrad::detail::io
