#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "picture.hpp"

namespace support {

using Colour = std::array<std::uint8_t, 3>;
inline constexpr Colour grey{150, 150, 150};
inline constexpr Colour light_blue{150, 195, 240};
inline constexpr Colour red{200, 30, 30};

struct Point {
  double x = 0;
  double y = 0;
};

/// Lines and dots on white. What lies outside the corners is left out.
class Plot {
 public:
  Plot(int width, int height, Point bottom_left, Point top_right)
      : picture_{height, width, 3, {}}, bottom_left_(bottom_left), top_right_(top_right) {
    picture_.bytes.resize(3 * static_cast<std::size_t>(width * height), 255);
  }

  /// A square of that many pixels on each side.
  void dot(Point at, Colour colour, int size) {
    const Point centre = to_pixels(at);
    if (!(centre.x >= size && centre.x < picture_.width - size && centre.y >= size &&
          centre.y < picture_.height - size))
      return;
    for (int i = 0; i < size * size; ++i) {
      const int row = static_cast<int>(centre.y) - size / 2 + i / size;
      const int column = static_cast<int>(centre.x) - size / 2 + i % size;
      std::ranges::copy(colour, picture_.bytes.begin() + 3L * (row * picture_.width + column));
    }
  }

  void line(Point from, Point to, Colour colour, int thickness = 1) {
    const Point a = to_pixels(from);
    const Point b = to_pixels(to);
    const auto dots = static_cast<int>(std::fmin(std::hypot(b.x - a.x, b.y - a.y), 4 * picture_.width)) + 1;
    for (int i = 0; i <= dots; ++i) {
      const double share = static_cast<double>(i) / dots;
      dot({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)}, colour, thickness);
    }
  }

  /// Joins `point(0)` to `point(count - 1)`.
  void curve(std::int64_t count, const auto& point, Colour colour, int thickness = 1) {
    for (std::int64_t i = 1; i < count; ++i) line(point(i - 1), point(i), colour, thickness);
  }

  [[nodiscard]] const Picture& picture() const { return picture_; }

 private:
  [[nodiscard]] Point to_pixels(Point p) const {
    return {picture_.width * (p.x - bottom_left_.x) / (top_right_.x - bottom_left_.x),
            picture_.height * (top_right_.y - p.y) / (top_right_.y - bottom_left_.y)};
  }

  Picture picture_;
  Point bottom_left_;
  Point top_right_;
};

}  // namespace support
