#pragma once

#include <cstdio>
#include <exception>
#include <string>
#include <tuple>

#include <statigrad/io.hpp>
#include <statigrad/linalg.hpp>
#include <statigrad/onnx.hpp>

namespace sg = statigrad;

// What the programs that imports.py writes have in common.
namespace runner {

/// Reads the model and RUN.input.N.npy from the folder, and writes RUN.output.N.npy. With EXPORTS, it also exports the
/// imported layer.
template <class Net, class... Inputs>
void run(const std::string& folder, const std::string& name) {
  const auto net = sg::load_model<Net>(folder + "/model.onnx");
  const auto file = [&](const char* role, int number) {
    return folder + "/" + name + role + std::to_string(number) + ".npy";
  };
  [[maybe_unused]] int next_input = 0;
  const std::tuple<Inputs...> inputs{sg::load_npy<Inputs>(file(".input.", next_input++))...};
  const auto outputs = std::apply([&](const auto&... x) { return sg::predict(net(x...)); }, inputs);
  int next_output = 0;
  const auto write = [&](const auto&... y) { (sg::save_npy(y, file(".output.", next_output++)), ...); };
  if constexpr (requires { outputs.data(); }) {
    write(outputs);
  } else {
    std::apply(write, outputs);
  }
#if defined(EXPORTS)
  std::apply([&](const auto&... x) { sg::save_onnx(net, folder + "/exported.onnx", x...); }, inputs);
#endif
}

inline int report(void (*job)(const std::string&, const std::string&), const char* folder, const char* name) {
  try {
    job(folder, name);
    return 0;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}

}  // namespace runner
