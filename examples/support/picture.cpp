#include "picture.hpp"

#include <cstddef>
#include <memory>
#include <stdexcept>

#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image.h>
#include <stb_image_write.h>

namespace support {

Picture read_picture(const std::string& path) {
  Picture picture{.channels = 3, .bytes = {}};
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load(path.c_str(), &picture.width, &picture.height, nullptr, picture.channels), stbi_image_free);
  if (!pixels) throw std::runtime_error(path + ": cannot be read as a PNG or JPEG: " + stbi_failure_reason());
  picture.bytes.assign(pixels.get(), pixels.get() + std::ptrdiff_t{picture.height} * picture.width * picture.channels);
  return picture;
}

void write_png(const Picture& picture, const std::string& path) {
  if (stbi_write_png(path.c_str(), picture.width, picture.height, picture.channels, picture.bytes.data(), 0) == 0) {
    throw std::runtime_error(path + ": cannot be written");
  }
}

}  // namespace support
