#pragma once

#include <map>
#include <set>
#include <string>

#include <statigrad/support/error.hpp>

namespace statigrad::detail::onnx {

/// Hands out each name once. A wish that is taken gets a number, as in "input_1", from `FirstNumber` on.
template <Index FirstNumber>
class DistinctNames {
 public:
  std::string claim(const std::string& wish) {
    std::string name = wish;
    for (Index& tried = tried_[wish]; !taken_.insert(name).second;) name = joined(wish, "_", FirstNumber + tried++);
    return name;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, Index> tried_;
};

}  // namespace statigrad::detail::onnx
