// Records the series of recording rules for a past range, as if the rules had been running then.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "rules/alerting.h"
#include "tocsin/v1/insight_service.pb.h"

namespace tocsin::rules {

struct BackfillRequest {
  std::string workspace{kDefaultWorkspace};
  // The names of groups, template uses or packs that are in effect; if empty, all of them.
  std::vector<std::string> groups;
  // Of the samples' times, both included. The end is at most now less the groups' query offset.
  Millis start = 0;
  Millis end = 0;
  // The timeout is for the whole backfill.
  query::ReadOptions read;
  // If not empty, only these rules of the groups are written.
  std::vector<RulePtr> only;
  // Whether what was recorded before `start` is read as it is stored, and not computed again.
  bool reads_stored_past = false;
};

// Writes through `live`'s environment, at the times at which live checks write, so doing it again
// replaces samples and doubles none. What the groups read from other groups is computed too, but
// not written. After an error, what was written stays. `live` need not have been started.
absl::StatusOr<v1::BackfillResponse> Backfill(const Alerting& live, const BackfillRequest& request);

}  // namespace tocsin::rules
