#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include <statigrad/io.hpp>

#include "fuzz/parsers.hpp"
#include "io/common.hpp"

namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  std::size_t below(std::size_t limit) { return engine_() % limit; }
  bool flip() { return below(2) == 0; }
  double number() { return (static_cast<double>(below(2'000'001)) - 1e6) / 64; }

 private:
  std::mt19937 engine_;
};

std::vector<std::string> samples_of(const std::string& format) {
  std::vector<std::string> samples;
  for (const auto& entry : std::filesystem::directory_iterator(sample(""))) {
    if (entry.path().filename().string().find('.' + format) != std::string::npos) samples.push_back(contents_of(entry));
  }
  REQUIRE(!samples.empty());
  std::ranges::sort(samples);
  return samples;
}

std::string mutated(std::string bytes, Dice& dice) {
  for (std::size_t edits = 1 + dice.below(3); edits > 0; --edits) {
    const std::size_t at = dice.below(bytes.size());
    switch (dice.below(4)) {
      case 0: bytes[at] = static_cast<char>(dice.below(256)); break;
      case 1: bytes[at] = bytes[dice.below(bytes.size())]; break;
      case 2: bytes.erase(at, 1); break;
      default: bytes.replace(at, 4, 4, '\xff');
    }
  }
  return bytes;
}

/// A table as text, in a dialect chosen at random.
std::string spelled(const Matrix& table, Dice& dice) {
  const char delimiter = ",;\t"[dice.below(3)];
  const char decimal = dice.flip() ? ',' : '.';
  const bool has_header = dice.flip();
  const std::string quote = decimal == delimiter || dice.flip() ? "\"" : "";
  const std::string line_end = dice.flip() ? "\r\n" : "\n";
  std::string text = dice.flip() ? "\xef\xbb\xbf" : "";
  if (dice.flip()) text += "Run 7 of 12" + line_end;
  for (sg::Index row = has_header ? -1 : 0; row < table.extent(0); ++row) {
    for (sg::Index column = 0; column < table.extent(1); ++column) {
      std::string cell = row < 0 ? "x" + std::to_string(column) : std::to_string(table(row, column));
      std::ranges::replace(cell, '.', decimal);
      text.append(column > 0 ? 1 : 0, delimiter).append(quote).append(cell).append(quote);
    }
    text += line_end;
    if (dice.below(4) == 0) text.append(dice.below(3), delimiter) += line_end;
  }
  return text;
}

}  // namespace

TEST_CASE("a damaged file loads or gives an Error of one line") {
  Dice dice(1);
  for (const auto& [format, parser] : fuzz::parsers()) {
    CAPTURE(format);
    int accepted = 0;
    for (const std::string& bytes : samples_of(format)) {
      for (int trial = 0; trial < 3000; ++trial) accepted += fuzz::accepts(parser, mutated(bytes, dice)) ? 1 : 0;
    }
    CHECK(accepted > 0);  // or the mutations never got past the header
  }
}

TEST_CASE("a binary file that is cut short never loads") {
  for (const std::string format : {"idx", "npy", "npz", "pt", "safetensors"}) {
    for (const std::string& bytes : samples_of(format)) {
      REQUIRE(fuzz::accepts(fuzz::parsers().at(format), bytes));
      for (std::size_t size = 0; size < bytes.size(); ++size) {
        CAPTURE(format, size);
        REQUIRE(!fuzz::accepts(fuzz::parsers().at(format), bytes.substr(0, size)));
      }
    }
  }
}

TEST_CASE("what is saved loads as it was") {
  using Cube = sg::Tensor<double, sg::dynamic, sg::dynamic, sg::dynamic>;
  const ScratchFolder folder;
  Dice dice(2);
  for (int trial = 0; trial < 30; ++trial) {
    const Cube::Indices extents{sg::Index(dice.below(5)), sg::Index(dice.below(12)), sg::Index(dice.below(300))};
    const Cube cube(extents[0], extents[1], extents[2]);
    for (double& value : cube.span()) value = dice.number();
    const Cube stored = cube.clone(dice.flip() ? sg::Order::c : sg::Order::fortran);
    sg::save_npy(stored, "x.npy");
    sg::save_tensors({{"x", stored}}, "x.npz", {.compress = dice.flip()});
    sg::save_tensors({{"flag", sg::Tensor<bool>()}, {"x", stored}}, "x.safetensors");
    for (const Cube& loaded : {sg::load_npy<Cube>("x.npy"), sg::load_tensor<Cube>("x.npz", "x"),
                               sg::load_tensor<Cube>("x.safetensors", "x")}) {
      REQUIRE(loaded.shape() == extents);
      REQUIRE(values_of(loaded) == values_of(cube));
    }
  }
}

TEST_CASE("csv: every dialect gives the same tensor") {
  const ScratchFolder folder;
  Dice dice(3);
  for (int trial = 0; trial < 500; ++trial) {
    const std::size_t rows = 1 + dice.below(6);
    const Matrix table(rows, 2 + dice.below(4));
    for (double& value : table.span()) value = dice.number();
    const std::string text = spelled(table, dice);
    CAPTURE(text);
    const Matrix loaded = sg::load_csv<Matrix>(folder.file("x.csv", text), {.skip_empty_rows = true}).values;
    REQUIRE(loaded.shape() == table.shape());
    REQUIRE(values_of(loaded) == values_of(table));
  }
}
