#include <absl/synchronization/notification.h>
#include <gtest/gtest.h>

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
  absl::StatusOr<std::vector<std::string>> Observe(const Rule& rule, const query::Request& request,
                                                   bool /*in_grace*/,
                                                   Observations& observations) override {
    if (rule.name == "Stuck") {
      stuck.Notify();
      while (!request.read.cancelled()) std::this_thread::yield();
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

}  // namespace
}  // namespace tocsin::rules
