#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

/// What a stand-in for NVIDIA's driver and cuBLAS has been asked. It runs no kernel, so it shows the order of the calls
/// and nothing of their results.
struct MockCuda {
  std::map<std::string, int> calls;
  std::vector<std::string> mistakes;
  /// The name, the grid and the first argument of each kernel that would have run, directly or from a graph.
  std::vector<std::string> ran;
  int contexts_pushed = 0;
  int math_mode = -1;

  static MockCuda& get();
};
