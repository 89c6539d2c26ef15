// When a target changes hands in a cluster, its new owner does not know the series of the last
// page, and so would not mark those that have vanished. The store knows them: they have the
// target's labels, and a sample at exactly the time of the last `up`.
#pragma once

#include "server/ingest/scrape/runtime.h"
#include "server/ingest/scrape/scrape_loop.h"

namespace tocsin::server::scrape {

// Marks stale, at `time`, the series of the scrape before that have no later sample. Call it once
// the scrape at `time` is stored, or if the target has ended then. It works in the background, and
// tries again while the store fails.
void EndInheritedSeries(Runtime& runtime, const Assignment& assignment, Millis time);

}  // namespace tocsin::server::scrape
