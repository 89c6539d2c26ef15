// This node's replicas: one of the state, and one of each partition that it owns.
#pragma once

#include <map>
#include <memory>

#include "server/cluster/log_appender.h"
#include "server/cluster/peers.h"
#include "server/cluster/replica.h"
#include "storage/data_folder.h"
#include "storage/snapshot.h"
#include "storage/store.h"

namespace tocsin::server::cluster {

// Thread-safe, but calls of Follow must not overlap.
class LocalReplicas {
 public:
  using Stores = std::vector<absl::StatusOr<std::shared_ptr<Store>>>;

  // The references must outlive this. `options` are those of a whole node.
  LocalReplicas(Logs& logs, LogAppender& appender, Peers& peers, const Membership& membership,
                DataFolder folder, StoreOptions options, const Clock& clock);

  // Opens the partitions that the layout gives this node, and erases the others.
  absl::Status Follow(const View& view);

  Replica& state() const { return *state_; }
  // Null if it has no such copy.
  std::shared_ptr<Replica> Find(int log) const;
  // By log; the state's too.
  std::map<int, std::shared_ptr<Replica>> All() const;
  // The stores that are open, by partition, including those that are still catching up.
  std::map<int, std::shared_ptr<Store>> OpenStores() const;

  // The store of each partition, once it has applied the log of samples up to `position`.
  Stores AwaitStores(std::span<const int> partitions, uint64_t position,
                     KeepWaiting keep_waiting) const;
  // Whether the partition is busy with a deletion.
  bool IsDeleting(int partition) const;
  // Marks the copies that cannot seal because of that, and will soon take no more samples.
  void ReportNearlyFull(wire::Heartbeat& heartbeat) const;
  // Waits until those that serve have done the deletions up to `record`.
  absl::Status AwaitDeletions(uint64_t record, KeepWaiting keep_waiting) const;

  // Sends a checkpoint: its position as the first text, and its files as data. One for a backup,
  // which has a name prefix, holds every write that was acknowledged before the call.
  absl::Status SendCopy(const wire::PeerRequest::Copy& request, KeepWaiting keep_waiting,
                        PieceSink send);

 private:
  std::filesystem::path FolderOf(int log) const;
  std::shared_ptr<Replica> NewReplica(int log);
  absl::StatusOr<uint64_t> CopyFromPeer(int log, const std::filesystem::path& folder,
                                        KeepWaiting keep_waiting);

  Logs& logs_;
  LogAppender& appender_;
  Peers& peers_;
  const Membership& membership_;
  const DataFolder folder_;
  const StoreOptions options_;
  const Clock& clock_;
  bool unowned_erased_ = false;

  LogTail state_tail_{logs_, kStateLog};
  LogTail sample_tail_{logs_, kSampleLog};

  mutable absl::Mutex mutex_;
  // Last, since their threads use the rest.
  std::map<int, std::shared_ptr<Replica>> partitions_ ABSL_GUARDED_BY(mutex_);
  const std::shared_ptr<Replica> state_;
};

}  // namespace tocsin::server::cluster
