// Reading all partitions as one source.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "query/push_down.h"
#include "server/cluster/fan_out.h"
#include "server/cluster/held_samples.h"

namespace tocsin::server::cluster {

// One selection's samples in the partitions that this node does not serve.
struct RemoteChunks {
  std::map<int, std::string> by_partition;  // as in chunk_bytes.h

  size_t bytes() const {
    size_t total = 0;
    for (const auto& [partition, chunks] : by_partition) total += chunks.size();
    return total;
  }
};

// All its reads share one position in the log, which it finds when the first needs it. So it sees
// every write that was acknowledged before it was made. Thread-safe.
class ClusterReader final : public SeriesSource, public query::PushDown {
 public:
  using FindPosition = std::function<absl::StatusOr<uint64_t>()>;

  // `context` must outlive it, but sets that it has selected may outlive it. By default the
  // position is ReadPosition's.
  explicit ClusterReader(const ClusterContext& context, FindPosition find_position = nullptr)
      : context_(context), find_position_(std::move(find_position)) {}

  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& selection,
                                                    ReadBudget& budget) const override;
  // Select in two steps, of which the first takes many selections in one call to each node. The
  // second adds `held`.
  absl::StatusOr<std::vector<RemoteChunks>> FetchRemote(std::span<const Selection> selections,
                                                        ReadBudget& budget) const;
  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& selection,
                                                    const RemoteChunks& fetched,
                                                    const HeldSamples::ByPartition& held,
                                                    ReadBudget& budget) const;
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
  absl::StatusOr<std::vector<PartitionAnswer>> Ask(wire::PeerRequest::Read read, ReadBudget& budget,
                                                   const Selection* only = nullptr) const;
  // Sorted and distinct.
  absl::StatusOr<std::vector<std::string>> GatherTexts(wire::PeerRequest::Read read,
                                                       ReadBudget& budget) const;

  const ClusterContext& context_;
  const FindPosition find_position_;
  mutable std::mutex mutex_;
  mutable std::optional<absl::StatusOr<uint64_t>> position_;
};

}  // namespace tocsin::server::cluster
