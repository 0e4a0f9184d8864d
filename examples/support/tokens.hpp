#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace support {

/// The examples have no tokenizer, and take the ids that the model's own gives.
inline std::vector<std::int64_t> ids_in(const std::string& text) {
  std::istringstream words(text);
  std::vector<std::int64_t> ids;
  for (std::int64_t id = 0; words >> id;) ids.push_back(id);
  if (ids.empty() || !words.eof()) throw std::runtime_error("give token ids with spaces between them");
  return ids;
}

}  // namespace support
