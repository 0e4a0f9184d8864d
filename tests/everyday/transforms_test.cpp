// The ops with kernels or views of their own, under vmap and scan.
#include <cstdint>
#include <tuple>
#include <vector>

#include "transforms/agreement.hpp"

namespace under_transforms {

// Each of the two operands meets each kernel, so that it is tried mapped and shared.
constexpr auto mixture = [](auto m, auto v) {
  const auto [sorted, order] = sg::sort<0>(m * v);
  const auto ranks = sg::searchsorted(std::get<0>(sg::sort(v)), m) + sg::searchsorted(sorted, m * m);
  const auto turned = sg::roll<1>(sg::cumprod<0>(sorted), sg::argmax(m)) + sg::roll<0>(m, 1);
  return sg::einsum<"ij,kj,j->ik">(turned, sg::triu(m), v) + sg::diag(sg::prod<1>(m) * sg::trace(m)) +
         std::get<0>(sg::topk<1>(sg::cross(m, v) * ranks)) * sg::one_hot<2>(sg::select<1, 0>(order));
};

TEST_CASE("vmap maps the everyday ops without a loop, and agrees with scan") {
  sg::Tensor<double, batch, 2, 3> matrices(4);
  sg::Tensor<double, 3> vector;
  randomize(3, matrices, vector);
  const auto mapped = sg::vmap(mixture)(matrices, vector);
  const auto looped = transforms::row_by_row(mixture, matrices, vector);
  transforms::check_agreement(mapped, looped, matrices, vector);
  CHECK_THAT(sg::forward_program(mapped).text(), !ContainsSubstring("loop"));
}

}  // namespace under_transforms
