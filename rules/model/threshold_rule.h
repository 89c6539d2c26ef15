// Reads the levels and conditions of a threshold rule.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "base/yaml.h"
#include "rules/model/fields.h"
#include "rules/model/rule.h"

namespace tocsin::rules {

// The keys that make a rule a threshold rule.
KeyList ThresholdKeys();

// Fills in the measures, triggers and query of `rule` from its source, and takes `severity` out of
// its labels.
absl::Status CompileThresholdRule(Rule& rule, std::vector<std::string>& warnings);

// These two serve PromQL rules too. Either node may be absent.
absl::StatusOr<int> ReadTimes(const YamlNode& node);
absl::Status ReadRecoveryThreshold(const YamlNode& node, bool in_per_cent, Condition& condition);

}  // namespace tocsin::rules
