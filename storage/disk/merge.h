// Merging the runs of a day into one, with longer chunks and one index.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <vector>

#include "storage/disk/catalog.h"
#include "storage/disk/database.h"
#include "storage/disk/run_writer.h"

namespace tocsin {

// The merges that are due, or with `everything` those that leave one run a day. Each is the newest
// two or more runs of a workspace and day, as a view of the catalog. They come in key order, and
// stop once they are large enough for one step.
std::vector<std::span<const Run>> PlanMerges(const Catalog& catalog, Millis now, bool everything);

// Gives the runs' series to `writer`, a few at a time. The runs come oldest first.
absl::Status MergeRuns(const Database& database, std::span<const Run> runs, RunWriter& writer);

}  // namespace tocsin
