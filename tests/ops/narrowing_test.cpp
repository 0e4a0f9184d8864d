// A plain number never wraps round in the integer type of the array beside it.
#include <cstdint>
#include <limits>
#include <vector>

#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"

namespace sg = statigrad;

namespace {

using Bytes = sg::Tensor<std::uint8_t, 3>;

std::vector<int> integers_of(const auto& tensor) { return {tensor.data(), tensor.data() + tensor.size()}; }

}  // namespace

TEST_CASE("a bound beyond the element type does not bind") {
  const Bytes x{1, 2, 250};
  CHECK(integers_of(sg::predict(sg::clamp(x, -1, 256))) == std::vector{1, 2, 250});
  CHECK(integers_of(sg::predict(sg::clamp(x, 2, 1000))) == std::vector{2, 2, 250});
  CHECK(integers_of(sg::predict(sg::maximum(-1, sg::minimum(x, 256)))) == std::vector{1, 2, 250});
  const auto with_constants = sg::compile([](auto y) { return sg::clamp(y, -200, 200); });
  CHECK(integers_of(sg::predict(with_constants(sg::Tensor<std::int8_t, 2>{-128, 127}))) == std::vector{-128, 127});
}

TEST_CASE("a number that would have to be an element is refused unless it fits") {
  const Bytes x{1, 2, 250};
  const auto refusal = ContainsSubstring("the number 256 does not fit");
  CHECK_THROWS_WITH(sg::predict(sg::clamp(x, 256, 300)), refusal);
  CHECK_THROWS_WITH(sg::predict(sg::where(x > 1, x, 256)), refusal);
  CHECK_THROWS_WITH(sg::predict(sg::pad<1, 0>(x, 256)), refusal);
  CHECK_THROWS_WITH(sg::predict(x * sg::Scalar<std::int32_t>(256)), refusal);
  CHECK_THROWS_WITH(sg::predict(sg::compile([](auto y) { return y * 256; })(x)), refusal);
  CHECK(integers_of(sg::predict(sg::pad<1, 0>(x, 255))) == std::vector{255, 1, 2, 250});
  CHECK_THROWS_WITH(sg::predict(sg::pad<1, 0>(x, std::numeric_limits<std::uint64_t>::max())),
                    ContainsSubstring("fit an int64"));
}

TEST_CASE("adding a negative number to uint8 subtracts") {
  const Bytes x{1, 2, 250};
  CHECK(integers_of(sg::predict(x + -1)) == std::vector{0, 1, 249});
  CHECK_THROWS_WITH(sg::predict(x + -256), ContainsSubstring("the number -256 does not fit"));
}

TEST_CASE("a loss of narrow integers does not wrap round") {
  CHECK(sg::predict(sg::mse_loss(Bytes{0, 0, 255}, Bytes{30, 0, 225})).item() == 600);
}
