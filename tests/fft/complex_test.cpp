#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include <statigrad/fft.hpp>

#include "support/gradient.hpp"

// Complex values, with the code of docs/fft.md.
namespace complex_test {

using namespace std::complex_literals;

void check_close(std::complex<double> actual, std::complex<double> expected, double tolerance = 1e-14) {
  INFO(actual << " and " << expected);
  CHECK(std::abs(actual - expected) <= tolerance * std::abs(expected));
}

static_assert(sg::Lawful<sg::ComplexTensor<float, 2>>);
static_assert(sg::Lawful<sg::ComplexWeight<double, 2, 3>>);

TEST_CASE("a complex value can be read and printed") {
  const sg::ComplexTensor<double, 2> z{{1, 2}, {3, 4}};
  const auto w = sg::predict(sg::conj(z) * 2i + 1);
  const std::complex<double> first = w(0);
  const sg::Tensor<double, 2> heights = w.imag;
  CHECK(first == 7.0 + 2i);
  CHECK(values(heights) == std::vector{2.0, 4.0});
  CHECK(sg::real(w)(1) == 9);
  CHECK((std::ostringstream() << w).str() == "[7. 9.] + i * [2. 4.]");
}

TEST_CASE("arithmetic agrees with std::complex, over the whole range") {
  const auto functions = sg::compile([](auto z, auto w) {
    auto x = sg::real(w);
    auto mixed = (x - z) / x - 0.5i;
    mixed *= sg::exp(1i * sg::angle(w));
    return std::tuple{z / w, mixed, sg::abs(z)};
  });
  sg::Random random(1);
  for (const double scale : {1.0, 1e-200, 1e200}) {
    const auto draw = [&] { return std::complex(random.normal(), random.normal()) * scale; };
    const std::complex<double> z = draw();
    const std::complex<double> w = draw();
    const auto [quotient, mixed, size] = sg::predict(functions(z, w));
    check_close(quotient.item(), z / w);
    check_close(mixed.item(), ((w.real() - z) / w.real() - 0.5i) * w / std::abs(w));
    check_close(size.item(), std::abs(z));
  }
}

TEST_CASE("einsum and roll take complex operands, and generic code finds abs") {
  const sg::ComplexTensor<double, 3> z{{1, 2, 3}, {4, -5, 6}};
  const sg::Tensor<double, 3> x{2, 0.5, -1};
  const std::complex<double> expected = z(0) * 2.0 * z(2) + z(1) * 0.5 * z(0) - z(2) * z(1);
  const auto total = sg::einsum<"i,i,i->">(z, x, sg::roll<0>(z, 1));
  using std::abs;
  const auto [value, size] = sg::predict(std::tuple{total, abs(total)});
  CHECK(value.item() == expected);
  check_close(size.item(), abs(expected));
}

TEST_CASE("complex arrays are cast, broadcast and gathered, and integers are transformed as floats") {
  const auto z = sg::fft::fft(sg::Tensor<std::int64_t, 4>{1, 2, 3, 4});
  const auto rows = sg::broadcast_to<2, 4>(sg::cast<double>(z) + sg::zeros_like(sg::cast<double>(z)));
  const sg::ComplexTensor<double, 2, 1> picks =
      sg::predict(sg::gather<1>(rows, sg::Tensor<std::int64_t, 2, 1>{{3}, {1}}));
  CHECK(picks(0, 0) == -2.0 - 2i);
  CHECK(picks(1, 0) == -2.0 + 2i);
}

TEST_CASE("a complex loss is the sum of its parts") {
  const sg::Tensor<double> x(3.0);
  CHECK(std::get<0>(sg::grad(x * (2.0 + 5i), x)).item() == 7);
}

TEST_CASE("the gradient of abs is the direction, and zero at the origin") {
  const sg::ComplexTensor<double, 2> z{{3, 0}, {-4, 0}};
  const auto [slope] = sg::grad(sg::abs(z), z);
  check_close(slope(0), 0.6 - 0.8i);
  CHECK(slope(1) == 0i);
}

TEST_CASE("outside a traced function, a chain of complex ops holds each operand once") {
  const sg::Tensor<float, 8> x;
  const auto chain = sg::fft::irfft(sg::exp(sg::fft::rfft(x) * 2i) * sg::fft::rfft(x));
  STATIC_REQUIRE(sg::detail::slot_count<decltype(chain)> == 4);
}

TEST_CASE("an array of std::complex is borrowed as pairs") {
  std::vector<std::complex<double>> samples{1.0 + 2i, 3.0 - 1i};
  const auto pairs = sg::Tensor<double, 2, 2>::borrow(reinterpret_cast<double*>(samples.data()), {2, 2});
  sg::predict_into(pairs, sg::view_as_real(sg::fft::fft(sg::view_as_complex(pairs))));
  CHECK(samples == std::vector{4.0 + 1i, -2.0 + 3i});
}

constexpr auto points = sg::dim<"points">;
constexpr double pi = std::numbers::pi;

TEST_CASE("a spectral derivative on a grid of odd length") {
  const auto x = sg::predict(sg::Tensor<double, points>::arange(15) * (2 * pi / 15));
  const auto u = sg::sin(3 * x);
  const auto k = sg::fft::rfftfreq<points, double>(1.0 / 15);
  const auto slope = sg::predict(sg::fft::irfft<{.n = points}>(1i * k * sg::fft::rfft(u)));
  for (int i = 0; i < 15; ++i) CHECK_THAT(slope(i), WithinAbs(3 * std::cos(3 * x(i)), 1e-13));
}

struct Rotation {
  sg::ComplexWeight<double> factor{1.0, 0.0};
  STATIGRAD_LAYER(Rotation, factor);

  constexpr auto forward(auto z) const { return z * factor; }
};

TEST_CASE("a complex weight is trained through a scan with a complex carry") {
  const sg::ComplexTensor<double, 2> start{{1, 0}, {0, 1}};
  const Rotation rotation;
  const auto step = [](auto z, auto /*no input*/, const auto& turn) { return std::tuple{turn(z), std::tuple{}}; };
  const auto end = std::get<0>(sg::scan<3>(step, start, std::tuple{}, rotation));
  const auto miss = sg::abs(end - start * 1i);
  auto optimizer = sg::sgd({.learning_rate = 0.02});
  for (int i = 0; i < 200; ++i) sg::train(sg::sum(miss * miss), optimizer);
  check_close(rotation.factor.item(), std::polar(1.0, pi / 6), 1e-9);

  std::vector<std::string> names;
  sg::for_each_weight(rotation, [&](const std::string& name, const auto& /*weight*/) { names.push_back(name); });
  CHECK(names == std::vector<std::string>{"factor.real", "factor.imag"});
}

}  // namespace complex_test
