#include <array>
#include <cmath>
#include <list>
#include <ranges>
#include <sstream>
#include <type_traits>

#include "support/gradient.hpp"

namespace {

using Floats = std::vector<float>;
using Pair = std::array<sg::Index, 2>;
using Matrix = sg::Tensor<float, 2, 3>;
using Rows = sg::Tensor<float, batch, 3>;

}  // namespace

TEST_CASE("tensors are made from nested lists, ranges and fillings") {
  CHECK(values(Matrix{{1, 2, 3}, {4, 5, 6}}) == Floats{1, 2, 3, 4, 5, 6});
  CHECK(Rows{{1, 2, 3}, {4, 5, 6}}.shape() == Pair{2, 3});
  CHECK(values(Rows::from(std::list{1, 2, 3})) == Floats{1, 2, 3});
  CHECK(values(Matrix::from(std::views::iota(0, 6))) == values(Matrix::arange()));
  CHECK(values(Rows::zeros(1)) == Floats{0, 0, 0});
  CHECK(values(Rows::ones(1)) == Floats{1, 1, 1});
  CHECK(values(Rows::full(7, 1)) == Floats{7, 7, 7});
  CHECK(Rows().shape() == Pair{0, 3});
  CHECK(sg::Tensor<double>(2.5).item() == 2.5);
}

TEST_CASE("what does not fill a tensor is refused") {
  CHECK_THROWS_AS((Rows{{1, 2, 3}, {4, 5}}), sg::Error);
  CHECK_THROWS_WITH((Matrix{{1, 2, 3}}), "a tensor of shape [2, 3] cannot have the extents [1, 3]");
  CHECK_THROWS_WITH(Rows::from(Floats(4)), "4 values do not fill a tensor of shape [batch, 3]");
  CHECK_THROWS_AS(Rows(-1), sg::Error);
  CHECK_THROWS_AS(Rows(sg::Index{1} << 62), sg::Error);
  CHECK_THROWS_AS(Matrix(Rows(5)), sg::Error);
  CHECK_THROWS_AS((sg::Tensor<float, batch * 4>(6)), sg::Error);
}

TEST_CASE("random tensors follow their seed and their distribution") {
  using Sample = sg::Tensor<double, 20000>;
  sg::Random random(1);
  sg::Random same_seed(1);
  const auto uniform = Sample::rand(random);
  CHECK(values(uniform) == values(Sample::rand(same_seed)));
  const auto moments = [](const Sample& x) {
    return sg::predict(sg::stack(sg::mean(x), sg::var(x), sg::min(x), sg::max(x)));
  };
  const auto flat = moments(uniform);
  const auto bell = moments(Sample::randn(random));
  CHECK_THAT(flat(0), WithinAbs(0.5, 0.01));
  CHECK_THAT(flat(1), WithinAbs(1.0 / 12, 0.003));
  CHECK((flat(2) >= 0 && flat(3) < 1));
  CHECK_THAT(bell(0), WithinAbs(0, 0.03));
  CHECK_THAT(bell(1), WithinAbs(1, 0.04));
}

TEST_CASE("indices and axes are checked") {
  const auto x = Rows::arange(2);
  CHECK(x(1, 2) == 5);
  CHECK(x.extent(-1) == 3);
  CHECK_THROWS_WITH(x(2, 0), "index [2, 0] is outside the shape [2, 3]");
  CHECK_THROWS_AS(x(0, -1), sg::Error);
  CHECK_THROWS_AS(x.extent(2), sg::Error);
  CHECK_THROWS_AS((sg::Tensor<float, batch>(2).item()), sg::Error);
}

TEST_CASE("a view shares its storage, and keeps it alive") {
  auto x = Matrix::arange();
  const auto columns = x.permute<1, 0>().slice<0, 0, 3, 2>();
  static_assert(std::is_same_v<decltype(columns), const sg::Tensor<float, 2, 2>>);
  CHECK((columns.is_view() && !x.is_view() && !columns.clone().is_view()));
  CHECK(columns.strides() == Pair{2, 3});
  columns(1, 0) = -1;
  CHECK(x(0, 2) == -1);
  x = Matrix::ones();
  CHECK(values(columns) == Floats{0, 3, -1, 5});
  CHECK_THROWS_AS(columns.span(), sg::Error);
}

TEST_CASE("slices follow Python's rules") {
  const auto x = sg::Tensor<float, batch>::arange(5);
  CHECK(values(x.slice<0>(-2, 100)) == Floats{3, 4});
  CHECK(values(x.slice<0, 1, sg::to_end, 3>()) == Floats{1, 4});
  CHECK(x.slice<0>(4, 2).size() == 0);
  CHECK_THROWS_AS(x.slice<0>(0, 5, 0), sg::Error);
}

TEST_CASE("a tensor knows its order, and copies into either") {
  const auto x = Matrix::arange();
  const auto fortran = x.contiguous(sg::Order::fortran);
  CHECK(Floats(fortran.data(), fortran.data() + 6) == Floats{0, 3, 1, 4, 2, 5});
  CHECK((fortran.is_contiguous(sg::Order::fortran) && !fortran.is_contiguous()));
  CHECK((x.is_contiguous() && !x.is_contiguous(sg::Order::fortran)));
  CHECK(x.permute<1, 0>().is_contiguous(sg::Order::fortran));
  CHECK(x.contiguous().data() == x.data());
  CHECK(values(fortran) == values(x));

  const auto row = x.slice<0, 1, 2>();
  CHECK((row.is_contiguous() && row.is_contiguous(sg::Order::fortran)));
  CHECK(row.permute<1, 0>().is_contiguous());
}

TEST_CASE("reshape means C order, and copies only where the strides force it") {
  const auto x = sg::Tensor<float, 2, 3, 4>::arange();
  const auto swapped = x.permute<2, 0, 1>();
  CHECK(x.reshape<-1>().data() == x.data());
  CHECK(swapped.reshape<2, 2, 6>().data() == x.data());
  CHECK(x.slice<2, 0, 4, 2>().reshape<12>().data() == x.data());
  CHECK(swapped.reshape<8, 3>().data() != x.data());
  CHECK(values(swapped.reshape<2, 2, 6>()) == values(swapped));
  CHECK(values(swapped.reshape<8, 3>()) == values(swapped));
  CHECK(values(x.clone(sg::Order::fortran).reshape<24>()) == values(x));
  CHECK_THROWS_WITH((Rows(3).reshape<-1, 2>()),
                    "reshape: the number of elements must not change; got [3, 3] and [-1, 2]");
}

TEST_CASE("a tensor borrows the caller's memory, with any strides") {
  Floats memory{0, 1, 2, 3, 4, 5};
  const auto rows = Rows::borrow(memory);
  rows(1, 0) = 9;
  CHECK((rows.is_view() && memory[3] == 9));
  CHECK(values(Matrix::borrow(memory.data(), {2, 3}, sg::Order::fortran)) == Floats{0, 2, 4, 1, 9, 5});
  CHECK(values(Matrix::borrow(memory.data() + 2, {2, 3}, Pair{0, -1})) == Floats{2, 1, 0, 2, 1, 0});
  CHECK_THROWS_AS(Matrix::borrow(memory.data(), {3, 2}), sg::Error);
}

TEST_CASE("copy_from and fill write through a view, even from an overlapping one") {
  const auto x = sg::Tensor<float, 2, 2>::arange();
  x.copy_from(x.permute<1, 0>());
  CHECK(values(x) == Floats{0, 2, 1, 3});
  x.slice<1, 1, 2>().fill(7);
  CHECK(values(x) == Floats{0, 7, 1, 7});
  const auto line = sg::Tensor<float, 4>::arange();
  line.slice<0, 1, 4>().copy_from(line.slice<0, 0, 3>());
  CHECK(values(line) == Floats{0, 0, 1, 2});
}

TEST_CASE("a view as an operand gives the values and gradients of its packed copy") {
  using Images = sg::Tensor<float, 2, 3, 4, 5>;
  sg::Random random(1);
  const auto memory = sg::Tensor<float, 2, 6, 4, 7>::randn(random);
  const auto weight = sg::Tensor<float, 2, 2, 3, 4>::randn(random).permute<3, 2, 1, 0>();
  const auto run = [](const Images& x, const auto& w) {
    const auto y = sg::matmul(sg::conv2d<{.padding = {0, 1}}>(x, w), sg::transpose(sg::pad<1, 0>(sg::sum<0, 1>(x))));
    const auto [value, dx, dw] = sg::value_and_grad(sg::sin(y), x, w);
    return std::tuple(values(value), values(dx), values(dw));
  };
  const Images views[] = {
      memory.slice<1, 0, 6, 2>().slice<3, 1, 6>(),
      Images::randn(random).clone(sg::Order::fortran),
      sg::Tensor<float, 2, 4, 5, 3>::randn(random).permute<0, 3, 1, 2>(),
      Images::borrow(memory.data() + 100, {2, 3, 4, 5}, std::array<sg::Index, 4>{0, -30, 7, -1}),
  };
  for (const Images& view : views) CHECK(run(view, weight) == run(view.clone(), weight.clone()));
}

TEST_CASE("tensors print as NumPy's do") {
  const auto text = [](const auto& tensor) {
    std::ostringstream stream;
    stream << tensor;
    return stream.str();
  };
  CHECK(text(Matrix{{1, -2.5, 3}, {40, 0.125, 0.1F}}) == "[[ 1.    -2.5    3.   ]\n [40.     0.125  0.1  ]]");
  CHECK(text(sg::Tensor<std::int64_t, 2, 2, 2>::arange().permute<2, 1, 0>()) ==
        "[[[0 4]\n  [2 6]]\n\n [[1 5]\n  [3 7]]]");
  CHECK(text(sg::Tensor<double, 3>{1.0 / 3, NAN, -INFINITY}) == "[0.33333333        nan       -inf]");
  CHECK(text(sg::Tensor<double, 3>{1e-5, -2.5, 1e100}) == "[ 1.0e-005 -2.5e+000  1.0e+100]");
  CHECK(text(sg::Tensor<bool, 2>{true, false}) == "[ True False]");
  CHECK(text(sg::Tensor<std::uint8_t, 2>{7, 200}) == "[  7 200]");
  CHECK(text(sg::Tensor<float>(2.F)) == "2.0");
  CHECK(text(Rows(0)) == "[]");
  CHECK(text(sg::Tensor<float, 20>::arange()) ==
        "[ 0.  1.  2.  3.  4.  5.  6.  7.  8.  9. 10. 11. 12. 13. 14. 15. 16. 17.\n 18. 19.]");
  CHECK(text(sg::Tensor<std::int32_t, 2, 1000>::arange()) ==
        "[[   0    1    2 ...  997  998  999]\n [1000 1001 1002 ... 1997 1998 1999]]");
}

TEST_CASE("shapes and weights print too, and a shape can be taken apart") {
  const sg::Tensor<float, batch, 3> x(2);
  const sg::Weight<float, 2> weight{1, 2};
  std::ostringstream out;
  out << x.shape() << x.strides() << weight;
  CHECK(out.str() == "[2, 3][3, 1]" + sg::to_string(sg::Tensor<float, 2>{1, 2}));
  const auto [rows, columns] = x.shape();
  CHECK(10 * rows + columns == 23);
}
