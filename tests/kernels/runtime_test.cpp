// What kernels stand on: vectors, threads and scratch memory.
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>

#include <cmath>
#include <cstdint>
#include <limits>

#include "checks.hpp"

namespace {

using namespace kernel_checks;

bool flushes_denormals() {
  const volatile float smallest_normal = std::numeric_limits<float>::min();
  const volatile float half = smallest_normal / 2;
  return half == 0;
}

/// One for each of three threads that flushes denormals, zero for the others.
Buffer<float> flushing_threads() {
  Buffer<float> result(3);
  cpu::parallel_for(3, 3, [&](Index, Index, int thread) { result[thread] = flushes_denormals() ? 1 : 0; });
  return result;
}

}  // namespace

TEMPLATE_TEST_CASE("partial loads and stores touch only their elements", "[simd]", float, double) {
  constexpr int width = cpu::lanes<TestType>;
  for (Index count = 0; count <= width; ++count) {
    const auto source = counting_from(TestType{1}, count);
    const auto loaded = cpu::load_first(source.data(), count);
    Buffer<TestType> stored(width + 1, -1);
    cpu::store_first(stored.data(), loaded, count);
    for (int lane = 0; lane < width; ++lane) {
      CHECK(loaded[lane] == (lane < count ? source[lane] : 0));
      CHECK(stored[lane] == (lane < count ? source[lane] : -1));
    }
    CHECK(stored[width] == -1);
  }
}

TEST_CASE("splat keeps the sign of zero", "[simd]") { CHECK(std::signbit(cpu::splat(-0.0F)[1])); }

TEST_CASE("parallel_for covers its range once, whatever the size of the team", "[threads]") {
  const ThreadCount team(GENERATE(1, 2, 4));
  const Index count = GENERATE(0, 2, 100);
  Buffer<float> visits(count, 0);
  cpu::parallel_for(count, 3, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      visits[i] += 1;
    }
  });
  require_equal(visits, Buffer<float>(count, 1));
}

TEST_CASE("small work and work inside a parallel region get one thread", "[threads]") {
  const ThreadCount team(2);
  CHECK(cpu::threads_for(1000) == 1);
  CHECK(cpu::threads_for(1'000'000'000) == cpu::available_threads());
  Buffer<int> nested(2, 0);
  cpu::parallel_for(2, 2, [&](Index, Index, int thread) { nested[thread] = cpu::threads_for(1'000'000'000); });
  CHECK(nested[0] == 1);
  CHECK(nested[1] == 1);
}

TEST_CASE("workers flush denormals just while their caller does", "[threads]") {
  const ThreadCount team(3);
  require_equal(flushing_threads(), {0, 0, 0});
  if (cpu::FloatMode::flush_denormals != 0) {
    const cpu::KernelMode flush;
    require_equal(flushing_threads(), {1, 1, 1});
  }
  CHECK_FALSE(flushes_denormals());
  require_equal(flushing_threads(), {0, 0, 0});
}

TEST_CASE("scratch memory is aligned, nests, and is reused", "[scratch]") {
  cpu::release_scratch();
  const void* first_address = nullptr;
  {
    const cpu::Scratch<float> outer(100);
    outer.data()[99] = 7;
    const cpu::Scratch<double> inner(100'000);
    inner.data()[99'999] = 8;
    cpu::release_scratch();
    CHECK(outer.data()[99] == 7);
    CHECK(inner.data()[99'999] == 8);
    CHECK(std::bit_cast<std::uintptr_t>(outer.data()) % 64 == 0);
    CHECK(std::bit_cast<std::uintptr_t>(inner.data()) % 64 == 0);
    first_address = outer.data();
  }
  const cpu::Scratch<float> again(50);
  CHECK(again.data() == first_address);
}
