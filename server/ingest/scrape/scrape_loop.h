// Scrapes one target, again and again.
#pragma once

#include <absl/synchronization/mutex.h>

#include <memory>
#include <optional>
#include <string>

#include "base/http/client.h"
#include "server/ingest/scrape/recorder.h"
#include "server/ingest/scrape/runtime.h"
#include "server/ingest/scrape/target.h"

namespace tocsin::server::scrape {

// What a ScrapeLoop scrapes, and with which settings.
struct Assignment {
  std::shared_ptr<const Job> job;
  std::shared_ptr<http::Client> client;
  Target target;
  absl::Status refusal;  // if it is not OK, each scrape fails with it and sends nothing
};

struct TargetStatus {
  std::shared_ptr<const Assignment> assignment;
  // The rest is about the latest scrape, if there was one.
  std::optional<Millis> time;
  double seconds = 0;
  ScrapeOutcome outcome;
  SharedMetadata metadata;  // may be null
  // Why the scrapes after that one have failed, if the cause lies in this server.
  absl::Status local_failure;
};

// The first of a target's times after `time`. They are an interval apart, at an offset that follows
// from its labels: so targets are spread out, and keep their times over reloads and restarts.
Millis NextScrapeTime(const Target& target, Millis time);

// A key that is equal for targets that write the same series.
std::string SeriesOwner(const Job& job, const Target& target);

// Has no thread: it is a chain of tasks, which keep it alive. At most one scrape runs at a time.
// Thread-safe; create it with std::make_shared.
class ScrapeLoop : public std::enable_shared_from_this<ScrapeLoop> {
 public:
  explicit ScrapeLoop(Runtime& runtime) : runtime_(runtime) {}

  // The first call starts the loop. Later ones must keep the workspace and the target's labels.
  void Assign(Assignment assignment);

  // In place of its next scrape it marks its series stale, and ends. A target that replaces it
  // under the same labels has the same times, and so leaves no gap.
  void Retire();

  std::shared_ptr<const Assignment> assignment() const;
  // Nothing while another server of the cluster, or a job that goes first, scrapes the target.
  std::optional<TargetStatus> Status() const;

 private:
  void Schedule(Millis due) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Start(uint64_t timer, Millis due);
  void Finish(const Assignment& assignment, Millis time, const http::Reply& reply);
  // Takes the place of the scrape at `time`, once it is retired.
  void End(const std::shared_ptr<const Assignment>& assignment, Millis time);
  // If the scrape of `timer` waits longer than an interval to be stored, keeps telling the ingester
  // that data is delayed, so that rules do not treat the target's series as ended.
  void ReportSlowStoring(uint64_t timer, Millis interval);
  // Whether another node may have made the scrape before the one at `time`.
  bool FollowsGap(Millis time, Millis interval) const {
    return time - last_stored_ > interval + interval / 2;
  }
  bool IsOursToScrape(const Assignment& assignment) const;
  bool IsLeftToAnotherJob(const Assignment& assignment) const;
  // Leaves the scrape at `time` to the target's owner.
  void LeaveToOwner(Millis time);
  // Stores nothing for the scrape at `time`, since the target is not to blame for `error`.
  void Skip(Millis time, const absl::Status& error);

  Runtime& runtime_;

  mutable absl::Mutex mutex_;
  TargetStatus status_ ABSL_GUARDED_BY(mutex_);
  uint64_t timer_ ABSL_GUARDED_BY(mutex_) = 0;  // the id of the latest timer; others are ignored
  bool scraping_ ABSL_GUARDED_BY(mutex_) = false;
  bool retired_ ABSL_GUARDED_BY(mutex_) = false;
  uint64_t claim_ ABSL_GUARDED_BY(mutex_) = 0;  // in ClaimedPages

  // These belong to the running scrape.
  std::unique_ptr<Recorder> recorder_;
  int stalled_scrapes_ = 0;  // in a row
  Millis last_stored_ = 0;   // the time of a scrape
};

}  // namespace tocsin::server::scrape
