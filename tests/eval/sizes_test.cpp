#include <cstdint>

#include "support/gradient.hpp"

TEST_CASE("a size that would wrap round is refused") {
  using Rows = sg::Tensor<float, sg::dim<"rows">, sg::dim<"inner">>;
  using Columns = sg::Tensor<float, sg::dim<"inner">, sg::dim<"columns">>;
  const auto total = [](int row_bits, int column_bits) {
    const auto product = sg::matmul(Rows(sg::Index{1} << row_bits, 0), Columns(0, sg::Index{1} << column_bits));
    return sg::predict(sg::sum(sg::cumsum<0>(product))).item();
  };
  CHECK_THROWS_WITH(total(32, 32), ContainsSubstring("too large"));  // the elements
  CHECK_THROWS_WITH(total(31, 31), ContainsSubstring("too large"));  // the bytes
  CHECK_THROWS_WITH(total(29, 29), ContainsSubstring("too large"));  // the sum of two buffers
  CHECK(total(2, 3) == 0);
}

TEST_CASE("argmax needs no room for positions") {
  const sg::Tensor<std::uint8_t, sg::dynamic> bytes(100'000);
  bytes(76'543) = 1;
  CHECK(sg::predict(sg::argmax(bytes)).item() == 76'543);
  CHECK(sg::detail::measured_workspace<sg::detail::Prediction>(sg::argmax(bytes)) <= 128);
}
