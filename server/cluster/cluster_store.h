// All partitions as one store.
#pragma once

#include <absl/synchronization/mutex.h>

#include <atomic>
#include <functional>

#include "base/strings.h"
#include "query/push_down.h"
#include "server/cluster/check_sessions.h"
#include "server/cluster/cluster_reader.h"
#include "server/cluster/sample_writer.h"
#include "server/cluster/series_limiter.h"
#include "storage/limit_table.h"
#include "storage/sample_store.h"
#include "storage/store_admin.h"

namespace tocsin::server::cluster {

// A write has succeeded once JetStream has replicated it, and every read sees it from then on.
// Maintain, Health and Stats are about this node's partitions.
class ClusterStore final : public SampleStore, public StoreAdmin, public query::PushDown {
 public:
  // `clock` must outlive this.
  ClusterStore(const ClusterContext& context, const StoreOptions& options, const Clock& clock)
      : context_(context),
        limits_(options),
        max_exemplars_(options.max_exemplars),
        clock_(clock),
        series_limiter_(context, limits_, options.max_series_bytes, clock),
        writer_(context, &series_limiter_) {}

  uint64_t hash_seed() const override { return writer_.hash_seed(); }
  using SampleStore::Write;
  absl::StatusOr<WriteResult> Write(const WriteBatch& batch, LabelResolver resolve) override;
  absl::Status PutMetadata(std::string_view workspace,
                           std::span<const MetricMetadata> metadata) override;
  // Returns once no read can see the samples. Reads and writes go on meanwhile.
  absl::Status Delete(std::span<const Selection> selections) override;

  // Each of these finds a position in the log.
  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& selection,
                                                    ReadBudget& budget) const override {
    return ClusterReader(context_).Select(selection, budget);
  }
  absl::StatusOr<std::vector<Labels>> Series(const Selection& selection,
                                             ReadBudget& budget) const override {
    return ClusterReader(context_).Series(selection, budget);
  }
  absl::StatusOr<std::vector<std::string>> LabelNames(const Selection& selection,
                                                      ReadBudget& budget) const override {
    return ClusterReader(context_).LabelNames(selection, budget);
  }
  absl::StatusOr<std::vector<std::string>> LabelValues(std::string_view name,
                                                       const Selection& selection,
                                                       ReadBudget& budget) const override {
    return ClusterReader(context_).LabelValues(name, selection, budget);
  }
  absl::StatusOr<std::vector<SeriesExemplars>> Exemplars(const Selection& selection,
                                                         ReadBudget& budget) const override {
    return ClusterReader(context_).Exemplars(selection, budget);
  }
  absl::StatusOr<std::vector<MetricMetadata>> Metadata(std::string_view workspace) const override {
    return ClusterReader(context_).Metadata(workspace);
  }
  absl::StatusOr<std::vector<std::string>> Workspaces() const override {
    return ClusterReader(context_).Workspaces();
  }

  const query::PushDown* push_down() const override { return this; }
  std::unique_ptr<SeriesSource> SourceFor(const query::Request&) const override {
    return std::make_unique<ClusterReader>(context_);
  }
  std::unique_ptr<query::CheckSession> BeginCheck(
      const query::Request& request, const query::CheckSession::Writer& write) const override {
    return checks_.Begin(request, write);
  }
  absl::StatusOr<std::vector<query::PartialAggregate>> AggregateParts(
      const query::PartRequest& request, ReadBudget& budget) const override {
    return ClusterReader(context_).AggregateParts(request, budget);
  }
  std::optional<absl::StatusOr<query::Result>> Delegate(
      const query::Expr& expr, const query::Request& request) const override {
    return ClusterReader(context_).Delegate(expr, request);
  }

  absl::Status Maintain() override;
  // On every node that is up.
  absl::Status Flush() override;
  // Flushes this node's partitions, once they have every write acknowledged so far.
  absl::Status FlushLocal();
  void SetLimits(WorkspaceLimitMap limits) override;
  Millis Retention(std::string_view workspace) const override;
  absl::Status Health() const override;
  StoreStats Stats() const override;
  // Of all nodes.
  std::vector<SeriesRefusal> Refusals() const override { return series_limiter_.Refusals(); }

  const SeriesLimiter& series_limiter() const { return series_limiter_; }

 private:
  // As CheckSessions::IsRoutine.
  bool IsRoutine(std::string_view workspace, std::span<const LabelledSample> samples);
  // This node's open partitions, each with the latest limits.
  std::map<int, std::shared_ptr<Store>> StoresWithLimits() const;

  const ClusterContext context_;
  LimitTable limits_;
  const std::function<size_t()> max_exemplars_;
  const Clock& clock_;
  SeriesLimiter series_limiter_;
  SampleWriter writer_;
  mutable CheckSessions checks_{context_, std::bind_front(&ClusterStore::IsRoutine, this)};
  std::atomic<uint64_t> samples_written_ = 0;
  std::atomic<uint64_t> samples_refused_ = 0;
  std::atomic<uint64_t> exemplars_dropped_ = 0;

  mutable absl::Mutex mutex_;
  WorkspaceLimitMap workspace_limits_ ABSL_GUARDED_BY(mutex_);
  // A hash of the metadata that this node last wrote, by a hash of workspace and family, to skip
  // repeats. It is cleared each minute, since another node may have replaced an entry.
  absl::flat_hash_map<size_t, size_t> sent_metadata_ ABSL_GUARDED_BY(mutex_);
  Millis sent_metadata_since_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tocsin::server::cluster
