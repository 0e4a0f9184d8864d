// Times predict of an imported layer at batch 1, for peers/imported.py: imported MODEL.onnx [LENGTH]
// It prints the median microseconds, and then the output. The input is an image of ones, or the tokens 0, 7, 14 and so
// on.

#include <cstdio>
#include <string>

#if defined(IMPORTS_CNN)
#include <Cnn.hpp>
#else
#include <Encoder.hpp>
#endif

#include "timing.hpp"

namespace sg = statigrad;

int main(int argc, char** argv) {
  if (argc < 2) return 2;
#if defined(IMPORTS_CNN)
  const auto output = sg::load_model<Cnn>(argv[1])(Cnn::Image::ones(1));
#else
  const sg::Index length = std::stol(argv[argc - 1]);
  auto tokens = Encoder::InputIds::zeros(1, length);
  for (sg::Index i = 0; i < length; ++i) tokens(0, i) = 7 * i;
  const auto output = sg::load_model<Encoder>(argv[1])(tokens, Encoder::AttentionMask::ones(1, length),
                                                       Encoder::TokenTypeIds::zeros(1, length));
#endif
  std::printf("%.0f\n", bench::median_seconds(0.5, [&] { sg::predict(output); }) * 1e6);
  const auto values = sg::predict(output);
  for (const float value : values.span()) std::printf("%.8g\n", double{value});
}
