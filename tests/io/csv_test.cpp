#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <statigrad/io/csv.hpp>

#include "io/common.hpp"

using namespace std::string_literals;

namespace {

using Names = std::vector<std::string>;

template <class TensorType = Matrix>
auto read(const std::string& text, const sg::CsvOptions& options = {}) {
  const ScratchFolder folder;
  return sg::load_csv<TensorType>(folder.file("x.csv", text), options);
}

std::string utf16(const std::u16string& text, std::endian endian = std::endian::little) {
  std::string bytes;
  for (const char16_t unit : u'\ufeff' + text) {
    const auto low = static_cast<char>(unit % 256);
    const auto high = static_cast<char>(unit / 256);
    bytes += endian == std::endian::little ? std::string{low, high} : std::string{high, low};
  }
  return bytes;
}

}  // namespace

TEST_CASE("csv: a table reads the same however it was saved") {
  const std::string text = GENERATE(values<std::string>({
      "a,b\n1.5,-2\n3,4000\n",
      "a,b\r\n1.5,-2\r\n3,4000",
      "a,b\r1.5,-2\r3,4000\r",
      "\xef\xbb\xbf\"a\",\"b\"\n\"1.5\",\"-2\"\n3,4000\n",
      utf16(u"a\tb\r\n1.5\t-2\r\n3\t4000\r\n"),
      "a;b\n1,5;-2\n3;4000\n",
      "a;b\n1,5;-2\n3;4.000\n",
      "a;b\n1,5;\u22122\n+3;4\u00a0000,0\n",
      "a,b\n\"1,5\",-2\n3,4000\n",
      "a,b\n1.5,-2\n3,\"4,000\"\n",
      "a|b\n15e-1|-2.\n3|4E3\n",
      "a , b\n 1.5, -2 \n 3, \"4000\" \n",
      "a    b\n1.5  -2\n  3  4000\n",
      "sep=;\na;b\n1.5;-2\n3;4000\n",
      "Results of 2024\na,b\n1.5,-2\n3,4000\n",
      "Results, final\n\na,b\n1.5,-2\n3,4000\n",
      "Results, 2024;;\n;;\na;b;\n1,5;-2;\n3;4000;\n;;\n",
      "\n\na,b\n\n1.5,-2\n  \n3,4000\n\n",
      ",,\n,a,b\n,1.5,-2\n,3,4000\n",
      "# 2 rows, 3 sensors\n# a,b\n1.5,-2\n# 7,8\n3,4000\n",
  }));
  CAPTURE(text);
  const auto table = read(text);
  CHECK(table.names == Names{"a", "b"});
  CHECK(values_of(table.values) == Values{1.5, -2, 3, 4000});
}

TEST_CASE("csv: UTF-16 of either byte order becomes UTF-8") {
  const std::endian endian = GENERATE(std::endian::little, std::endian::big);
  const auto table = read(utf16(u"\u00b5,\u6e29,\U0001d465\n1,\u22122,3\n", endian));
  CHECK(table.names == Names{"\xc2\xb5", "\xe6\xb8\xa9", "\xf0\x9d\x91\xa5"});
  CHECK(values_of(table.values) == Values{1, -2, 3});
}

TEST_CASE("csv: without a header, columns are numbered") {
  const auto table = read(GENERATE("1,2\n3,4\n", "Title\n1;2\n3;4\n", "Title\n1,2.0\n3,4\n"));
  CHECK(table.names == Names{"0", "1"});
  CHECK(values_of(table.values) == Values{1, 2, 3, 4});
}

TEST_CASE("csv: reads a single column") {
  const auto table = read(GENERATE("x\n1.5\n2\n", "Run 3\n\nx\n1.5\n2\n", "x;\n1,5;\n2;\n", "x\n\"1,5\"\n2\n"));
  CHECK(table.names == Names{"x"});
  CHECK(values_of(table.values) == Values{1.5, 2});
}

TEST_CASE("csv: what is damaged or ambiguous is an error with its place") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"a,b\n1,2\n3,\n", "line 3, column 2: the cell is empty"},
      {"a,b\n1,2\n3\n", "line 3, column 2: the cell is empty"},
      {"a,b,c\n1,2\n", "line 2, column 3: the cell is empty"},
      {"a,b\n1,2\n\n3,x\n", "line 4, column 2: \"x\" is not a number"},
      {"\"a\nb\",c\n1,2\n3,4 kg\n", "line 4, column 2: \"4 kg\" is not a number"},
      {"oops,2\n3,4\n", "line 1, column 1: \"oops\" is not a number"},
      {"a,b\nNA,NA\n3,4\n", "line 2, column 1: \"NA\" is not a number; set missing"},
      {"a,b\n1,2\n#N/A,4\n", "line 3, column 1: \"#N/A\" is not a number"},
      {"a,b\nm,s\n3,4\n", "line 2, column 1: \"m\" is not a number"},
      {"a,b\n1,2\n3,4,5\n", "line 3, column 3: \"5\" lies outside the table's 2 columns"},
      {"a,b\n1,2,3\n4,5,6\n", "line 1 has 2 cells, but the data has 3"},
      {"a,b\n1,2\n\"3\"4,5\n", "line 3, column 1: \"\"3\"4\" is not a number"},
      {"a,b\n1,2\n3,--4\n", "line 3, column 2: \"--4\" is not a number"},
      {"a,b\n1,2\n3,1e999\n", "line 3, column 2: \"1e999\" does not fit in double"},
      {"1e999,-1e999\n1,2\n", "line 1, column 1: \"1e999\" does not fit in double"},
      {"a,b\n1,2\n3,0x10\n", "line 3, column 2: \"0x10\" is not a number"},
      {"a,b\n1,2\n3,nan(1)\n", "line 3, column 2: \"nan(1)\" is not a number"},
      {"a,b\n1,2\n3,+ 4\n", "line 3, column 2: \"+ 4\" is not a number"},
      {"a,b\n1,2\n3,++4\n", "line 3, column 2: \"++4\" is not a number"},
      {"a,b\n1,2\n3,4e\n", "line 3, column 2: \"4e\" is not a number"},
      {"a;b\n1,5;2.5\n", "line 2, column 2: \"2.5\" is not a number where the decimal mark is ','"},
      {"a;b\n1;1.234\n", "line 2, column 2: \"1.234\" may have decimals or a thousands separator"},
      {"a\tb\n1\t1,234\n", "line 2, column 2: \"1,234\" may have decimals or a thousands separator"},
      {"x\n1,5\n2,5\n", "line 2: \"1,5\" may be one number or several"},
      {"a,b\n", "there are no numbers in it"},
      {"a,b\0\0"s, "not a text file"},
      {"PK\3\4\0\0"s, "it is a zip archive"},
      {utf16(u"a,b\n1,2\n") + '3', "the UTF-16 text is damaged"},
      {utf16(u"a,b\n1,2\n\xd835"), "the UTF-16 text is damaged"},
      {utf16(u"\xd835,b\n1,2\n"), "the UTF-16 text is damaged"},
      {utf16(u"\xdc65,b\n1,2\n"), "the UTF-16 text is damaged"},
  }));
  CAPTURE(text);
  CHECK_THROWS_WITH(read(text), ContainsSubstring("x.csv: " + message));
}

TEST_CASE("csv: options settle what the file does not") {
  CHECK(values_of(read("a;b\n1;1.234\n", {.decimal = '.'}).values) == Values{1, 1.234});
  CHECK(values_of(read("a;b\n1;1.234\n", {.decimal = ','}).values) == Values{1, 1234});
  CHECK(values_of(read("x\n1,5\n", {.delimiter = ';'}).values) == Values{1.5});
  CHECK(values_of(read("x\n1,5\n", {.delimiter = ','}).values) == Values{1, 5});
  CHECK(values_of(read("a,b,c\n,NA,3\n4,\n", {.missing = -1}).values) == Values{-1, -1, 3, 4, -1, -1});
  CHECK(read("Title\n2020,2021\n1,2\n", {.header = true}).names == Names{"2020", "2021"});
  CHECK(read("Rows,1\na,b\n1,2\n", {.skip_lines = 1}).names == Names{"a", "b"});
  CHECK_THROWS_WITH(read("a,b\n1,2\n", {.header = false}), ContainsSubstring("line 1, column 1"));
  CHECK_THROWS_WITH(read("1,2\n", {.decimal = ';'}), ContainsSubstring("decimal must be"));
}

TEST_CASE("csv: columns are chosen and found by name") {
  const std::string text = "name,x,\"say \"\"y\"\"\"\n\"Doe, J\",1,2\n5\" disk,3,4\n";
  const auto table = read(text, {.columns = {"say \"y\"", "x"}});
  CHECK(values_of(table.values) == Values{2, 1, 4, 3});
  CHECK(table.column("x") == 1);
  CHECK_THROWS_WITH(read("a,b\n1,2\n").column("c"), R"(there is no column "c"; the columns are "a", "b")");
  CHECK_THROWS_WITH(read("a,a\n1,2\n").column("a"), R"(2 columns are named "a")");
}

TEST_CASE("csv: the tensor's type is checked") {
  using Counts = sg::Tensor<std::int64_t, sg::dim<"n">, 2>;
  CHECK(values_of(read<Counts>("1,2.0\n").values) == Values{1, 2});
  CHECK_THROWS_WITH(read<Counts>("1,2.5\n"), "x.csv: line 1, column 2: 2.5 does not fit in int64");
  const auto large = read<Counts>("-9223372036854775808,9007199254740993\n").values;
  CHECK(large(0, 0) == INT64_MIN);
  CHECK(large(0, 1) == 9007199254740993);
  CHECK_THROWS_WITH(read<Counts>("1,9007199254740993.0\n"), ContainsSubstring("too large to be read exactly"));
  CHECK_THROWS_WITH(read<Counts>("1,9223372036854775808\n"), ContainsSubstring("does not fit in int64"));
  CHECK_THROWS_WITH(read<Counts>("1,-9223372036854775809\n"), ContainsSubstring("too large to be read exactly"));
  CHECK_THROWS_WITH(read<Counts>("1,2,3\n"), "x.csv: the shape is [1, 3], but [n, 2] was asked for");
}

TEST_CASE("csv: a row of empty cells is a row, wherever it stands") {
  const auto [text, right] = GENERATE(table<std::string, Values>({
      {"a,b\n1,2\n,\n5,6\n", {1, 2, -1, -1, 5, 6}},
      {"a,b\n,\n1,2\n,", {-1, -1, 1, 2, -1, -1}},
      {",\n1,2\n", {-1, -1, 1, 2}},
      {"# a,b\n,\n1,2\n", {-1, -1, 1, 2}},
      {"Title;\n;\na;b\n;\n1;2\n", {-1, -1, 1, 2}},
      {"Title,\n,\n1.0,2\n", {1, 2}},
      {"a\tb\r\n1\t2\r\n\t\r\n", {1, 2, -1, -1}},
      {"a b\n1 2\n\"\" \"\"\n \t \n", {1, 2, -1, -1}},
      {"x\n\"\"\n1\n\n\"\"\n3\n", {-1, 1, -1, 3}},
      {",a,b\n,1,2\n,,\n", {1, 2, -1, -1}},
      {"a,b\n,\nNA,\n", {-1, -1, -1, -1}},
      {"a;b\n;\n", {-1, -1}},
      {"NA,5,\n1,2,3\n4,5,6\n", {-1, 5, -1, 1, 2, 3, 4, 5, 6}},
  }));
  CAPTURE(text);
  CHECK(values_of(read(text, {.missing = -1}).values) == right);
}

TEST_CASE("csv: an empty row within the table is left out only on request") {
  const std::string text = "a;b\n1;2\n;\n;\n5;6\n;\n";
  CHECK_THROWS_WITH(read(text),
                    "x.csv: line 3: the row is empty; set missing to give its cells a value, or skip_empty_rows");
  CHECK_THROWS_WITH(read("x\n\"\"\n1\n"), ContainsSubstring("line 2: the row is empty"));
  CHECK(values_of(read(text, {.skip_empty_rows = true}).values) == Values{1, 2, 5, 6});
  CHECK(values_of(read(text, {.missing = 0, .skip_empty_rows = true}).values) == Values{1, 2, 5, 6});
}

TEST_CASE("csv: a row does not pass for a title, a header or a comment") {
  const sg::CsvOptions only_x{.columns = {"x"}, .missing = -1};
  CHECK(values_of(read("site,x\nnorth,\neast,NA\nsouth,1\n", only_x).values) == Values{-1, -1, 1});
  CHECK(values_of(read("north,\nsouth,1\n", {.columns = {"1"}, .missing = -1}).values) == Values{-1, 1});
  CHECK(values_of(read("# a,b\n1,2\n3,4\n", {.header = true}).values) == Values{1, 2, 3, 4});
  CHECK_THROWS_WITH(read("a,b\noops\n1.0,2\n"), ContainsSubstring("line 2, column 1: \"oops\" is not a number"));

  const std::string text = "site,x\n# 1,5\n# moved, twice\nnorth,6\n";
  CHECK_THROWS_WITH(read(text, only_x), ContainsSubstring("line 2 begins with \"# \""));
  CHECK(values_of(read(text, {.columns = {"x"}, .comments = true}).values) == Values{6});
  CHECK(values_of(read("site,x\n# 1,5\nnorth,6\n", {.columns = {"x"}, .comments = false}).values) == Values{5, 6});
}

TEST_CASE("csv: reads what pandas writes and reads") {
  CHECK(values_of(read("a,b\nTrue,1\nfalse,2\n").values) == Values{1, 1, 0, 2});
  CHECK(values_of(read("a;b\nTRUE;FALSE\n").values) == Values{1, 0});
  CHECK(values_of(read("True,NA\nFalse,2\n", {.missing = -1}).values) == Values{1, -1, 0, 2});
  CHECK(values_of(read("a,b\nTrue,\n,2\n", {.missing = -1}).values) == Values{1, -1, -1, 2});
  CHECK(read("true,false\n1,2\n").names == Names{"true", "false"});
  CHECK(read(",a,b,\n0,1,2,3\n").names == Names{"", "a", "b", ""});
  CHECK(read("a,b\n", {.header = true}).values.shape() == Matrix::Indices{0, 2});
  CHECK(values_of(read("inf,-Infinity\n").values) == Values{HUGE_VAL, -HUGE_VAL});
  for (const std::string word : {"<NA>", "#NA", "#N/A N/A", "-NaN", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}) {
    CHECK(values_of(read("a,b\n1," + word, {.missing = -1}).values) == Values{1, -1});
  }
}

TEST_CASE("csv: a number rounds to the nearest, however small, and whatever the host's rounding") {
  std::fesetround(GENERATE(FE_TONEAREST, FE_UPWARD, FE_DOWNWARD));
  const int mode = std::fegetround();
  const Values values = values_of(read("1e-400,-1e-400\n5e-324,0.1\n0.3,1.7976931348623157e308\n").values);
  const bool is_kept = std::fegetround() == mode;
  std::fesetround(FE_TONEAREST);
  CHECK(is_kept);
  CHECK(values == Values{0, 0, 5e-324, 0.1, 0.3, 1.7976931348623157e308});
  CHECK(std::signbit(values[1]));
}
