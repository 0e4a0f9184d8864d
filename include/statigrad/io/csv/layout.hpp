#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <statigrad/io/csv/number.hpp>
#include <statigrad/io/csv/options.hpp>
#include <statigrad/io/csv/records.hpp>
#include <statigrad/io/message.hpp>

// Finds the table in a file from its first rows: the delimiter, the header, and where the data begins.
namespace statigrad::detail::io::csv {

using Sample = std::vector<Record>;

inline Records records_of(std::string_view text, char delimiter, const CsvOptions& options) {
  Records records(text, delimiter);
  records.skip_lines(options.skip_lines);
  return records;
}

inline bool has_number(const Record& record) {
  return !record.is_comment && std::ranges::any_of(record.cells, is_number);
}

/// The first rows, up to the hundredth that has a number.
inline Sample sample_of(Records records) {
  constexpr std::size_t longest = 2000;
  Sample sample;
  int wanted = 100;
  for (Record record; wanted > 0 && sample.size() < longest && records.next(record);) {
    if (has_number(record)) --wanted;
    sample.push_back(record);
  }
  return sample;
}

/// The delimiter that leaves most of the text as numbers in rows of several cells: in "1,5;2,5" a semicolon leaves two
/// of three letters each, and a comma two of one. A number that has a row to itself counts against the delimiter.
[[gnu::cold]] inline char detect_delimiter(std::string_view text, const CsvOptions& options) {
  char best{};
  Index best_score = 0;
  for (const char candidate : {'\t', ';', '|', ',', ' '}) {
    if (candidate == ' ' && best_score > 0) break;  // Spaces also pad cells and group digits.
    Index score = 0;
    for (const Record& record : sample_of(records_of(text, candidate, options))) {
      if (record.is_comment) continue;
      for (const std::string_view cell : record.cells) {
        if (is_number(cell)) score += record.has_delimiter ? std::ssize(cell) : -std::ssize(cell);
      }
    }
    if (score > best_score) {
      best = candidate;
      best_score = score;
    }
  }
  return best_score > 0 ? best : '\t';  // One column: any delimiter that numbers do not hold will do.
}

/// The width of a typical row of data.
inline std::size_t typical_width(const Sample& sample) {
  std::vector<std::size_t> widths;
  for (const Record& record : sample) {
    if (has_number(record)) widths.push_back(record.cells.size());
  }
  if (widths.empty()) fail("there are no numbers in it");
  std::ranges::sort(widths);
  return widths[(widths.size() - 1) / 2];
}

/// Positions in a sample.
struct Start {
  std::optional<std::size_t> header;
  std::size_t data = 0;
};

/// Tells titles, the header and data apart. A damaged row of data must not pass for one of the others, so whatever
/// could be data is data, and what is still unclear is an error.
class StartFinder {
 public:
  explicit StartFinder(const Sample& sample) : sample_(sample), width_(typical_width(sample)) {}

  [[nodiscard]] Start given(bool has_header) const {
    std::size_t row = 0;
    while (sample_[row].is_comment || is_title(sample_[row])) ++row;
    if (!has_header) return {std::nullopt, row};
    return {row, row + 1};
  }

  [[nodiscard]] Start detected() const {
    std::size_t data = 0;
    while (!is_data(data)) ++data;
    std::size_t above = data;
    while (above > 0 && sample_[above - 1].is_comment) --above;
    if (above == 0 || is_title(sample_[above - 1])) {
      // numpy.savetxt writes its header as a comment.
      if (above < data && sample_[data - 1].cells.size() == width_) return {data - 1, data};
      return {std::nullopt, data};
    }

    const std::size_t header = above - 1;
    const Index line = sample_[header].line;
    if (!is_heading(sample_[header])) {
      fail("line ", line, " has ", std::ssize(sample_[header].cells), " cells, but the data has ",
           std::to_string(width_), "; set header if it is one, or skip_lines if it is a title");
    }
    if (header > 0 && is_heading(sample_[header - 1]) && sample_[header - 1].line + 1 == line) {
      fail("line ", line, ", column ", std::to_string(sample_[header].first_filled() + 1), ": ",
           excerpt(sample_[header].cells[sample_[header].first_filled()]), " is not a number; if line ", line - 1,
           " is a title and not the header, set skip_lines");
    }
    return {header, data};
  }

 private:
  [[nodiscard]] bool is_title(const Record& record) const {
    return record.cells.size() < width_ && record.first_filled() + 1 == record.cells.size() && !has_number(record);
  }

  [[nodiscard]] bool is_heading(const Record& record) const {
    return !record.is_comment && record.cells.size() >= width_ && !has_number(record);
  }

  /// A short row such as "Samples: ,150" is not data, unless it stands under the header.
  [[nodiscard]] bool is_data(std::size_t row) const {
    const Record& record = sample_[row];
    if (!has_number(record)) return !record.is_comment && std::ranges::all_of(record.cells, is_missing);
    return record.cells.size() >= width_ || is_number(record.cells[record.first_filled()]) ||
           (row > 0 && is_heading(sample_[row - 1]));
  }

  const Sample& sample_;
  std::size_t width_;
};

/// Under a heading of one cell, "1,5" may be one number and not two.
[[gnu::cold]] inline void check_not_one_column(const Sample& sample, const Start& start, char delimiter) {
  if (start.header || start.data == 0 || (delimiter != ',' && delimiter != ' ')) return;
  std::string example;
  for (std::size_t row = start.data; row < sample.size(); ++row) {
    std::string joined;
    for (const std::string_view cell : sample[row].cells) joined.append(joined.empty() ? 0 : 1, delimiter) += cell;
    if (!parse_number(joined, ',')) return;
    if (example.empty()) example = joined;
  }
  fail("line ", sample[start.data].line, ": ", excerpt(example),
       " may be one number or several; set delimiter, to ';' for one");
}

struct Layout {
  char delimiter;
  Records data;                    ///< At the first row of data.
  std::size_t first_column;        ///< Spreadsheets may leave empty columns on the left.
  std::vector<std::string> names;  ///< One for each column from there on; without a header, "0", "1", ...
};

[[gnu::cold]] inline Layout find_layout(std::string_view text, CsvOptions options) {
  if (text.starts_with("sep=") && text.find_first_of("\r\n") == 5) {  // Excel's way to name the delimiter
    options.delimiter = options.delimiter.value_or(text[4]);
    options.skip_lines = std::max<Index>(options.skip_lines, 1);
  }
  const char delimiter = options.delimiter ? *options.delimiter : detect_delimiter(text, options);
  Layout layout{delimiter, records_of(text, delimiter, options), SIZE_MAX, {}};
  const Sample sample = sample_of(layout.data);
  const StartFinder finder(sample);
  const Start start = options.header ? finder.given(*options.header) : finder.detected();
  if (!options.delimiter) check_not_one_column(sample, start, delimiter);

  std::size_t end = start.header ? sample[*start.header].cells.size() : 0;
  for (std::size_t row = start.header.value_or(start.data); row < sample.size(); ++row) {
    if (sample[row].is_comment && row != start.header) continue;
    layout.first_column = std::min(layout.first_column, sample[row].first_filled());
    if (!start.header) end = std::max(end, sample[row].cells.size());
  }
  for (std::size_t column = layout.first_column; column < end; ++column) {
    layout.names.push_back(start.header ? unescaped(sample[*start.header].cells[column])
                                        : std::to_string(layout.names.size()));
  }
  Record skipped;
  for (std::size_t row = 0; row < start.data; ++row) layout.data.next(skipped);
  return layout;
}

}  // namespace statigrad::detail::io::csv
