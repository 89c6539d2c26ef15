// Runs rules over stored samples, through the live state machine, routing and outbox.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <string>
#include <vector>

#include "rules/alerting.h"
#include "tocsin/v1/insight_service.pb.h"

namespace tocsin::rules {

struct BacktestRequest {
  static constexpr int64_t kMaxChecks = 1'000'000;  // of all its rules together

  // Its alerting rules are run, disabled ones too. It need not be part of the configuration; its
  // workspace must be set, and its name decides at which moment of the interval it is checked.
  RuleGroup group;
  // Both included. An end in the future means now.
  Millis start = 0;
  Millis end = 0;
  // The timeout is for the whole backtest.
  query::ReadOptions read;

  // If not empty, only the alerting rules with these names or ids are run.
  std::vector<std::string> only;
  // Groups that are not in effect, but whose recording rules are to count. `group` is added if it
  // is not `saved`. A metric that one of them records is taken from no group that is in effect.
  std::vector<RuleGroup> unsaved;
  bool saved = false;
  // If not null, these take the place of the groups that are in effect in the group's workspace.
  const std::vector<RuleGroup>* workspace_groups = nullptr;
  // If set, it sees each event of the simulated history, oldest first.
  std::function<void(const HistoryEvent&)> on_event;
};

// The recording rules whose series the alerting rules read are computed as they are defined now.
// Uses the contacts and routes that `live` has now, as if each provider took each notice at once.
// Rotas count as they were at each time.
// It sends nothing and changes nothing. Silences, acknowledgements and the alerts of other rules
// play no part. Its two lists stop at 10,000 items. Errors are those of a query.
absl::StatusOr<v1::BacktestResponse> Backtest(const Alerting& live, const BacktestRequest& request);

}  // namespace tocsin::rules
