#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <statigrad/statigrad.hpp>

#include "fuzz/onnx_parser.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

namespace importer = statigrad::detail::onnx::importer;

std::string header_of(const std::string& sample, const std::string& name = "Net") {
  statigrad::detail::io::InputFiles files;
  return importer::header_for(files.open("tests/onnx/samples/" + sample), name, files);
}

}  // namespace

TEST_CASE("one message lists every node that cannot be imported") {
  CHECK_THROWS_WITH(header_of("unsupported.onnx"),
                    Equals("it cannot be imported:\n"
                           "  NonZero in the node \"search\": the op is not supported\n"
                           "  com.example.Secret in the node \"own\": the op is not supported\n"
                           "  Bernoulli in the node \"drawn\": the op is not supported\n"
                           "  Elu in the node \"bend\": its attribute \"slant\" is not supported"));
  CHECK_THROWS_WITH(header_of("unet.onnx", "class"), ContainsSubstring("cannot name a struct"));
}

TEST_CASE("an imported encoder has the graph's names and statigrad's layers, and no shape arithmetic") {
  const std::string header = header_of("encoder.onnx");
  for (const char* part :
       {"std::array<Layer, 3> layer;", "sg::Linear<16, 16> query;", "sg::LayerNorm<16, {.eps = 1e-12}> LayerNorm;",
        "sg::scaled_dot_product_attention<", "sg::gelu(dense(x))", "sg::unflatten<2, 4, 4>(",
        R"(using InputIds = sg::Tensor<std::int64_t, sg::dim<"batch">, sg::dim<"length">>;)"}) {
    CHECK_THAT(header, ContainsSubstring(part));
  }
  CHECK_THAT(header, !ContainsSubstring("sg::concat"));
}

TEST_CASE("the sizes of an import follow the rules of integers") {
  using importer::Size;
  const Size height = Size::axis("height");
  CHECK((height * 4 + 2) / 2 == height * 2 + 1);
  CHECK(height / 2 / 3 == height / 6);
  CHECK((height + 1) / 2 != height / 2);
  CHECK(Size(-7) / 2 == -4);
  CHECK(maximum(height - 1, 0) == height - 1);
  CHECK(maximum(height - 2, 0) != height - 2);
  CHECK((height - height / 4 * 4).lowest() == 0);
}

TEST_CASE("formulas of sizes simplify to their values, and stay above their bounds") {
  using importer::Size;
  statigrad::Random random(3);
  const auto value_at = [](const auto& again, const Size& size, statigrad::Index axis) -> statigrad::Index {
    statigrad::Index sum = 0;
    for (const auto& [product, term] : size.terms()) {
      statigrad::Index value = term.factor;
      for (const auto& atom : term.atoms) {
        const auto part = [&](std::size_t i) { return again(again, atom->parts[i], axis); };
        value *= atom->formula == Size::Formula::axis       ? axis
                 : atom->formula == Size::Formula::quotient ? statigrad::detail::ir::floor_divide(part(0), part(1))
                 : atom->formula == Size::Formula::minimum  ? std::min(part(0), part(1))
                                                            : std::max(part(0), part(1));
      }
      sum += value;
    }
    return sum;
  };
  for (int turn = 0; turn < 500; ++turn) {
    const statigrad::Index axis = 1 + random.below(12);
    // Each pair is one formula: of the axis, and of a number in its place.
    std::vector<std::pair<Size, Size>> made{{Size::axis("n"), axis}};
    for (int step = 0; step < 5; ++step) {
      const auto pick = [&] { return made[static_cast<std::size_t>(random.below(std::ssize(made)))]; };
      const auto [a, a_value] = pick();
      const auto [b, b_value] = pick();
      const statigrad::Index number = 1 + random.below(5);
      const auto combine = [number, op = random.below(7)](const Size& x, const Size& y) {
        if (op < 3) return op == 0 ? x - y : op == 1 ? x + number : Size(number) - x;
        return op == 3 ? x / number : op == 4 ? x - y / number * number : op == 5 ? minimum(x, y) : maximum(x, y);
      };
      const auto& [formula, value] = made.emplace_back(combine(a, b), combine(a_value, b_value));
      INFO(formula.key() << " at " << axis);
      REQUIRE(value_at(value_at, formula, axis) == value.value());
      REQUIRE(formula.lowest().value_or(value.value()) <= value.value());
    }
  }
}

TEST_CASE("a damaged ONNX file is imported or refused, and does no harm") {
  statigrad::Random random(17);
  int refused = 0;
  for (const char* name : {"unet", "recurrent", "odd_names"}) {
    const std::string whole = support::contents_of(std::string("tests/onnx/samples/") + name + ".onnx");
    REQUIRE(fuzz::imports(whole));
    for (int turn = 0; turn < 100; ++turn) {
      std::string bytes = whole;
      for (int change = 0; change < 3; ++change)
        bytes[static_cast<std::size_t>(random.uniform(0, static_cast<double>(bytes.size())))] =
            static_cast<char>(random.uniform(0, 16));
      refused += int{!fuzz::imports(bytes)};
    }
  }
  CHECK(refused > 100);
}
