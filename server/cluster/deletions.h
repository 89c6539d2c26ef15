// Deletions from one partition, which run beside the writes that follow them in the log.
//
// A store deletes all that it has at some moment, the cutoff, which may come long after the
// deletion's record. Until then, later samples of the selected series are noted, and at the cutoff
// they are written again. So every owner ends with the same samples, and reads never miss one.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include <cstdint>
#include <deque>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "storage/store.h"

namespace tocsin::server::cluster {

// Thread-safe. Dropping it waits for the deletion that is running.
class Deletions {
 public:
  // `store` must outlive it.
  explicit Deletions(Store& store) : store_(store) {}
  Deletions(const Deletions&) = delete;
  ~Deletions();

  // Deletes what was written before the call, once the earlier deletions are done.
  void Start(uint64_t record, std::vector<Selection> selections);
  // All writes of samples must come through here.
  absl::Status Write(const WriteBatch& batch, LabelResolver resolve);

  // Whether any of the records up to this one is unfinished.
  bool IsPending(uint64_t through = UINT64_MAX) const;
  // Aborted once one has failed. It then stays pending, and the log must be applied again.
  absl::Status failure() const;
  // DataLoss if the latest could not rewrite a damaged day.
  absl::Status damage() const;

 private:
  struct LaterSeries {
    Labels labels;
    std::vector<std::pair<Sample, std::unique_ptr<Histogram>>> samples;
  };
  struct Job {
    uint64_t record = 0;
    std::vector<Selection> selections;
    bool past_cutoff = false;
    std::map<std::string, std::deque<LaterSeries>> later;  // by workspace
    size_t later_bytes = 0;
    // By a batch's key; null for a series that is not selected.
    absl::flat_hash_map<std::pair<uint64_t, uint64_t>, LaterSeries*> seen;
  };

  void Run();
  static absl::Status NoteLater(const WriteBatch& batch, LabelResolver resolve, Job& job);
  absl::Status WriteLaterAgain(Job& job);

  Store& store_;
  std::mutex write_mutex_;  // taken first; for all of a job but its record and selections
  mutable std::mutex mutex_;
  std::deque<Job> jobs_;  // changed under both locks
  absl::Status failure_;
  absl::Status damage_;
  bool closing_ = false;
  std::future<void> running_;
};

}  // namespace tocsin::server::cluster
