#include "storage/labels.h"

#include "storage/matcher.h"
#include "tests/support/status_matchers.h"

namespace tocsin {
namespace {

TEST(LabelsTest, SortsDropsEmptyValuesAndPrintsAsASelector) {
  const Labels labels = {
      {"b", "old"}, {"__name__", "up"}, {"gone", ""}, {"b", "x\"\n"}, {"a.b", "1"}};
  EXPECT_EQ(labels.ToString(), R"(up{"a.b"="1", b="x\"\n"})");
  EXPECT_EQ(labels.With("__name__", "a b").Without("b").With("z", "2").ToString(),
            R"({"a b", "a.b"="1", z="2"})");
  EXPECT_EQ(Labels().ToString(), "{}");
  EXPECT_LT((Labels{{"a", "10"}}), (Labels{{"a", "9"}}));
}

TEST(LabelsTest, UnpacksOnlyWhatWasPacked) {
  const Labels labels = {{"a", "1"}, {"b", std::string_view("\0", 1)}};
  EXPECT_EQ(Labels::FromPacked(labels.packed()), labels);
  EXPECT_EQ(Labels::FromPacked(labels.packed().substr(0, 6)), std::nullopt);
  EXPECT_EQ(Labels::FromPacked(labels.packed() + labels.packed()), std::nullopt);
}

TEST(MatcherTest, AnchorsExpressionsAndTakesAMissingLabelAsEmpty) {
  const Matcher matcher = Matcher::Create("zone", MatchOp::kRegex, "a.b|").value();
  EXPECT_TRUE(matcher.Matches("a\nb"));
  EXPECT_TRUE(matcher.Matches(Labels{{"other", "x"}}));
  EXPECT_FALSE(matcher.Matches("a-bc"));
  EXPECT_THAT(Matcher::Create("zone", MatchOp::kNotRegex, "a("), FailsWith("missing )"));
}

}  // namespace
}  // namespace tocsin
