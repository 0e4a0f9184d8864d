#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <statigrad/io/weight_files.hpp>
#include <statigrad/onnx/survey.hpp>

namespace statigrad::onnx {

/// How a member of an imported layer holds a tensor of the file: as it is, as a transposed matrix, or as one vector.
enum class Layout : std::uint8_t { same, transposed, flattened };

/// The dotted name of a member of an imported layer, and the tensor of the ONNX file that it is loaded from.
struct Source {
  std::string_view member;
  std::string_view tensor;
  Layout layout = Layout::same;
};

/// As a layer's static member `onnx_origin`, lets `load` read it from an ONNX file. The fingerprint stands for the
/// graph, so that a file of another one is refused.
class Origin {
 public:
  constexpr explicit Origin(std::uint64_t fingerprint, std::span<const Source> sources = {})
      : fingerprint_(fingerprint), sources_(sources) {}

 private:
  friend detail::Access;

  [[gnu::cold]] void read(detail::io::WeightFiles& files, std::string_view bytes) const {
    const detail::onnx::Survey survey(bytes);
    detail::io::NameIndex loaded;
    for (const Source& source : sources_) loaded.entries.push({source.tensor, 0});
    loaded.sort();
    if (survey.fingerprint(loaded, files) != fingerprint_)
      detail::fail("its graph or its constants are not those that the layer was imported from; import it again");
    for (const Source& source : sources_) {
      detail::io::StoredArray array = survey.tensor(source.tensor).array(files);
      if (source.layout == Layout::flattened) {
        array.extents = {static_cast<Index>(array.bytes.size() / array.type.width)};
      } else if (source.layout == Layout::transposed && array.extents.size == 2) {
        array.extents = {array.extents[1], array.extents[0]};
        array.order = Order::fortran;
      }
      files.tensors.push({std::string(source.member), array});
    }
  }

  std::uint64_t fingerprint_;
  std::span<const Source> sources_;
};

}  // namespace statigrad::onnx
