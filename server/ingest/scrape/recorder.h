// Stores the scrapes of one target: its samples, stale markers, `up` and the scrape_* series.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/ingest/ingester.h"
#include "server/ingest/scrape/page_reader.h"

namespace tocsin::server::scrape {

// Sorted by family.
using SharedMetadata = std::shared_ptr<const std::vector<MetricMetadata>>;

// The help, types and units of scraped pages. Targets with equal ones share one copy.
// Thread-safe. An entry lives only as long as a target uses it.
class MetadataPool {
 public:
  // Comment lines are parsed only if they are new. Bad ones are skipped.
  SharedMetadata Describe(const PageContents& page);

 private:
  absl::Mutex mutex_;
  absl::flat_hash_map<uint64_t, SharedMetadata::weak_type> by_hash_ ABSL_GUARDED_BY(mutex_);
  size_t sweep_at_ ABSL_GUARDED_BY(mutex_) = 0;
};

struct Scrape {
  Millis time = 0;
  double seconds = 0;
  Millis timeout = 0;
  absl::StatusOr<Page> page;
  // If not, the scrape counts as failed, but says nothing of the target's series and ends none.
  bool target_was_asked = true;
};

struct ScrapeOutcome {
  absl::Status error;   // why the target is down
  std::string warning;  // what the store did not take
  size_t samples = 0;   // after relabelling
  bool stored = false;  // whether the store took the write
};

// Not thread-safe.
class Recorder {
 public:
  // Of the job it uses the workspace and the rules for series. The references must outlive it.
  Recorder(std::shared_ptr<const Job> job, Labels target, Ingester& ingester, MetadataPool& pool);

  const SeriesRules& rules() const { return job_->series; }
  // Of the latest good page; null before it.
  const SharedMetadata& metadata() const { return metadata_; }

  // A page is stored whole or not at all. Series that it lacks are marked stale.
  ScrapeOutcome Record(const Scrape& scrape);

  // Marks every series stale, `up` too.
  void End(Millis time);

 private:
  // In the order of `reports_`.
  std::vector<double> ReportValues(const Scrape& scrape, const PageContents& contents) const;
  IngestOutcome Write(std::optional<Millis> markers_at, absl::FunctionRef<void(WriteSession&)> add);
  void AddMetadata(const PageContents& contents, Millis time, WriteSession& session);
  absl::Status Resolve(std::string_view source, std::vector<Label>& labels);

  const std::shared_ptr<const Job> job_;
  const Labels target_;
  Ingester& ingester_;
  MetadataPool& pool_;

  SeriesCache cache_;
  std::vector<CachedSeries> reports_;
  Labels resolved_;
  SharedMetadata metadata_;
  std::optional<Millis> metadata_written_;
};

}  // namespace tocsin::server::scrape
