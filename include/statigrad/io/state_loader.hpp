#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include <statigrad/io/convert.hpp>
#include <statigrad/io/input_files.hpp>
#include <statigrad/io/sizing.hpp>

namespace statigrad::detail::io {

/// Matches a file's tensors with a model's. Nothing changes until every one has been checked, and then nothing can
/// fail. Elements go from the file straight into the model, so that neither is ever in memory twice.
class StateLoader {
 public:
  using Names = List<const std::string*>;

  List<const StateEntry*> missing;
  Names unexpected;

  /// The `files` are told which bytes have been read.
  [[gnu::cold]] StateLoader(const State& state, const Offered& offered, bool is_strict,
                            const InputFiles* files = nullptr)
      : files_(files) {
    const List<bool> is_taken(offered.tensors.size);
    for (const StateEntry& entry : state) {
      const int position = offered.index.find(entry.name);
      if (position >= 0 && !std::exchange(is_taken[position], true)) match(entry, offered.tensors[position]);
    }
    // A tied weight is loaded under any of its names: safetensors' save_model writes only one.
    Names missing_names;
    for (const StateEntry& entry : state) {
      if (entry.is_optional || find_match(*entry.handle) != nullptr) continue;
      missing.push(&entry);
      missing_names.push(&entry.name);
    }
    for (const NameIndex::Entry& entry : offered.index.entries) {
      if (!is_taken[entry.position]) unexpected.push(&offered.tensors[entry.position].name);
    }

    // A load that matches nothing is a mistake even when it need not be complete.
    if (is_strict || (matches_.size == 0 && state.size > 0)) {
      note_names("missing from the file: ", missing_names);
      note_names("not in the model: ", unexpected);
    }
    if (!faults_.empty()) fail("it does not fit the model", faults_);
  }

  /// What `commit` will write into a block.
  [[nodiscard, gnu::cold]] const Block& staged(const Block& target) const { return staged(*find_match(target)); }

  [[gnu::cold]] void commit() const {
    for (const auto& [target, source, values] : matches_) {
      if (values) {
        copy_elements(*values, *target);
      } else if (source.is_packed()) {
        convert_pieces(source, target->dtype, static_cast<char*>(target->data()));
      } else {
        copy_elements(source.as_block(), *target);
        release(source.bytes);
      }
    }
  }

 private:
  struct Match {
    Block* target;
    StoredArray source;
    Handle values;  ///< Only where the elements cannot go straight.
  };

  static constexpr std::size_t piece_bytes = 1 << 20;

  [[nodiscard, gnu::cold]] Match* find_match(const Block& target) const {
    for (Match& known : matches_) {
      if (known.target == &target) return &known;
    }
    return nullptr;
  }

  [[gnu::cold]] static const Block& staged(Match& own) {
    if (!own.values) own.values = convert(own.source, own.target->dtype);
    return *own.values;
  }

  void release(std::string_view bytes) const {
    if (files_ != nullptr) files_->release(bytes);
  }

  /// Without `out`, it only checks that the elements fit.
  [[gnu::cold]] void convert_pieces(const StoredArray& source, DType dtype, char* out) const {
    const Index room = static_cast<Index>(piece_bytes / source.type.width);
    const Handle spare = out == nullptr ? Handle::allocate(dtype, {&room, 1}) : Handle();
    for (std::size_t at = 0; at < source.bytes.size(); at += piece_bytes) {
      const std::string_view piece = source.bytes.substr(at, piece_bytes);
      const Index done = static_cast<Index>(at / source.type.width) * size_of(dtype);
      convert_elements(piece, source.type, source.endian, dtype, out != nullptr ? out + done : spare->address);
      release(piece);
    }
  }

  [[nodiscard, gnu::cold]] bool have_equal_bytes(const StoredArray& a, const StoredArray& b) const {
    if (a.type != b.type || a.endian != b.endian) return false;
    if (is_same_view(a.as_block(), b.as_block())) return true;
    if (!a.is_packed() || !b.is_packed()) return false;
    for (std::size_t at = 0; at < a.bytes.size(); at += piece_bytes) {
      if (a.bytes.substr(at, piece_bytes) != b.bytes.substr(at, piece_bytes)) return false;
      release(a.bytes.substr(at, piece_bytes));
      release(b.bytes.substr(at, piece_bytes));
    }
    return true;
  }

  [[gnu::cold]] void check(Match& own) const {
    const StoredArray& source = own.source;
    const DType dtype = own.target->dtype;
    if (source.is_packed() ? !own.target->packed : !is_copied_as_it_is(source.type, source.endian, dtype)) {
      staged(own);
    } else if (!holds_all(dtype, source.type)) {
      convert_pieces(source, dtype, nullptr);
    }
  }

  [[gnu::cold]] void match(const StateEntry& entry, const NamedArray& source) {
    Block& target = *entry.handle;
    if (find_match(target) == nullptr) matches_.push({&target, {}, {}});
    Match& known = *find_match(target);
    try {
      Match own{&target, source.array, {}};
      StoredArray& array = own.source;
      if (target.rank == 0 && array.extents.size == 1 && array.extents[0] == 1)
        array.extents.size = array.strides.size = 0;  // as PyTorch allows
      if (awaits_sizes(entry))
        fail("its shape is ", array.shape(), " in the file and ", entry.declared.text, " in the model");
      if (!array.has_shape(target.shape())) {
        fail("its shape is ", array.shape(), " in the file and ", target.shape(), " in the model");
      }
      require_convertible(array);
      if (known.source.type == StoredType{}) {
        check(own);
        known = own;
      } else if (!have_equal_bytes(known.source, array) &&
                 std::memcmp(staged(known).data(), staged(own).data(), target.bytes()) != 0) {
        fail("the model ties it to another, which has different values in the file");
      }
    } catch (const Error& error) {
      append_all(faults_, {"; ", tensor_called(source.name), ": ", error.what()});
    }
  }

  [[gnu::cold]] void note_names(const char* heading, const Names& names) {
    std::string list;
    for (const std::string* name : names) append_to_list(list, excerpt(*name));
    if (!list.empty()) append_all(faults_, {"; ", heading, list});
  }

  const InputFiles* files_;
  List<Match> matches_;
  std::string faults_;
};

}  // namespace statigrad::detail::io
