// Scrapes the targets of every job into the store. docs/scraping.md describes it.
//
// Start here. The Scraper has a Pool for each job. A Pool gets addresses from the job's Discoveries
// (discovery.cc is the place for a new kind, and sources.cc reads its keys). Its TargetSet relabels
// them into Targets, and runs a ScrapeLoop for each. The loop fetches the target's page of metrics
// with http::Client, and its Recorder parses the page and writes it through the Ingester.
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/problem.h"
#include "server/ingest/scrape/sources.h"
#include "storage/labels.h"

namespace tocsin::server {
class Ingester;
}

namespace tocsin::server::scrape {

class Discovery;
class KnownTargets;
class Pool;
struct PoolStatus;
struct Runtime;
struct ScrapeConfig;

struct ScrapeStats {
  size_t targets_up = 0;
  size_t targets_down = 0;
  size_t targets_unknown = 0;  // not scraped yet
  size_t targets_invalid = 0;
  // Since the start.
  uint64_t scrapes = 0;
  uint64_t failed_scrapes = 0;
  uint64_t missed_scrapes = 0;
  uint64_t failed_discoveries = 0;
};

// In a cluster: whether this server should now scrape the target with this SeriesOwner key. If
// null, it scrapes all.
using TargetShare = std::function<bool(std::string_view target)>;

// Thread-safe. It has no threads until there is a job, and then at most eight, and one for each
// watch of Kubernetes.
class Scraper {
 public:
  // `ingester` must outlive this. Discovered targets are kept in `folder`, as for KnownTargets.
  Scraper(Ingester& ingester, const std::filesystem::path& folder, TargetShare share);
  ~Scraper();

  // Makes the jobs those of `config`. On return, static targets and those in new files are listed.
  void Apply(const ScrapeConfig& config);

  // Keeps these discoveries running for Found, in place of those that it was given before.
  void Follow(const std::vector<TargetSource>& sources);
  // The labels, with the address, of what such a discovery last found. Its error if that is
  // nothing.
  absl::StatusOr<std::vector<Labels>> Found(const TargetSource& source) const;

  // After this nothing is written. Series are not marked stale, so a restart does not end them.
  void Stop();

  // Sorted by job, with only the active targets of this server's share.
  std::vector<PoolStatus> Pools(std::string_view workspace) const;
  ScrapeStats Stats() const;
  std::vector<Problem> Problems(std::string_view workspace) const;
  // Whether a job may have targets that it does not know, since its discovery has never answered.
  bool LacksTargets(std::string_view workspace) const;
  // Those with a job.
  std::set<std::string> Workspaces() const;

 private:
  // Keyed by workspace and job.
  using PoolMap = std::map<std::pair<std::string, std::string>, std::shared_ptr<Pool>>;

  Ingester& ingester_;
  const TargetShare share_;
  const std::unique_ptr<KnownTargets> known_targets_;
  mutable absl::Mutex mutex_;
  std::unique_ptr<Runtime> runtime_ ABSL_GUARDED_BY(mutex_);
  PoolMap pools_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<Discovery>> followed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin::server::scrape
