// Who would have been paged of given alerts, under given contacts, rotas and routes.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <vector>

#include "rules/insight/page_report.h"
#include "rules/model/rule.h"
#include "rules/notify/config.h"
#include "rules/notify/history.h"
#include "rules/notify/silence.h"
#include "rules/replay/replay_limits.h"

namespace tocsin::rules {

// Whether the event is one of an alert that starts, changes its level, pauses or ends.
bool ChangesAlertState(const HistoryEvent& event);

// What happened in a past range, whatever the definitions.
struct RecordedPast {
  // The changes of state of alerts from outside, and all acknowledgements. Oldest first.
  std::vector<HistoryEvent> events;
  // One that is forgotten is made up again for each alert that it is known to have held back.
  std::vector<Silence> silences;
  bool has_forgotten_silences = false;
};

// ResourceExhausted past `max_events`.
absl::StatusOr<RecordedPast> ReadRecordedPast(Alerting& live, const ReportRequest& request,
                                              size_t max_events);

// Puts `events`, which are changes of state of the alerts of `groups`, through the live routing and
// outbox, as if each provider took each notice at once. It sends nothing.
absl::StatusOr<v1::GetReportResponse> ReplayPages(const ReportRequest& request, NotifyConfig config,
                                                  std::span<const RuleGroup> groups,
                                                  std::vector<HistoryEvent> events,
                                                  const RecordedPast& past,
                                                  const ReplayLimits& limits);

}  // namespace tocsin::rules
