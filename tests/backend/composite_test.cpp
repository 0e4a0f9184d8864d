// The composite form of each fused op against the CPU's kernel for it.
#include <limits>
#include <string_view>
#include <tuple>

#include "backend/agreement.hpp"

namespace {

namespace ir = sg::detail::ir;

constexpr bool is_product_or_forward(const ir::Node& node) {
  const std::string_view name = node.kind->name;
  return name == "matmul" || name == "conv2d" || name == "max_pool2d" || name == "resample" || name == "attention";
}

/// Where the forward op is a kernel, its derivative is a fused op too, and has a composite form of its own.
struct ForwardKernelsOnly : sg::detail::Host {
  static constexpr ir::Target target{.has_kernel = is_product_or_forward,
                                     .max_fused_ops = 40,
                                     .has_channels_last = true,
                                     .scatter = ir::Scatter::in_order};
};

/// So that the incoming gradient differs from one element to the next.
void require_composites_agree(const auto& y, const auto&... variables) {
  require_agreement(reference::Interpreter(), sg::sin(y), variables...);
  require_agreement(ForwardKernelsOnly(), sg::sin(y), variables...);
}

constexpr auto height = sg::dim<"height">;

}  // namespace

TEST_CASE("convolution as a product with patches") {
  sg::Random random(1);
  const auto x = sg::Tensor<double, batch, 4, height, 5>::randn(random, 2, 6);
  const auto w = sg::Tensor<double, 6, 2, 3, 2>::randn(random);
  require_composites_agree(sg::conv2d<{.stride = {2, 1}, .padding = {1, 0}, .dilation = {1, 2}, .groups = 2}>(x, w), x,
                           w);

  const auto line = sg::Tensor<double, 2, 2, 4>::randn(random);
  const auto taps = sg::Tensor<double, 2, 3, 3>::randn(random);
  require_agreement(reference::Interpreter(),
                    sg::sin(sg::conv_transpose1d<{.stride = 2, .padding = 1, .output_padding = 1}>(line, taps)), line,
                    taps);
}

TEST_CASE("max pooling as a mask, with ties, NaNs and windows that overhang") {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const sg::Tensor<double, 1, 2, 8> x{
      {{1, 1, 0, 2, 2, -1, -3, -2}, {-infinity, -infinity, nan, nan, 0, 5, 5, infinity}}};
  const sg::Tensor<double, 1, 2, 5> weights{{{1, 2, 3, 4, 5}, {6, 7, 8, 9, 10}}};
  const auto pooled = sg::max_pool1d<{.kernel = 3, .stride = 2, .padding = 1, .ceil_mode = true}>(x) * weights;
  require_agreement(reference::Interpreter(), pooled, x);
  require_agreement(ForwardKernelsOnly(), pooled, x);

  sg::Random random(2);
  const auto image = sg::Tensor<double, 1, 2, 4, 5>::randn(random);
  const auto slope =
      sg::grad_of([](auto v) { return sg::sin(sg::max_pool2d<{.kernel = 2, .stride = 1, .dilation = {1, 2}}>(v)); });
  require_agreement(ForwardKernelsOnly(), sg::sin(slope(image)), image);
}

TEST_CASE("resampling as weights along each axis") {
  sg::Random random(3);
  auto x = sg::Tensor<double, 1, 2, height, 7>::randn(random, 5);
  require_composites_agree(sg::avg_pool2d<{.kernel = {2, 3}, .stride = 2, .padding = 1, .ceil_mode = true}>(x), x);

  x(0, 0, 1, 1) = std::numeric_limits<double>::infinity();
  const auto all = std::tuple{
      sg::avg_pool2d<{.kernel = 3, .padding = 1, .count_include_pad = false}>(x), sg::adaptive_avg_pool2d<{3, 4}>(x),
      sg::upsample<{.size = {7, 3}}>(x), sg::upsample<{.size = {8, 9}, .mode = sg::Interpolation::bilinear}>(x),
      sg::upsample<{.size = {4, 10}, .mode = sg::Interpolation::bilinear, .align_corners = true}>(x)};
  const auto expected = sg::predict(all);
  const auto actual = sg::predict(sg::detail::on(reference::Interpreter(), all));
  boost::mp11::mp_for_each<boost::mp11::mp_iota_c<5>>(
      [&](auto i) { require_close(std::get<i>(actual), std::get<i>(expected)); });
}

TEST_CASE("attention as products and a softmax") {
  sg::Random random(4);
  const auto query = sg::Tensor<double, 2, 3, 4>::randn(random);
  const auto key = sg::Tensor<double, 2, 5, 4>::randn(random);
  const auto value = sg::Tensor<double, 2, 5, 2>::randn(random);
  const auto bias = sg::Tensor<double, 3, 5>::randn(random);
  require_composites_agree(sg::scaled_dot_product_attention<{.is_causal = true}>(query, key, value, bias), query, key,
                           value, bias);
}

namespace {

/// How many of the convolutions that train `E` take channels-first images, less those that do not.
template <class E>
constexpr int planar_majority() {
  const auto& plan = sg::detail::plan_of<E, sg::detail::Training, sg::detail::Guess::all_nodes>;
  int majority = 0;
  for (int i = 0; i < plan.steps.size; ++i) {
    const ir::PlanStep& step = plan.steps[i];
    if (std::string_view(step.name).starts_with("conv"))
      majority += plan.sizes[step.sizes.first + step.sizes.count - 1] == 1 ? 1 : -1;
  }
  return majority;
}

}  // namespace

TEST_CASE("few channels stay first, unless another op keeps the wider side last") {
  sg::Tensor<double, batch, 2, height, 11> x(2, 9);
  sg::Weight<double, 16, 2, 3, 3> expand;
  sg::Weight<double, 16, 2, 1, 2> reduce;
  randomize(5, x, expand, reduce);
  const auto hidden = sg::tanh(sg::conv2d<{.padding = 1}>(x, expand));
  const auto closure = sg::conv_transpose2d(hidden, reduce);
  STATIC_REQUIRE(planar_majority<decltype(sg::sum(closure))>() == 5);
  STATIC_REQUIRE(planar_majority<decltype(sg::sum(sg::max_pool2d<{.kernel = 2}>(hidden)))>() == -2);
  require_agreement(reference::Interpreter(), sg::sin(closure), x, expand, reduce);
}

TEST_CASE("narrow groups keep their channels first, however many there are") {
  sg::Tensor<double, batch, 72, height, 9> x(2, 5);
  sg::Weight<double, 48, 3, 3, 3> filters;
  randomize(6, x, filters);
  const auto y = sg::max_pool2d<{.kernel = 2}>(sg::conv2d<{.padding = 1, .groups = 24}>(x, filters));
  STATIC_REQUIRE(planar_majority<decltype(sg::sum(y))>() == 2);
  require_agreement(reference::Interpreter(), sg::sin(y), x, filters);
}
