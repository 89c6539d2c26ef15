#include "base/yaml_value.h"

#include <random>

#include "tests/support/status_matchers.h"

namespace tocsin {
namespace {

absl::StatusOr<YamlValue> ReadValue(std::string_view text, size_t max_bytes = SIZE_MAX) {
  ASSIGN_OR_RETURN(const YamlNode node, ParseYaml(text, "text"));
  return YamlValue::From(node, max_bytes);
}

TEST(YamlValueTest, WritesBlocksWithQuotesOnlyWhereNeeded) {
  ASSERT_OK_AND_ASSIGN(const YamlValue value, ReadValue(R"(
    {rules: [{alert: Hot, for: 5m, op: ">", threshold: 0.5, expr: "a\n  > b\n"}, [], [[x]]],
     phone: +1555, word: "no", zero: "010", nothing: , empty: {}})"));
  EXPECT_EQ(value.ToYaml(), R"(rules:
  - alert: Hot
    for: 5m
    op: ">"
    threshold: 0.5
    expr: |
      a
        > b
  - []
  - - - x
phone: "+1555"
word: "no"
zero: "010"
nothing: null
empty: {}
)");
}

TEST(YamlValueTest, AnyTextReadsBackUnchanged) {
  const std::string_view kPieces[] = {"a",    "1",    " ", "\n",  "\t", ":",   "#",
                                      "-",    "\"",   "'", "{",   "\\", "~",   "|",
                                      "null", "\r\n", "é", "---", "&",  "\x04"};
  std::mt19937 random(7);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (size_t left = random() % 6; left > 0; --left)
      text += kPieces[random() % std::size(kPieces)];
    YamlValue map = YamlValue::Map();
    map.Set("list", YamlValue::List()).Append(YamlValue::Scalar(text));
    map.Set(text, YamlValue::Scalar(text));
    ASSERT_TRUE(ReadValue(map.ToYaml()).value_or(YamlValue()) == map) << map.ToYaml();
  }
}

TEST(YamlValueTest, CountsWhatAliasesStandForAgainstTheLimit) {
  const std::string text = "a: &a " + std::string(100, 'x') + "\nb: [*a, *a, *a]";
  EXPECT_OK(ReadValue(text, 500));
  EXPECT_THAT(ReadValue(text, 400), FailsWith("larger than the limit of 400 bytes"));
}

}  // namespace
}  // namespace tocsin
