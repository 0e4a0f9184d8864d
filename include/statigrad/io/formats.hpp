#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include <statigrad/io/message.hpp>

// Says what a file is when it is not what was asked for, and what a name promises.
namespace statigrad::detail::io {

enum class Format { safetensors, torch, shard_index, onnx, npy, npz, zip, idx, gzip, csv, foreign, unknown };

struct Recognised {
  Format format = Format::unknown;
  const char* description = "";  ///< What the file is, and what to do with it.
};

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Ask this first, since the length that safetensors begins with can spell any of the short signatures.
[[gnu::cold]] inline bool begins_as_safetensors(std::string_view bytes) {
  return bytes.size() > 8 && bytes.substr(4).starts_with(std::string_view("\0\0\0\0{", 5));
}

[[gnu::cold]] inline Recognised recognise_zip(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, 4096);
  const auto names = [&](std::string_view member) { return head.find(member) != std::string_view::npos; };
  if (names(".npy") || !bytes.starts_with("PK\3\4")) return {Format::npz, "an .npz archive; read it with load_tensor"};
  if (names("/data.pkl")) return {Format::torch, "a PyTorch pickle from torch.save; read it with load or load_tensor"};
  if (names("xl/") || names("[Content_Types].xml") || names("opendocument.spreadsheet")) {
    return {Format::foreign, "a spreadsheet or another office document; save it as CSV"};
  }
  return {Format::zip, "a zip archive; unpack it first"};
}

[[gnu::cold]] inline Recognised recognise_text(std::string_view bytes) {
  constexpr std::string_view spaces = " \t\r\n";
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  while (!bytes.empty() && spaces.find(bytes[0]) != std::string_view::npos) bytes.remove_prefix(1);
  if (bytes.starts_with("version https://git-lfs")) {
    return {Format::foreign, "a Git LFS pointer; fetch the file itself with git lfs pull"};
  }
  const std::string start = lower_case(bytes.substr(0, 14));
  if (start == "<!doctype html" || start.starts_with("<html")) {
    return {Format::foreign, "an HTML page, as a failed download leaves"};
  }
  if (!bytes.starts_with('{') || bytes[bytes.find_last_not_of(spaces)] != '}') return {};
  if (bytes.find("\"weight_map\"") == std::string_view::npos) return {Format::foreign, "JSON, which cannot be read"};
  return {Format::shard_index, "the JSON index of a sharded model; read it with load"};
}

/// Judges by signatures alone, so a file that it takes for another format may yet be readable.
[[gnu::cold]] inline Recognised recognise(std::string_view bytes) {
  using namespace std::string_view_literals;
  const auto has_at = [&](std::size_t at, std::string_view letters) {
    return at < bytes.size() && letters.find(bytes[at]) != std::string_view::npos;
  };
  const auto foreign = [](const char* description) { return Recognised{Format::foreign, description}; };
  if (begins_as_safetensors(bytes)) {
    return {Format::safetensors, "a safetensors file; read it with load, load_checkpoint or load_tensor"};
  }
  if (bytes.starts_with(npy_magic)) return {Format::npy, "a .npy file; read it with load_npy"};
  if (bytes.starts_with("PK") && has_at(2, "\3\5\6")) return recognise_zip(bytes);
  if (bytes.starts_with("\0\0"sv) && has_at(2, "\x08\x09\x0b\x0c\x0d\x0e")) {
    return {Format::idx, "an IDX file; read it with load_idx"};
  }
  if (bytes.starts_with("\x1f\x8b")) return {Format::gzip, "compressed with gzip; unpack it first"};
  if (has_at(0, "\x80") && has_at(1, "\2\3\4\5")) {
    return {Format::torch, "a Python pickle; if it is from PyTorch's torch.save, read it with load or load_tensor"};
  }
  // A ModelProto has no signature: it begins with field 1, a small version, and then one of the fields 2 to 8.
  if (has_at(0, "\x08") && has_at(2, "\x12\x1a\x22\x28\x32\x3a\x42")) {
    return {Format::onnx, "an ONNX model; make a layer of it with statigrad_import_onnx, and load it into that"};
  }
  if (bytes.starts_with("\x89HDF"))
    return foreign("an HDF5 file, which cannot be read; write it as safetensors or .npz");
  if (bytes.starts_with("GGUF") && has_at(4, "\1\2\3")) {
    return foreign("a GGUF model, which cannot be read; write its weights as safetensors");
  }
  if (bytes.starts_with("PAR1") && bytes.ends_with("PAR1")) return foreign("a Parquet table; save it as CSV");
  return recognise_text(bytes);
}

/// After a reader of these formats has failed: if the file is of another, that is the cause.
[[gnu::cold]] inline void refuse_other_format(std::string_view bytes, std::initializer_list<Format> readable) {
  const auto [format, description] = recognise(bytes);
  for (const Format wanted : readable) {
    if (format == wanted) return;
  }
  if (format != Format::unknown) fail("it is ", description);
}

/// Refuses an extension by which other programs would take the file for something else. One that promises nothing,
/// such as .bin or .ckpt, will do. So will .pt and .pth, which PyTorch's users give to any checkpoint out of habit.
[[gnu::cold]] inline void check_extension(std::string_view extension, const char* own) {
  constexpr std::string_view taken[] = {
      ".csv",  ".gguf",    ".gz", ".h5",     ".hdf5", ".idx", ".json",        ".keras",  ".mat", ".npy",  ".npz",
      ".onnx", ".parquet", ".pb", ".pickle", ".pkl",  ".pt2", ".safetensors", ".tflite", ".tsv", ".xlsx", ".zip"};
  const std::string lower = lower_case(extension);
  for (const std::string_view other : taken) {
    if (other != lower || other == own) continue;
    fail("this function writes ", own, ", not ", std::string(extension), "; end the name in ", own);
  }
}

}  // namespace statigrad::detail::io
