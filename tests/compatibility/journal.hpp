#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace compatibility {

/// What a program could see through the public interface, by name. It is kept as text, so that what 0.1 saw reaches
/// the test without passing through the formats under test.
using Journal = std::map<std::string, std::vector<double>>;

void note(Journal& journal, const std::string& name, const auto& tensor) {
  journal[name].insert(journal[name].end(), tensor.data(), tensor.data() + tensor.size());
}

inline void write_journal(const Journal& journal, const std::filesystem::path& path) {
  std::ofstream file(path);
  file.precision(17);
  for (const auto& [name, numbers] : journal) {
    file << name;
    for (const double number : numbers) file << ' ' << number;
    file << '\n';
  }
}

inline Journal read_journal(const std::filesystem::path& path) {
  Journal journal;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string name;
    words >> name;
    for (double number = 0; words >> number;) journal[name].push_back(number);
  }
  return journal;
}

}  // namespace compatibility
