#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <statigrad/io/formats.hpp>
#include <statigrad/io/named_array.hpp>
#include <statigrad/io/pickle.hpp>
#include <statigrad/io/zip_directory.hpp>

// The files of torch.save, as torch/serialization.py writes them: a pickle whose tensors are views of named storages.
// Since PyTorch 1.6 these are the members of a zip archive. Before, the storages followed the pickle.
namespace statigrad::detail::io::torch {

using Object = Pickle::Object;
using Kind = Pickle::Kind;

struct TorchType {
  const char* storage;
  const char* dtype;
  StoredType type;
};

inline constexpr TorchType torch_types[] = {{"FloatStorage", "float32", {StoredType::Kind::real, 4}},
                                            {"DoubleStorage", "float64", {StoredType::Kind::real, 8}},
                                            {"HalfStorage", "float16", {StoredType::Kind::real, 2}},
                                            {"BFloat16Storage", "bfloat16", {StoredType::Kind::bfloat, 2}},
                                            {"LongStorage", "int64", {StoredType::Kind::integer, 8}},
                                            {"IntStorage", "int32", {StoredType::Kind::integer, 4}},
                                            {"ShortStorage", "int16", {StoredType::Kind::integer, 2}},
                                            {"CharStorage", "int8", {StoredType::Kind::integer, 1}},
                                            {"ByteStorage", "uint8", {StoredType::Kind::natural, 1}},
                                            {"BoolStorage", "bool", {StoredType::Kind::boolean, 1}},
                                            {"ComplexFloatStorage", "complex64", {StoredType::Kind::unsupported, 8}},
                                            {"ComplexDoubleStorage", "complex128", {StoredType::Kind::unsupported, 16}},
                                            {"", "uint16", {StoredType::Kind::natural, 2}},
                                            {"", "uint32", {StoredType::Kind::natural, 4}},
                                            {"", "uint64", {StoredType::Kind::natural, 8}}};

[[gnu::cold]] inline StoredType type_named(std::string_view name) {
  for (const auto& [storage, dtype, type] : torch_types) {
    if (name == storage || name == dtype) return type;
  }
  return {};
}

/// Refuses any global but those that make tensors, their types and containers.
[[gnu::cold]] inline void check_global(const Object& global) {
  constexpr std::string_view known =
      " collections.OrderedDict collections.Counter builtins.set __builtin__.set _codecs.encode torch.Size torch.device"
      " torch.storage.UntypedStorage torch._utils._rebuild_tensor torch._utils._rebuild_tensor_v2"
      " torch._utils._rebuild_tensor_v3 torch._utils._rebuild_parameter torch._utils._rebuild_parameter_with_state ";
  if (global.module == "torch" && (type_named(global.text) != StoredType{} || global.text.starts_with("float8")))
    return;
  std::string name = " ";
  name.append(global.module).append(".").append(global.text).append(" ");
  if (known.find(name) != std::string_view::npos) return;
  fail("its pickle needs ", excerpt(std::string_view(name).substr(1, name.size() - 2)),
       ", but only tensors and containers are read; write torch.save(model.state_dict(), path)");
}

/// Finds the tensors in a pickle's dicts and lists, and joins the keys that lead to each with dots.
class TensorFinder {
 public:
  /// A tensor before its storage has been found.
  struct View {
    std::string_view storage;
    Index offset = 0;
    std::size_t storage_width = 1;
  };

  List<NamedArray> tensors;
  List<View> views;

  [[gnu::cold]] explicit TensorFinder(const Pickle& pickle) : pickle_(pickle) { visit(pickle.root(), {}, 0); }

  /// Gives a tensor its bytes.
  [[gnu::cold]] void place(int position, std::string_view storage) const {
    StoredArray& array = tensors[position].array;
    if (array.type.kind == StoredType::Kind::unsupported || array.byte_count() == 0) return;
    const auto width = static_cast<Index>(array.type.width);
    const Index first = views[position].offset;
    Index room = first < 0 ? -1 : std::ssize(storage) / width - first - 1;
    for (int axis = 0; axis < array.extents.size && room >= 0; ++axis) {
      const Index steps = array.extents[axis] - 1;
      const Index stride = array.strides[axis];
      room = stride < 0 || (steps > 0 && stride > room / steps) ? -1 : room - steps * stride;
    }
    if (room < 0) fail(tensor_called(tensors[position].name), " reaches beyond its storage");
    // A stride of 0 could make a small file claim any amount of memory.
    constexpr std::uint64_t most_expanded_bytes = 1 << 26;
    if (array.byte_count() > storage.size() + most_expanded_bytes)
      fail(tensor_called(tensors[position].name), " is expanded by more than 64 MB; save it contiguous");
    array.bytes = storage.substr(static_cast<std::size_t>(first * width),
                                 static_cast<std::size_t>((std::ssize(storage) / width - first - room) * width));
  }

 private:
  [[gnu::cold]] void visit(const Object& object, const std::string& name, int depth) {
    constexpr int deepest = 32;
    constexpr std::size_t longest_name = 1024;
    if (depth > deepest || name.size() > longest_name) fail("the pickle is nested too deeply, or has too long a name");
    // A few objects that refer to each other could otherwise stand for any number.
    if (++visits_ > 2 * Pickle::most_objects) fail("the pickle holds more than ", Pickle::most_objects, " objects");
    if (object.kind == Kind::dict) visit_entries(object, 0, name, depth);
    for (int i = 0; object.kind == Kind::sequence && i < object.items.size; ++i)
      visit(pickle_.item(object, i), inside(name, {Kind::integer, i}), depth + 1);
    if (object.kind != Kind::call) return;

    const std::string_view callee = pickle_.item(object, 0, Kind::global).text;
    const Object& arguments = pickle_.item(object, 1, Kind::sequence);
    if (callee.starts_with("_rebuild_tensor")) add_tensor(name, arguments, callee.ends_with("v3"));
    if (callee.starts_with("_rebuild_parameter")) visit(pickle_.item(arguments, 0), name, depth + 1);
    if (callee != "OrderedDict") return;
    visit_entries(object, 2, name, depth);
    // Python 2 passed the entries as a list of pairs.
    for (int i = 0; arguments.items.size > 0 && i < pickle_.item(arguments, 0).items.size; ++i) {
      if (++visits_ > 2 * Pickle::most_objects) Pickle::refuse();
      visit_entries(pickle_.item(pickle_.item(arguments, 0), i), 0, name, depth);
    }
  }

  [[gnu::cold]] void visit_entries(const Object& dict, int first, const std::string& name, int depth) {
    for (int i = first; i < dict.items.size; i += 2)
      visit(pickle_.item(dict, i + 1), inside(name, pickle_.item(dict, i)), depth + 1);
  }

  [[gnu::cold]] static std::string inside(const std::string& parent, const Object& key) {
    std::string name = parent;
    append_to(name, parent.empty() ? "" : ".");
    if (key.kind == Kind::integer) append_to(name, key.integer);
    if (key.kind == Kind::text) name.append(key.text.substr(0, 2048));
    return name;
  }

  [[gnu::cold]] void add_tensor(const std::string& name, const Object& arguments, bool names_dtype) {
    constexpr int most_tensors = 1 << 17;
    const Object& storage = pickle_.item(pickle_.item(arguments, 0, Kind::persistent), 0, Kind::sequence);
    const Object& extents = pickle_.item(arguments, 2, Kind::sequence);
    const StoredType stored = type_named(pickle_.item(storage, 1, Kind::global).text);
    const int flags = names_dtype ? 7 : 6;
    if ((arguments.items.size > flags && pickle_.item(arguments, flags).items.size > 0) ||
        (storage.items.size > 5 && pickle_.item(storage, 5).kind != Kind::none)) {
      fail(tensor_called(name), " is a negated or conjugated view, or a view of a storage; save its clone");
    }
    if (extents.items.size > 64 || tensors.size == most_tensors)
      fail("it holds more than ", most_tensors, " tensors, or one with more than 64 axes");
    NamedArray tensor{name, {names_dtype ? type_named(pickle_.item(arguments, 6).text) : stored, {}, {}}};
    for (int axis = 0; axis < extents.items.size; ++axis) {
      tensor.array.extents.push(pickle_.item(extents, axis, Kind::integer).integer);
      tensor.array.strides.push(pickle_.item(pickle_.item(arguments, 3), axis, Kind::integer).integer);
    }
    tensors.push(tensor);
    views.push(
        {pickle_.item(storage, 2, Kind::text).text, pickle_.item(arguments, 1, Kind::integer).integer, stored.width});
  }

  const Pickle& pickle_;
  int visits_ = 0;
};

/// PyTorch neither compresses the members nor checks their sums.
[[gnu::cold]] inline List<NamedArray> parse_archive(std::string_view archive) {
  const List<zip::Member> members = zip::list(archive);
  NameIndex index;
  for (int i = 0; i < members.size; ++i) index.entries.push({members[i].name.substr(members[i].name.find('/') + 1), i});
  index.sort();
  const auto contents = [&](std::string_view name) {
    const int position = index.find(name);
    if (position < 0) fail("it is no archive of torch.save: it lacks ", excerpt(name));
    if (members[position].method != zip::stored) fail("it has been compressed since torch.save wrote it");
    return zip::stored_bytes(archive, members[position]);
  };
  if (index.find("constants.pkl") >= 0) fail("it is a TorchScript module; write torch.save(model.state_dict(), path)");
  ByteReader bytes(contents("data.pkl"));
  const Pickle pickle(bytes, check_global);
  const TensorFinder found(pickle);
  const bool is_big = index.find("byteorder") >= 0 && contents("byteorder") == "big";
  for (int i = 0; i < found.tensors.size; ++i) {
    found.place(i, contents(std::string("data/").append(found.views[i].storage)));
    if (is_big) found.tensors[i].array.endian = std::endian::big;
  }
  return found.tensors;
}

/// Five pickles: a magic number, a version, the system, the object and the names of its storages. Each storage then
/// follows its number of elements.
[[gnu::cold]] inline List<NamedArray> parse_legacy(std::string_view file) {
  using namespace std::string_view_literals;
  if (file.substr(0, 32).find("\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"sv) == std::string_view::npos)
    fail("it is a Python pickle that torch.save did not write");
  ByteReader bytes(file);
  for (int skipped = 0; skipped < 3; ++skipped) static_cast<void>(Pickle(bytes, check_global));
  const Pickle pickle(bytes, check_global);
  const TensorFinder found(pickle);
  const Pickle keys(bytes, check_global);

  NameIndex readers;
  for (int i = 0; i < found.views.size; ++i) readers.entries.push({found.views[i].storage, i});
  readers.sort();
  List<std::string_view> storages(found.views.size);
  for (int i = 0; i < keys.root().items.size; ++i) {
    const int reader = readers.find(keys.item(keys.root(), i).text);
    const std::uint64_t count = bytes.integer(8, "a storage's size");
    if (reader < 0 || count > file.size()) Pickle::refuse();
    storages[reader] = bytes.take(count * found.views[reader].storage_width, "a storage");
  }
  for (int i = 0; i < found.views.size; ++i) found.place(i, storages[readers.find(found.views[i].storage)]);
  return found.tensors;
}

[[gnu::cold]] inline bool is_saved(std::string_view bytes) {
  return !begins_as_safetensors(bytes) && (bytes.starts_with(zip::local_signature) || bytes.starts_with('\x80'));
}

[[gnu::cold]] inline List<NamedArray> parse(std::string_view bytes) {
  List<NamedArray> tensors = bytes.starts_with('\x80') ? parse_legacy(bytes) : parse_archive(bytes);
  check_distinct_names(tensors);
  return tensors;
}

}  // namespace statigrad::detail::io::torch
