#include "server/cluster/cluster_store.h"

#include "base/status.h"
#include "base/wakeup.h"
#include "server/cluster/record_builder.h"
#include "storage/admission.h"

namespace tocsin::server::cluster {

absl::StatusOr<WriteResult> ClusterStore::Write(const WriteBatch& batch, LabelResolver resolve) {
  RETURN_IF_ERROR(CheckWorkspaceName(batch.workspace()));
  const AcceptedTimes times(clock_.Now(), Retention(batch.workspace()));
  ASSIGN_OR_RETURN(SampleWriter::Outcome outcome,
                   writer_.Write(batch, resolve, times, max_exemplars_() > 0));
  samples_written_ += outcome.result.written;
  samples_refused_ += outcome.result.refused;
  exemplars_dropped_ += outcome.exemplars_dropped;
  TellObserver(batch, resolve, outcome.result);
  return std::move(outcome.result);
}

absl::Status ClusterStore::PutMetadata(std::string_view workspace,
                                       std::span<const MetricMetadata> metadata) {
  constexpr size_t kMostRemembered = 1'000'000;
  RETURN_IF_ERROR(CheckWorkspaceName(workspace));
  RecordBuilder records(workspace, context_.partitions);
  std::vector<std::pair<size_t, size_t>> sent;
  {
    const absl::MutexLock lock(&mutex_);
    if (SteadyNow() - sent_metadata_since_ > kMinute || sent_metadata_.size() > kMostRemembered) {
      sent_metadata_.clear();
      sent_metadata_since_ = SteadyNow();
    }
    for (const MetricMetadata& one : metadata) {
      const size_t family = absl::HashOf(ToAbsl(workspace), one.family);
      const size_t description = absl::HashOf(one.type, one.help, one.unit);
      if (sent_metadata_[family] == description) continue;
      sent_metadata_[family] = 0;
      records.AddMetadata(one);
      sent.emplace_back(family, description);
    }
  }
  if (sent.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(context_.appender.CheckRoom());
  RETURN_IF_ERROR(context_.appender.Append(records.Take()).status());
  const absl::MutexLock lock(&mutex_);
  for (const auto& [family, description] : sent) sent_metadata_[family] = description;
  return absl::OkStatus();
}

absl::Status ClusterStore::Delete(std::span<const Selection> selections) {
  if (selections.empty()) return absl::OkStatus();
  RecordBuilder records("", context_.partitions);
  for (const Selection& selection : selections) records.AddDeletion(selection);
  ASSIGN_OR_RETURN(const uint64_t record, context_.appender.Append(records.Take()));

  wire::PeerRequest peer_request;
  peer_request.set_await_deletions(record);
  absl::Status failure;
  const auto note = [&](const std::string& node, const absl::Status& status) {
    // An owner that is away or behind stops serving at the record below, until it is done too.
    if (!absl::IsUnavailable(status)) failure.Update(WithContext(status, "the node " + node));
  };
  note(context_.membership.self(), context_.replicas.AwaitDeletions(record, WaitUntilDone));
  for (const std::string& name : context_.membership.LivePeers()) {
    note(name, context_.peers.Send(name, peer_request));
  }
  RETURN_IF_ERROR(failure);
  records.AddDeletedThrough(record);
  return context_.appender.Append(records.Take()).status();
}

bool ClusterStore::IsRoutine(std::string_view workspace, std::span<const LabelledSample> samples) {
  const AcceptedTimes times(clock_.Now(), Retention(workspace));
  WriteBatch batch;
  batch.Reset(hash_seed(), workspace, Dialect::kPacked);
  for (const auto& [labels, sample, histogram] : samples) {
    if (histogram != nullptr || !times.Contains(sample.time)) return false;
    batch.AddSeries(labels.packed());
  }
  return writer_.KnowsAll(batch) && context_.appender.CheckRoom().ok();
}

std::map<int, std::shared_ptr<Store>> ClusterStore::StoresWithLimits() const {
  std::map<int, std::shared_ptr<Store>> stores = context_.replicas.OpenStores();
  const absl::MutexLock lock(&mutex_);
  for (const auto& [partition, store] : stores) store->SetLimits(workspace_limits_);
  return stores;
}

absl::Status ClusterStore::Maintain() {
  absl::Status status;
  for (const auto& [partition, store] : StoresWithLimits()) {
    if (context_.replicas.IsDeleting(partition)) continue;  // the others would wait for it too
    status.Update(WithContext(store->Maintain(), LogName(partition)));
  }
  series_limiter_.Review();
  return status;
}

absl::Status ClusterStore::Flush() {
  wire::PeerRequest peer_request;
  peer_request.set_flush(true);
  for (const std::string& name : context_.membership.LivePeers()) {
    RETURN_IF_ERROR(context_.peers.Send(name, peer_request));
  }
  return FlushLocal();
}

absl::Status ClusterStore::FlushLocal() {
  LocalReplicas& replicas = context_.replicas;
  std::vector<int> partitions;
  for (const auto& [partition, store] : StoresWithLimits()) {
    const std::shared_ptr<Replica> replica = replicas.Find(partition);
    if (replica != nullptr && replica->database() != nullptr) partitions.push_back(partition);
  }
  ASSIGN_OR_RETURN(const uint64_t position, context_.appender.Barrier());
  for (const auto& store : replicas.AwaitStores(partitions, position, WaitUntilDone)) {
    RETURN_IF_ERROR(store.ok() ? (*store)->Flush() : store.status());
  }
  return absl::OkStatus();
}

void ClusterStore::SetLimits(WorkspaceLimitMap limits) {
  limits_.Set(limits);
  const absl::MutexLock lock(&mutex_);
  workspace_limits_ = std::move(limits);
}

Millis ClusterStore::Retention(std::string_view workspace) const {
  return limits_.Of(workspace).retention;
}

absl::Status ClusterStore::Health() const {
  RETURN_IF_ERROR(context_.nats.Health());
  if (!context_.membership.holds_lease()) return Unavailable("JetStream does not renew its lease");
  for (const auto& [partition, store] : context_.replicas.OpenStores()) {
    RETURN_IF_ERROR(WithContext(store->Health(), LogName(partition)));
  }
  return absl::OkStatus();
}

StoreStats ClusterStore::Stats() const {
  StoreStats sum = {.samples_written = samples_written_,
                    .samples_refused = samples_refused_,
                    .exemplars_dropped = exemplars_dropped_};
  for (const auto& [partition, store] : context_.replicas.OpenStores()) {
    const StoreStats stats = store->Stats();
    for (const auto member :
         {&StoreStats::active_series, &StoreStats::head_bytes, &StoreStats::disk_bytes,
          &StoreStats::late_samples, &StoreStats::series_activated, &StoreStats::seals,
          &StoreStats::merges, &StoreStats::deletions, &StoreStats::damaged_reads,
          &StoreStats::exemplars_dropped, &StoreStats::exemplars, &StoreStats::series_bytes,
          &StoreStats::damaged_days}) {
      sum.*member += stats.*member;
    }
  }
  return sum;
}

}  // namespace tocsin::server::cluster
