#include "rules/insight/rule_health.h"

#include "base/strings.h"
#include "tests/rules/alerting_rig.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

std::string ProblemCodes(AlertingRig& rig) {
  const std::vector<RuleHealth> report = CheckRuleHealth(rig.alerting(), "default", "", {}).value();
  std::vector<std::string> codes;
  for (const Finding& problem : report.at(0).problems) codes.push_back(problem.code);
  return Join(codes, " ");
}

TEST(RuleHealthTest, FlagsWhatWouldKeepARuleFromItsJob) {
  const struct {
    const char* rule;
    const char* values;
    const char* problems;
  } kCases[] = {
      {"expr: x > 80, notify: [team]", "50 90 50", ""},
      {"expr: x > 80 and x < 90, notify: [team]", "50", ""},
      {"expr: absent(gone), notify: [team]", "50", ""},
      {"expr: z > 80, disabled: true", "50", ""},
      {"expr: z > 80, notify: [team]", "50", "no_such_metric"},
      {R"(metric: 'x{pod="a"}', levels: {info: {op: '>', threshold: 1}}, notify: [team])", "50",
       "no_such_label"},
      {R"(expr: '{__name__=~"x|y"} * 2 > 0', notify: [team])", "1,1", "rule_fails"},
      {"expr: x > 80, notify: [team]", "90 0 90 0 90 0", ""},
      {"expr: x > 80, notify: [team]", "90 0 90 0 90 0 90", "flaps"},
      {"expr: 'rate(x[30s]) > 5', notify: [team]", "1 2 3", "no_result"},
      {"expr: (x > 99) > 80, notify: [team]", "50", ""},
      {"expr: x > 80", "50", "reaches_no_one"},
  };
  for (const auto& c : kCases) {
    AlertingRig rig;
    ASSERT_OK(rig.Load(fmt::format("groups: [{{name: g, rules: [{{alert: A, {}}}]}}]", c.rule)));
    rig.Play(c.values);
    EXPECT_EQ(ProblemCodes(rig), c.problems) << c.rule << " on " << c.values;
  }
}

TEST(RuleHealthTest, APackIsFlaggedOnceIfItHasNoSourceAndItsRulesOnlyWhenAskedAbout) {
  AlertingRig rig;
  ASSERT_OK(rig.Load("groups: []", "packs: [{name: inference, notify: [team]}]"));
  const auto unhealthy = [&] {
    const std::vector<RuleHealth> all = CheckRuleHealth(rig.alerting(), "default", "", {}).value();
    return std::ranges::count_if(all, [](const RuleHealth& one) { return !one.problems.empty(); });
  };
  EXPECT_EQ(unhealthy(), 1);
  for (const char* series :
       {"vllm:num_requests_running", "vllm:generation_tokens_total", "tgi_request_duration_bucket"})
    rig.Write(series, 1);
  rig.Run();
  const auto problems = [&](std::string_view rule) {
    return CheckRuleHealth(rig.alerting(), "default", rule, {}).value().at(0).problems.size();
  };
  EXPECT_EQ(unhealthy(), 0);
  EXPECT_EQ(problems("InferenceStalled"), 0U);
  EXPECT_EQ(problems("model:kv_cache_hit_percent"), 0U);
  // Nothing is recorded for it yet, but the source is there.
  EXPECT_EQ(problems("InferenceLatencyHigh"), 0U);
  EXPECT_EQ(problems("InferencePodTokensSlow"), 3U);  // its buckets, its sum, or a native one
  EXPECT_THAT(CheckRuleHealth(rig.alerting(), "default", "InferenceFirstTokenSlow", {})
                  ->at(0)
                  .problems.at(0)
                  .text,
              testing::HasSubstr("time_to_first_token_seconds_bucket"));
}

TEST(RuleHealthTest, ASlowStartMissesNoCheck) {
  AlertingRig rig;
  ASSERT_OK(rig.LoadRules("{alert: A, expr: vector(1) > 2}"));
  rig.clock.Advance(3 * kMinute);
  rig.Run();
  EXPECT_EQ(ProblemCodes(rig), "");
}

TEST(RuleHealthTest, FlagsMissedChecksForAnHour) {
  AlertingRig rig;
  ASSERT_OK(rig.LoadRules("{alert: A, expr: vector(1) > 2}"));
  rig.Run();
  rig.clock.Advance(3 * kMinute);
  rig.Run();
  EXPECT_EQ(ProblemCodes(rig), "runs_late");
  rig.Run(kHour);
  EXPECT_EQ(ProblemCodes(rig), "");
}

TEST(RuleHealthTest, FlagsSamplesThatArriveLaterThanTheQueryOffset) {
  for (const auto& [offset, problems] : {std::pair("15s", "samples_late"), std::pair("1m", "")}) {
    AlertingRig rig;
    ASSERT_OK(
        rig.Load(fmt::format("groups: [{{name: g, query_offset: {}, rules: [{{alert: A, expr: x > "
                             "80, notify: [team]}}]}}]",
                             offset)));
    for (int scrape = 0; scrape < 20; ++scrape) {
      rig.Write("x", 1, /*age=*/45 * kSecond);
      rig.Run(15 * kSecond);
    }
    EXPECT_EQ(ProblemCodes(rig), problems);
  }
}

}  // namespace
}  // namespace tocsin::rules
