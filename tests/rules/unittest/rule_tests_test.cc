#include <string>
#include <vector>

#include "base/file.h"
#include "base/strings.h"
#include "rules/unittest/rule_file_check.h"
#include "rules/unittest/series_text.h"
#include "rules/unittest/test_runner.h"
#include "tests/support/scratch.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

TEST(SeriesTextTest, RefusesWithTheCause) {
  EXPECT_THAT(ParseSeriesLabels(R"(up{a=~"b"})"), FailsWith("written with ="));
  EXPECT_THAT(ParseSeriesLabels(R"(up{a="b",a="c"})"), FailsWith("given twice"));
}

// All that running `tests` over `rules` reports, a line each.
std::string OutcomeOfTests(std::string_view rules, std::string_view tests) {
  const ScratchFolder folder;
  TOCSIN_CHECK(WriteFileDurably(folder.path() / "r.yml", rules).ok());
  TOCSIN_CHECK(
      WriteFileDurably(folder.path() / "t.yml", fmt::format("rule_files: [r.yml]{}", tests)).ok());
  std::vector<std::string> lines;
  const absl::StatusOr<RuleTestFile> file = LoadRuleTestFile(folder.path() / "t.yml", lines);
  if (!file.ok()) lines.emplace_back(Message(file.status()));
  for (size_t i = 0; file.ok() && i < file->tests.size(); ++i) {
    for (const TestFailure& failure : RunRuleTest(*file, file->tests[i])) {
      lines.push_back(failure.heading);
      lines.insert(lines.end(), failure.details.begin(), failure.details.end());
    }
  }
  std::string outcome;
  const std::string prefix = (folder.path() / "").string();
  for (const std::string& line : lines) {
    outcome += line.substr(line.starts_with(prefix) ? prefix.size() : 0) + "\n";
  }
  return outcome;
}

constexpr std::string_view kDownRule = R"(
groups:
  - name: g
    rules:
      - alert: Down
        expr: up == 0
        for: 2m
        annotations: {summary: "{{ $labels.job }} is down"}
)";

TEST(RuleTestsTest, AnAnomalyRuleLearnsFromTheInput) {
  EXPECT_THAT(OutcomeOfTests("groups: [{name: g, rules: [{alert: Odd, metric: x, anomaly: {}}]}]",
                             R"(
tests:
  - input_series: [{series: x, values: 5x59 50 5x298 500}]
    alert_rule_test:
      - {eval_time: 1h, alertname: Odd, exp_alerts: [{exp_labels: {severity: warning}}]}
      - {eval_time: 6h, alertname: Odd, exp_alerts: [{exp_labels: {severity: warning}}]}
)"),
              testing::AllOf(HasSubstr("at 1h"), HasSubstr("note: the rule is still learning"),
                             testing::Not(HasSubstr("at 6h"))));
}

TEST(RuleTestsTest, ExplainEachDifference) {
  EXPECT_EQ(OutcomeOfTests(kDownRule, R"(
tests:
  - name: outage
    input_series: [{series: 'up{job="a"}', values: 1 0x5}]
    alert_rule_test:
      - {eval_time: 2m59s, alertname: Down, exp_alerts: [{exp_labels: {job: a}}]}
      - {eval_time: 3m, alertname: Down, exp_alerts: [{exp_labels: {job: b}}]}
      - {eval_time: 4m, alertname: Down}
      - {eval_time: 4m, alertname: Dwon}
    promql_expr_test:
      - {expr: up, eval_time: 0m, exp_samples: [{labels: 'up{job="a"}', value: 2}, {labels: b}]}
      - {expr: 0.1 + 0.2, exp_samples: [{value: 0.3}]}
      - {expr: "up[1m]"}
      - {expr: 0 / 0, exp_samples: [{labels: "{}", value: .nan}]}
)"),
            R"(t.yml:9: no alerting rule is named "Dwon"; did you mean "Down"?
t.yml:6: test "outage": alert "Down" at 2m59s
missing: {alertname="Down", job="a"}
note: {alertname="Down", job="a"} is pending since 1m (must hold for 2m)
t.yml:7: test "outage": alert "Down" at 3m
differs: {alertname="Down", job="a"}
  label job:
    expected: "b"
         got: "a"
  annotation summary:
    expected: nothing
         got: "a is down"
t.yml:8: test "outage": alert "Down" at 4m
unexpected: {alertname="Down", job="a"} with annotations {summary="a is down"}
t.yml:11: test "outage": expr "up" at 0s
differs: up{job="a"}: expected 2, got 1
missing: b 0
t.yml:12: test "outage": expr "0.1 + 0.2" at 0s
differs: {}: expected 0.3, got 0.30000000000000004; fuzzy_compare would accept that
t.yml:13: test "outage": expr "up[1m]" at 0s
the result is a range vector, but must be an instant vector or a scalar
)");
}

TEST(RuleTestsTest, RunThresholdRulesWithLevelsWindowsAndContacts) {
  EXPECT_EQ(OutcomeOfTests(R"(
groups:
  - name: gpu
    workspace: team
    rules:
      - alert: Hot
        metric: temp
        statistic: max
        period: 1m
        levels:
          warning: {op: ">", threshold: 80, times: 3}
          critical: {op: ">", threshold: 90}
        notify: [gpu-team]
        effective: [{days: [fri], hours: "09:00-09:06"}]
)",
                           R"(
tests:
  - start_timestamp: 2026-03-06T09:00:00Z
    input_series: [{series: temp, values: 70 85 85 85 95x9}]
    alert_rule_test:
      - {eval_time: 2m, alertname: Hot}
      - {eval_time: 3m, alertname: Hot, exp_alerts: [{exp_labels: {severity: warning}}]}
      - {eval_time: 4m, alertname: Hot, exp_alerts: [{exp_labels: {severity: critical}}]}
      - {eval_time: 6m, alertname: Hot, exp_alerts: [{exp_labels: {severity: critical}}]}
)"),
            R"(t.yml:9: alert "Hot" at 6m
missing: {alertname="Hot", severity="critical"}
note: the rule is outside its hours at 2026-03-06T09:06:00Z
)");
}

TEST(RuleTestsTest, HaveNoOffsetOrGraceUnlessTheGroupSetsOne) {
  EXPECT_EQ(OutcomeOfTests(R"(
groups:
  - {name: late, query_offset: 2m, rules: [{alert: Late, expr: x > 0}]}
  - {name: reader, interval: 1h, rules: [{alert: Chained, expr: doubled > 0}]}
  - {name: writer, rules: [{record: doubled, expr: 2 * x}, {alert: Gone, expr: absent(y)}]}
)",
                           R"(
group_eval_order: [writer, reader]
fuzzy_compare: true
tests:
  - input_series: [{series: x, values: 0 1x9}]
    alert_rule_test:
      - {eval_time: 0m, alertname: Gone, exp_alerts: [{}]}
      - {eval_time: 1m, alertname: Chained, exp_alerts: [{}]}
      - {eval_time: 2m, alertname: Late}
      - {eval_time: 3m, alertname: Late, exp_alerts: [{}]}
    promql_expr_test: [{expr: 0.1 + 0.2, exp_samples: [{value: 0.3}]}]
)"),
            "");
}

TEST(RuleTestsTest, ReportBrokenRulesAndFiles) {
  const std::pair<const char*, const char*> kCases[] = {
      {"\ntests: [{input_series: [{series: up, values: 1 two}]}]",
       "t.yml:2: \"two\" is not a value"},
      {"\ntests: [{input_series: [{series: 'up{', values: 1}]}]", "parse error"},
      {"\ntests: [{alert_rule_test: [{eval_time: 1m}]}]", "alertname"},
      {"\ntests: [{alert_rule_tests: []}]", "alert_rule_test\""},
      {"\ntests: [{promql_expr_test: [{expr: up, eval_time: 9y}]}]", "raise evaluation_interval"},
      {"\ntests: [{start_timestamp: 90}]", "such as 1970-01-01T00:01:00Z"},
      {"\ngroup_eval_order: [g, g]", "listed twice"},
      {"\ngroups: []", "this is a rule file"},
      {"", "there are no tests"},
      {"\ntests: [{input_series: [{series: h, values: '{{cuont:1}}'}]}]", "cuont"},
      {"\ntests: [{promql_expr_test: [{expr: h, exp_samples: [{histogram: '1'}]}]}]", "t.yml:2: "},
  };
  for (const auto& [tests, cause] : kCases) {
    EXPECT_THAT(OutcomeOfTests(kDownRule, tests), HasSubstr(cause)) << tests;
  }
  EXPECT_THAT(OutcomeOfTests("groups: [{name: g, rules: [{record: r, expr: 'a + on() a'}]}]", R"(
tests:
  - input_series: [{series: 'a{i="1"}', values: 1 1}, {series: 'a{i="2"}', values: _ 1}]
    promql_expr_test: [{expr: a, eval_time: 5m}]
)"),
              StartsWith("r.yml:1: rule \"r\" fails at 1m\n"));
}

TEST(RuleTestsTest, ComparesNativeHistograms) {
  const auto outcome = [](std::string_view expected) {
    return OutcomeOfTests("groups: [{name: g, rules: [{record: r, expr: 2 * h}]}]",
                          R"(
tests:
  - input_series: [{series: h, values: '{{count:1 sum:1 buckets:[1]}}+{{count:1 buckets:[1]}}x2'}]
    promql_expr_test: [{expr: r, eval_time: 1m, exp_samples: [{labels: r, )" +
                              std::string(expected) + "}]}]");
  };
  EXPECT_EQ(outcome("histogram: '{{count:4 sum:2 buckets:[4 0]}}'"), "");
  EXPECT_EQ(outcome("histogram: '{{count:4 sum:2 buckets:[4] counter_reset_hint:not_reset}}'"), "");
  for (const char* wrong :
       {"value: .nan", "histogram: '{{count:4 sum:2 buckets:[0 4]}}'",
        "histogram: '{{count:4 sum:2 buckets:[4] counter_reset_hint:gauge}}'"}) {
    EXPECT_THAT(outcome(wrong), HasSubstr(", got {{count:4 sum:2")) << wrong;
  }
}

TEST(RuleFileCheckTest, ListsEveryBrokenRule) {
  const RuleFileReport report = CheckRuleFile(R"(kind: PrometheusRule
spec:
  groups:
    - name: a
      rules:
        - {alert: A, expr: "up =="}
        - {alert: Good, expr: up == 0}
        - {alert: B, expr: up, annotations: {a: "{{ $label }}"}}
    - name: b
      interval: soon
      rules: [{alert: C, expr: up, for: 5 minutes}]
)",
                                              "r.yml");
  EXPECT_THAT(report.errors, ElementsAre(StartsWith("r.yml:6: "), StartsWith("r.yml:8: "),
                                         StartsWith("r.yml:10: "), StartsWith("r.yml:11: ")));
}

TEST(RuleFileCheckTest, WarnsOfDuplicates) {
  const RuleFileReport report = CheckRuleFile(R"(groups:
  - {name: a, rules: [{record: r, expr: up}, {record: r, expr: up, labels: {a: b}}]}
  - {name: b, rules: [{record: r, expr: down}]}
  - {name: c, workspace: other, rules: [{record: r, expr: up}]}
)",
                                              "r.yml");
  EXPECT_EQ(report.rules, 4U);
  EXPECT_THAT(report.errors, ElementsAre());
  EXPECT_THAT(report.warnings,
              ElementsAre(StartsWith(
                  "r.yml:3: the rule \"r\" has the name and labels of the one at r.yml:2")));
}

}  // namespace
}  // namespace tocsin::rules
