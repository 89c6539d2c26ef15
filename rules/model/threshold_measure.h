// Turns "the max of this metric over a minute, against yesterday" into PromQL.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>
#include <string_view>

#include "base/yaml.h"
#include "rules/model/rule.h"

namespace tocsin::rules {

// A condition, its level and its rule: a key that one lacks is taken from the next.
using NodeChain = std::span<const YamlNode>;

// The first that has the key; absent, and placed at the first of the chain, if none has.
YamlNode Inherit(NodeChain chain, std::string_view key);

inline constexpr std::string_view kMeasureKeys[] = {"metric",  "statistic", "period",
                                                    "compare", "by",        "aggregate"};

struct ThresholdMeasure {
  PerMetricKind<std::string> promql;
  // As in NativeMeasure.
  std::string probe;
  bool other_metric = false;
  std::string description;
  Millis period = 0;
  bool is_change = false;  // in per cent, against the past
};

absl::StatusOr<ThresholdMeasure> ReadThresholdMeasure(NodeChain chain);

}  // namespace tocsin::rules
