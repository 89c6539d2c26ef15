#include "server/cluster/local_reads.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/status.h"
#include "server/api/sample_scan.h"
#include "server/cluster/chunk_bytes.h"
#include "server/cluster/joined_set.h"
#include "storage/exemplars/encoding.h"

namespace tocsin::server::cluster {
namespace {

absl::Status WriteTexts(absl::StatusOr<std::vector<std::string>> texts, PieceWriter& out) {
  RETURN_IF_ERROR(texts.status());
  for (std::string& text : *texts) RETURN_IF_ERROR(out.AddText(std::move(text)));
  return absl::OkStatus();
}

absl::Status WriteSamples(const Store& store, const Selection& selection, ReadBudget& budget,
                          PieceWriter& out) {
  ASSIGN_OR_RETURN(const auto set, store.Select(selection, budget));
  return WriteChunks(dynamic_cast<const ChunkSet&>(*set),
                     [&](std::string_view bytes) { return out.AddData(bytes); });
}

absl::Status WriteActive(const Store& store, const wire::PeerRequest::Read& read,
                         PieceWriter& out) {
  const std::string& workspace = read.selection().workspace();
  std::vector<Labels> series;
  if (const auto asked = read.series().find(out.partition()); asked != read.series().end()) {
    for (const std::string& packed : asked->second.labels()) {
      ASSIGN_OR_RETURN(series.emplace_back(), LabelsFromWire(packed));
    }
  }
  ASSIGN_OR_RETURN(const std::vector<bool> active, store.AreActive(workspace, series));
  std::string data(active.begin(), active.end());
  const SeriesUsage usage = store.UsageOf(workspace);
  PutVarint(data, usage.series);
  PutVarint(data, usage.bytes);
  return out.AddData(data);
}

absl::Status WriteAnswer(const ClusterContext& context, const wire::PeerRequest::Read& read,
                         const PartitionGroup& group, ReadBudget& budget, PieceSink send) {
  PieceWriter out(group.partitions.front(), send);
  if (read.kind() != wire::PeerRequest::Read::AGGREGATE) {
    RETURN_IF_ERROR(ReadPartition(*group.stores.front(), read, budget, out));
    return out.Finish();
  }
  ASSIGN_OR_RETURN(const query::PartialAggregate part,
                   AggregateStores(context.partition_engine, group.stores,
                                   FromWire(read.aggregation()), budget));
  for (const query::PartialGroup& totals : part.groups) RETURN_IF_ERROR(out.AddGroup(totals));
  out.AddNotes(part.warnings, part.infos, part.read_histograms);
  out.SetAlsoFor(std::span(group.partitions).subspan(1));
  return out.Finish();
}

}  // namespace

absl::Status ReadPartition(const Store& store, const wire::PeerRequest::Read& read,
                           ReadBudget& budget, PieceWriter& out) {
  using Read = wire::PeerRequest::Read;
  ASSIGN_OR_RETURN(const Selection selection, FromWire(read.selection()));
  switch (read.kind()) {
    case Read::SAMPLES:
      return WriteSamples(store, selection, budget, out);
    case Read::SERIES: {
      ASSIGN_OR_RETURN(const std::vector<Labels> series, store.Series(selection, budget));
      for (const Labels& labels : series) RETURN_IF_ERROR(out.AddText(labels.packed()));
      return absl::OkStatus();
    }
    case Read::LABEL_NAMES:
      return WriteTexts(store.LabelNames(selection, budget), out);
    case Read::LABEL_VALUES:
      return WriteTexts(store.LabelValues(read.label(), selection, budget), out);
    case Read::WORKSPACES:
      return WriteTexts(store.Workspaces(), out);
    case Read::METADATA: {
      ASSIGN_OR_RETURN(const auto all, store.Metadata(selection.workspace));
      for (const MetricMetadata& metadata : all) RETURN_IF_ERROR(out.AddMetadata(metadata));
      return absl::OkStatus();
    }
    case Read::EXEMPLARS: {
      ASSIGN_OR_RETURN(const auto all, store.Exemplars(selection, budget));
      std::string bytes;
      for (const auto& [series, exemplars] : all) EncodeExemplars(series, exemplars, bytes);
      return out.AddData(bytes);
    }
    case Read::ACTIVE:
      return WriteActive(store, read, out);
    default:
      return Unimplemented("this node does not know that kind of read");
  }
}

std::vector<PartitionGroup> AwaitGroups(const ClusterContext& context,
                                        const wire::PeerRequest::Read& read,
                                        KeepWaiting keep_waiting) {
  const std::vector<int> partitions(read.partitions().begin(), read.partitions().end());
  const LocalReplicas::Stores stores =
      context.replicas.AwaitStores(partitions, read.position(), keep_waiting);
  std::vector<PartitionGroup> groups;
  PartitionGroup together;
  for (size_t i = 0; i < partitions.size(); ++i) {
    PartitionGroup& group = read.together() && stores[i].ok() ? together : groups.emplace_back();
    group.partitions.push_back(partitions[i]);
    group.status = stores[i].status();
    if (stores[i].ok()) group.stores.push_back(*stores[i]);
  }
  if (!together.partitions.empty()) groups.push_back(std::move(together));
  return groups;
}

absl::Status AnswerRead(const ClusterContext& context, const wire::PeerRequest::Read& read,
                        const std::function<bool()>& abandoned, PieceSink send) {
  if (!read.has_position()) return Unimplemented("the read names no position in the log");
  ASSIGN_OR_RETURN(const auto ticket, context.partition_engine.Admit({.cancelled = abandoned}));
  // Each message costs far more than a few series do, so small pieces travel together.
  wire::Piece bundle;
  size_t bundle_bytes = 0;
  const auto send_bundle = [&] {
    bundle_bytes = 0;
    return bundle.pieces().empty() ? absl::OkStatus() : send(std::exchange(bundle, {}));
  };
  const auto add = [&](const wire::Piece& piece) {
    bundle_bytes += (*bundle.add_pieces() = piece).ByteSizeLong();
    return bundle_bytes < (size_t{1} << 20) ? absl::OkStatus() : send_bundle();
  };
  absl::Status first_failure;
  for (const PartitionGroup& group : AwaitGroups(context, read, [&] { return ticket->Check(); })) {
    ScopedBudget budget(*ticket);
    absl::Status status =
        group.status.ok() ? WriteAnswer(context, read, group, budget, add) : group.status;
    if (IsQueryError(status) || absl::IsCancelled(status)) return status;
    first_failure.Update(status);
  }
  RETURN_IF_ERROR(send_bundle());
  return first_failure;
}

bool IsQueryError(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status) ||
         absl::IsResourceExhausted(status) || absl::IsDeadlineExceeded(status);
}

}  // namespace tocsin::server::cluster
