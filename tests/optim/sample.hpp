#pragma once

#include <string>

#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>

// What PyTorch has computed; tests/oracle/training.py writes it.
namespace recorded {

inline constexpr const char* path = "tests/optim/samples/torch.safetensors";

template <class Model>
Model model(const std::string& name) {
  const auto rename = [&](const std::string& key) {
    return key.starts_with(name + '.') ? key.substr(name.size() + 1) : "";
  };
  Model result;
  statigrad::load(result, path, {.rename = rename});
  return result;
}

template <class T, int Width>
auto rows(const std::string& name) {
  return statigrad::load_tensor<statigrad::Tensor<T, statigrad::dim<"batch">, Width>>(path, name);
}

}  // namespace recorded
