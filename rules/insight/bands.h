// The bands of an anomaly rule at past times, for charts and for Why.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <vector>

#include "rules/alerting.h"
#include "rules/check/observer.h"
#include "storage/matcher.h"
#include "tocsin/v1/insight_service.pb.h"

namespace tocsin::rules {

struct BandsRequest {
  static constexpr size_t kMaxSeries = 20;
  static constexpr int64_t kMaxSteps = 2'000;
  static constexpr Millis kLongestRange = 92 * kDay;

  // It need not be part of the configuration. Its first alerting rule must be an anomaly rule.
  RuleGroup group;
  // For the labels of its series.
  std::vector<Matcher> matchers;
  // Both included. An end in the future means now.
  Millis start = 0;
  Millis end = 0;
  query::ReadOptions read;
};

// What the rule's checks would have seen, going by the stored samples.
absl::StatusOr<v1::GetBandsResponse> BandsOver(const Alerting& alerting,
                                               const BandsRequest& request);

// Adds the bands to what a check saw. Only those of the series `wanted` are sure to be right: if
// they are few, no other series' past is read.
absl::Status AddPastBands(const AlertingEnvironment& environment, const Rule& rule, Millis interval,
                          const query::Request& check, std::span<const Labels> wanted,
                          Observations& observations);

}  // namespace tocsin::rules
