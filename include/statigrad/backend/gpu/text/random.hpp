#pragma once

#include <statigrad/backend/gpu/module.hpp>
#include <statigrad/backend/random_stream.hpp>

namespace statigrad::detail::gpu {

/// The numbers of backend/random_stream.hpp, bit for bit.
inline Starter write_draw(const StepSpec& step) {
  const auto g = step.geometry<ir::DrawGeometry>();
  const auto keys = static_cast<int>(g.keys.known());
  KernelText kernel(step.dtype);
  const auto fold_into_key = [&](const std::string& number) {
    kernel.add("key += 0x9e3779b97f4a7c15UL * ((u64)(", number, R"() + 1);
      key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9UL;
      key = (key ^ (key >> 27)) * 0x94d049bb133111ebUL;
      key ^= key >> 31;
    )");
  };
  const auto hash = [&](const char* position) {
    kernel.add("word = ", position, R"(;
      UNROLL for (int shift = 0; shift < 64; shift += 32) {
        word ^= (unsigned)(key >> shift);
        word = (word ^ (word >> 16)) * 0x85ebca6bU;
        word = (word ^ (word >> 13)) * 0xc2b2ae35U;
        word ^= word >> 16;
      }
    )");
  };
  for (int key = 0; key < keys; ++key) kernel.operand(key, joined("key", key), "i64");
  kernel.operand(keys, "result");
  kernel.sizes({{"count", g.size}, {"serial", g.serial}});
  kernel.for_each("count");
  kernel.add("u64 key = 0;\nunsigned word;\nconst unsigned position = (unsigned)(i % ", random_block, ");\n");
  fold_into_key("serial");
  for (int key = 0; key < keys; ++key) fold_into_key(joined("*key", key));
  fold_into_key(joined("i / ", random_block));
  hash("position");
  kernel.add("T fraction = (T)(word >> 8) / (T)(1L << 24);\n");
  if (step.dtype == DType::float64) {
    hash("~position");
    kernel.add("fraction += (T)(word >> 3) / (T)(1L << 53);\n");
  }
  kernel.add("result[i] = fraction;\n");
  return step.with_threads<ir::DrawGeometry>(kernel, [](const auto& shape) { return shape.size; });
}

inline Starter write_dropout_scale(const StepSpec& step) {
  KernelText kernel(step.dtype);
  kernel.operands({"rate", "result"});
  kernel.for_each("1");
  kernel.add(kernel.fault_if("!(*rate >= 0 && *rate <= 1)"), "*result = *rate < 1 ? 1 / (1 - *rate) : 0;\n");
  return [&scale = step.module.add(kernel)](Queue& queue, const Launch& launch) { scale.start(queue, 1, launch); };
}

}  // namespace statigrad::detail::gpu
