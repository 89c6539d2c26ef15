// Finds the rules that would not do their job when it matters.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

#include "rules/alerting.h"
#include "rules/insight/finding.h"

namespace tocsin::rules {

struct RuleHealth {
  std::string group;
  RulePtr rule;
  // Empty for a healthy or a disabled rule.
  std::vector<Finding> problems;
};

// Of the rules that FindRules gives for `rule`, in the configuration's order. It runs under the
// limits of a query, and has a query's errors.
absl::StatusOr<std::vector<RuleHealth>> CheckRuleHealth(Alerting& alerting,
                                                        const std::string& workspace,
                                                        std::string_view rule,
                                                        const query::ReadOptions& read);

}  // namespace tocsin::rules
