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
    (request.timing.start < kMinute ? first : second).Notify();
    return std::vector<std::string>();
  }

  absl::Notification stuck, first, second;
};

TEST(CheckThreadsTest, AStuckGroupHoldsUpNeitherAnotherNorAReloadNorStopping) {
  AlertingConfig config;
  config.query_offset = 0;
  ASSERT_OK_AND_ASSIGN(config.groups,
                       ParseRuleFile("groups: [{name: a, rules: [{alert: Stuck, expr: x}]},"
                                     " {name: b, rules: [{alert: Fine, expr: x}]}]",
                                     "f.yml", config.warnings));
  ManualClock clock;
  const std::unique_ptr<KeyValueStore> state = NewMemoryKeyValueStore();
  const MemorySource source;
  const query::Engine engine;
  StuckObserver observer;
  AlertingOptions options;
  options.spread = false;
  ASSERT_OK_AND_ASSIGN(const auto alerting,
                       Alerting::Open({clock, *state, source, engine, nullptr, nullptr, &observer},
                                      options, config));
  alerting->Start();
  observer.stuck.WaitForNotification();
  observer.first.WaitForNotification();
  while (!alerting->Groups(kDefaultWorkspace).at(1).status.last_check) std::this_thread::yield();
  ASSERT_OK(alerting->Apply(config));
  clock.Advance(kMinute);
  observer.second.WaitForNotification();
  alerting->Stop();

  const std::vector<GroupSnapshot> groups = alerting->Groups(kDefaultWorkspace);
  EXPECT_EQ(groups.at(0).status.missed_checks, 1);
  EXPECT_EQ(groups.at(0).rules.at(0).status.error, "");
  EXPECT_EQ(groups.at(1).status.missed_checks, 0);
}

}  // namespace
}  // namespace tocsin::rules
