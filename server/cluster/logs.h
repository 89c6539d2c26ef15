// The cluster's replicated logs: one for the samples, and one for the state. Each is a stream.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/cluster/direct_connection.h"
#include "server/cluster/nats.h"

namespace tocsin::server::cluster {

// Numbers from 0 up are partitions. As logs, they are those that a cluster of 0.2.0 has left.
inline constexpr int kStateLog = -1;
inline constexpr int kSampleLog = -2;
inline constexpr uint64_t kStateLogBytes = uint64_t{512} << 20;
// Leaves room below NATS's limit of 1 MiB, also for bytes that grow when they are compressed.
inline constexpr size_t kMaxRecordBytes = size_t{768} << 10;

// "partition 3", "the state" or "the samples".
std::string LogName(int log);

struct LogEntry {
  int log = 0;
  std::string record;
  std::optional<uint64_t> expected_last;
};

// Records count from 1.
struct LogExtent {
  uint64_t first = 0;  // none from here on is trimmed
  uint64_t last = 0;
  uint64_t bytes = 0;
  std::string broker;  // that leads the log, if one does
};

// Thread-safe. Errors are Unavailable, unless it says otherwise.
class Logs {
 public:
  // `nats` must outlive this.
  Logs(Nats& nats, std::string cluster) : nats_(nats), cluster_(std::move(cluster)) {}

  absl::Status Create(const ClusterOptions& options);
  // Makes every append fail, for good.
  absl::Status Close(int log) { return nats_.CloseStream(StreamOf(log)); }

  // The number of each, once a majority of brokers have it. Aborted if its log does not end at
  // `expected_last`; after any other error it may be in the log all the same.
  std::vector<absl::StatusOr<uint64_t>> Append(std::vector<LogEntry> entries);

  absl::StatusOr<std::unique_ptr<StreamReader>> OpenReader(int log, uint64_t first) {
    return nats_.OpenReader(StreamOf(log), first);
  }
  // One record, from the stream's leader. NotFound if that lacks it.
  absl::StatusOr<std::string> Get(int log, uint64_t record);

  absl::StatusOr<LogExtent> Extent(int log);

  // For appending samples. It learns from Extent where to lead.
  DirectConnection& direct_connection() { return direct_; }

  // Trims what of `extent` lies before `record`.
  absl::Status TrimBefore(int log, const LogExtent& extent, uint64_t record);

 private:
  absl::StatusOr<std::string> Ask(std::string_view operation, int log, std::string body);
  std::string StreamOf(int log) const;
  std::string SubjectOf(int log) const;

  Nats& nats_;
  const std::string cluster_;
  DirectConnection direct_{nats_};
};

}  // namespace tocsin::server::cluster
