// The labels and annotations of a rule's alerts.
#pragma once

#include <string>

#include "rules/check/alert_state.h"
#include "rules/model/rule.h"

namespace tocsin::rules {

// Whether a series always gives the same alert, whatever its value.
bool HasPlainLabels(const Rule& rule);

// In both of these, `histogram` takes the place of the value if it is set.

// The labels that tell an alert from the rule's others: for a threshold rule, without `severity`.
Labels RenderIdentity(const Rule& rule, const Labels& series, double value,
                      const AnnotationContext& context, const Histogram* histogram = nullptr);

// The rule's annotations at the alert's current value. A threshold rule without a `summary` gets
// one, an alert without data says so in `no_data`, and an anomaly has its band in `anomaly`.
Labels RenderAnnotations(const Rule& rule, const AlertState& alert,
                         const AnnotationContext& context, const Histogram* histogram = nullptr);

// What a pending alert waits for: "warning: 2 of 3 checks", "must hold for 5m".
std::string DescribeWait(const Rule& rule, const AlertState& alert);

}  // namespace tocsin::rules
