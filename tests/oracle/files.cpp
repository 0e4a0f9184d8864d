// The C++ half of files.py: reads each file that is named on standard input, and writes it again.

#include <cstdint>
#include <filesystem>
#include <iostream>
#include <string>

#include <statigrad/io.hpp>

#include "io/model.hpp"

namespace sg = statigrad;
namespace fs = std::filesystem;

namespace {

template <class TensorType>
void copy_tensor(const fs::path& from, const fs::path& to) {
  const auto tensor = from.extension() == ".npy"   ? sg::load_npy<TensorType>(from)
                      : from.extension() == ".idx" ? sg::load_idx<TensorType>(from)
                                                   : sg::load_tensor<TensorType>(from, "x");
  if (to.extension() == ".npy") return sg::save_npy(tensor, to);
  sg::save_tensors({{"x", tensor}, {"\"é\\\n", sg::Tensor<bool, 3>::ones()}}, to, {.compress = to.stem() == "small"});
}

template <class T>
void copy_rank(int rank, const fs::path& from, const fs::path& to) {
  constexpr auto any = sg::dynamic;
  if (rank == 0) copy_tensor<sg::Tensor<T>>(from, to);
  if (rank == 1) copy_tensor<sg::Tensor<T, any>>(from, to);
  if (rank == 3) copy_tensor<sg::Tensor<T, any, any, any>>(from, to);
}

void copy_as(const std::string& type, int rank, const fs::path& from, const fs::path& to) {
  if (type == "bool") copy_rank<bool>(rank, from, to);
  if (type == "uint8") copy_rank<std::uint8_t>(rank, from, to);
  if (type == "int8") copy_rank<std::int8_t>(rank, from, to);
  if (type == "int16") copy_rank<std::int16_t>(rank, from, to);
  if (type == "int32") copy_rank<std::int32_t>(rank, from, to);
  if (type == "int64") copy_rank<std::int64_t>(rank, from, to);
  if (type == "float32") copy_rank<float>(rank, from, to);
  if (type == "float64") copy_rank<double>(rank, from, to);
  if (type == "csv") sg::save_npy(sg::load_csv<sg::Tensor<double, sg::dynamic, sg::dynamic>>(from).values, to);
  if (type == "model") {
    twin::Network model;
    sg::load(model, from);
    sg::save(model, to);
  }
}

}  // namespace

int main() {
  std::string type;
  int rank = 0;
  for (fs::path from, to; std::cin >> type >> rank >> from >> to;) {
    try {
      copy_as(type, rank, from, to);
      std::cout << "ok\n" << std::flush;
    } catch (const sg::Error& error) {
      std::cout << error.what() << '\n' << std::flush;
    }
  }
}
