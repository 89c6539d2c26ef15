#include <absl/synchronization/notification.h>
#include <absl/time/clock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <string>
#include <thread>

#include "rules/alerting.h"
#include "rules/model/rule_loader.h"
#include "storage/memory_source.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

// The query of the rule `Stuck` ends only by being cancelled.
class StuckObserver final : public Observer {
 public:
  absl::StatusOr<MeasuredSeries> MeasurePast(const Rule& /*rule*/,
                                             const query::Request& /*request*/) override {
    return MeasuredSeries();
  }
  bool past_may_change() const override { return false; }

  absl::StatusOr<std::vector<std::string>> Observe(const Rule& rule, const query::Request& request,
                                                   const GraceTest& /*in_grace*/,
                                                   Observations& observations) override {
    if (rule.name == "Stuck") {
      stuck.Notify();
      while (!request.read.cancelled()) std::this_thread::yield();
      return Cancelled("stopping");
    }
    if (rule.name == "Slow") {
      ++slow;
      while (!request.read.cancelled()) absl::SleepFor(absl::Milliseconds(5));
      return Cancelled("stopping");
    }
    observations.Reset(1);
    if (rule.name == "Fires") {
      observations.Add(series_)[0] = 1;
      return std::vector<std::string>();
    }
    (request.timing.start < kMinute ? first : second).Notify();
    return std::vector<std::string>();
  }

  absl::Notification stuck, first, second;
  std::atomic<int> slow = 0;

 private:
  const Labels series_;
};

class CheckThreadsTest : public testing::Test {
 protected:
  absl::Status Start(std::string_view rule_file) {
    AlertingConfig config;
    config.query_offset = 0;
    ASSIGN_OR_RETURN(config.groups, ParseRuleFile(rule_file, "f.yml", config.warnings));
    AlertingOptions options;
    options.spread = false;
    ASSIGN_OR_RETURN(
        alerting_, Alerting::Open({clock_, *state_, source_, engine_, nullptr, nullptr, &observer_},
                                  options, config));
    alerting_->Start();
    observer_.stuck.WaitForNotification();
    return absl::OkStatus();
  }

  ManualClock clock_;
  const std::unique_ptr<KeyValueStore> state_ = NewMemoryKeyValueStore();
  const MemorySource source_;
  const query::Engine engine_;
  StuckObserver observer_;
  std::unique_ptr<Alerting> alerting_;
};

TEST_F(CheckThreadsTest, AStuckGroupHoldsUpNeitherAnotherNorAReloadNorStopping) {
  ASSERT_OK(
      Start("groups: [{name: a, rules: [{alert: Stuck, expr: x}]},"
            " {name: b, rules: [{alert: Fine, expr: x}]}]"));
  observer_.first.WaitForNotification();
  while (!alerting_->Groups(kDefaultWorkspace).at(1).status.last_check) std::this_thread::yield();
  ASSERT_OK(alerting_->Apply(*alerting_->config()));
  clock_.Advance(kMinute);
  observer_.second.WaitForNotification();
  alerting_->Stop();

  const std::vector<GroupSnapshot> groups = alerting_->Groups(kDefaultWorkspace);
  EXPECT_EQ(groups.at(0).status.missed_checks, 1);
  EXPECT_EQ(groups.at(0).rules.at(0).status.error, "");
  EXPECT_EQ(groups.at(1).status.missed_checks, 0);
}

TEST_F(CheckThreadsTest, AStuckRuleHoldsUpNoEarlierAlertOfItsGroup) {
  ASSERT_OK(
      Start("groups: [{name: a, rules: [{alert: Fires, expr: x}, {alert: Stuck, expr: x}]}]"));
  EXPECT_EQ(alerting_->Stats().dispatch.firing, 0);
  clock_.Advance(kSecond);
  while (alerting_->Stats().dispatch.firing == 0) std::this_thread::yield();
  EXPECT_FALSE(alerting_->Groups(kDefaultWorkspace).at(0).status.last_check.has_value());
}

TEST_F(CheckThreadsTest, TheSlowGroupsOfSomeWorkspacesHoldUpNoOther) {
  std::string groups = "groups:\n- {name: stuck, rules: [{alert: Stuck, expr: x}]}\n";
  for (int i = 0; i < 40; ++i) {
    groups += fmt::format("- {{name: g{}, workspace: w{}, rules: [{{alert: Slow, expr: x}}]}}\n", i,
                          i % 3);
  }
  ASSERT_OK(Start(groups + "- {name: g, workspace: calm, rules: [{alert: Fine, expr: x}]}"));
  observer_.first.WaitForNotification();
  while (observer_.slow < 3 * AlertingOptions().threads) std::this_thread::yield();
  while (!alerting_->Groups("calm").at(0).status.last_check) std::this_thread::yield();
  clock_.Advance(kMinute + kSecond);
  observer_.second.WaitForNotification();
  EXPECT_EQ(observer_.slow, 3 * AlertingOptions().threads);

  while (alerting_->Groups("calm").at(0).status.due_since) std::this_thread::yield();
  EXPECT_TRUE(alerting_->Problems("calm").empty());
  const std::vector<Problem> late = alerting_->Problems("w1");
  ASSERT_EQ(late.size(), 13);
  EXPECT_EQ(late.back().code, "checks_late");
  EXPECT_TRUE(alerting_->RulesWork());
}

TEST_F(CheckThreadsTest, NoRuleWorksWhileEveryCheckHangs) {
  ASSERT_OK(Start("groups: [{name: a, rules: [{alert: Stuck, expr: x}]}]"));
  EXPECT_TRUE(alerting_->RulesWork());
  clock_.Advance(kMinute + kSecond);
  EXPECT_FALSE(alerting_->RulesWork());
}

}  // namespace
}  // namespace tocsin::rules
