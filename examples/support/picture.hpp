#pragma once

#include <cstdint>
#include <string>
#include <vector>

// PNG and JPEG files, through stb, which picture.cpp compiles once for all examples.
namespace support {

/// Rows of pixels from the top, each with one byte for grey or three for red, green and blue.
struct Picture {
  int height = 0;
  int width = 0;
  int channels = 0;
  std::vector<std::uint8_t> bytes;
};

/// Reads a file in colour.
Picture read_picture(const std::string& path);

void write_png(const Picture& picture, const std::string& path);

/// Sets grey images `[count, 1, height, width]`, from 0 to 1, side by side in rows of `columns`.
Picture tile(const auto& images, int columns) {
  const auto count = static_cast<int>(images.extent(0));
  const auto height = static_cast<int>(images.extent(2));
  const auto width = static_cast<int>(images.extent(3));
  Picture sheet{(count + columns - 1) / columns * height, columns * width, 1, {}};
  for (int y = 0; y < sheet.height; ++y) {
    for (int x = 0; x < sheet.width; ++x) {
      const int image = y / height * columns + x / width;
      const float grey = image < count ? images(image, 0, y % height, x % width) : 0;
      sheet.bytes.push_back(static_cast<std::uint8_t>(255 * grey));
    }
  }
  return sheet;
}

}  // namespace support
