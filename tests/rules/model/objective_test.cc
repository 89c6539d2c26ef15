#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/strings.h"
#include "rules/model/rule_loader.h"
#include "rules/model/rule_template.h"
#include "rules/unittest/test_runner.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

// The first item is on line 4.
absl::StatusOr<RuleGroup> LoadGroupOfItems(const std::vector<std::string>& items) {
  const std::string text =
      fmt::format("name: g\nlabels: {{team: a}}\nrules:\n- {}\n", Join(items, "\n- "));
  ASSIGN_OR_RETURN(const YamlNode node, ParseYaml(text, "f.yml"));
  std::vector<std::string> warnings;
  return ParseRuleGroup(node, warnings);
}

TEST(ObjectiveTest, PassesItsRuleTests) {
  std::vector<std::string> warnings;
  ASSERT_OK_AND_ASSIGN(const RuleTestFile file,
                       LoadRuleTestFile("tests/rules/model/objectives/shop_test.yml", warnings));
  EXPECT_THAT(warnings, testing::IsEmpty());
  ASSERT_FALSE(file.tests.empty());
  for (const RuleTest& test : file.tests) {
    for (const TestFailure& failure : RunRuleTest(file, test)) {
      ADD_FAILURE() << failure.heading << "\n" << Join(failure.details, "\n");
    }
  }
}

TEST(ObjectiveTest, RefusesAMistakeWithItsLineAndTheCause) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"good: g, total: t", "target_percent"},
      {"target_percent: 0.999, good: g, total: t", "such as 99.9"},
      {"target_percent: 100, good: g, total: t", "between 1 and 100"},
      {"target_percent: 99, good: g", R"(needs "total")"},
      {"target_percent: 99, good: g, bad: b, total: t", R"(one of "good" and "bad")"},
      {"target_percent: 99, good: 'sum(g', total: t", "parse error"},
      {"target_percent: 99, good: 1, total: t", "instant vector"},
      {"target_percent: 99, good: sum(g_total), total: t", "rate(g_total[5m])"},
      {"target_percent: 99, good: 'sum(rate(g[5m]))', total: 'sum by (a) (rate(t[5m]))'",
       R"("good" drops the label "a")"},
      {"target_percent: 99, good: g, total: t, window: 30m", "from 1d"},
      {"target_percent: 99, good: g, total: t, by: [objective]", "cannot be kept by"},
      {"target_percent: 99, good: g, total: t, min_rate: -1", "0 or more"},
      {"target_percent: 99, good: g, total: t, fast_burn: {expr: x}", R"(unknown key "expr")"},
      {"target_percent: 99, good: g, total: t, labels: {a: '{{'}", "a: "},
      {"target_percent: 99, histogram: h", "limit"},
      {"target_percent: 99, histogram: 'rate(h[5m])', limit: 1", "takes a name"},
      {"target_percent: 99, histogram: h, limit: 1, total: t", "cannot go with"},
  };
  for (const auto& [keys, cause] : kCases) {
    const absl::Status status =
        LoadGroupOfItems({fmt::format("{{objective: o, {}}}", keys)}).status();
    EXPECT_THAT(std::string(Message(status)),
                testing::AllOf(testing::StartsWith("f.yml:4: "), testing::HasSubstr(cause)));
  }
  const std::string item = "{objective: o, target_percent: 99, good: g, total: t}";
  EXPECT_THAT(std::string(Message(LoadGroupOfItems({item, item}).status())),
              testing::StartsWith(R"(f.yml:5: the objective "o" appears twice)"));
}

TEST(ObjectiveTest, ItsRulesKnowTheirItemAndOnlyItsAlertsHaveTheGroupsLabels) {
  ASSERT_OK_AND_ASSIGN(
      const RuleGroup group,
      LoadGroupOfItems({R"({objective: 'a "{{', target_percent: 99, good: g, total: t, by: [a.b]})",
                        "{objective: b, target_percent: 99, bad: b, total: t, disabled: true}",
                        "{alert: Last, expr: x}"}));
  EXPECT_EQ(group.rules.back()->name, "Last");
  for (const RulePtr& rule : group.rules) {
    EXPECT_EQ(rule->source.line(), static_cast<int>(rule->item) + 4) << rule->id;
    EXPECT_EQ(rule->disabled, rule->item == 1) << rule->id;
    EXPECT_EQ(rule->labels.back().name == "team", rule->alerting()) << rule->id;
  }
}

TEST(ObjectiveTest, ATemplatesTextStaysTextInItsQueries) {
  ASSERT_OK_AND_ASSIGN(const YamlNode node, ParseYaml(R"(
template:
  name: t
  params: {job: {type: text}}
  rules: [{objective: o, target_percent: 99, good: g, total: 't{job="<<job>>"}'}]
use: {template: t, params: {job: 'a"} or b{c="'}})",
                                                      "f.yml"));
  ASSERT_OK_AND_ASSIGN(const RuleTemplate rule_template, ParseRuleTemplate(node["template"]));
  ASSERT_OK_AND_ASSIGN(const TemplateUse use, ParseTemplateUse(node["use"]));
  std::vector<std::string> warnings;
  ASSERT_OK_AND_ASSIGN(const RuleGroup group, ApplyTemplate(rule_template, use, warnings));
  EXPECT_THAT(group.rules.at(1)->query, testing::HasSubstr(R"(rate(t{job="a\"} or b{c=\""}[5m]))"));
}

}  // namespace
}  // namespace tocsin::rules
