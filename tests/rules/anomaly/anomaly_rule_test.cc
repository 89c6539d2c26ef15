// Anomaly rules from the rule file to the notice, on made-up series.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "base/strings.h"
#include "rules/check/baseline.h"
#include "rules/insight/backtest.h"
#include "rules/insight/bands.h"
#include "rules/insight/why.h"
#include "tests/rules/alerting_rig.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

using testing::HasSubstr;

class AnomalyRuleTest : public testing::Test {
 protected:
  static std::string RuleWith(std::string_view keys) {
    return fmt::format("{{alert: Odd, metric: x, statistic: last, {}}}", keys);
  }

  // From 98 to 102, every ten minutes up to now.
  void WritePast(Millis length, std::string_view series = "x", double offset = 0) {
    for (Millis age = length; age > 0; age -= 10 * kMinute) {
      rig_.Write(series, offset + 98 + static_cast<double>(age / (10 * kMinute) % 5), age);
    }
  }

  Explanation Why(std::vector<Matcher> matchers = {}) {
    return Explain(rig_.alerting(), {.rule = "Odd", .matchers = std::move(matchers)}).value();
  }

  // "firing 3, resolved 9", by minute.
  std::string Backtested() {
    const BacktestRequest request = {rig_.alerting().config()->groups[0], AlertingRig::kStart,
                                     rig_.clock.Now() - 1};
    const v1::BacktestResponse result = Backtest(rig_.alerting(), request).value();
    std::vector<std::string> events;
    for (const auto& one : result.intervals()) {
      events.push_back(fmt::format("{}:warning={}",
                                   (one.start_ms() - AlertingRig::kStart) / kMinute, one.value()));
      if (one.has_end_ms()) {
        events.push_back(fmt::format("{}:{}=100", (one.end_ms() - AlertingRig::kStart) / kMinute,
                                     one.ended_by()));
      }
    }
    return Join(events, " ");
  }

  AlertingRig rig_;
};

TEST_F(AnomalyRuleTest, TheNoticeAndWhyGiveTheBandAndTheDistance) {
  WritePast(2 * kDay);
  ASSERT_OK(rig_.LoadRules(RuleWith("anomaly: {}")));
  EXPECT_EQ(rig_.Play("101 150"), "-w");
  const Labels& annotations = rig_.notices.at(0).alerts.at(0).annotations;
  EXPECT_EQ(annotations.Get("anomaly"), "47.7 above the expected 97.7 to 102.3");
  EXPECT_EQ(annotations.Get("summary"),
            "last of x over 1m is 150, 47.7 above the expected 97.7 to 102.3");
  EXPECT_THAT(Why().summary, HasSubstr("is 150, 47.7 above the expected 97.7 to 102.3."));

  // It ends after six calm periods.
  EXPECT_EQ(rig_.Play("100 100 100 100 100 100 100"), "wwwwww-");
  EXPECT_EQ(rig_.notices.back().alerts.at(0).annotations.Get("anomaly"),
            "within the expected 97.7 to 102.3");
  EXPECT_EQ(Why().alerts.at(0).findings.back().code, "inside_band");
}

TEST_F(AnomalyRuleTest, HonoursItsKeys) {
  WritePast(2 * kDay);
  const std::pair<const char*, const char*> cases[] = {
      {"anomaly: {}", "ww-w"},
      {"anomaly: {direction: above}", "w--w"},
      {"anomaly: {direction: Below}", "-w--"},
      {"anomaly: {sensitivity: low}", "ww--"},
      {"anomaly: {sensitivity: high}", "wwww"},
      {"anomaly: {}, times: 2, labels: {severity: critical}", "pc-p"},
  };
  for (const auto& [keys, states] : cases) {
    ASSERT_OK(rig_.Load("groups: []"));
    ASSERT_OK(rig_.LoadRules(RuleWith(fmt::format("keep_firing_for: 0s, {}", keys))));
    EXPECT_EQ(rig_.Play("150 50 102.25 102.5"), states) << keys;
  }
}

TEST_F(AnomalyRuleTest, RefusesWithTheCause) {
  const std::pair<std::string, const char*> cases[] = {
      {RuleWith("anomaly: "), "takes {} for the defaults"},
      {RuleWith("anomaly: true"), "takes {} for the defaults"},
      {RuleWith("anomaly: {sensitivty: low}"), R"(did you mean "sensitivity")"},
      {RuleWith("anomaly: {direction: up}"), "above"},
      {RuleWith("anomaly: {}, threshold: 3"), R"("threshold" cannot stand beside "anomaly")"},
      {RuleWith("anomaly: {}, levels: {info: {}}"), R"("levels" cannot stand beside "anomaly")"},
      {"{alert: A, expr: x, anomaly: {}}", "recording rule"},
      {"{alert: A, anomaly: {}}", "metric"},
  };
  for (const auto& [rule, cause] : cases) EXPECT_THAT(rig_.LoadRules(rule), FailsWith(cause));
}

TEST_F(AnomalyRuleTest, SaysThatItIsLearningUntilAPastIsWritten) {
  ASSERT_OK(rig_.LoadRules(RuleWith("anomaly: {}, on_no_data: alert")));
  EXPECT_EQ(rig_.Play("100 900"), "--");
  EXPECT_EQ(rig_.FirstRule().status.learning, 1);
  EXPECT_EQ(Why().alerts.at(0).findings.at(0).code, "learning");

  for (Millis age = 8 * kHour; age > 2 * kMinute; age -= kMinute) rig_.Write("x", 100, age);
  EXPECT_EQ(rig_.Play("900"), "w");
  EXPECT_EQ(rig_.FirstRule().status.learning, 0);
}

TEST_F(AnomalyRuleTest, ABacktestEqualsLiveChecksAcrossRestartsAndReloads) {
  WritePast(kDay);
  const std::string rule = RuleWith("anomaly: {}");
  ASSERT_OK(rig_.LoadRules(rule));
  // The later spikes are judged by bands that the earlier ones have widened.
  for (int minute = 0; minute < 270; ++minute) {
    if (minute == 22 || minute == 200) rig_.Restart();
    if (minute == 130) {
      ASSERT_OK(rig_.LoadRules(rule + ", {alert: Other, expr: y > 1}"));
    }
    rig_.Write("x", minute % 70 == 20 ? 110 : minute == 250 ? 130 : 100);
    rig_.Run();
  }
  const std::string told = rig_.Told();
  EXPECT_EQ(told,
            "20:warning=110 27:recovered=100 90:warning=110 97:recovered=100 160:warning=110 "
            "167:recovered=100 250:warning=130 257:recovered=100");
  EXPECT_EQ(Backtested(), told);
}

TEST_F(AnomalyRuleTest, ABacktestEqualsLiveChecksOfARecordedSeries) {
  WritePast(kDay, "y");
  WritePast(kDay);
  ASSERT_OK(rig_.LoadRules("{record: x, expr: y}, " + RuleWith("anomaly: {}")));
  for (int minute = 0; minute < 220; ++minute) {
    rig_.Write("y", minute == 20 || minute == 200 ? 110 : 100);
    rig_.Run();
  }
  EXPECT_EQ(rig_.Told(), "20:warning=110 27:recovered=100");
  EXPECT_EQ(Backtested(), "20:warning=110 27:recovered=100");
}

TEST_F(AnomalyRuleTest, ACounterThatIsResetIsNoAnomaly) {
  double total = 0;
  for (Millis age = 8 * kHour; age > 0; age -= kMinute) {
    rig_.Write("x", total = age % (3 * kHour) == 0 ? 0 : total + 60, age);
  }
  ASSERT_OK(rig_.LoadRules("{alert: Odd, metric: x, statistic: rate, period: 5m, anomaly: {}}"));
  EXPECT_EQ(rig_.Play(fmt::format("{} 30 90 150 210 9000", total + 60)), "-----w");
}

TEST_F(AnomalyRuleTest, ACounterIsJudgedByItsRateUnlessTheRuleSaysOtherwise) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {R"(metric: 'x_total{a="b"}', anomaly: {})", "rate("},
      {"metric: x_total, statistic: avg, anomaly: {}", "avg_over_time("},
      {R"(metric: 'x{a="b_total"}', anomaly: {})", "avg_over_time("},
      {"metric: x_total, op: '>', threshold: 1", "avg_over_time("},
  };
  for (const auto& [keys, function] : kCases) {
    ASSERT_OK(rig_.LoadRules(fmt::format("{{alert: Odd, {}}}", keys)));
    EXPECT_THAT(rig_.FirstRule().rule->query, HasSubstr(function)) << keys;
  }
}

TEST_F(AnomalyRuleTest, EachSeriesHasItsOwnBandInAChartAndInWhy) {
  WritePast(2 * kDay, R"(x{pod="a.1"})");
  WritePast(2 * kDay, R"(x{pod="b"})", 100);
  ASSERT_OK(rig_.LoadRules(RuleWith("anomaly: {}")));
  rig_.Write(R"(x{pod="a.1"})", 200);
  rig_.Write(R"(x{pod="b"})", 200);
  rig_.Run();
  EXPECT_EQ(rig_.Told(), "0:warning=200");
  EXPECT_THAT(Why({Matcher::Equal("pod", "b")}).summary,
              HasSubstr("within the expected 197.7 to 202.3"));

  const Millis now = rig_.clock.Now();
  BandsRequest request = {rig_.alerting().config()->groups[0], {}, now - 3 * kDay, now};
  ASSERT_OK_AND_ASSIGN(const v1::GetBandsResponse bands, BandsOver(rig_.alerting(), request));
  ASSERT_EQ(bands.series_size(), 2);
  const v1::GetBandsResponse::Series& first = bands.series(0);
  const int last = first.values_size() - 1;
  EXPECT_EQ(bands.start_ms() + last * bands.step_ms(), now);
  EXPECT_LE(first.values_size(), BandsRequest::kMaxSteps);
  EXPECT_EQ(first.labels().at("pod"), "a.1");
  EXPECT_EQ(first.values(last), 200);
  EXPECT_DOUBLE_EQ(first.upper(last), rig_.FirstRule().alerts.at(0).band.upper);
  EXPECT_TRUE(std::isnan(first.upper(0)));

  request.matchers = {Matcher::Equal("pod", "b")};
  EXPECT_EQ(BandsOver(rig_.alerting(), request).value().series_size(), 1);
  request.start = now - 100 * kDay;
  EXPECT_THAT(BandsOver(rig_.alerting(), request), FailsWith("the limit is"));
}

TEST_F(AnomalyRuleTest, ReadingThePastInPiecesGivesTheSameBand) {
  WritePast(2 * kDay);
  ASSERT_OK(rig_.LoadRules(RuleWith("anomaly: {}")));
  rig_.Play("150");
  const RuleSnapshot live = rig_.FirstRule();
  const query::Engine engine;
  RuleQuerier querier(engine, rig_.source, nullptr);
  const query::Request request = {.timing = query::Timing::Instant(AlertingRig::kStart)};
  Baseline baseline;
  int pauses = 0;
  while (!baseline.CatchUp(*live.rule, request, kMinute, querier, [] { return true; }).value()) {
    ++pauses;
  }
  EXPECT_GT(pauses, 2);
  const AlertState& alert = live.alerts.at(0);
  EXPECT_EQ(baseline.BandOf(*live.rule, alert.series, 150).upper, alert.band.upper);
}

}  // namespace
}  // namespace tocsin::rules
