// The newest records of a log, which a node receives once for all its replicas.
#pragma once

#include <absl/status/statusor.h>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "base/wakeup.h"
#include "server/cluster/log_backlog.h"
#include "server/cluster/logs.h"

namespace tocsin::server::cluster {

// Keeps a few seconds of records. Has a thread from construction to destruction. Thread-safe.
class LogTail {
 public:
  struct Stretch {
    SharedRecords records;
    bool too_old = false;  // the first that was asked for is only in the backlog
  };

  // `logs` must outlive it.
  LogTail(Logs& logs, int log);
  LogTail(const LogTail&) = delete;
  ~LogTail();

  int log() const { return log_; }
  LogBacklog& backlog() { return backlog_; }

  // Counts from 1, and goes up whenever the brokers were out of reach, since they may have lost
  // records meanwhile. An error while they are.
  absl::StatusOr<uint64_t> epoch() const;
  // All that it has from `first` on; none if `epoch` is over.
  Stretch Read(uint64_t first, uint64_t epoch) const;
  // Returns whether it has received `record`, which must be in the log, within `longest`.
  bool Await(uint64_t record, Millis longest);

 private:
  struct Kept {
    std::shared_ptr<const StreamRecord> record;
    Millis received_at = 0;
  };

  void Follow();
  // Until it fails or is stopped.
  absl::Status Receive();
  void DropOld(Millis now);

  Logs& logs_;
  const int log_;
  LogBacklog backlog_{logs_, log_};
  Wakeup wakeup_;

  mutable std::mutex mutex_;
  std::condition_variable received_;
  std::deque<Kept> kept_;  // those just before `next_`
  size_t kept_bytes_ = 0;
  uint64_t next_ = 0;  // 0 until it has started
  uint64_t wanted_ = 0;
  Millis awaited_at_ = 0;
  uint64_t epoch_ = 1;
  absl::Status error_;

  std::thread thread_;
};

}  // namespace tocsin::server::cluster
