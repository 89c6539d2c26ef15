// Checks a rule once more at a past or present time, to say why it raised nothing.
#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "rules/insight/rule_lookup.h"
#include "rules/insight/why.h"

namespace tocsin::rules {

struct Recheck {
  // Why the rule was not checked, failed or saw nothing.
  std::vector<Finding> findings;
  // For each series that passes the request, with one finding. The nearest to firing come first.
  std::vector<AlertExplanation> series;
};

// At the rule's last check up to `time`.
absl::StatusOr<Recheck> RecheckRule(const Alerting& alerting, const FoundRule& found,
                                    const WhyRequest& request, Millis time);

}  // namespace tocsin::rules
