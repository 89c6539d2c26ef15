// Answering reads from the partitions that this node owns.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "server/cluster/context.h"

namespace tocsin::server::cluster {

// Partitions that get one answer.
struct PartitionGroup {
  std::vector<int> partitions;
  absl::Status status;                               // why they cannot be read
  std::vector<std::shared_ptr<const Store>> stores;  // otherwise, one for each
};

// The read's partitions, once they have reached its position.
std::vector<PartitionGroup> AwaitGroups(const ClusterContext& context,
                                        const wire::PeerRequest::Read& read,
                                        KeepWaiting keep_waiting);

// Once for all partitions, since it compiles regular expressions.
absl::StatusOr<std::vector<Selection>> SelectionsOf(const wire::PeerRequest::Read& read);

// Answers a read of any kind but AGGREGATE from one partition's store.
absl::Status ReadPartition(const Store& store, const wire::PeerRequest::Read& read,
                           std::span<const Selection> selections, ReadBudget& budget,
                           PieceWriter& out);

// Answers another node, with an empty piece first if that takes long. The end of the answer is left
// in `last`, also after an error. A partition that fails does not keep the others from being
// answered.
absl::Status AnswerRead(const ClusterContext& context, const wire::PeerRequest::Read& read,
                        const std::function<bool()>& abandoned, PieceSink send, wire::Piece& last);

// Whether the query itself is the cause, so that another node would fail in the same way.
bool IsQueryError(const absl::Status& status);

}  // namespace tocsin::server::cluster
