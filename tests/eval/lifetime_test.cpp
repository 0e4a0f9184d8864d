// Expressions on other threads, and in the constructors and destructors of globals. The sanitizers see the rest.
#include <cstdlib>
#include <thread>
#include <tuple>

#include "support/gradient.hpp"

namespace lifetime {

/// Uses a binding, scratch memory, the pool and a tape, twice.
bool evaluates() {
  const auto x = sg::Tensor<float, batch, 2>::ones(100);
  const sg::AnyExpr<float> total = sg::sum(sg::sum<0>(x * x));
  const float first = std::get<0>(sg::value_and_grad(total * 2, x)).item();
  const auto [value, slope] = sg::value_and_grad(total * 2, x);
  return first == 400 && value.item() == 400 && slope(99, 1) == 4;
}

struct Witness {
  bool began_well = evaluates();
  ~Witness() {
    if (!evaluates()) std::abort();
  }
};

/// Made before the thread first uses the library, and so destroyed after all that the library keeps for it.
struct LateWitness {
  bool* ended_well;
  ~LateWitness() { *ended_well = evaluates(); }
};

const Witness global;

}  // namespace lifetime

TEST_CASE("a global's constructor and destructor may evaluate") { CHECK(lifetime::global.began_well); }

TEST_CASE("a thread may evaluate while it ends") {
  bool began_well = false;
  bool ended_well = false;
  std::thread([&] {
    static thread_local const lifetime::LateWitness witness{&ended_well};
    began_well = lifetime::evaluates();
  }).join();
  CHECK(began_well);
  CHECK(ended_well);
}

TEST_CASE("calls that were made on two threads are two calls") {
  const sg::Generator generator;
  const sg::Tensor<double, 8> like;
  const auto draw_on_new_thread = [&] {
    sg::AnyExpr<double, 8> drawn;
    std::thread([&] { drawn = sg::rand_like(like, generator); }).join();
    return drawn;
  };
  const auto difference = sg::predict(draw_on_new_thread() - draw_on_new_thread());
  for (const double element : difference.span()) CHECK(element != 0);
}
