#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <statigrad/io/csv/options.hpp>
#include <statigrad/io/csv/table.hpp>
#include <statigrad/io/file.hpp>
#include <statigrad/io/typed.hpp>

namespace statigrad {

/// The numbers of a CSV file, and the names of its columns.
template <class TensorType>
struct CsvTable {
  TensorType values;               ///< Rows by columns.
  std::vector<std::string> names;  ///< The header's, or without one "0", "1", ...

  /// The position of the column of that name.
  [[nodiscard]] Index column(std::string_view name) const { return detail::io::csv::position_of(names, name); }
};

/// Reads a table of numbers as a Tensor type of rank 2.
template <class TensorType = Tensor<float, dynamic, dynamic>>
[[nodiscard]] CsvTable<TensorType> load_csv(const std::filesystem::path& path, const CsvOptions& options = {}) {
  using namespace detail::io;
  static_assert(TensorType::rank == 2, "load_csv: a table has rank 2");
  std::vector<std::string> names;
  auto values = load_as<TensorType>([&](const Request& request) {
    return parse_file(path.native(), {Format::csv}, [&](std::string_view bytes) {
      const auto table = csv::read_table<detail::Deferred<void, TensorType>>(bytes, options, request.dtype);
      names = table.names;
      return request.fulfil(table.array());
    });
  });
  return {std::move(values), std::move(names)};
}

}  // namespace statigrad
