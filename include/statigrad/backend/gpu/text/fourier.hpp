#pragma once

#include <utility>

#include <statigrad/backend/gpu/module.hpp>
#include <statigrad/plan/geometry.hpp>

namespace statigrad::detail::gpu {

/// The factor of what is left of a length that the next pass takes: up to 8, or else its least prime.
inline Index next_radix(Index rest) {
  for (Index radix = 8; radix > 1; --radix) {
    if (rest % radix == 0) return radix;
  }
  for (Index radix = 11; radix * radix <= rest; radix += 2) {
    if (rest % radix == 0) return radix;
  }
  return rest;
}

/// Stockham's method, as one kernel that runs once for each factor of the length, with a thread for each output. The
/// first pass reads the operands, and the last writes the results. A large prime factor takes quadratic time.
inline Starter write_fourier(const StepSpec& step, ir::RealSide side) {
  const auto g = step.geometry<ir::FourierGeometry>();
  const bool is_real_in = side == ir::RealSide::input;
  const bool is_real_out = side == ir::RealSide::output;
  const auto bin_weight = [&](const char* bin) {
    return joined("(2 * ", bin, " > extent ? 0 : ", g.counts_mirrors.known(), " && ", bin, " > 0 && 2 * ", bin,
                  " < extent ? 2 : 1)");
  };
  const auto scale = static_cast<ir::FourierScale>(g.scale.known());
  KernelText kernel(step.dtype);
  is_real_in    ? kernel.operands({"real_in", "real_out", "imaginary_out"})
  : is_real_out ? kernel.operands({"real_in", "imaginary_in", "real_out"})
                : kernel.operands({"real_in", "imaginary_in", "real_out", "imaginary_out"});
  kernel.buffer("before");
  kernel.buffer("after");
  kernel.sizes(
      {{"outer", g.outer}, {"given", g.given}, {"wanted", g.wanted}, {"inner", g.inner}, {"extent", g.length}});
  kernel.numbers({"done", "radix"});
  kernel.define("span", "done * radix");
  kernel.define("outputs", "span == extent ? wanted : extent");
  kernel.for_each("outer * outputs * inner");
  kernel.add(unravel("i", {{"block", ""}, {"to", "outputs"}, {"column", "inner"}}),
             "const int to_weight = to < extent ? ", is_real_in ? "span < extent ? 1 : " + bin_weight("to") : "1",
             R"( : 0;
    wide re = 0, im = 0;
    for (i64 t = 0; t < radix && to_weight != 0; ++t) {
      const i64 from = to / span * done + to % done + t * (extent / radix);
      const int from_weight = from < given ? )",
             is_real_out ? bin_weight("from") : "1", R"( : 0;
      T a = 0, b = 0;
      if (done > 1) {
        a = before[2 * ((block * extent + from) * inner + column)];
        b = before[2 * ((block * extent + from) * inner + column) + 1];
      } else if (from_weight != 0) {
        a = from_weight * real_in[(block * given + from) * inner + column];
    )",
             is_real_in ? "" : "b = from_weight * imaginary_in[(block * given + from) * inner + column];\n", R"(}
      const i64 phase = t * (to % span) % span;
      const T half_turns = (T)(2 * (2 * phase > span ? phase - span : phase)) / (T)span;
      const T c = cospi(half_turns);
      const T s = )",
             is_real_out ? "" : "-", R"(sinpi(half_turns);
      re += a * c - b * s;
      im += a * s + b * c;
    }
    if (span < extent) {
      after[2 * i] = (T)re;
      after[2 * i + 1] = (T)im;
      return;
    }
    const wide factor = to_weight / )",
             scale == ir::FourierScale::none      ? "(wide)1"
             : scale == ir::FourierScale::by_root ? "sqrt((wide)extent)"
                                                  : "(wide)extent",
             ";\nreal_out[i] = (T)(factor * re);\n", is_real_out ? "" : "imaginary_out[i] = (T)(factor * im);\n");
  return [&pass = step.module.add(kernel), dtype = step.dtype](Queue& queue, const Launch& launch) {
    const auto shape = launch.geometry<ir::FourierGeometry>();
    const Index lines = shape.outer * shape.inner;
    Queue::Memory before = queue.allocate(2 * lines * shape.length * size_of(dtype));
    Queue::Memory after = queue.allocate(2 * lines * shape.length * size_of(dtype));
    Index done = 1;
    do {
      const Index radix = next_radix(shape.length / done);
      const Index outputs = done * radix == shape.length ? shape.wanted : shape.length;
      pass.start(queue, groups_for(lines * outputs), launch, {before.data(), after.data()}, {done, radix});
      std::swap(before, after);
      done *= radix;
    } while (done < shape.length);
  };
}

}  // namespace statigrad::detail::gpu
