// The older records of a log, for the replicas of a node that are catching up.
#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "server/cluster/logs.h"

namespace tocsin::server::cluster {

using SharedRecords = std::vector<std::shared_ptr<const StreamRecord>>;

// Replicas at about the same position share one consumer, so a backlog crosses the network once.
// Thread-safe.
class LogBacklog {
 public:
  // `logs` must outlive it.
  LogBacklog(Logs& logs, int log) : logs_(logs), log_(log) {}

  // Some records from `first` on, which must be in the log. None if the caller should first let
  // others reach that record. NotFound if it is trimmed. `epoch` is as in LogTail.
  absl::StatusOr<SharedRecords> Read(uint64_t first, uint64_t epoch);
  // Frees what no one has read for a while.
  void DropIdle();

 private:
  struct Cursor {
    uint64_t epoch = 0;
    std::unique_ptr<StreamReader> reader;
    uint64_t next = 0;
    std::deque<std::shared_ptr<const StreamRecord>> kept;  // those just before `next`
    size_t kept_bytes = 0;
    Millis advanced_at = 0;
  };

  static absl::Status Advance(Cursor& cursor);

  Logs& logs_;
  const int log_;
  std::mutex mutex_;  // held while reading, so that one pull at a time is renewed
  std::list<Cursor> cursors_;
};

}  // namespace tocsin::server::cluster
