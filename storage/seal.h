// Writing the head's frozen samples out as runs.
#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "storage/disk/bulk_load.h"
#include "storage/disk/run.h"
#include "storage/head/head.h"

namespace tocsin {

// One run for each workspace and day that the frozen table has samples of.
absl::StatusOr<std::vector<Run>> WriteFrozenRuns(const Head& head, uint64_t generation, Millis now,
                                                 BulkLoad& load);

}  // namespace tocsin
