// Keeps the budgets of objectives whole across the times in which their rules were not checked.
#pragma once

#include <absl/status/status.h>

#include "query/limits.h"
#include "rules/alerting.h"

namespace tocsin::rules {

// Finds such times inside each objective's window, and records its events for them from the
// samples that are stored. A gap waits until senders have had the time to catch up. After an
// error, the next call goes on where this one stopped. A timeout in `read` is for each piece.
absl::Status FillObjectiveGaps(const Alerting& live, const query::ReadOptions& read = {});

}  // namespace tocsin::rules
