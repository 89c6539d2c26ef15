// The series of several partitions, as those of one.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "query/push_down.h"
#include "storage/series_source.h"
#include "storage/store.h"

namespace tocsin::server::cluster {

struct PartitionSeries {
  std::shared_ptr<const Store> store;  // kept open for `set`; null if that came from another node
  std::unique_ptr<SeriesSet> set;
};

// One after the other.
std::unique_ptr<SeriesSet> JoinSets(std::vector<PartitionSeries> parts);

// Engine::AggregatePart, over all the stores as one part.
absl::StatusOr<query::PartialAggregate> AggregateStores(
    const query::Engine& engine, std::span<const std::shared_ptr<const Store>> stores,
    query::PartRequest request, ReadBudget& budget);

}  // namespace tocsin::server::cluster
