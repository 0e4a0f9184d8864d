#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <statigrad/io/convert.hpp>
#include <statigrad/io/csv/layout.hpp>
#include <statigrad/io/encoding.hpp>
#include <statigrad/io/message.hpp>
#include <statigrad/support/deferred.hpp>

// Reads the cells of a table as numbers.
namespace statigrad::detail::io::csv {

Index position_of(const auto& names, std::string_view name) {
  const auto count = std::ranges::count(names, name);
  if (count > 1) fail(count, " columns are named ", excerpt(name));
  if (count == 1) return std::ranges::find(names, name) - names.begin();
  std::string list;
  for (const std::string& other : names) append_to_list(list, excerpt(other));
  fail("there is no column ", excerpt(name), "; the columns are ", list);
}

template <class Bits>
struct Table {
  std::vector<std::string> names;
  DType dtype;               ///< float64, or int64, which keeps large integers exact.
  std::vector<Bits> values;  ///< Their bits.

  [[nodiscard]] StoredArray array() const {
    return {stored_type(dtype),
            {std::ssize(values) / std::ssize(names), std::ssize(names)},
            {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Bits)}};
  }
};

/// `Tag` is void, and spares a program that reads no CSV from instantiating all this.
template <class Tag>
class TableReader {
 public:
  TableReader(std::string_view text, const CsvOptions& options)
      : options_(options), layout_(find_layout<std::vector<Deferred<Record, Tag>>>(text, options)) {
    for (const std::string& name : options.columns) {
      columns_.push_back(layout_.first_column + static_cast<std::size_t>(position_of(layout_.names, name)));
    }
    if (!options.columns.empty()) return;
    for (std::size_t column = layout_.first_column; column < end_column(); ++column) columns_.push_back(column);
  }

  /// Every value is checked to fit in `dtype`, here where its line is known.
  [[nodiscard]] auto read(DType dtype) const {
    const char decimal = options_.decimal ? *options_.decimal : detect_decimal();
    Table<Deferred<std::int64_t, Tag>> table{options_.columns.empty() ? layout_.names : options_.columns,
                                             is_floating(dtype) ? DType::float64 : DType::int64,
                                             {}};
    Records records = layout_.data;
    for (Record record; records.next(record);) {
      if (record.is_comment) {
        check_comment(record);
        continue;
      }
      if (record.cells.empty()) {
        if (options_.skip_empty_rows) continue;
        if (!options_.missing) {
          check_margin(record, records);
          break;
        }
      } else if (record.first_filled() < layout_.first_column || record.cells.size() > end_column()) {
        const std::size_t stray = record.cells.size() > end_column() ? record.cells.size() - 1 : record.first_filled();
        fail(place(record, stray), excerpt(record.cell(stray)), " lies outside the table's ", std::ssize(layout_.names),
             " columns");
      }
      for (const std::size_t column : columns_) table.values.push_back(value(record, column, decimal, dtype));
    }
    // Any line of text would pass for the header of an empty table.
    if (table.values.empty() && !options_.header && options_.columns.empty()) {
      fail("there are no numbers in it; set header to read a table without rows");
    }
    return table;
  }

 private:
  [[nodiscard]] std::size_t end_column() const { return layout_.first_column + layout_.names.size(); }

  static std::string place(const Record& record, std::size_t column) {
    return "line " + std::to_string(record.line) + ", column " + std::to_string(column + 1) + ": ";
  }

  /// Spreadsheets leave empty rows below a table. Leaving out one within it would shift the rest.
  static void check_margin(const Record& empty, Records rest) {
    for (Record record; rest.next_filled(record);) {
      if (record.is_comment) continue;
      fail("line ", empty.line, ": the row is empty; set missing to give its cells a value, or skip_empty_rows");
    }
  }

  /// In a first column that is not read, "# 7" may be a label.
  void check_comment(const Record& record) const {
    if (options_.comments || record.width < end_column() || std::ranges::count(columns_, 0U) > 0) return;
    if (layout_.first_column == 0 &&
        std::ranges::all_of(columns_, [&](auto at) { return is_value(record.cell(at)); })) {
      fail("line ", record.line, " begins with \"# \", and may be a comment or a row; set comments");
    }
  }

  /// The first cell that can be read in only one way decides. If none does, "1.234" has a decimal point, except among
  /// semicolons, which suggest a country that groups digits with it. "1,234" is always in doubt.
  [[nodiscard]] char detect_decimal() const {
    std::string doubt;
    Records records = layout_.data;
    for (Record record; records.next(record);) {
      for (const std::size_t column : columns_) {
        const std::string_view cell = record.cell(column);
        if (record.is_comment || cell.find_first_of(".,") == std::string_view::npos) continue;
        const bool point_fits = parse_number(cell, '.').has_value();
        if (point_fits != parse_number(cell, ',').has_value()) return point_fits ? '.' : ',';
        if (point_fits && doubt.empty() && (layout_.delimiter == ';' || cell.find(',') != std::string_view::npos)) {
          doubt = place(record, column) + excerpt(cell);
        }
      }
    }
    if (!doubt.empty()) fail(doubt, " may have decimals or a thousands separator; set decimal to '.' or ','");
    return '.';
  }

  /// A cell as an element of `Table::values`.
  [[nodiscard]] std::int64_t value(const Record& record, std::size_t column, char decimal, DType dtype) const {
    const std::string_view cell = record.cell(column);
    std::optional<Number> number = parse_number(cell, decimal);
    if (!number) number = parse_boolean(cell);
    if (!number && options_.missing && is_missing(cell)) number = Number{*options_.missing};
    if (!number) fail(place(record, column), why_not_a_number(cell, decimal));
    if (dtype == DType::int64 && number->integer) return *number->integer;
    if (number->overflows || !holds(dtype, number->value)) {
      fail(place(record, column), number->overflows ? excerpt(cell) : number_text(number->value), " does not fit in ",
           name_of(dtype));
    }
    if (is_floating(dtype)) return std::bit_cast<std::int64_t>(number->value);
    if (std::abs(number->value) >= 0x1p53)
      fail(place(record, column), excerpt(cell), " is too large to be read exactly");
    return static_cast<std::int64_t>(number->value);
  }

  static std::string why_not_a_number(std::string_view cell, char decimal) {
    if (cell.empty()) return "the cell is empty; set missing to give such cells a value";
    if (is_missing(cell)) return excerpt(cell) + " is not a number; set missing to give such cells a value";
    if (is_number(cell)) return excerpt(cell) + " is not a number where the decimal mark is '" + decimal + '\'';
    return excerpt(cell) + " is not a number; set columns to leave out any that hold text";
  }

  const CsvOptions& options_;
  Deferred<Layout, Tag> layout_;
  std::vector<Deferred<std::size_t, Tag>> columns_;
};

template <class Tag = void>
auto read_table(std::string_view bytes, const CsvOptions& options, DType dtype) {
  if (options.decimal && *options.decimal != '.' && *options.decimal != ',') fail("decimal must be '.' or ','");
  if (options.delimiter && std::string_view("\"\r\n").find(*options.delimiter) != std::string_view::npos) {
    fail("the delimiter cannot be a quote or a line break");
  }
  if (options.skip_lines < 0) fail("skip_lines cannot be negative");
  std::string buffer;
  return TableReader<Tag>(text_of<Deferred<char16_t, Tag>>(bytes, buffer), options).read(dtype);
}

}  // namespace statigrad::detail::io::csv
