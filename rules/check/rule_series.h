// The series that rules write: recorded ones, ALERTS and ALERTS_FOR_STATE.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <vector>

#include "rules/check/alert_machine.h"
#include "rules/check/observations.h"
#include "storage/write_batch.h"

namespace tocsin::rules {

// Whether one of the rule's queries may select ALERTS or ALERTS_FOR_STATE.
bool ReadsAlertSeries(const Rule& rule);

// Turns the checks of one rule into samples. It remembers the series of the check before, and ends
// those that are gone with a stale marker. Not thread-safe.
class RuleSeries {
 public:
  // Fails if two series become one under the rule's name and labels.
  absl::StatusOr<std::vector<LabelledSample>> Record(const Rule& rule,
                                                     const Observations& observations, Millis time);
  std::vector<LabelledSample> Alerts(const AlertMachine& machine, Millis time);
  // Ends them all, at `time` or else just after their last sample.
  std::vector<LabelledSample> End(Millis time);

 private:
  // Returns whether the series is new to this check.
  bool Add(Labels labels, Sample sample, std::vector<LabelledSample>& samples);
  void EndTheRest(Millis time, std::vector<LabelledSample>& samples);

  // With the number of the last check that gave the series.
  absl::flat_hash_map<Labels, uint64_t> series_;
  uint64_t check_ = 0;
  Millis last_time_ = 0;
};

}  // namespace tocsin::rules
