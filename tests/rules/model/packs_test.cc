#include "rules/model/packs.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/glob.h"
#include "base/strings.h"
#include "rules/alerting_config.h"
#include "rules/model/rule_loader.h"
#include "rules/unittest/test_runner.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

std::vector<std::string> PackNames() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : PackFiles()) {
    names.emplace_back(file.name.substr(0, file.name.find('.')));
  }
  return names;
}

absl::StatusOr<std::vector<RuleGroup>> GroupsOfConfig(std::string_view text) {
  ASSIGN_OR_RETURN(const YamlNode root, ParseYaml(text, "tocsin.yml"));
  ASSIGN_OR_RETURN(AlertingConfig config, ParseAlertingConfig(root, "."));
  if (!config.warnings.empty()) return InvalidArgument("{}", config.warnings.front());
  return ResolveGroups(config, config.warnings);
}

class EachPackTest : public testing::TestWithParam<std::string> {};

TEST_P(EachPackTest, DescribesItsParametersSeriesAndAlerts) {
  const RuleTemplate* pack = FindPack(GetParam());
  ASSERT_NE(pack, nullptr);
  EXPECT_NE(pack->description, "");
  for (const TemplateParameter& parameter : pack->parameters) {
    EXPECT_TRUE(parameter.default_value && !parameter.description.empty()) << parameter.name;
  }
  ASSERT_OK_AND_ASSIGN(const auto groups, GroupsOfConfig("packs: [" + GetParam() + "]"));
  std::set<std::string> recorded;
  for (const RulePtr& rule : groups.at(0).rules) {
    SCOPED_TRACE(rule->name);
    if (!rule->alerting()) {
      EXPECT_TRUE(!recorded.insert(rule->name).second || !rule->help.empty());
      continue;
    }
    for (const std::string_view name : {"summary", "action"}) {
      EXPECT_EQ(std::ranges::count(rule->annotations, name, &TemplatedLabel::name), 1) << name;
    }
  }
}

TEST_P(EachPackTest, PassesTestsInWhichEachAlertBothFiresAndIsQuiet) {
  std::set<std::string> fired;
  std::set<std::string> quiet;
  for (const auto& path : MatchFiles(GetParam() + "*_test.yml", "tests/packs")) {
    std::vector<std::string> warnings;
    ASSERT_OK_AND_ASSIGN(const RuleTestFile file, LoadRuleTestFile(path, warnings));
    EXPECT_THAT(warnings, testing::IsEmpty());
    for (const RuleTest& test : file.tests) {
      for (const TestFailure& failure : RunRuleTest(file, test)) {
        ADD_FAILURE() << failure.heading << "\n" << Join(failure.details, "\n");
      }
      for (const AlertCase& each : test.alert_cases) {
        (each.expected.empty() ? quiet : fired).insert(each.name);
      }
    }
  }
  ASSERT_OK_AND_ASSIGN(const auto groups, GroupsOfConfig("packs: [" + GetParam() + "]"));
  for (const RulePtr& rule : groups.at(0).rules) {
    if (!rule->alerting()) continue;
    EXPECT_TRUE(fired.contains(rule->name)) << rule->name << " fires in no test";
    EXPECT_TRUE(quiet.contains(rule->name)) << rule->name << " is quiet in no test";
  }
}

INSTANTIATE_TEST_SUITE_P(Packs, EachPackTest, testing::ValuesIn(PackNames()),
                         [](const auto& each) { return each.param; });

TEST(PacksTest, TakeParametersSettingsAndRulesToLeaveOut) {
  ASSERT_OK_AND_ASSIGN(const auto groups, GroupsOfConfig(R"(
contact_groups: [{name: team, workspace: lab}]
packs:
  - {name: gpu, workspace: lab, notify: [team], interval: 5s, params: {hot_for: 15s},
     disabled_rules: [GpuIdle]})"));
  const RuleGroup& group = groups.at(0);
  EXPECT_EQ(group.name, "gpu-pack");
  EXPECT_EQ(group.workspace, "lab");
  EXPECT_EQ(group.interval, 5 * kSecond);
  for (const RulePtr& rule : group.rules) {
    EXPECT_EQ(rule->disabled, rule->name == "GpuIdle") << rule->name;
    if (rule->name != "GpuOverheating") continue;
    EXPECT_EQ(rule->hold_for, 15 * kSecond);
    EXPECT_THAT(rule->notify, testing::ElementsAre("team"));
  }
}

TEST(PacksTest, LeaveTheirNamesToTheUsersTemplates) {
  ASSERT_OK_AND_ASSIGN(const auto groups, GroupsOfConfig(R"(
rule_templates: [{name: gpu, rules: [{alert: Mine, expr: x}]}]
apply_templates: [{template: gpu}, {template: tocsin}]
packs: [gpu])"));
  ASSERT_EQ(groups.size(), 3);
  EXPECT_EQ(groups[0].rules.at(0)->name, "Mine");
  EXPECT_EQ(groups[1].rules.at(0)->name, "TocsinCannotStore");
  EXPECT_EQ(groups[2].rules.at(0)->name, "gpu:reading");
}

TEST(PacksTest, MistakesAreNamed) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"[GPU]", R"(did you mean "gpu"?)"},
      {"[{name: gpus}]", R"(tocsin.yml:1: there is no pack "gpus" among gpu, )"},
      {"[gpu, gpu]", R"(already has the pack "gpu")"},
      {"[{name: gpu, params: {hot_celcius: 1}}]", R"(did you mean "hot_celsius"?)"},
      {"[{name: gpu, params: {hot_for: soon}}]", "soon"},
      {"[{name: gpu, params: {job_label: a b}}]", "must be the name of a metric or a label"},
      {"[{name: gpu, params: {prices: 2.5}}]", R"("2.5" in "prices" is not like NAME=1.5)"},
      {"[{name: gpu, params: {prices: 'H100=2,5'}}]", R"("5" in "prices" is not like)"},
      {"[{name: gpu, params: {prices: {H100: $2}}}]", R"(without a unit, not "$2")"},
      {"[{name: gpu, params: {prices: {H100: -1}}}]", "a number from 0 on"},
      {"[{name: gpu, params: {prices: 'H100=1, h100=2'}}]", R"("h100" is in "prices" twice)"},
      {"[{name: gpu, params: {prices: '*=1'}}]", R"(write "default")"},
      {"[{name: gpu, disabled_rules: [GpuIdel]}]", R"(no rule "GpuIdel"; did you mean "GpuIdle"?)"},
      {"[{name: gpu, notify: [nobody]}]", "no such contact group"},
      {"[{name: gpu, incident: {rank: -1}}]", "from 0 to 1000"},
      {"[{name: gpu, incident: {caused_by: [{alerts: [A]}]}}]", "a label in \"equal\""},
      {"[{name: gpu, incident: {by: [[]]}}]", "needs a label name"},
  };
  for (const auto& [packs, message] : kCases) {
    EXPECT_THAT(std::string(Message(GroupsOfConfig(fmt::format("packs: {}", packs)).status())),
                testing::HasSubstr(message));
  }
}

}  // namespace
}  // namespace tocsin::rules
