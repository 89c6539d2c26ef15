#include "server/cluster/local_reads.h"

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/status.h"
#include "base/wakeup.h"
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

absl::Status WriteSamples(const Store& store, std::span<const Selection> selections,
                          ReadBudget& budget, PieceWriter& out) {
  const auto write = [&](std::string_view bytes) {
    if (bytes.empty()) return absl::OkStatus();
    std::string length;
    PutVarint(length, bytes.size());
    RETURN_IF_ERROR(out.AddData(length));
    return out.AddData(bytes);
  };
  for (const Selection& selection : selections) {
    ASSIGN_OR_RETURN(const auto set, store.Select(selection, budget));
    RETURN_IF_ERROR(WriteChunks(dynamic_cast<const ChunkSet&>(*set), write));
    RETURN_IF_ERROR(out.AddData(std::string(1, '\0')));
  }
  return absl::OkStatus();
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
                         std::span<const Selection> selections, const PartitionGroup& group,
                         ReadBudget& budget, PieceSink send) {
  PieceWriter out(group.partitions.front(), send);
  if (read.kind() != wire::PeerRequest::Read::AGGREGATE) {
    RETURN_IF_ERROR(ReadPartition(*group.stores.front(), read, selections, budget, out));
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

absl::Status AnswerInBundles(const ClusterContext& context, const wire::PeerRequest::Read& read,
                             const std::function<bool()>& abandoned, PieceSink send,
                             wire::Piece& bundle) {
  if (!read.has_position()) return Unimplemented("the read names no position in the log");
  ASSIGN_OR_RETURN(const auto ticket, context.partition_engine.Admit({.cancelled = abandoned}));
  ASSIGN_OR_RETURN(const std::vector<Selection> selections, SelectionsOf(read));
  // Each message costs far more than a few series do, so small pieces travel together.
  size_t bundle_bytes = 0;
  const auto add = [&](wire::Piece&& piece) {
    bundle_bytes += (*bundle.add_pieces() = std::move(piece)).ByteSizeLong();
    if (bundle_bytes < (size_t{1} << 20)) return absl::OkStatus();
    bundle_bytes = 0;
    return send(std::exchange(bundle, {}));
  };
  absl::Status first_failure;
  for (const PartitionGroup& group : AwaitGroups(context, read, [&] { return ticket->Check(); })) {
    ScopedBudget budget(*ticket);
    absl::Status status = group.status.ok()
                              ? WriteAnswer(context, read, selections, group, budget, add)
                              : group.status;
    if (IsQueryError(status) || absl::IsCancelled(status)) return status;
    first_failure.Update(status);
  }
  return first_failure;
}

}  // namespace

absl::StatusOr<std::vector<Selection>> SelectionsOf(const wire::PeerRequest::Read& read) {
  std::vector<Selection> selections;
  for (const wire::Selection& one : read.selections()) {
    ASSIGN_OR_RETURN(selections.emplace_back(), FromWire(one));
  }
  if (selections.empty()) {
    ASSIGN_OR_RETURN(selections.emplace_back(), FromWire(read.selection()));
  }
  return selections;
}

absl::Status ReadPartition(const Store& store, const wire::PeerRequest::Read& read,
                           std::span<const Selection> selections, ReadBudget& budget,
                           PieceWriter& out) {
  using Read = wire::PeerRequest::Read;
  const Selection& selection = selections.front();
  switch (read.kind()) {
    case Read::SAMPLES:
      return WriteSamples(store, selections, budget, out);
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
                        const std::function<bool()>& abandoned, PieceSink send, wire::Piece& last) {
  constexpr Millis kQuickAnswer = 100;
  const Millis began = SteadyNow();
  std::mutex mutex;  // an aggregation's threads ask whether it is abandoned
  bool has_sent = false;
  const auto show_life = [&] {
    const std::lock_guard lock(mutex);
    if (!std::exchange(has_sent, true)) send({}).IgnoreError();  // then it is abandoned
  };
  return AnswerInBundles(
      context, read,
      [&] {
        if (SteadyNow() - began >= kQuickAnswer) show_life();
        return abandoned();
      },
      [&](wire::Piece&& piece) {
        const std::lock_guard lock(mutex);
        has_sent = true;
        return send(std::move(piece));
      },
      last);
}

bool IsQueryError(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status) ||
         absl::IsResourceExhausted(status) || absl::IsDeadlineExceeded(status);
}

}  // namespace tocsin::server::cluster
