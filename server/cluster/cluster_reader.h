// Reading all partitions as one source.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "query/push_down.h"
#include "server/cluster/fan_out.h"

namespace tocsin::server::cluster {

// The barrier of each rule group's latest check, which all queries of that check share.
// Thread-safe.
class CheckBarriers {
 public:
  // As LogAppender::Barrier, for a request with an origin.
  absl::StatusOr<uint64_t> PositionFor(const query::Request& request, LogAppender& appender);

 private:
  struct Check {
    Millis time = 0;
    Millis began_at = 0;
    uint64_t position = 0;
  };

  std::mutex mutex_;
  absl::flat_hash_map<std::pair<std::string, std::string>, Check>
      checks_;  // by workspace and group
  Millis swept_at_ = 0;
};

// All its reads share one position in the log, which it finds when the first needs it. So it sees
// every write that was acknowledged before it was made. Thread-safe.
class ClusterReader final : public SeriesSource, public query::PushDown {
 public:
  using FindPosition = std::function<absl::StatusOr<uint64_t>()>;

  // `context` must outlive it, but sets that it has selected may outlive it. By default the
  // position is that of a new barrier.
  explicit ClusterReader(const ClusterContext& context, FindPosition find_position = nullptr)
      : context_(context), find_position_(std::move(find_position)) {}

  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& selection,
                                                    ReadBudget& budget) const override;
  absl::StatusOr<std::vector<Labels>> Series(const Selection& selection,
                                             ReadBudget& budget) const override;
  absl::StatusOr<std::vector<std::string>> LabelNames(const Selection& selection,
                                                      ReadBudget& budget) const override;
  absl::StatusOr<std::vector<std::string>> LabelValues(std::string_view name,
                                                       const Selection& selection,
                                                       ReadBudget& budget) const override;
  absl::StatusOr<std::vector<SeriesExemplars>> Exemplars(const Selection& selection,
                                                         ReadBudget& budget) const override;
  absl::StatusOr<std::vector<MetricMetadata>> Metadata(std::string_view workspace) const;
  absl::StatusOr<std::vector<std::string>> Workspaces() const;

  const query::PushDown* push_down() const override { return this; }
  absl::StatusOr<std::vector<query::PartialAggregate>> AggregateParts(
      const query::PartRequest& request, ReadBudget& budget) const override;
  std::optional<absl::StatusOr<query::Result>> Delegate(
      const query::Expr& expr, const query::Request& request) const override;

 private:
  absl::StatusOr<uint64_t> Position() const;
  absl::StatusOr<std::vector<PartitionAnswer>> Ask(wire::PeerRequest::Read read,
                                                   ReadBudget& budget) const;
  // Sorted and distinct.
  absl::StatusOr<std::vector<std::string>> GatherTexts(wire::PeerRequest::Read read,
                                                       ReadBudget& budget) const;

  const ClusterContext& context_;
  const FindPosition find_position_;
  mutable std::mutex mutex_;
  mutable std::optional<absl::StatusOr<uint64_t>> position_;
};

}  // namespace tocsin::server::cluster
