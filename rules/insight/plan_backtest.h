// Who would have been paged more or less, had a plan been applied before a past range.
#pragma once

#include <absl/status/status.h>

#include "rules/alerting.h"
#include "rules/definitions/plan.h"
#include "rules/insight/page_report.h"
#include "tocsin/v1/review_service.pb.h"

namespace tocsin::rules {

// Whether the plan creates, updates or deletes the group, or its template.
bool PlanChangesGroup(const Plan& plan, const RuleGroup& group);

// Backtests every rule group of the workspace, the changed ones first, and puts their alerts and
// those from outside through the old and the new contacts, rotas and routes, with the silences and
// acknowledgements of the time. Sets all of `diff` but its plan.
//
// A group that fails, or for which no time is left, is left out on both sides and listed. If the
// rest fails too, `before` and `after` are absent. Only a range that is wrong gives an error.
absl::Status BacktestPlan(Alerting& live, const Plan& plan, const ReportRequest& request,
                          v1::DiffResponse& diff);

}  // namespace tocsin::rules
