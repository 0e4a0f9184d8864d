#include <cmath>
#include <cstdint>
#include <limits>
#include <locale>
#include <string>

#include <statigrad/io/idx.hpp>
#include <statigrad/io/npy.hpp>

#include "io/common.hpp"

using namespace std::string_literals;

namespace {

std::string npy_with(const std::string& header, const std::string& data = "") {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

template <class To, class From>
To converted(From value) {
  sg::save_npy(sg::Tensor<From>::full(value), "x.npy");
  return sg::load_npy<sg::Tensor<To>>("x.npy").item();
}

}  // namespace

TEST_CASE("npy: reads each version, order and endianness") {
  const std::string name = GENERATE("v1_float32.npy", "v2_fortran_big_int16.npy", "v3_float16.npy");
  const auto tensor = sg::load_npy<sg::Tensor<float, sg::dim<"n">, 3>>(sample(name));
  CHECK(tensor.is_contiguous());
  CHECK(values_of(tensor) == sample_values);
}

TEST_CASE("npy: writes the bytes that NumPy writes") {
  const std::string matrix = contents_of(sample("v1_float32.npy"));
  const std::string scalar = contents_of(sample("scalar.npy"));
  const ScratchFolder folder;
  const auto tensor = sg::Tensor<float, 2, 3>::from(sample_values);
  const sg::Tensor<float, 3, 2> transposed{{1, 400}, {-2, 5}, {3, -6}};
  for (const auto& same : {tensor, tensor.clone(sg::Order::fortran), transposed.permute<1, 0>()}) {
    sg::save_npy(same, "x.npy");
    CHECK(contents_of("x.npy") == matrix);
  }
  sg::save_npy(sg::Tensor<double>::full(2.5), "x.npy");
  CHECK(contents_of("x.npy") == scalar);
}

TEST_CASE("npy: ignores a locale that groups digits") {
  struct Grouping : std::numpunct<char> {
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };
  const ScratchFolder folder;
  const std::locale previous = std::locale::global(std::locale(std::locale::classic(), new Grouping));
  sg::save_npy(sg::Tensor<float, 1000, 3>(), "x.npy");
  std::locale::global(previous);
  CHECK(contents_of("x.npy").find("'shape': (1000, 3)") != std::string::npos);
}

TEST_CASE("npy: reads the headers of other writers") {
  const ScratchFolder folder;
  const auto file = folder.file("x.npy", npy_with(R"({"shape":(2L,),"fortran_order":False,"descr":"|b1"})", "\0\7"s));
  CHECK(values_of(sg::load_npy<sg::Tensor<bool, 2>>(file)) == Values{0, 1});
}

TEST_CASE("npy: names the file and its fault") {
  const auto header = [](const std::string& type, const std::string& shape) {
    return "{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}";
  };
  const auto [contents, cause] = GENERATE_COPY(table<std::string, std::string>({
      {"", "the file is empty"},
      {"1,2,3", "not a .npy file"},
      {"\x93NUMPY\4\0"s, "version 4"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff{"s, "the file is cut short: the header takes 4294967295 bytes"},
      {npy_with(header("'<f4'", "(1000000000000,)")), "the file is cut short: the data takes 4000000000000 bytes"},
      {npy_with(header("'<f4'", "(4294967296, 4294967296)")), "the shape [4294967296, 4294967296] is too large"},
      {npy_with(header("'<f4'", "(-1,)")), "the header is damaged: expected an extent"},
      {npy_with(header("'|u1'", "(1,)"), "ab"), "the file holds more than its header says"},
      {npy_with(header("'|u1'", "(1, 1)"), "a"), "the shape is [1, 1], but [dynamic] was asked for"},
      {npy_with(header("'|O'", "(1,)")), "the element type \"|O\" is not supported"},
      {npy_with(header("'<c8'", "(1,)")), "the element type \"<c8\" is not supported"},
      {npy_with(header("[('a', '<f4')]", "(1,)")), "structured arrays"},
      {npy_with("{'descr': '<f4'}"), "the header lacks"},
  }));
  const ScratchFolder folder;
  CHECK_THROWS_WITH(sg::load_npy<Vector>(folder.file("x.npy", contents)), ContainsSubstring("x.npy: " + cause));
}

TEST_CASE("elements convert unless that would change more than rounding") {
  const ScratchFolder folder;
  CHECK(converted<std::int8_t>(-128.0) == -128);
  CHECK(converted<std::int64_t>(std::int8_t{-3}) == -3);
  CHECK(converted<std::uint8_t>(std::int64_t{255}) == 255);
  CHECK(converted<bool>(1.0f));
  CHECK(converted<float>(0.1) == 0.1f);
  CHECK(std::isinf(converted<float>(std::numeric_limits<double>::infinity())));
  CHECK_THROWS_WITH(converted<std::int64_t>(0.5), "x.npy: the value 0.5 does not fit in int64");
  CHECK_THROWS_AS(converted<std::int64_t>(0x1p63), sg::Error);
  CHECK_THROWS_AS(converted<std::int32_t>(std::nan("")), sg::Error);
  CHECK_THROWS_AS(converted<std::int8_t>(std::uint8_t{128}), sg::Error);
  CHECK_THROWS_AS(converted<std::uint8_t>(-1), sg::Error);
  CHECK_THROWS_AS(converted<bool>(2), sg::Error);
  CHECK_THROWS_AS(converted<float>(1e39), sg::Error);
}

TEST_CASE("each integer type takes its whole range, from integers and from reals, and no more") {
  const ScratchFolder folder;
  const auto check = []<class T>(T least, T greatest) {
    for (const T limit : {least, greatest}) {
      CHECK(converted<T>(std::int64_t{limit}) == limit);
      CHECK(converted<T>(static_cast<double>(limit)) == limit);
    }
    for (const std::int64_t beyond : {std::int64_t{least} - 1, std::int64_t{greatest} + 1}) {
      CHECK_THROWS_WITH(converted<T>(beyond), ContainsSubstring("does not fit"));
      CHECK_THROWS_WITH(converted<T>(static_cast<double>(beyond)), ContainsSubstring("does not fit"));
    }
  };
  check(false, true);
  check(std::uint8_t{0}, std::uint8_t{255});
  check(std::int8_t{-128}, std::int8_t{127});
  check(std::int16_t{-32768}, std::int16_t{32767});
  check(std::int32_t{-2147483647 - 1}, std::int32_t{2147483647});

  const auto uint64 = [&](const std::string& bytes) {
    const std::string file = npy_with("{'descr': '>u8', 'fortran_order': False, 'shape': ()}", bytes);
    return sg::load_npy<sg::Tensor<std::int64_t>>(folder.file("x.npy", file)).item();
  };
  CHECK(uint64("\x7f\xff\xff\xff\xff\xff\xff\xff") == std::numeric_limits<std::int64_t>::max());
  CHECK_THROWS_WITH(uint64("\x80\0\0\0\0\0\0\0"s), ContainsSubstring("does not fit in int64"));
}

TEST_CASE("idx: reads each element type") {
  const auto [element, value] = GENERATE(table<std::string, double>({
      {"\x08\xfe", 254},
      {"\x09\xfe", -2},
      {"\x0b\xff\x01", -255},
      {"\x0c\x01\0\0\x02"s, 16777218},
      {"\x0d\xbf\xc0\0\0"s, -1.5},
      {"\x0e\x40\x04\0\0\0\0\0\0"s, 2.5},
  }));
  const ScratchFolder folder;
  const auto file = folder.file("x.idx", "\0\0"s + element[0] + "\1\0\0\0\1"s + element.substr(1));
  CHECK(sg::load_idx<Vector>(file).item() == value);
}

TEST_CASE("idx: reads plain and gzipped files") {
  CHECK(values_of(sg::load_idx<Matrix>(sample("int16.idx"))) == sample_values);
  CHECK(values_of(sg::load_idx<Matrix>(sample("float64.idx.gz"))) == sample_values);
}

TEST_CASE("idx: names the file and its fault") {
  const std::string gzipped = contents_of(sample("float64.idx.gz"));
  std::string wrong_checksum = gzipped;
  wrong_checksum[gzipped.size() - 8] ^= 1;
  const auto [contents, cause] = GENERATE_COPY(table<std::string, std::string>({
      {"<html>", "it is an HTML page"},
      {"1,2,3", "not an IDX file"},
      {"\0\0\x0a\1"s, "not an IDX file: the element type 10"},
      {"\0\0\x08\2\0\xff\xff\xff\0\xff\xff\xff"s, "the file is cut short"},
      {gzipped.substr(0, gzipped.size() - 1), "the compressed data is cut short"},
      {wrong_checksum, "the compressed data is damaged"},
      {gzipped + gzipped, "the file holds more than its header says"},
  }));
  const ScratchFolder folder;
  CHECK_THROWS_WITH(sg::load_idx<Matrix>(folder.file("x.idx", contents)), ContainsSubstring("x.idx: " + cause));
}
