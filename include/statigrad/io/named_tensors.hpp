#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <statigrad/io/npz.hpp>
#include <statigrad/io/safetensors.hpp>
#include <statigrad/io/torch.hpp>
#include <statigrad/io/typed.hpp>

namespace statigrad {

/// A tensor or a weight, of any type, and the name that it gets in a file.
class NamedTensor {
 public:
  NamedTensor(std::string name, const detail::io::HasElements auto& tensor)
      : name_(std::move(name)), handle_(detail::Access::handle(tensor)) {}

 private:
  friend detail::Access;

  std::string name_;
  detail::Handle handle_;
};

/// The options of `save_tensors`.
struct SaveTensorsOptions {
  bool compress = false;  ///< As numpy.savez_compressed does. Only for .npz.
};

namespace detail::io {

template <class = void>
[[gnu::cold]] Handle decode_named(std::string_view bytes, std::string_view name, const Request& request) {
  const bool is_torch = recognise(bytes).format == Format::torch;
  if (zip::is_archive(bytes) && !is_torch) return decode_npz(bytes, name, request);
  const List<NamedArray> tensors = is_torch ? torch::parse(bytes) : parse_safetensors(bytes).tensors;
  const StoredArray array = find_named(tensors, name).array;
  return concerning(tensor_called(name), [&] { return request.fulfil(array); });
}

}  // namespace detail::io

/// Reads one entry of a safetensors file, an .npz file or a file of `torch.save` as the given Tensor type.
template <class TensorType>
[[nodiscard]] TensorType load_tensor(const std::filesystem::path& path, std::string_view name) {
  using namespace detail::io;
  return load_as<TensorType>([&](const Request& request) {
    return parse_file(path.native(), {Format::safetensors, Format::torch, Format::npz, Format::zip},
                      [&](std::string_view bytes) { return decode_named(bytes, name, request); });
  });
}

/// Writes `{{"x", x}, {"y", y}}` in the format that the path's extension names: .safetensors or .npz.
template <class Tensors = std::vector<NamedTensor>>
[[gnu::cold]] void save_tensors(const std::type_identity_t<Tensors>& tensors, const std::filesystem::path& path,
                                const SaveTensorsOptions& options = {}) {
  using namespace detail::io;
  const Path& file = path.native();
  concerning(file, [&] {
    ArraysToWrite contents;
    for (const NamedTensor& tensor : tensors)
      contents.add(detail::Access::name(tensor), detail::Access::handle(tensor));
    if (extension_of(file) == ".npz") return write_npz(contents.arrays(), file, options.compress);
    if (extension_of(file) != ".safetensors" && !is_stream(file))
      detail::fail("the name must end in .safetensors or .npz");
    if (options.compress) detail::fail("only .npz can be compressed");
    write_safetensors(contents.arrays(), {}, file);
  });
}

}  // namespace statigrad
