#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <statigrad/support/index.hpp>

// Splits text into rows of cells.
namespace statigrad::detail::io::csv {

inline std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\xc2\xa0"}) {  // The last is the no-break space.
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

struct Record {
  /// Without their quotes, and without the empty ones at the end.
  std::vector<std::string_view> cells;
  Index line = 0;
  std::size_t width = 0;    ///< How many cells it has, with the empty ones at the end.
  bool is_comment = false;  ///< It began with "# ", which is not part of its cells.

  [[nodiscard]] std::string_view cell(std::size_t column) const { return column < cells.size() ? cells[column] : ""; }
  [[nodiscard]] std::size_t first_filled() const {
    std::size_t column = 0;
    while (column < cells.size() && cells[column].empty()) ++column;
    return column;
  }
};

/// A position in the text. It never fails: a stray quote stays in its cell, which is then not a number.
class Records {
 public:
  /// A space as the delimiter stands for any run of spaces.
  Records(std::string_view text, char delimiter, bool has_comments)
      : rest_(text), delimiter_(delimiter), has_comments_(has_comments) {}

  /// Reads the next record; false at the end. A blank line is none, but a row of empty cells, such as `,` or `""`, is.
  template <class = void>
  bool next(Record& record) {
    while (!rest_.empty()) {
      record.cells.clear();
      record.line = line_;
      record.is_comment = has_comments_ && accept("# ");
      const bool is_quoted = rest_.substr(after_spaces(0)).starts_with('"');
      do {
        record.cells.push_back(trimmed(cell()));
      } while (accept({&delimiter_, 1}));
      end_line();
      record.width = record.cells.size();
      while (!record.cells.empty() && record.cells.back().empty()) record.cells.pop_back();
      if (!record.cells.empty()) return true;
      if (!record.is_comment && (is_quoted || (record.width > 1 && delimiter_ != ' '))) return true;
    }
    return false;
  }

  /// Reads the next record that has anything in it.
  template <class = void>
  bool next_filled(Record& record) {
    while (next(record)) {
      if (!record.cells.empty()) return true;
    }
    return false;
  }

  void skip_lines(Index count) {
    for (; count > 0 && !rest_.empty(); --count) {
      rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
      end_line();
    }
  }

 private:
  std::string_view cell() {
    rest_.remove_prefix(after_spaces(0));
    if (const std::size_t close = closing_quote(); close != std::string_view::npos) {
      const std::string_view text = rest_.substr(1, close - 1);
      for (const char letter : text) line_ += letter == '\n' ? 1 : 0;
      rest_.remove_prefix(delimiter_ == ' ' ? close + 1 : after_spaces(close + 1));
      return text;
    }
    std::size_t end = 0;
    while (!ends_cell(end)) ++end;
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end);
    return text;
  }

  /// Where the quote that opens this cell is closed, if that also ends the cell.
  [[nodiscard]] std::size_t closing_quote() const {
    if (!rest_.starts_with('"')) return std::string_view::npos;
    std::size_t at = rest_.find('"', 1);
    while (at != std::string_view::npos && rest_.substr(at).starts_with("\"\"")) at = rest_.find('"', at + 2);
    const bool closes = at != std::string_view::npos && (ends_cell(at + 1) || ends_cell(after_spaces(at + 1)));
    return closes ? at : std::string_view::npos;
  }

  [[nodiscard]] std::size_t after_spaces(std::size_t at) const {
    return std::min(rest_.find_first_not_of(' ', at), rest_.size());
  }

  [[nodiscard]] bool ends_cell(std::size_t at) const {
    return at == rest_.size() || rest_[at] == delimiter_ || rest_[at] == '\n' || rest_[at] == '\r';
  }

  void end_line() {
    if (accept("\r\r\n") || accept("\r\n") || accept("\n") || accept("\r")) ++line_;
  }

  bool accept(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view rest_;
  char delimiter_;
  bool has_comments_;
  Index line_ = 1;
};

/// A cell's text with each doubled quote made single.
inline std::string unescaped(std::string_view cell) {
  std::string text(cell);
  for (std::size_t at = text.find("\"\""); at != std::string::npos; at = text.find("\"\"", at + 1)) text.erase(at, 1);
  return text;
}

}  // namespace statigrad::detail::io::csv
