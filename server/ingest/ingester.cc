#include "server/ingest/ingester.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "base/wakeup.h"
#include "server/ingest/otlp/otlp_config.h"
#include "server/ingest/replica_filter.h"

namespace tocsin::server {
namespace {

size_t CountUnwrittenHistograms(const WriteBatch& batch, const WriteResult& result) {
  return std::ranges::count_if(result.unwritten, [&](uint32_t sample) {
    return std::ranges::binary_search(batch.histograms(), sample, {},
                                      &WriteBatch::HistogramSample::sample);
  });
}

}  // namespace

Ingester::Ingester(SampleStore& store, const Clock& clock,
                   std::function<void(std::string_view)> on_push_back,
                   std::optional<LeaderLink> leader)
    : store_(store),
      clock_(clock),
      on_push_back_(std::move(on_push_back)),
      leader_(std::move(leader)) {}

IngestOutcome Ingester::Ingest(Protocol protocol, std::string_view workspace,
                               absl::FunctionRef<absl::Status(WriteSession&)> decode) {
  return Count(protocol, workspace, Decode(protocol, workspace, decode));
}

IngestOutcome Ingester::IngestOrPass(const RawWrite& write,
                                     absl::FunctionRef<absl::Status(WriteSession&)> decode) {
  IngestOutcome outcome = Decode(write.protocol, write.workspace, decode);
  // Slices that are stored already do no harm when the leader stores them again.
  if (leader_ && absl::IsAborted(outcome.status)) return PassToLeader(write);
  return Count(write.protocol, write.workspace, std::move(outcome));
}

IngestOutcome Ingester::PassToLeader(const RawWrite& write) {
  absl::StatusOr<IngestOutcome> outcome = leader_->pass(write);
  if (outcome.ok()) return *std::move(outcome);  // The leader has counted it.
  return Count(write.protocol, write.workspace, {.status = outcome.status()});
}

IngestOutcome Ingester::Decode(Protocol protocol, std::string_view workspace,
                               absl::FunctionRef<absl::Status(WriteSession&)> decode) {
  thread_local WriteSession session;  // for its buffers
  IngestOutcome outcome;
  const std::shared_ptr<const DeduplicationConfig> deduplication = DeduplicationFor(protocol);
  std::optional<ReplicaFilter> filter;
  if (deduplication && ChoosesReplicas())
    filter.emplace(*deduplication, election_, replica_series_, store_, Now());
  const auto write = [&](const WriteBatch& batch, LabelResolver resolve,
                         std::span<const SampleStart> starts) -> absl::StatusOr<WriteResult> {
    if (deduplication && !filter && HasReplicaLabel(*deduplication, batch, resolve)) {
      return NeedsLeader();
    }
    std::vector<SampleStart> new_starts = start_zeros_.FindNew(batch, starts);
    ASSIGN_OR_RETURN(WriteResult result,
                     filter ? filter->Write(batch, resolve) : store_.Write(batch, resolve));
    outcome.refused_histograms += CountUnwrittenHistograms(batch, result);
    RETURN_IF_ERROR(start_zeros_.Add(batch, resolve, std::move(new_starts),
                                     filter ? deduplication->replica_label : ""));
    return result;
  };
  session.Reset(store_, workspace, std::ref(write));
  outcome.status = decode(session);
  if (filter) outcome.duplicates = filter->duplicates();
  outcome.report = session.report();
  return outcome;
}

IngestOutcome Ingester::Count(Protocol protocol, std::string_view workspace,
                              IngestOutcome outcome) {
  const IngestReport& report = outcome.report;
  IngestTotals& totals = totals_[static_cast<size_t>(protocol)];
  totals.written += report.written;
  totals.refused += report.refused;
  totals.unreadable += report.unreadable;
  totals.duplicates += outcome.duplicates;
  if (report.lost_data()) LogDebug("write to workspace {}: {}", workspace, report.Describe());

  if (!outcome.status.ok() && !absl::IsInvalidArgument(outcome.status) &&
      !absl::IsUnimplemented(outcome.status)) {
    // Every sender retries after Unavailable; after other errors some drop their samples.
    outcome.status = Unavailable("{}", Message(outcome.status));
    NotePushBack(workspace);
  }
  return outcome;
}

void Ingester::Deduplicate(std::optional<DeduplicationConfig> config) {
  const absl::MutexLock lock(&mutex_);
  deduplicating_ = config.has_value();
  deduplication_ =
      config ? std::make_shared<const DeduplicationConfig>(*std::move(config)) : nullptr;
}

void Ingester::ConfigureOtlp(const OtlpConfig& config) {
  const absl::MutexLock lock(&mutex_);
  otlp_ = std::make_shared<const OtlpConfig>(config);
}

std::shared_ptr<const OtlpConfig> Ingester::otlp() const {
  const absl::MutexLock lock(&mutex_);
  return otlp_ != nullptr ? otlp_ : std::make_shared<const OtlpConfig>();
}

absl::Status Ingester::StoreHeldSamples(bool stopping) {
  // The replicas only seem silent to a node that has lost the lead.
  if (!ChoosesReplicas()) return absl::OkStatus();
  replica_series_.ReleaseOverdue(Now(), stopping);
  return StoreReleasedSamples(replica_series_, store_);
}

void Ingester::ResetReplicas(const state::Standbys& standbys) {
  replica_series_.Clear();
  election_.Restore(standbys, Now());
}

std::shared_ptr<const DeduplicationConfig> Ingester::DeduplicationFor(Protocol protocol) const {
  // Tocsin sets the timestamps of these three, so a dead replica would seem alive and stay leader.
  if (!deduplicating_ || protocol == Protocol::kScrape || protocol == Protocol::kPushgateway ||
      protocol == Protocol::kEmf) {
    return nullptr;
  }
  const absl::MutexLock lock(&mutex_);
  return deduplication_;
}

void Ingester::NotePushBack(std::string_view workspace) {
  constexpr size_t kMaxRecentWorkspaces = 256;
  {
    const absl::MutexLock lock(&push_back_mutex_);
    recent_push_backs_[std::string(workspace)] = SteadyNow();
    if (recent_push_backs_.size() > kMaxRecentWorkspaces) {
      recent_push_backs_.erase(std::ranges::min_element(
          recent_push_backs_, {}, [](const auto& entry) { return entry.second; }));
    }
  }
  ++push_backs_;
  on_push_back_(workspace);
}

std::vector<std::string> Ingester::RecentPushBacks() const {
  // Long enough for the leader of a cluster to hear of it.
  constexpr Millis kRecent = 10 * kSecond;
  std::vector<std::string> workspaces;
  const absl::MutexLock lock(&push_back_mutex_);
  for (const auto& [workspace, time] : recent_push_backs_) {
    if (SteadyNow() - time < kRecent) workspaces.push_back(workspace);
  }
  return workspaces;
}

}  // namespace tocsin::server
