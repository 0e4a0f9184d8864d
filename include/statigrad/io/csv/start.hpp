#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include <statigrad/io/csv/number.hpp>
#include <statigrad/io/csv/options.hpp>
#include <statigrad/io/csv/records.hpp>
#include <statigrad/io/message.hpp>

// Tells titles, the header and data apart, in a sample of a file's first rows. A sample is a vector of Records.
// It is a template parameter, so that only a program that reads CSV instantiates this code.
namespace statigrad::detail::io::csv {

bool has_number(const std::same_as<Record> auto& record) {
  return !record.is_comment && std::ranges::any_of(record.cells, is_number);
}

/// The width of a typical row of data. Without a number to go by, that of the widest row.
template <class Sample>
std::size_t typical_width(const Sample& sample) {
  std::vector<typename Sample::size_type> widths;
  std::size_t widest = 0;
  for (const auto& record : sample) {
    if (has_number(record)) widths.push_back(record.cells.size());
    if (!record.is_comment) widest = std::max(widest, record.cells.size());
  }
  if (widest == 0) fail("there are no numbers in it");
  std::ranges::sort(widths);
  return widths.empty() ? widest : widths[(widths.size() - 1) / 2];
}

/// Positions in a sample.
struct Start {
  std::optional<std::size_t> header;
  std::size_t data = 0;
};

/// A damaged row of data must not pass for a title or a header, so whatever could be data is data, and what is still
/// unclear is an error.
template <class Sample>
class StartFinder {
 public:
  explicit StartFinder(const Sample& sample)
      : sample_(sample),
        width_(typical_width(sample)),
        first_numeric_(std::ranges::find_if(sample, has_number<Record>)) {}

  [[nodiscard, gnu::cold]] Start find(const CsvOptions& options) const {
    if (options.header == false) return {std::nullopt, with_labelled_rows(below_titles())};
    if (const auto row = row_that_names(options.columns)) return {row, *row + 1};
    if (options.header || first_numeric_ == sample_.end()) {
      const std::size_t row = below_titles();
      if (is_data(row) && (follows_commented_header(row) || !options.header)) return without_heading(row);
      return {row, row + 1};
    }
    return detected();
  }

 private:
  [[nodiscard]] Start detected() const {
    std::size_t data = 0;
    while (!is_data(data)) ++data;
    std::size_t above = data;
    while (above > 0 && sample_[above - 1].is_comment) --above;
    if (above == 0 || is_title(sample_[above - 1])) {
      if (follows_commented_header(data)) return {data - 1, data};
      for (std::size_t row = 0; row + 1 < above; ++row) {
        if (is_heading(sample_[row])) fail_under(sample_[row], sample_[above - 1]);
      }
      return without_heading(data);
    }

    const std::size_t header = above - 1;
    const Index line = sample_[header].line;
    if (!is_heading(sample_[header])) {
      fail("line ", line, " has ", std::ssize(sample_[header].cells), " cells, but the data has ",
           std::to_string(width_), "; set header if it is one, or skip_lines if it is a title");
    }
    if (header > 0 && is_heading(sample_[header - 1]) && sample_[header - 1].line + 1 == line) {
      fail_under(sample_[header - 1], sample_[header]);
    }
    return {header, data};
  }

  [[noreturn]] static void fail_under(const Record& heading, const Record& text) {
    fail("line ", text.line, ", column ", std::to_string(text.first_filled() + 1), ": ",
         excerpt(text.cells[text.first_filled()]), " is not a number; if line ", heading.line,
         " is a title and not the header, set skip_lines");
  }

  [[nodiscard]] std::size_t below_titles() const {
    std::size_t row = 0;
    while (sample_[row].is_comment || is_title(sample_[row])) ++row;
    return row;
  }

  /// The first row above the numbers that has all the names.
  [[nodiscard]] std::optional<std::size_t> row_that_names(const auto& names) const {
    for (auto row = sample_.begin(); row != first_numeric_ && !names.empty(); ++row) {
      const auto has = [&](const std::string& name) {
        return std::ranges::find(row->cells, name, unescaped) != row->cells.end();
      };
      if (is_heading(*row) && std::ranges::all_of(names, has)) return static_cast<std::size_t>(row - sample_.begin());
    }
    return std::nullopt;
  }

  /// numpy.savetxt writes its header as a comment.
  [[nodiscard]] bool follows_commented_header(std::size_t row) const {
    return row > 0 && sample_[row - 1].is_comment && sample_[row - 1].cells.size() == width_;
  }

  [[nodiscard]] Start without_heading(std::size_t data) const {
    if (follows_commented_header(data)) return {data - 1, data};
    return {std::nullopt, with_labelled_rows(data)};
  }

  /// "north,," looks like a title, but right above "south,1,2" it is a row whose numbers are missing.
  [[nodiscard]] std::size_t with_labelled_rows(std::size_t data) const {
    const Record& full = sample_[data];
    for (; data > 0; --data) {
      const Record& above = sample_[data - 1];
      if (above.is_comment || above.width < width_ || above.line + 1 != sample_[data].line) break;
      if (is_value(full.cell(above.first_filled()))) break;
    }
    return data;
  }

  [[nodiscard]] bool is_title(const Record& record) const {
    return record.cells.size() < width_ && record.first_filled() + 1 == record.cells.size() &&
           !is_value(record.cells.back());
  }

  /// Its last names may be empty.
  [[nodiscard]] bool is_heading(const Record& record) const {
    return !record.is_comment && record.width >= width_ && !is_title(record) && !has_number(record);
  }

  /// Only missing values and booleans; but "true,false" above numbers is a header.
  [[nodiscard]] bool is_data_without_numbers(const Record& record) const {
    for (std::size_t column = 0; column < record.cells.size(); ++column) {
      if (is_missing(record.cells[column])) continue;
      if (!is_boolean(record.cells[column])) return false;
      if (first_numeric_ != sample_.end() && is_number(first_numeric_->cell(column))) return false;
    }
    return true;
  }

  /// A short row such as "Samples: ,150" is not data, unless it stands under the header.
  [[nodiscard]] bool is_data(std::size_t row) const {
    const Record& record = sample_[row];
    if (!has_number(record)) return !record.is_comment && is_data_without_numbers(record);
    return record.cells.size() >= width_ || is_value(record.cells[record.first_filled()]) ||
           (row > 0 && is_heading(sample_[row - 1]));
  }

  const Sample& sample_;
  std::size_t width_;
  typename Sample::const_iterator first_numeric_;
};

}  // namespace statigrad::detail::io::csv
