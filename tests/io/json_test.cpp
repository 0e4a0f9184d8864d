// The reader of safetensors headers, beside nlohmann/json.
#include <cstddef>
#include <random>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <statigrad/io/json.hpp>

#include "io/common.hpp"

namespace json_test {

using sg::detail::io::JsonReader;

bool is_json(std::string_view text) {
  try {
    JsonReader json(text);
    json.skip_value();
    json.expect_end();
    return true;
  } catch (const sg::Error&) {
    return false;
  }
}

TEST_CASE("JSON: takes just what the library takes, among damaged copies of a document") {
  const std::string whole =
      R"( {"a": [0, -1.5e+2, 20, true, false, null, {}, []], "é\u00E9\ud83d\ude00\n": {"𝑥": "\/"}})";
  const std::string letters = std::string("{}[],:\"\\u0189dDcx-+. \t\x7f\x80\xc0\xed\xf4") + '\0';
  std::mt19937 random(15);
  int valid = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string text = whole;
    for (int change = 0; change <= round % 2; ++change) {
      text.replace(random() % text.size(), random() % 3, random() % 2, letters[random() % letters.size()]);
    }
    // A number beyond a double is JSON too.
    if (text.find("e+2,") == std::string::npos && text.find("5e") != std::string::npos && is_json(text)) continue;
    if (is_json(text) != nlohmann::json::accept(text)) FAIL_CHECK(text);
    valid += is_json(text) ? 1 : 0;
  }
  CHECK((valid > 400 && valid < 3600));
  for (std::size_t size = 0; size < whole.size(); ++size) CHECK_FALSE(is_json(whole.substr(0, size)));
  CHECK(is_json("\xef\xbb\xbf{}"));
  CHECK_FALSE(is_json(std::string(100'000, '[')));
}

TEST_CASE("JSON: reads every escape") {
  const std::string text = R"("a\"\\\/\b\f\n\r\t\u0000\u007f\u0080\u07FF\u0800\uFffF\ud800\udc00\uDBFF\uDFFF温")";
  CHECK(JsonReader(text).string() == nlohmann::json::parse(text).get<std::string>());
  for (const char* broken : {R"("\ud800")", R"("\udc00")", R"("\ud800\u0041")", R"("\u12g4")", R"("\a")"}) {
    CHECK_FALSE(is_json(broken));
  }
}

TEST_CASE("JSON: gives the natural numbers that an Index holds") {
  CHECK(JsonReader("0").skip_value() == 0);
  CHECK(JsonReader("9223372036854775807").skip_value() == 9'223'372'036'854'775'807);
  for (const char* other : {"9223372036854775808", "92233720368547758070", "-0", "-1", "1.0", "1e2", "\"1\"", "[1]"}) {
    CHECK(JsonReader(other).skip_value() == -1);
  }
}

}  // namespace json_test
