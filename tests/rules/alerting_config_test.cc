#include "rules/alerting_config.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "base/strings.h"
#include "tests/support/scratch.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

absl::StatusOr<std::vector<RuleGroup>> ResolveText(std::string_view text,
                                                   const std::filesystem::path& folder = ".") {
  ASSIGN_OR_RETURN(const YamlNode root, ParseYaml(text, "tocsin.yml"));
  RETURN_IF_ERROR(root.CheckKeys(AlertingConfigKeys()));
  ASSIGN_OR_RETURN(AlertingConfig config, ParseAlertingConfig(root, folder));
  return ResolveGroups(config, config.warnings);
}

TEST(AlertingConfigTest, LoadsEachFileOnceAndGivesEveryRuleItsOwnId) {
  const ScratchFolder folder;
  for (const char* name : {"a.yml", "b.yml"}) {
    std::ofstream(folder.path() / name) << "groups: [{name: g, rules: [{alert: A, expr: x}]}]";
  }
  ASSERT_OK_AND_ASSIGN(auto groups, ResolveText("rule_files: [./a.yml, '*.yml']", folder.path()));
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[1].rules[0]->id, groups[0].rules[0]->id + "-2");
  EXPECT_EQ(groups[0].interval, kMinute);
  EXPECT_EQ(groups[0].query_offset, 15 * kSecond);
  ASSERT_OK_AND_ASSIGN(
      groups,
      ResolveText("rule_files: a.yml\nglobal: {evaluation_interval: 5s, rule_query_offset: 1m}",
                  folder.path()));
  EXPECT_EQ(groups.at(0).interval, 5 * kSecond);
  EXPECT_EQ(groups.at(0).query_offset, kMinute);
}

TEST(AlertingConfigTest, NamesWhatIsMissing) {
  const ScratchFolder folder;
  std::ofstream(folder.path() / "a.yml")
      << "groups:\n- name: g\n  rules:\n  - alert: A\n    expr: x\n    notify: [gpu-taem]";
  EXPECT_THAT(
      ResolveText("rule_files: [a.yml]\ncontacts: [{name: c, webhook: 'http://127.0.0.1/'}]\n"
                  "contact_groups: [{name: gpu-team, contacts: [c]}]",
                  folder.path()),
      FailsWith(R"(a.yml:6: the rule "A" notifies "gpu-taem", but workspace "default" has )"
                R"(no such contact group; did you mean "gpu-team"?)"));
  EXPECT_THAT(ResolveText("\nrule_files: [b.yml]", folder.path()),
              testing::AllOf(FailsWith("tocsin.yml:2: "), FailsWith("b.yml")));
  ASSERT_OK_AND_ASSIGN(const YamlNode root, ParseYaml("rule_files: ['*.yaml']", "tocsin.yml"));
  ASSERT_OK_AND_ASSIGN(const AlertingConfig config, ParseAlertingConfig(root, folder.path()));
  EXPECT_THAT(config.warnings, testing::Contains(R"(tocsin.yml:1: no file matches "*.yaml")"));
}

constexpr std::string_view kHeatTemplate = R"(rule_templates:
  - name: heat
    interval: 30s
    params:
      limit: 85
      hold: 5m
      source: {type: name, default: temperature}
      cluster: {description: Which one to watch}
    rules:
      - alert: Hot
        metric: <<source>>{cluster="<<cluster>>"}
        levels: {critical: {op: ">", threshold: <<limit>>}}
        for: <<hold>>
        annotations:
          text: "<<cluster>> at {{ $value }}{{ if gt $value 1.0 }} {{ print << cluster >> }}{{ end }}"
      - record: copy
        expr: |
          # It's a comment.
          a{x=<<cluster>>, y='<<cluster>>'} * <<limit>>
apply_templates:
)";

TEST(RuleTemplateTest, IsAppliedWithDefaultsAndGivenValues) {
  ASSERT_OK_AND_ASSIGN(const auto groups, ResolveText(std::string(kHeatTemplate) + R"(
  - {template: heat, params: {cluster: a}}
  - {template: heat, workspace: b, interval: 10s, mute_period: 2h, tags: {team: b},
     params: {cluster: b, limit: 70, hold: 90s, source: heat}}
)"));
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[0].rules.at(0)->query, R"(avg_over_time(temperature{cluster="a"}[1m]) > 85)");
  EXPECT_EQ(groups[0].interval, 30 * kSecond);
  EXPECT_EQ(groups[0].from_template, "heat");
  const Rule& rule = *groups[1].rules.at(0);
  EXPECT_EQ(groups[1].workspace, "b");
  EXPECT_EQ(groups[1].interval, 10 * kSecond);
  EXPECT_EQ(rule.query, R"(avg_over_time(heat{cluster="b"}[1m]) > 70)");
  EXPECT_EQ(rule.hold_for, 90 * kSecond);
  EXPECT_EQ(rule.mute_period, 2 * kHour);
  EXPECT_EQ(rule.labels.at(0).name, "team");
  EXPECT_EQ(rule.source.line(), 10);
}

TEST(RuleTemplateTest, TextStaysText) {
  for (const std::string text : {R"(a"} or up{b=")", "it's \\", "{{ $value }}", "<<limit>>\n`é"}) {
    SCOPED_TRACE(text);
    ASSERT_OK_AND_ASSIGN(const auto groups, ResolveText(fmt::format(
                                                "{}  - {{template: heat, params: {{cluster: {}}}}}",
                                                kHeatTemplate, Quote(text))));
    for (const RulePtr& rule : groups.at(0).rules) {
      const auto selectors = query::Selectors(*rule->measures.at(0).expr);
      ASSERT_EQ(selectors.size(), 1);
      for (const Matcher& matcher : selectors[0]->matchers) {
        EXPECT_TRUE(matcher.name() == kMetricNameLabel || matcher.value() == text);
      }
    }
    EXPECT_EQ(groups[0].rules[0]->annotations.at(0).value.RenderOrExplain({}, 2, {}),
              fmt::format("{0} at 2 {0}", text));
  }
}

TEST(RuleTemplateTest, RefusesABadUse) {
  const std::pair<const char*, const char*> cases[] = {
      {"{template: heat}", R"(tocsin.yml:21: the template "heat" needs a value for "cluster")"},
      {"{template: haet}", R"(no rule template "haet"; did you mean "heat"?)"},
      {"{template: heat, params: {cluster: a, limt: 1}}", R"(did you mean "limit"?)"},
      {"{template: heat, params: {cluster: a, limit: 1 or up}}", R"("limit" must be a number)"},
      {"{template: heat, params: {cluster: a, source: 'a or b'}}", "the name of a metric"},
      {"{template: heat, params: {cluster: a}, notify: [nobody]}", "tocsin.yml:21: the rule"},
      {"{template: heat, params: {cluster: a}}\n  - {template: heat}", R"(give this one a "name")"},
  };
  for (const auto& [use, error] : cases) {
    EXPECT_THAT(ResolveText(fmt::format("{}  - {}", kHeatTemplate, use)), FailsWith(error));
  }
}

TEST(RuleTemplateTest, RefusesABadTemplateBeforeItIsUsed) {
  const std::pair<const char*, const char*> cases[] = {
      {"params: {a: }, rules: [\n{alert: A, expr: x > <<b>>}]", "tocsin.yml:2: <<b>> is not among"},
      {"params: {a: 1}, rules: [\n\n{alert: A, expr: x >> <<a>>}]", "tocsin.yml:3: expr of"},
      {"params: {a: {type: number, default: many}}", "must be a number"},
      {"rules: []", "at least one rule"},
  };
  for (const auto& [body, error] : cases) {
    EXPECT_THAT(ResolveText(fmt::format("rule_templates: [{{name: t, {}}}]", body)),
                FailsWith(error));
  }
}

}  // namespace
}  // namespace tocsin::rules
