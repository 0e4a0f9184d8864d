#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <statigrad/tensor/tensor.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace sg = statigrad;

using support::contents_of;
using support::ScratchFolder;

using Values = std::vector<double>;
using Vector = sg::Tensor<double, sg::dynamic>;
using Matrix = sg::Tensor<double, sg::dynamic, sg::dynamic>;

/// A file that Python's packages wrote, by `tests/oracle/files.py --samples`.
inline std::filesystem::path sample(const std::string& name) {
  return std::filesystem::absolute("tests/io/samples") / name;
}

/// The elements of most samples.
inline const Values sample_values{1, -2, 3, 400, 5, -6};

Values values_of(const auto& tensor) { return {tensor.data(), tensor.data() + tensor.size()}; }
