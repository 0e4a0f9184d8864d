#pragma once

#include <optional>
#include <string>
#include <vector>

#include <statigrad/support/index.hpp>

namespace statigrad {

/// What is left unset is worked out from the file. Where the file is ambiguous, the error names the option to set.
struct CsvOptions {
  std::optional<char> delimiter = std::nullopt;  ///< A space stands for any run of spaces.
  std::optional<char> decimal = std::nullopt;    ///< '.' or ','.
  std::optional<bool> header = std::nullopt;     ///< Whether the table's first row names the columns.
  Index skip_lines = 0;                          ///< Lines to ignore at the top.
  /// The columns to read, in this order; the others may hold anything. By default, all.
  std::vector<std::string> columns = {};
  /// The value of an empty cell, or of one such as NA. By default such a cell is an error.
  std::optional<double> missing = std::nullopt;
  bool skip_empty_rows = false;  ///< Leaves out rows such as ",,", which otherwise hold missing values.
  /// Whether lines that begin with "# " are comments. By default they are, but one that may be a row is an error.
  std::optional<bool> comments = std::nullopt;
};

}  // namespace statigrad
