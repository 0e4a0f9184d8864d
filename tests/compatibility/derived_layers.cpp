// Built as C++23, in which a struct that derives from a layer runs its own forward wherever it is called.
#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

namespace {

struct Doubling {
  sg::Weight<float> gain = 2;
  STATIGRAD_LAYER(Doubling, gain);
  constexpr auto forward(auto x) const { return gain * x; }
};

struct PlusOne : Doubling {
  constexpr auto forward(auto x) const { return Doubling::forward(x) + 1; }
};

struct Negated : sg::Sequential<PlusOne, Doubling> {
  constexpr auto forward(auto x) const { return -Sequential::forward(x); }
};

struct Holder {
  PlusOne member;
  sg::BatchNorm1d<1> norm;
  STATIGRAD_LAYER(Holder, member, norm);
  constexpr auto forward(auto x) const { return member(x); }
};

}  // namespace

int main() {
  const sg::Tensor<float> one(1);
  const auto as_operand = sg::compile([](auto x, const auto& layer) { return layer(x); });
  const bool is_right = sg::predict(PlusOne()(one)).item() == 3 && sg::predict(Holder()(one)).item() == 3 &&
                        sg::predict(Negated()(one)).item() == -6 && as_operand.predict(one, PlusOne()).item() == 3;
  return is_right ? 0 : 1;
}
