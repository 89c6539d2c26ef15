// The senders that carry a replica label, and which of them goes first.
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/strings.h"
#include "base/yaml.h"

namespace tocsin::state {
class Standbys;
}

namespace tocsin::server {

// The key `deduplication` of tocsin.yml.
struct DeduplicationConfig {
  std::string replica_label;
  std::string cluster_label = "cluster";
  Millis failover_timeout = 30 * kSecond;
};

// Nothing if the key is absent.
absl::StatusOr<std::optional<DeduplicationConfig>> ParseDeduplication(const YamlNode& node);

// One sender, as its cluster label and replica label name it.
struct Replica {
  static constexpr uint64_t kReplaced = std::numeric_limits<uint64_t>::max();

  bool IsSilent(Millis now, Millis timeout) const { return std::abs(now - heard) > timeout; }

  const std::string workspace;
  const std::string cluster;
  const std::string name;
  // Of two replicas that send a series, the one with the lower rank leads it. So all series of a
  // target, such as a histogram's buckets, come from the same one.
  std::atomic<uint64_t> rank = kReplaced;
  std::atomic<Millis> heard = 0;
  std::atomic<bool> has_peers = false;  // whether its cluster has had another
  // The rank of the replica that last went before it in a series, or 0.
  std::atomic<uint64_t> stands_by_for = 0;
  // The replica that did so under a cluster's previous leader, or null. Set before it first sends.
  std::shared_ptr<Replica> inherited_leader;
};

// Ranks the replicas in the order in which they are first heard. One that was replaced goes to the
// back when it returns. Thread-safe.
class ReplicaElection {
 public:
  static constexpr size_t kMaxReplicas = 30'000;

  // Call it when a replica sends. Null if there are too many.
  std::shared_ptr<Replica> Hear(std::string_view workspace, std::string_view cluster,
                                std::string_view replica, Millis now, Millis failover_timeout);
  // Call it when `successor` takes a series over because `silent` has stopped.
  void Replace(Replica& silent, const Replica& successor, Millis now);

  // For a cluster's next leader. It leaves out the replicas that have long been silent.
  state::Standbys Standbys(Millis now) const;
  // Forgets all replicas but those, which count as heard `now`. None may send meanwhile.
  void Restore(const state::Standbys& standbys, Millis now);

  size_t clusters() const;
  uint64_t failovers() const { return failovers_; }

 private:
  using Cluster = StringMap<std::shared_ptr<Replica>>;

  void ForgetSilent(Millis now, Millis timeout) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  StringMap<Cluster> clusters_ ABSL_GUARDED_BY(mutex_);
  size_t replicas_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t last_rank_ ABSL_GUARDED_BY(mutex_) = 0;
  std::optional<Millis> swept_ ABSL_GUARDED_BY(mutex_);
  std::atomic<uint64_t> failovers_ = 0;
};

}  // namespace tocsin::server
