// Eigen's blocks and strided maps are read where they lie.
#include <limits>
#include <tuple>

#include "support/gradient.hpp"

namespace {

using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;

/// The bytes of workspace that a prediction takes.
template <class X>
sg::Index workspace_of(const X& x) {
  namespace detail = sg::detail;
  detail::Arguments<X> arguments(x);
  detail::Handle workspace;
  const detail::Evaluation<> run({}, detail::choose_binding<X, detail::Prediction>(arguments.data()), arguments.data(),
                                 &workspace);
  return workspace->size;
}

/// Each kind of consumer: a loop, reductions, a kernel, a reshape that must copy, and a derivative.
void check_consumers(const auto& view) {
  const Eigen::MatrixXd m = view;
  const auto cube = [](auto y) { return y * y * y; };
  const auto [twice, by_row, gram, flat, slope] = sg::predict(sg::share(view, [](auto x) {
    return std::tuple{2 * x, sg::sum<1>(x), sg::matmul(x, sg::transpose(x)), sg::flatten(x),
                      sg::grad_of(decltype(cube){})(x)};
  }));
  REQUIRE(sg::as_eigen(twice) == 2 * m);
  REQUIRE(sg::as_eigen(by_row).isApprox(m.rowwise().sum()));
  REQUIRE(sg::as_eigen(gram).isApprox(m * m.transpose()));
  REQUIRE(sg::as_eigen(flat) == m.transpose().reshaped());
  REQUIRE(sg::as_eigen(slope).isApprox(3 * m.cwiseAbs2()));
}

}  // namespace

TEST_CASE("one program reads views of any strides, which may change while the extents stay") {
  sg::Random random(1);
  const auto memory = sg::Tensor<double, 4000>::randn(random);
  for (int round = 0; round < 40; ++round) {
    const sg::Index rows = 1 + random.below(20);
    const sg::Index columns = 1 + random.below(20);
    for (int layout = 0; layout < 2; ++layout) {
      const Eigen::Map<const Eigen::MatrixXd> whole(memory.data(), rows + 1 + random.below(9), columns + 2);
      check_consumers(whole.block(1, 2, rows, columns));
      const Strides any(random.below(81) - 40, random.below(81) - 40);
      check_consumers(Eigen::Map<const Eigen::MatrixXd, 0, Strides>(memory.data() + 2000, rows, columns, any));
    }
  }
}

TEST_CASE("a block takes no workspace, and a strided Tensor is packed into it") {
  const Eigen::MatrixXf matrix = Eigen::MatrixXf::Ones(100, 100);
  CHECK(workspace_of(sg::sum(matrix.block(1, 1, 50, 50))) <= 64);
  CHECK(workspace_of(sg::sum(matrix.row(3))) <= 64);
  const auto strided = sg::Tensor<const float, 50, 50>::borrow(matrix.data(), {50, 50}, {1, 100});
  CHECK(workspace_of(sg::sum(strided)) >= 50 * 50 * 4);
}

TEST_CASE("check_finite looks at a block, and not at what lies around it") {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Constant(6, 6, std::numeric_limits<float>::quiet_NaN());
  auto block = matrix.block(1, 1, 3, 3);
  block.setConstant(-1);
  CHECK_THROWS_WITH(sg::predict(sg::check_finite(sg::sqrt(block))), ContainsSubstring("sqrt made NaN"));
  block(2, 2) = matrix(0, 0);
  CHECK_THROWS_WITH(sg::predict(sg::check_finite(sg::sqrt(block))), ContainsSubstring("sqrt was given NaN"));
}

TEST_CASE("segments, subclasses, sequences and reshaped views keep their meaning") {
  struct Position : Eigen::Vector3d {
    using Eigen::Vector3d::Vector3d;
  };
  const Eigen::MatrixXd m = Eigen::VectorXd::LinSpaced(48, 0, 47).reshaped(8, 6);
  const auto same = [](auto&& operand) {
    const Eigen::MatrixXd expected = operand;
    const auto doubled = 2 * sg::relu(std::forward<decltype(operand)>(operand));
    const auto result = sg::predict(doubled);
    return Eigen::MatrixXd(sg::as_eigen(result)) == 2 * expected;
  };
  CHECK(same(m.col(1).tail(2)));
  CHECK(same(m.row(1).head<3>().transpose()));
  CHECK(same(m(Eigen::seq(1, 7, 2), Eigen::seq(1, 4))));
  CHECK(same(m.reshaped<Eigen::RowMajor>(4, 12)));

  Position position(1, 2, 3);
  const auto of_lvalue = sg::sum(position);
  const auto of_rvalue = sg::sum(static_cast<Position&&>(position));
  position.setZero();
  CHECK(sg::predict(of_lvalue).item() == 0);
  CHECK(sg::predict(of_rvalue).item() == 6);
}
