// Parts of the graph and the ops that users do not call: formulas as text, and windows with uneven padding.
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "backend/agreement.hpp"

namespace {

namespace detail = sg::detail;
namespace ir = detail::ir;

/// A piece of a kernel's text.
struct Source {
  std::string text;

  Source(std::string piece) : text(std::move(piece)) {}
  Source(int literal) : text(std::to_string(literal)) {}

  friend Source operator-(const Source& a, const Source& b) { return "(" + a.text + " - " + b.text + ")"; }
  friend Source operator*(const Source& a, const Source& b) { return "(" + a.text + " * " + b.text + ")"; }
  friend Source operator<(const Source& a, const Source& b) { return "(" + a.text + " < " + b.text + ")"; }
};

struct SourceMath {
  static Source constant(const Source& /*like*/, int value) { return value; }
  static Source sigmoid(const Source& x) { return "sigmoid(" + x.text + ")"; }
  static Source select(const Source& mask, const Source& yes, const Source& no) {
    return "(" + mask.text + " ? " + yes.text + " : " + no.text + ")";
  }
};

constexpr ir::Window uneven_volume{{{2, 1, 0, 1}, {1, 0, 2, 2}, {1, 1, 1, 1}}};
constexpr ir::Window uneven_plane{{{1, 0, 2, 1}, {1, 2, 1, 1}}};

template <const ir::Window& Window>
constexpr ir::Value convolve(ir::Value x, ir::Value w) {
  return ir::convolve({x, w}, Window, 1);
}

}  // namespace

TEST_CASE("a pointwise formula also gives a kernel's text") {
  const Source x{std::string("x")};
  const Source y = ir::Sigmoid::apply(SourceMath{}, x);
  CHECK(ir::SlopeAtValue<false>::apply(SourceMath{}, y).text == "(sigmoid(x) * (1 - sigmoid(x)))");
  CHECK(ir::Relu::apply(SourceMath{}, x).text == "((x < 0) ? 0 : x)");
}

TEST_CASE("a window slides along three axes, with its own padding on each side") {
  sg::Tensor<double, 1, 2, 4, 3, 3> x;
  sg::Tensor<double, 1, 2, 2, 2, 3> w;
  randomize(1, x, w);
  const auto expression = detail::apply<detail::Op<"conv3d", convolve<uneven_volume>>>(x, w);
  const sg::Tensor<double, 1, 1, 2, 3, 3> y = sg::predict(expression);
  for (int at = 0; at < y.size(); ++at) {
    double sum = 0;
    for (int tap = 0; tap < w.size(); ++tap) {
      const int depth = at / 9 * 2 + tap / 6 % 2 - 1;
      const int row = at / 3 % 3 + tap / 3 % 2 * 2;
      const int column = at % 3 + tap % 3 - 1;
      if (depth >= 0 && row < 3 && column >= 0 && column < 3) sum += w.data()[tap] * x(0, tap / 12, depth, row, column);
    }
    CHECK_THAT(y.data()[at], WithinAbs(sum, 1e-14));
  }
  check_gradients(expression, x, w);
}

TEST_CASE("the CPU's kernels take uneven padding") {
  sg::Tensor<double, 2, 3, 5, 4> x;
  sg::Tensor<double, 2, 3, 3, 3> w;
  randomize(2, x, w);
  const auto y = sg::sin(detail::apply<detail::Op<"conv2d", convolve<uneven_plane>>>(x, w));
  require_agreement(reference::Interpreter(), y, x, w);
}
