#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include <statigrad/io/idx.hpp>
#include <statigrad/statigrad.hpp>

// Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research: 70,000 pictures of clothes.
namespace support {

inline constexpr auto batch = statigrad::dim<"batch">;

/// Where Debian's dataset-fashion-mnist puts it.
inline constexpr const char* fashion_mnist_folder = "/usr/share/datasets/fashion-mnist";

struct FashionMnist {
  statigrad::Tensor<float, batch, 1, 28, 28> images;  ///< From 0 to 1.
  statigrad::Tensor<std::int64_t, batch> labels;

  /// Reads "train" or "t10k", gzipped or not, and keeps at most `limit` samples.
  FashionMnist(const std::filesystem::path& folder, const std::string& part, statigrad::Index limit = 60000) {
    const auto path_of = [&](const char* contents) {
      const auto plain = folder / (part + contents);
      return std::filesystem::exists(plain) ? plain : folder / (part + contents + ".gz");
    };
    const auto image_file = path_of("-images-idx3-ubyte");
    const auto label_file = path_of("-labels-idx1-ubyte");
    const auto pixels = statigrad::load_idx<statigrad::Tensor<float, batch, 28, 28>>(image_file);
    labels = statigrad::load_idx<decltype(labels)>(label_file);
    if (labels.size() != pixels.extent(0) || labels.size() == 0) {
      throw statigrad::Error(label_file.string() + ": has " + std::to_string(labels.size()) + " labels for " +
                             std::to_string(pixels.extent(0)) + " images");
    }
    for (const std::int64_t label : labels.span()) {
      if (label < 0 || label > 9)
        throw statigrad::Error(label_file.string() + ": has the label " + std::to_string(label));
    }
    for (float& pixel : pixels.span()) pixel /= 255;
    images = pixels.reshape<batch, 1, 28, 28>().slice<0>(0, limit);
    labels = labels.slice<0>(0, limit);
  }
};

}  // namespace support
