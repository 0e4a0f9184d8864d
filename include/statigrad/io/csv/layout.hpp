#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <statigrad/io/csv/number.hpp>
#include <statigrad/io/csv/options.hpp>
#include <statigrad/io/csv/records.hpp>
#include <statigrad/io/csv/start.hpp>
#include <statigrad/io/message.hpp>

// Finds the table in a file from its first rows: the delimiter, the header, and where the data begins.
namespace statigrad::detail::io::csv {

inline Records records_of(std::string_view text, char delimiter, const CsvOptions& options) {
  Records records(text, delimiter, options.comments.value_or(true));
  records.skip_lines(options.skip_lines);
  return records;
}

/// The first rows that are not empty, up to the hundredth that has a number.
template <class Sample>
Sample sample_of(Records records) {
  constexpr std::size_t longest = 2000;
  Sample sample;
  int wanted = 100;
  for (Record record; wanted > 0 && sample.size() < longest && records.next_filled(record);) {
    if (has_number(record)) --wanted;
    sample.push_back(record);
  }
  return sample;
}

/// For a table of only booleans or missing values, or without rows: the delimiter that occurs most often.
template <class Sample>
[[gnu::cold]] char commonest_delimiter(std::string_view text, const CsvOptions& options) {
  char best = '\t';
  std::size_t most = 0;
  for (const char candidate : {'\t', ';', '|', ','}) {
    std::size_t count = 0;
    for (const auto& record : sample_of<Sample>(records_of(text, candidate, options))) count += record.width - 1;
    if (count > most) best = candidate;
    most = std::max(most, count);
  }
  return best;
}

/// The delimiter that leaves most of the text as numbers in rows of several cells: in "1,5;2,5" a semicolon leaves two
/// of three letters each, and a comma two of one. A number that has a row to itself counts against the delimiter.
template <class Sample>
[[gnu::cold]] char detect_delimiter(std::string_view text, const CsvOptions& options) {
  char best{};
  Index best_score = 0;
  bool has_numbers = false;
  for (const char candidate : {'\t', ';', '|', ',', ' '}) {
    if (candidate == ' ' && best_score > 0) break;  // Spaces also pad cells and group digits.
    Index score = 0;
    for (const auto& record : sample_of<Sample>(records_of(text, candidate, options))) {
      if (!has_number(record)) continue;
      has_numbers = has_numbers || candidate != ' ';
      for (const std::string_view cell : record.cells) {
        if (is_number(cell)) score += record.width > 1 ? std::ssize(cell) : -std::ssize(cell);
      }
    }
    if (score > best_score) {
      best = candidate;
      best_score = score;
    }
  }
  if (best_score > 0) return best;
  if (!has_numbers) return commonest_delimiter<Sample>(text, options);
  return '\t';  // One column: any delimiter that numbers do not hold will do.
}

/// Under a heading of one cell, "1,5" may be one number and not two.
template <class Sample>
[[gnu::cold]] void check_not_one_column(const Sample& sample, const Start& start, char delimiter) {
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

/// Passes the header, and no more: an empty row under it is data. So is one at the very top, if it can have a value.
template <class Sample>
[[gnu::cold]] void skip_to_data(Records& records, const Sample& sample, const Start& start, const CsvOptions& options) {
  Record skipped;
  bool has_title = false;
  Records ahead = records;
  for (std::size_t row = 0; row < (start.header ? *start.header + 1 : start.data); ++row) {
    ahead.next_filled(skipped);
    has_title = has_title || !sample[row].is_comment;
  }
  if (start.header || has_title) records = ahead;
  if (start.header || (options.missing && !has_title)) return;
  for (ahead = records; ahead.next(skipped) && skipped.cells.empty();) records = ahead;
}

struct Layout {
  char delimiter;
  Records data;                    ///< Below the header and the titles.
  std::size_t first_column;        ///< Spreadsheets may leave empty columns on the left.
  std::vector<std::string> names;  ///< One for each column from there on; without a header, "0", "1", ...
};

template <class Sample>
[[gnu::cold]] Layout find_layout(std::string_view text, CsvOptions options) {
  if (text.starts_with("sep=") && text.find_first_of("\r\n") == 5) {  // Excel's way to name the delimiter
    options.delimiter = options.delimiter.value_or(text[4]);
    options.skip_lines = std::max<Index>(options.skip_lines, 1);
  }
  const char delimiter = options.delimiter ? *options.delimiter : detect_delimiter<Sample>(text, options);
  Layout layout{delimiter, records_of(text, delimiter, options), SIZE_MAX, {}};
  const Sample sample = sample_of<Sample>(layout.data);
  const Start start = StartFinder(sample).find(options);
  if (!options.delimiter) check_not_one_column(sample, start, delimiter);

  std::size_t end = 0;
  if (start.header) {
    const Record& header = sample[*start.header];
    end = std::clamp(typical_width(sample), header.cells.size(), header.width);
  }
  for (std::size_t row = start.header.value_or(start.data); row < sample.size(); ++row) {
    if (sample[row].is_comment && row != start.header) continue;
    layout.first_column = std::min(layout.first_column, sample[row].first_filled());
    if (!start.header) end = std::max(end, sample[row].cells.size());
  }
  for (std::size_t column = layout.first_column; column < end; ++column) {
    layout.names.push_back(start.header ? unescaped(sample[*start.header].cell(column))
                                        : std::to_string(layout.names.size()));
  }
  skip_to_data(layout.data, sample, start, options);
  return layout;
}

}  // namespace statigrad::detail::io::csv
