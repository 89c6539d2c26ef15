// Appends to the log of samples. The brokers' work is mostly for each record, whatever its size, so
// writes and barriers that arrive together share one.
#pragma once

#include <absl/status/statusor.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/cluster/logs.h"

namespace tocsin::server::cluster {

// Thread-safe. It has no thread: the first caller of each record sends it.
class LogAppender {
 public:
  // `logs` must outlive it. `is_listed` is as Membership's.
  LogAppender(Logs& logs, size_t log_bytes, std::function<bool()> is_listed)
      : logs_(logs), log_bytes_(log_bytes), is_listed_(std::move(is_listed)) {}

  // Unavailable while the log is full. The other calls work all the same.
  absl::Status CheckRoom();

  // Appends the records in order, perhaps joined with those of others, and returns the number of
  // the last. After an error, any of them may be in the log. There must be at least one.
  // If it `may_wait`, and writes have lately come together, it gives others a few milliseconds.
  // It returns once every ReadPosition will find the records.
  absl::StatusOr<uint64_t> Append(std::vector<std::string> records, bool may_wait = false);

  // A position up to which the log has every write that was acknowledged before the call, by any
  // node. It takes an append, since a broker that is merely asked may no longer lead the stream.
  absl::StatusOr<uint64_t> Barrier();

  // The number of a recent record of any node.
  uint64_t newest() const { return std::max<uint64_t>(newest_, seen_); }
  // That of the last write that this node has had acknowledged.
  uint64_t newest_write() const { return newest_write_; }

 private:
  struct Group {
    std::string record;
    int patient = 0;  // callers that may wait
    bool is_due = false;
    std::optional<absl::StatusOr<uint64_t>> number;
    std::condition_variable done;
  };

  absl::StatusOr<uint64_t> AppendShared(std::string_view record, bool may_wait);
  absl::StatusOr<uint64_t> Send(std::vector<LogEntry> entries);

  Logs& logs_;
  const size_t log_bytes_;
  const std::function<bool()> is_listed_;
  std::atomic<uint64_t> newest_ = 0;  // both change under `mutex_`
  std::atomic<uint64_t> newest_write_ = 0;

  std::mutex measure_mutex_;
  std::atomic<Millis> measured_at_ = 0;
  std::atomic<uint64_t> seen_ = 0;  // the log's last record then
  std::atomic<uint64_t> measured_bytes_ = 0;
  std::atomic<uint64_t> bytes_since_ = 0;  // that this node has sent

  std::mutex mutex_;
  std::condition_variable may_send_;
  std::shared_ptr<Group> open_;  // not sent yet
  int in_flight_ = 0;
  int patient_ = 0;   // in all groups
  int expected_ = 0;  // how many of those have lately come together
};

}  // namespace tocsin::server::cluster
