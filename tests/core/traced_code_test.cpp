// Ordinary C++ that a traced function may hold.
#include <array>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "support/gradient.hpp"

namespace {

using Duo = sg::Tensor<double, 2>;

using Elements = std::vector<double>;

/// A layer whose `forward` is `Body(layer, x)`.
template <auto Body>
struct WithMembers {
  sg::Weight<double, 2> start{1, 2};
  Duo table{3, -4};
  sg::Scalar<bool> flag = true;
  sg::UnbiasedLinear<2, 2, double> swap{sg::Weight<double, 2, 2>{{0, 1}, {1, 0}}};
  STATIGRAD_LAYER(WithMembers, start, table, flag, swap);
  constexpr auto forward(auto x) const { return Body(*this, x); }
};

template <auto Body>
Elements value_with_members() {
  return values(sg::predict(WithMembers<Body>()(Duo{10, 100})));
}

constexpr auto grow_from_start = [](const auto& self, auto x) {
  const auto step = [&](auto h, auto) { return std::tuple{h * x, std::tuple{}}; };
  return std::get<0>(sg::scan<2>(step, self.start, std::tuple{}));
};

constexpr auto change_after_capture = [](const auto& self, auto x) {
  const auto slope = sg::grad_of([&](auto w) { return w * x; })(self.start);
  x = x * 0;
  return slope + x;
};

constexpr auto branch_on_member = [](const auto& self, auto x) {
  return sg::cond(self.flag, [&](auto t) { return t + x; }, [&](auto t) { return t - x; }, self.table);
};

constexpr auto other_captures = [](const auto& self, auto x) {
  const auto scale = [&](auto w) { return w * x; };
  return std::get<1>(sg::jvp(scale, self.start, self.table)) + std::get<1>(sg::vjp(scale, self.start, self.table)) +
         sg::sum<0>(sg::jacobian(scale, self.start)) + sg::share(self.swap(self.start), scale) +
         sg::eval_mode(scale)(self.start + 1);
};

constexpr auto add_to_member = [](const auto& self, auto x) {
  auto h = self.start + 0;
  const auto before = h;
  for (int i = 0; i < 2; ++i) h += x;
  auto g = self.swap(self.start);
  g *= x;
  return self.swap(h) + g - before;
};

constexpr auto rework_member = [](const auto& self, auto x) {
  auto h = self.start + 0;
  h += self.start;
  h += x;
  h *= 2;
  h = self.swap(h);
  return h;
};

constexpr auto add_constants = [](const auto& self, auto x) {
  const std::array scale{2.0, -1.0};
  const double shift[] = {0.5, 0.5};
  const auto lazy = self.start * std::array{0.25, 4.0};
  return sg::index_select<0>(x, std::array<std::int64_t, 2>{1, 0}) * scale + shift + lazy + std::span(scale);
};

struct Caching {
  sg::Weight<double> gain = 2;
  STATIGRAD_LAYER(Caching, gain);
  constexpr auto forward(auto cache, auto x) const { return std::array{cache[1], gain * x + cache[0]}; }
};

}  // namespace

TEST_CASE("a lambda in forward may capture though all its operands are members") {
  CHECK(value_with_members<grow_from_start>() == Elements{100, 20000});
  CHECK(value_with_members<change_after_capture>() == Elements{10, 100});
  CHECK(value_with_members<branch_on_member>() == Elements{13, 96});
  CHECK(value_with_members<other_captures>() == Elements{30 + 30 + 10 + 20 + 20, -400 - 400 + 100 + 100 + 300});

  const WithMembers<grow_from_start> model;
  const Duo x{3, 5};
  const auto [of_start, of_x] = sg::grad(model(x), model.start, x);
  CHECK(values(of_start) == Elements{9, 25});
  CHECK(values(of_x) == Elements{6, 20});
}

TEST_CASE("outside a traced function, a capture that is never evaluated throws") {
  const Duo x;
  CHECK_THROWS_WITH(sg::grad_of([&](auto v) { return v * x; })(x), ContainsSubstring("a lambda cannot capture"));
}

TEST_CASE("a variable that starts from members takes other values") {
  CHECK(value_with_members<add_to_member>() == Elements{202 + 20 - 1, 21 + 100 - 2});
  CHECK(value_with_members<rework_member>() == Elements{208, 24});
  const WithMembers<add_to_member> model;
  CHECK(values(std::get<0>(sg::grad(model(Duo{10, 100}), model.start))) == Elements{100, 10});
}

TEST_CASE("an array of numbers in a traced function is a constant") {
  CHECK(value_with_members<add_constants>() == Elements{200 + 0.5 + 0.25 + 2, -10 + 0.5 + 8 - 1});

  const auto masked = sg::compile([](auto v) {
    std::array<float, 11> ramp{};
    std::array<bool, 11> is_kept{};
    for (std::size_t i = 0; i < ramp.size(); ++i) {
      ramp[i] = static_cast<float>(i);
      is_kept[i] = i > 2;
    }
    return sg::where(is_kept, v * ramp, -1);
  });
  CHECK(values(masked.predict(sg::Tensor<float>(2))) == std::vector<float>{-1, -1, -1, 6, 8, 10, 12, 14, 16, 18, 20});
}

TEST_CASE("a std::array of tensors is an operand and a result") {
  const Caching layer;
  const std::array cache{Duo{1, 2}, Duo{3, 4}};
  const Duo x{10, 20};
  const std::array<Duo, 2> next = sg::compile(layer).predict(cache, x);
  CHECK(values(next[0]) == Elements{3, 4});
  CHECK(values(next[1]) == Elements{21, 42});

  std::array<Duo, 2> written;
  sg::compile(layer).predict_into(written, next, x);
  CHECK(values(written[1]) == Elements{23, 44});

  const auto [old, fresh] = layer(cache, x);
  const auto [of_cache] = sg::grad(old * fresh, cache);
  CHECK(values(of_cache[0]) == Elements{3, 4});
  CHECK(values(of_cache[1]) == Elements{21, 42});
}

TEST_CASE("a std::array may hold expressions, other arrays and layers") {
  const Duo x{1, 2};
  const std::array<Duo, 2> scaled = sg::predict(std::array{x * 2, x * 3});
  CHECK(values(scaled[1]) == Elements{3, 6});

  const auto product = sg::compile([](auto rows) { return rows[0] * rows[1]; });
  const std::array<std::array<double, 2>, 2> rows{{{1, 2}, {3, 4}}};
  CHECK(values(std::get<0>(sg::grad(product(rows), rows))[0]) == Elements{3, 4});

  const std::array<Caching, 2> layers;
  const auto second = sg::compile([](auto v, const auto& all) { return all[1](std::array{v, v}, v)[1]; });
  CHECK(values(second.predict(x, layers)) == Elements{3, 6});
}

TEST_CASE("as_eigen maps a constant shape that is too large for Eigen's stack") {
  const auto wide = sg::Tensor<double, 3, 20000>::arange();
  const Eigen::VectorXd sums = sg::as_eigen(wide) * Eigen::VectorXd::Ones(20000);
  CHECK(sums(1) == 20000.0 * (20000 + 39999) / 2);
  const auto line = sg::Tensor<double, 20000>::arange();
  CHECK(sg::as_eigen(line).eval()(19999) == 19999);
  static_assert(decltype(sg::as_eigen(Duo()))::RowsAtCompileTime == 2);
}
