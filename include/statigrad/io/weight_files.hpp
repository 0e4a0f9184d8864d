#pragma once

#include <string>
#include <string_view>

#include <statigrad/io/input_files.hpp>
#include <statigrad/io/safetensors.hpp>
#include <statigrad/io/torch.hpp>

namespace statigrad::detail::io {

/// The tensors of a model, in one file or in several.
class WeightFiles : public InputFiles {
 public:
  /// Adds the tensors of a file in a format that only some models know.
  using Reader = void (*)(WeightFiles&, std::string_view bytes);

  List<NamedArray> tensors;

  [[gnu::cold]] WeightFiles(const Path& path, Reader own_reader) {
    const std::string_view bytes = open(path);
    const Format format = recognise(bytes).format;
    if (format == Format::shard_index) {
      add_shards(bytes);
    } else if (own_reader != nullptr && (format == Format::onnx || format == Format::unknown)) {
      own_reader(*this, bytes);
    } else {
      tensors = parse(bytes);
    }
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
  [[gnu::cold]] static List<NamedArray> parse(std::string_view bytes) {
    try {
      return torch::is_saved(bytes) ? torch::parse(bytes) : parse_safetensors(bytes).tensors;
    } catch (const Error&) {
      refuse_other_format(bytes, {Format::safetensors, Format::torch});
      throw;
    }
  }

  [[gnu::cold]] void add_shards(std::string_view index) {
    if (index.size() > safetensors_header_limit) fail("the index takes more than 100 MB");
    const Metadata shards = parse_index(index);
    NameIndex by_file;
    for (int i = 0; i < shards.size; ++i) by_file.entries.push({shards[i].text, i});
    by_file.sort();
    for (int next = 0; next < shards.size;) {
      const std::string& file = shards[by_file.entries[next].position].text;
      const std::string_view bytes = open_beside(file);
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
};

}  // namespace statigrad::detail::io
