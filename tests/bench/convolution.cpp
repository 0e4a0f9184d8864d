// convolution [NUMBER] times all awkward convolutions, or one, on one thread, and prints a JSON line for each.
// peers/convolution.py sets them beside PyTorch's.

#include <cstddef>
#include <cstdio>
#include <string>
#include <tuple>

#include <statigrad/statigrad.hpp>

#include "timing.hpp"

namespace sg = statigrad;

namespace {

constexpr int batch = 32;
constexpr int size = 56;
constexpr double seconds = 0.1;

struct Case {
  const char* name;
  int inputs, outputs, kernel;
  int stride = 1;
  int dilation = 1;
  int groups = 1;

  [[nodiscard]] constexpr int padding() const { return kernel / 2 * dilation; }
  [[nodiscard]] constexpr sg::detail::Conv2dOptions options() const { return {stride, padding(), dilation, groups}; }
};

constexpr Case cases[] = {
    {"plain", 32, 32, 3},
    {.name = "depthwise", .inputs = 64, .outputs = 64, .kernel = 3, .groups = 64},
    {.name = "depthwise 17", .inputs = 17, .outputs = 17, .kernel = 3, .groups = 17},
    {.name = "4 groups", .inputs = 64, .outputs = 64, .kernel = 3, .groups = 4},
    {.name = "16 groups", .inputs = 64, .outputs = 64, .kernel = 3, .groups = 16},
    {.name = "strided", .inputs = 32, .outputs = 64, .kernel = 3, .stride = 2},
    {.name = "dilated", .inputs = 32, .outputs = 32, .kernel = 3, .dilation = 2},
    {"1x1", 64, 64, 1},
    {"1 to 32", 1, 32, 3},
    {"3 to 32", 3, 32, 3},
    {"32 to 1", 32, 1, 3},
    {"32 to 3", 32, 3, 3},
    {"1 to 1", 1, 1, 3},
    {"3 to 3", 3, 3, 3},
    {"17 to 17", 17, 17, 3},
};

/// Forward alone, and forward with the gradients of input, weight and bias.
void print_times(const char* layout, const auto& convolve, const auto& operands) {
  sg::Random random(2);
  const auto y = sg::share(operands, convolve);
  const auto incoming = decltype(sg::predict(y))::rand(random);
  const double forward = bench::least_cpu_seconds(seconds, [&] { sg::predict(y); });
  const double both = bench::least_cpu_seconds(seconds, [&] { sg::predict(sg::vjp(convolve, operands, incoming)); });
  std::printf(R"(, "%s": [%.4f, %.4f])", layout, forward * 1e3, both * 1e3);
}

template <std::size_t Number>
void time_case() {
  constexpr Case c = cases[Number];

  sg::Random random(1);
  const auto x = sg::Tensor<float, batch, c.inputs, size, size>::rand(random);
  const auto weight = sg::Tensor<float, c.outputs, c.inputs / c.groups, c.kernel, c.kernel>::rand(random);
  const auto bias = sg::Tensor<float, c.outputs>::rand(random);
  const auto channels_first = [](auto operands) {
    return sg::conv2d<cases[Number].options()>(get<0>(operands), get<1>(operands), get<2>(operands));
  };
  const auto channels_last = [](auto operands) {
    const auto images = sg::permute<0, 3, 1, 2>(get<0>(operands));
    return sg::permute<0, 2, 3, 1>(sg::conv2d<cases[Number].options()>(images, get<1>(operands), get<2>(operands)));
  };
  std::printf(R"({"name": "%s", "input": [%d, %d, %d, %d], )", c.name, batch, c.inputs, size, size);
  std::printf(R"("layer": [%d, %d, %d, %d, %d, %d, %d])", c.inputs, c.outputs, c.kernel, c.stride, c.padding(),
              c.dilation, c.groups);
  print_times("nchw", channels_first, std::tuple(x, weight, bias));
  print_times("nhwc", channels_last, std::tuple(x.template permute<0, 2, 3, 1>().contiguous(), weight, bias));
  std::printf("}\n");
}

}  // namespace

int main(int argc, char** argv) {
  bench::use_one_thread();
  boost::mp11::mp_for_each<boost::mp11::mp_iota_c<std::size(cases)>>([&](auto number) {
    if (argc < 2 || std::to_string(number) == argv[1]) time_case<number>();
  });
}
