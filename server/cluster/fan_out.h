// Reading partitions wherever they are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/cluster/context.h"
#include "server/cluster/joined_set.h"

namespace tocsin::server::cluster {

// All is empty if another partition's answer includes this one's.
struct PartitionAnswer {
  std::vector<wire::Piece> pieces;
  // One of these may be set in place of `pieces` if the samples are on this node.
  PartitionSeries series;
  std::optional<query::PartialAggregate> aggregate;
};

// Asks one owner of each of the read's partitions, or of all if it names none, and the next if that
// fails. The read must have a position. The answers are in the order of the partitions' numbers.
// Unavailable, with the partition and what each owner said, if none answers. For
// samples, `only` is the read's one selection if this node's are wanted as `series`.
absl::StatusOr<std::vector<PartitionAnswer>> FanOut(const ClusterContext& context,
                                                    const wire::PeerRequest::Read& read,
                                                    ReadBudget& budget,
                                                    const Selection* only = nullptr);

// Whether this node would be asked first.
bool ServesHere(const ClusterContext& context, int log);

// The owners in the order in which to ask them: this node, those that serve, then the rest.
std::vector<std::string> OwnersToAsk(const ClusterContext& context, const View& view, int log);

}  // namespace tocsin::server::cluster
