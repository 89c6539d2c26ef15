// The series of several partitions, as those of one.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "query/push_down.h"
#include "storage/series_source.h"
#include "storage/store.h"

namespace tocsin::server::cluster {

struct PartitionSeries {
  std::shared_ptr<const Store> store;  // kept open for `set`; null if that came from another node
  std::unique_ptr<SeriesSet> set;
};

// Each must be a ChunkSet.
absl::StatusOr<std::unique_ptr<SeriesSet>> JoinSets(std::vector<PartitionSeries> parts,
                                                    ReadBudget& budget);

// Evaluating a query needs only Select.
class SelectOnlySource : public SeriesSource {
 public:
  absl::StatusOr<std::vector<Labels>> Series(const Selection&, ReadBudget&) const final {
    return OnlySelects();
  }
  absl::StatusOr<std::vector<std::string>> LabelNames(const Selection&, ReadBudget&) const final {
    return OnlySelects();
  }
  absl::StatusOr<std::vector<std::string>> LabelValues(std::string_view, const Selection&,
                                                       ReadBudget&) const final {
    return OnlySelects();
  }
  const query::PushDown* push_down() const override { return nullptr; }

 private:
  static absl::Status OnlySelects() { return Internal("a query has looked up labels"); }
};

// Engine::AggregatePart, which ends when `budget` does.
absl::StatusOr<query::PartialAggregate> AggregateSource(const query::Engine& engine,
                                                        const SeriesSource& source,
                                                        query::PartRequest request,
                                                        ReadBudget& budget);
// The same over all the stores, as one part.
absl::StatusOr<query::PartialAggregate> AggregateStores(
    const query::Engine& engine, std::span<const std::shared_ptr<const Store>> stores,
    const query::PartRequest& request, ReadBudget& budget);

}  // namespace tocsin::server::cluster
