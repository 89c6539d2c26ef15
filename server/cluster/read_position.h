// Finds how far the log must be applied for a read to see every acknowledged write.
//
// A barrier shows that, but waits for the brokers' disks. So a node that is being read appends one
// a second, and just before it lists the nodes that hold a lease. A read then asks those for their
// newest write. A node that may be missing from such a list holds back its acknowledgements until
// the list has expired; see Membership::is_listed.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "server/cluster/log_appender.h"
#include "server/cluster/membership.h"
#include "server/cluster/peers.h"

namespace tocsin::server::cluster {

// Thread-safe.
class ReadPosition {
 public:
  // All must outlive it.
  ReadPosition(Nats& nats, LogAppender& appender, const Membership& membership, Peers& peers)
      : nats_(nats), appender_(appender), membership_(membership), peers_(peers) {}

  // Call it every second while it is in use. Returns its barrier.
  absl::StatusOr<uint64_t> Refresh();
  // Whether to call that: whether Find was called in the last minutes.
  bool is_in_use() const;

  // The log has every write up to here that any node acknowledged before the call.
  absl::StatusOr<uint64_t> Find();

  // What this node answers to the others. Unavailable if another process may have acknowledged
  // writes under its name.
  absl::StatusOr<uint64_t> NewestWrite() const;

 private:
  struct Basis {
    LeaseHolders writers;
    uint64_t barrier = 0;
  };

  // Nothing if some writer does not answer at once.
  std::optional<uint64_t> AskWriters(const Basis& basis);

  Nats& nats_;
  LogAppender& appender_;
  const Membership& membership_;
  Peers& peers_;
  std::atomic<Millis> in_use_until_ = 0;
  std::mutex mutex_;
  std::shared_ptr<const Basis> basis_;  // null if it has not worked since the last Refresh
};

}  // namespace tocsin::server::cluster
