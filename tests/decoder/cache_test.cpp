#include <tuple>

#include <statigrad/io/checkpoint.hpp>
#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>

#include "backend/agreement.hpp"
#include "support/files.hpp"

namespace cache_checks {

using Rows = sg::Tensor<double, 2, 3, sg::dim<"length">, 4>;
using Cache = sg::KVCache<2, 3, 6, 4, double>;

TEST_CASE("a cache grows in place, and gives all that it holds") {
  sg::Random random(1);
  const auto keys = Rows::randn(random, 6);
  const auto held = Rows::randn(random, 6);
  const auto check = [&](const auto& evaluate) {
    const Cache cache;
    const double* address = cache.keys().data();
    for (sg::Index done = 0; const sg::Index length : {2, 0, 1, 3}) {
      const auto [all_keys, all_values] =
          evaluate(cache(keys.slice<2>(done, done + length), held.slice<2>(done, done + length)));
      done += length;
      CHECK(cache.length.item() == done);
      CHECK(values(all_keys) == values(keys.slice<2>(0, done)));
      CHECK(values(all_values) == values(held.slice<2>(0, done)));
      CHECK(values(cache.values()) == values(all_values));
    }
    CHECK(cache.keys().data() == address);
  };
  check([](const auto& x) { return sg::predict(x); });
  check([](const auto& x) { return sg::predict(sg::detail::on(reference::Interpreter(), x)); });
}

TEST_CASE("a cache takes its rows even if nothing reads them, and a lower length forgets them") {
  Cache cache;
  const auto rows = Rows::arange(2);
  sg::predict(std::get<0>(cache(rows, rows * 2)));
  CHECK(values(cache.values()) == values(sg::predict(rows * 2)));
  cache.length = 1;
  sg::predict(std::get<0>(cache(rows, rows * 2)));
  CHECK(cache.keys().extent(2) == 3);
  CHECK(values(cache.keys().slice<2>(1, 3)) == values(rows));
}

TEST_CASE("a step that throws leaves the cache as it was") {
  Cache cache;
  const auto rows = Rows::arange(4);
  const auto step = [&](const Rows& given, sg::Index position) {
    return sg::predict(sg::at(std::get<0>(cache(given, given)), position));
  };
  step(rows, 0);
  CHECK_THROWS_WITH(step(rows, 0), ContainsSubstring("KVCache: the cache has no room left for the new positions"));
  CHECK_THROWS_WITH(step(Rows::ones(2), 5), ContainsSubstring("out of range"));
  CHECK(values(cache.keys()) == values(rows));
  cache.length = -1;
  CHECK_THROWS_WITH(step(rows, 0), ContainsSubstring("the length must not be negative"));
}

TEST_CASE("a cache grows once in an evaluation, and passes gradients to the new rows") {
  const Cache cache;
  const auto rows = Rows::arange(1);
  const auto twice = sg::compile([](auto x, const auto& one) { return std::get<0>(one(std::get<0>(one(x, x)), x)); });
  CHECK_THROWS_WITH(twice.predict(rows, cache), ContainsSubstring("a cache can grow only once in an evaluation"));

  sg::predict(cache(rows, rows));
  const auto added = Rows::arange(2);
  const auto loss = sg::compile([](auto x, const auto& one) {
    const auto [keys, held] = one(x, 3 * x);
    return sg::sum(keys * held);
  });
  CHECK(values(std::get<0>(sg::grad(loss(added, cache), added))) == values(sg::predict(6 * added)));
  CHECK(cache.length.item() == 3);
}

TEST_CASE("a cache is saved under the names of its public members, and a checkpoint restores its length") {
  const support::ScratchFolder folder;
  const Cache cache;
  const auto rows = Rows::arange(6);
  sg::predict(cache(rows, rows * 2));
  sg::save(cache, "cache.safetensors");
  CHECK(values(sg::load_tensor<Rows>("cache.safetensors", "keys")) == values(rows));
  CHECK(values(sg::load_tensor<Rows>("cache.safetensors", "values")) == values(cache.values()));

  sg::save_checkpoint("run.safetensors", cache);
  Cache restored;
  sg::load_checkpoint("run.safetensors", restored);
  CHECK(values(restored.keys()) == values(rows));
}

}  // namespace cache_checks
