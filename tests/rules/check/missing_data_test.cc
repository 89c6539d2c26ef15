// Tocsin's own trouble never ends an alert, and its grace period blinds no rule for long.

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "storage/histogram.h"
#include "tests/rules/alerting_rig.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr Millis kFeedStep = 10 * kSecond;

// Checks and samples come every ten seconds, and grace lasts two minutes.
class FedRig : public AlertingRig {
 public:
  explicit FedRig(std::string_view rules) : AlertingRig(2 * kMinute) {
    EXPECT_OK(Load(
        fmt::format("groups: [{{name: g, interval: 10s, notify: [team], rules: [{}]}}]", rules)));
  }

  // For each of two pods, `x` is `level`, and `c` rises by `level` a second. `spiky` is 100 once
  // in three samples while the level is high, and else 0. The native histogram `h` counts as `c`.
  void Feed(Millis duration, std::string_view pods = "ab") {
    for (const Millis end = clock.Now() + duration; clock.Now() < end; Run(kFeedStep)) {
      const Millis passed = clock.Now() - std::exchange(counted_until_, clock.Now());
      total_ += level * static_cast<double>(passed) / kSecond;
      if (refusing) alerting().NoteRefusedWrites(kDefaultWorkspace);
      for (const char pod : pods) {
        Write(fmt::format(R"(x{{pod="{}"}})", pod), level);
        Write(fmt::format(R"(c{{pod="{}"}})", pod), total_);
        Histogram histogram = {.count = total_, .positive = {{{0, 1}}, {total_}}};
        source.Add(kDefaultWorkspace, {{{kMetricNameLabel, "h"}, {"pod", {&pod, 1}}},
                                       {clock.Now(), 0},
                                       std::make_shared<Histogram>(std::move(histogram))});
        Write(fmt::format(R"(spiky{{pod="{}"}})", pod),
              clock.Now() / kFeedStep % 3 == 0 ? level : 0);
      }
    }
  }

  double level = 100;
  bool refusing = false;

 private:
  double total_ = 0;
  Millis counted_until_ = kStart;
};

TEST(MissingDataTest, EitherSideOfOrShowsTheRecoveryThoughOnlyOneHasAName) {
  for (const char* measure : {"x > 80 or y + 0", "x + 0 > 80 or y"}) {
    SCOPED_TRACE(measure);
    AlertingRig rig;
    ASSERT_OK(
        rig.LoadRules(fmt::format("{{alert: A, expr: '({}) > 50', on_no_data: keep}}", measure)));
    EXPECT_EQ(rig.Play("90,7 10,7"), "w-");
    EXPECT_EQ(rig.Told(), "0:warning=90 1:recovered=7");
  }
}

TEST(MissingDataTest, NoInterruptionEndsOrLowersAnyKindOfAlert) {
  const auto threshold = [](std::string_view statistic, int limit, std::string_view metric = "x") {
    return fmt::format(
        "{{alert: A, metric: {}, statistic: {}, period: 1m, op: '>', threshold: {}}}", metric,
        statistic, limit);
  };
  const std::vector<std::string> rules = {
      threshold("avg", 90),
      threshold("min", 90),
      threshold("last", 90),
      threshold("p50", 90),
      threshold("sum", 550),
      threshold("max", 90, "spiky"),
      threshold("rate", 90, "c"),
      threshold("increase", 5500, "c"),
      threshold("count", 5500, "h"),
      threshold("rate", 90, "h_count"),
      "{record: r, expr: 'sum(increase(h[1m]))'}, {alert: A, expr: 'histogram_count(r) > 11000'}",
      "{alert: A, expr: 'count_over_time((x > 90)[1m:10s]) > 5'}",
      "{alert: A, expr: 'count_over_time(x[1m]) * x > 550'}",
      "{alert: A, expr: 'sum(x) > 150'}",
      "{alert: A, expr: 'c - c offset 1m > 5500'}",
      "{alert: A, expr: 'max_over_time(spiky[30s]) > 90'}",
      "{alert: A, expr: 'sum(rate(c[1m])) > 180 and sum(x)'}",
      "{alert: A, expr: '(sum(rate(c[1m])) or vector(0)) > 180'}",
      "{alert: A, expr: 'sum_over_time(x[4m]) > 2350', for: 30s, keep_firing_for: 10s}",
      std::string("{alert: A, metric: x, statistic: sum, op: '>', levels: ") +
          "{warning: {threshold: 150}, critical: {threshold: 550, times: 2}}}",
      std::string("{record: r, expr: 'sum(increase(c[1m]))'}, {record: s, expr: r / 2}, ") +
          "{alert: A, expr: s > 5500}",
      "{record: r, expr: x}, {alert: A, expr: 'sum_over_time(r[1m]) > 550'}",
  };
  const std::pair<const char*, std::function<void(FedRig&)>> troubles[] = {
      {"a short stall", [](FedRig& rig) { rig.clock.Advance(20 * kSecond); }},
      {"a long stall, after which one sender is slow",
       [](FedRig& rig) {
         rig.clock.Advance(10 * kMinute);
         rig.Feed(20 * kSecond, "");
         rig.Feed(kMinute, "a");
       }},
      {"a restart, and a reload",
       [](FedRig& rig) {
         rig.Stop();
         rig.clock.Advance(kHour);
         rig.Restart();
         rig.Feed(20 * kSecond, "a");
         ASSERT_OK(rig.alerting().Apply(*rig.alerting().config()));
       }},
      {"writes that are refused for longer than any grace",
       [](FedRig& rig) {
         rig.refusing = true;
         rig.Feed(8 * kMinute, "a");
         rig.refusing = false;
       }},
      {"a discovery that is down after a restart",
       [](FedRig& rig) {
         rig.Restart();
         rig.lacks_targets = true;
         rig.Feed(7 * kMinute, "");
         rig.lacks_targets = false;
       }},
  };
  for (const std::string& rule : rules) {
    for (const auto& [name, trouble] : troubles) {
      SCOPED_TRACE(rule + ", with " + name);
      FedRig rig(rule);
      rig.Feed(5 * kMinute);
      ASSERT_NE(rig.Told(), "");
      const std::string before = rig.Events();
      trouble(rig);
      rig.Feed(4 * kMinute);
      const std::string during = rig.Events().substr(before.size());
      EXPECT_THAT(during, Not(testing::ContainsRegex("resolved|level_changed|failed")));
      rig.level = 0;
      rig.Feed(70 * kSecond);
      EXPECT_THAT(rig.Events(), HasSubstr("resolved(recovered)"));
    }
  }
}

TEST(MissingDataTest, ARealRecoveryInGraceIsToldWithinThePeriod) {
  const std::pair<const char*, Millis> cases[] = {{"x > 90", kFeedStep},
                                                  {"sum(x) > 150", kFeedStep},
                                                  {"max_over_time(x[30s]) > 90", 40 * kSecond},
                                                  {"sum_over_time(x[30s]) > 250", 30 * kSecond},
                                                  {"rate(c[30s]) > 90", 20 * kSecond}};
  for (const auto& [expr, within] : cases) {
    FedRig rig(fmt::format("{{alert: A, expr: '{}'}}", expr));
    rig.Feed(3 * kMinute);
    rig.clock.Advance(10 * kMinute);
    rig.level = 0;
    rig.Feed(within);
    EXPECT_THAT(rig.Told(), HasSubstr("13:recovered")) << expr;
  }
}

TEST(MissingDataTest, AGapRaisesNothingButTheDataAfterItDoes) {
  const std::pair<const char*, bool> cases[] = {
      {"count_over_time(x[1m]) < 4", false}, {"increase(c[1m]) < 30", false},
      {"changes(c[1m]) == 0", false},        {"count(x) < 2", false},
      {"avg_over_time(x[5m]) > 90", true},   {"max(x) > 90", true}};
  for (const auto& [expr, fires] : cases) {
    FedRig rig(fmt::format("{{alert: A, expr: '{}'}}", expr));
    rig.level = 1;
    rig.Feed(4 * kMinute);
    rig.Told();
    rig.clock.Advance(10 * kMinute);
    rig.level = 100;
    rig.Feed(kFeedStep, "a");
    EXPECT_EQ(rig.Told().empty(), !fires) << expr;
  }
}

TEST(MissingDataTest, APendingAlertKeepsItsTimeAndItsCount) {
  for (const char* wait : {"for: 3m", "times: 14"}) {
    FedRig rig(fmt::format("{{alert: A, expr: 'sum_over_time(x[30s]) > 250', {}}}", wait));
    rig.Feed(2 * kMinute, "a");
    rig.clock.Advance(2 * kMinute);
    rig.Feed(kMinute, "a");
    EXPECT_EQ(rig.Told(), "4:warning=300") << wait;
  }
}

TEST(MissingDataTest, BlipsInGraceDoNotAddUpToFor) {
  FedRig rig("{alert: A, expr: 'x > 90 and c', for: 1m}");
  for (const double level : {100, 0, 0, 0, 0, 0, 0, 100, 0}) {
    rig.level = level;
    rig.Feed(kFeedStep);
  }
  EXPECT_EQ(rig.Told(), "");

  // But samples that are missing do not start it anew.
  rig.level = 100;
  rig.Feed(30 * kSecond, "a");
  rig.clock.Advance(10 * kMinute);
  rig.Feed(20 * kSecond, "");
  rig.Feed(kFeedStep, "a");
  EXPECT_NE(rig.Told(), "");
}

TEST(MissingDataTest, ASeriesThatReallyStopsEndsItsAlert) {
  FedRig stalled("{alert: A, metric: x, op: '>', threshold: 90}");
  stalled.Feed(3 * kMinute, "a");
  stalled.clock.Advance(2 * kMinute);
  stalled.Feed(3 * kMinute, "");
  EXPECT_EQ(stalled.Told(), "0:warning=100 7:data_stopped=100");

  // Its sender says so, while another's writes are refused.
  FedRig refused("{alert: A, expr: x > 90}");
  refused.refusing = true;
  refused.Feed(7 * kMinute, "a");
  refused.Write(R"(x{pod="a"})", StaleMarker());
  refused.Feed(kMinute, "");
  EXPECT_EQ(refused.Told(), "0:warning=100 7:data_stopped=100");
}

TEST(MissingDataTest, ARecordingRuleThatFailsEndsNoAlertOnItsSeries) {
  for (const char* expr : {"r > 90", "(sum(r) or vector(0)) > 90"}) {
    AlertingRig rig;
    ASSERT_OK(rig.LoadRules(fmt::format(
        R"({{record: r, expr: 'abs({{__name__=~"x|y"}})'}}, {{alert: A, expr: '{}'}})", expr)));
    rig.Play("95 95,1 95,1 95,1 95,1 95,1 95,1 95,1 70,_");
    EXPECT_EQ(rig.Told(), "0:warning=95 8:recovered=70") << expr;
  }
}

TEST(MissingDataTest, TheHoleThatAFailingRecordingRuleLeftEndsNoAlert) {
  AlertingRig rig;
  ASSERT_OK(rig.LoadRules(R"({record: r, expr: 'abs({__name__=~"x|y"})'},
                             {alert: A, expr: 'sum_over_time(r[3m]) > 250'})"));
  rig.Play("95 95 95 95,1 95,1 95,1 95,_ 95 95 95 95 0");
  EXPECT_EQ(rig.Told(), "2:warning=285 11:recovered=190");
}

TEST(MissingDataTest, ARecordingRuleWithNewLabelsEndsNoAlertOnItsRange) {
  const auto rules = [](int version) {
    return fmt::format(
        "{{record: r, expr: x, labels: {{version: v{}}}}}, "
        "{{alert: A, expr: 'max(sum_over_time(r[3m])) > 250'}}",
        version);
  };
  AlertingRig rig;
  ASSERT_OK(rig.LoadRules(rules(1)));
  rig.Play("95 95 95");
  ASSERT_OK(rig.LoadRules(rules(2)));
  rig.Play("95 95 95 95 0");
  EXPECT_EQ(rig.Told(), "2:warning=285 7:recovered=190");
}

TEST(GraceTest, RefusedWritesStartItOnlyInTheirWorkspace) {
  AlertingRig rig(2 * kMinute);
  ASSERT_OK(
      rig.Load("groups: [{name: g, notify: [team], rules: [{alert: A, expr: absent(x)}, "
               "{alert: B, expr: absent(x), scope: [default, other]}]}]"));
  rig.Play("1 1 1");
  rig.Write("x", 1, 0, "other");
  rig.Play("1");
  rig.Told();
  rig.alerting().NoteRefusedWrites("other");
  rig.Write("x", StaleMarker(), 0, "other");
  const std::vector<Notice>& notices = rig.notices;
  const size_t before = notices.size();
  EXPECT_EQ(rig.Play("_"), "w");
  EXPECT_EQ(rig.Told(), "4:warning=1 4:warning=1");
  for (size_t i = before; i < notices.size(); ++i) {
    EXPECT_NE(notices[i].alerts.at(0).labels.Get("workspace"), "other");
  }
}

TEST(GraceTest, RefusedWritesKeepItGoingForThreeTimesItsLengthAtMost) {
  const std::pair<const char*, const char*> cases[] = {
      {"refused _ refused _ refused _ refused _ refused _ refused _ refused _ refused _",
       "------ww"},
      // Each comes just as the grace period before it ends.
      {"refused _ _ refused _ _ refused _ _ refused _ _", "------ww"},
      // After a pause it is given again.
      {"refused 1 refused 1 refused 1 refused 1 refused 1 refused 1 1 1 1 refused _ _ _",
       "-----------w"}};
  for (const auto& [script, states] : cases) {
    AlertingRig rig(2 * kMinute);
    ASSERT_OK(rig.LoadRules("{alert: A, expr: absent(x)}"));
    rig.Play("1 1 1");
    EXPECT_EQ(rig.Play(script), states) << script;
  }
}

TEST(GraceTest, RepeatedShortStallsDoNotKeepItGoingForEver) {
  FedRig rig("{alert: A, expr: absent(z)}");
  for (int stall = 0; stall < 7; ++stall) {
    rig.Feed(50 * kSecond);
    rig.clock.Advance(10 * kSecond);
  }
  EXPECT_EQ(rig.Told(), "6:warning=1");
}

TEST(CheckProblemsTest, RefusedWritesAndRefusedOutputShowOnlyWhileTheyLast) {
  FedRig rig("{alert: A, expr: x > 90}");
  const auto codes = [&](std::string_view workspace) {
    std::string all;
    for (const Problem& problem : rig.alerting().Problems(workspace)) all += problem.code + " ";
    return all;
  };
  rig.write_status = Unavailable("the disk is full");
  rig.Feed(kMinute);
  EXPECT_EQ(codes(kDefaultWorkspace), "writes_deferred rule_output_refused ");
  EXPECT_EQ(codes("other"), "");
  rig.write_status = absl::OkStatus();
  rig.Feed(70 * kSecond);
  EXPECT_EQ(codes(kDefaultWorkspace), "");
}

TEST(HeartbeatConditionTest, SomeRuleThatReadsSeriesMustWork) {
  const std::string failing = R"({alert: A, expr: '-{__name__=~"x|y"}'})";
  const std::pair<std::string, bool> cases[] = {
      {"", true},
      {failing, false},
      {failing + ", {alert: B, expr: x > 90}", true},
      {failing + ", {record: r, expr: x}", false},
      {R"({record: r, expr: '-{__name__=~"x|y"}'}, {alert: B, expr: r > 90})", false},
      {failing + ", {alert: Watchdog, expr: vector(1)}", false},
      {failing + ", {alert: B, expr: x > 90, disabled: true}", false},
      {failing + ", {alert: B, expr: x > 90, effective: [{days: [sun]}]}", false}};
  for (const auto& [rules, works] : cases) {
    SCOPED_TRACE(rules);
    AlertingRig rig;
    ASSERT_OK(rig.LoadRules(rules));
    rig.Write("x", 1);
    rig.Write("y", 1);
    rig.Run();
    EXPECT_EQ(rig.alerting().RulesWork(), works);
    rig.Restart();
    EXPECT_EQ(rig.alerting().RulesWork(), works);
    rig.Write("y", StaleMarker());
    rig.Run();
    EXPECT_TRUE(rig.alerting().RulesWork());
  }
}

}  // namespace
}  // namespace tocsin::rules
