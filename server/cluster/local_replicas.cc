#include "server/cluster/local_replicas.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/log.h"
#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "server/cluster/identity.h"
#include "server/cluster/old_logs.h"
#include "server/cluster/partition.h"
#include "server/cluster/state_log.h"
#include "storage/disk/read_cache.h"

namespace tocsin::server::cluster {
namespace {

// A node has several stores, which together should take about what one does on a single node.
StoreOptions OptionsOfPartitions(StoreOptions options) {
  constexpr int kShares = 8;
  options.replica = true;
  options.cache = std::make_shared<ReadCache>(options.cache_bytes);
  options.seal_bytes /= kShares;
  options.seal_samples /= kShares;
  return options;
}

}  // namespace

LocalReplicas::LocalReplicas(Logs& logs, LogAppender& appender, Peers& peers,
                             const Membership& membership, DataFolder folder, StoreOptions options,
                             const Clock& clock)
    : logs_(logs),
      appender_(appender),
      peers_(peers),
      membership_(membership),
      folder_(std::move(folder)),
      options_(OptionsOfPartitions(std::move(options))),
      clock_(clock),
      state_(NewReplica(kStateLog)) {}

std::filesystem::path LocalReplicas::FolderOf(int log) const {
  return folder_.cluster / (log == kStateLog ? "state" : fmt::format("series-{}", log));
}

std::shared_ptr<Replica> LocalReplicas::NewReplica(int log) {
  const auto open = [this, log]() -> absl::StatusOr<std::shared_ptr<ReplicaDatabase>> {
    if (log != kStateLog) return PartitionDatabase::Open(log, FolderOf(log), options_, clock_);
    ASSIGN_OR_RETURN(auto store, OpenKeyValueStore(FolderOf(log), {.reserve_disk = true}));
    return std::make_shared<StateDatabase>(std::move(store));
  };
  ReplicaSetup setup = {LogName(log), FolderOf(log), open,
                        std::bind_front(&LocalReplicas::CopyFromPeer, this, log)};
  if (log != kStateLog && HasOldLogs(*membership_.view())) {
    setup.apply_old_log = [this, log](const LogPosition& position, KeepWaiting keep_waiting) {
      const auto open_store = [&] { return Store::Open(FolderOf(log), options_, clock_); };
      return ApplyOldLog(logs_, log, position, open_store, keep_waiting);
    };
  }
  return std::make_shared<Replica>(logs_, log == kStateLog ? state_tail_ : sample_tail_,
                                   std::move(setup));
}

absl::StatusOr<uint64_t> LocalReplicas::CopyFromPeer(int log, const std::filesystem::path& folder,
                                                     KeepWaiting keep_waiting) {
  const std::shared_ptr<const View> view = membership_.view();
  wire::PeerRequest peer_request;
  peer_request.mutable_copy()->set_partition(log);
  absl::Status status = Unavailable("its start is trimmed, and no other node serves it");
  for (const std::string& node : view->OwnersOf(log)) {
    if (node == membership_.self() || !view->Node(node).CopyOf(log).serving()) continue;
    RETURN_IF_ERROR(Replica::Erase(folder));
    FolderReceiver receiver(folder);
    uint64_t position = 0;
    const auto take = [&](const wire::Piece& piece) {
      if (piece.texts_size() > 0) position = ParseInt(piece.texts(0)).value_or(0);
      RETURN_IF_ERROR(keep_waiting());
      return receiver.Take(piece.data());
    };
    status = peers_.Ask(node, peer_request, kLongPeerTimeout, keep_waiting, take);
    if (status.ok()) status = receiver.Finish();
    if (status.ok()) return position;
  }
  return status;
}

absl::Status LocalReplicas::Follow(const View& view) {
  absl::Status status;
  for (int partition = 0; partition < view.layout.partitions_size(); ++partition) {
    const bool owned = std::ranges::count(view.OwnersOf(partition), membership_.self()) > 0;
    const std::shared_ptr<Replica> held = Find(partition);
    if (owned && held == nullptr) {
      std::shared_ptr<Replica> replica = NewReplica(partition);
      const absl::MutexLock lock(&mutex_);
      partitions_[partition] = std::move(replica);
    } else if (!owned && held != nullptr) {
      {
        const absl::MutexLock lock(&mutex_);
        partitions_.erase(partition);
      }
      held->Close();
      LogInfo("gave up {}", LogName(partition));
    }
    if (!owned && (held != nullptr || !unowned_erased_))
      status.Update(Replica::Erase(FolderOf(partition)));
  }
  unowned_erased_ = status.ok();
  return status;
}

std::shared_ptr<Replica> LocalReplicas::Find(int log) const {
  if (log == kStateLog) return state_;
  const absl::MutexLock lock(&mutex_);
  const auto found = partitions_.find(log);
  return found == partitions_.end() ? nullptr : found->second;
}

std::map<int, std::shared_ptr<Replica>> LocalReplicas::All() const {
  const absl::MutexLock lock(&mutex_);
  std::map<int, std::shared_ptr<Replica>> all = partitions_;
  all[kStateLog] = state_;
  return all;
}

std::map<int, std::shared_ptr<Store>> LocalReplicas::OpenStores() const {
  std::map<int, std::shared_ptr<Store>> stores;
  const absl::MutexLock lock(&mutex_);
  for (const auto& [partition, replica] : partitions_) {
    std::shared_ptr<Store> store = PartitionDatabase::StoreOf(replica->opened());
    if (store != nullptr) stores[partition] = std::move(store);
  }
  return stores;
}

LocalReplicas::Stores LocalReplicas::AwaitStores(std::span<const int> partitions, uint64_t position,
                                                 KeepWaiting keep_waiting) const {
  // They follow one tail, so once one has waited in vain, the others do not wait as well.
  absl::Status late;
  const Millis began = SteadyNow();
  const auto unless_late = [&]() -> absl::Status {
    constexpr Millis kLongestWithoutBrokers = 2 * kSecond;
    RETURN_IF_ERROR(late);
    if (SteadyNow() - began >= kLongestWithoutBrokers && !sample_tail_.epoch().ok()) {
      return Unavailable("it cannot read the log of samples");
    }
    return keep_waiting();
  };
  const auto await = [&](int partition) -> absl::StatusOr<std::shared_ptr<Store>> {
    const std::shared_ptr<Replica> replica = partition < 0 ? nullptr : Find(partition);
    if (replica == nullptr) return Unavailable("it does not hold {}", LogName(partition));
    const auto database = replica->Await(position, unless_late);
    if (!database.ok() && replica->database() != nullptr) late = database.status();
    RETURN_IF_ERROR(database.status());
    return PartitionDatabase::StoreOf(*database);
  };
  Stores stores;
  for (const int partition : partitions) stores.push_back(await(partition));
  return stores;
}

bool LocalReplicas::IsDeleting(int partition) const {
  const std::shared_ptr<Replica> replica = Find(partition);
  const std::shared_ptr<ReplicaDatabase> database = replica ? replica->opened() : nullptr;
  return database != nullptr && PartitionDatabase::DeletionsOf(*database).IsPending();
}

void LocalReplicas::ReportNearlyFull(wire::Heartbeat& heartbeat) const {
  for (const auto& [partition, store] : OpenStores()) {
    // A store refuses writes at twice the size of a seal.
    if (IsDeleting(partition) && store->Stats().head_bytes >= options_.seal_bytes / 2 * 3) {
      (*heartbeat.mutable_copies())[partition].set_nearly_full(true);
    }
  }
}

absl::Status LocalReplicas::AwaitDeletions(uint64_t record, KeepWaiting keep_waiting) const {
  absl::Status damage;
  for (const auto& [log, replica] : All()) {
    while (log != kStateLog && replica->database() != nullptr) {
      ASSIGN_OR_RETURN(const auto database, replica->Await(record, keep_waiting));
      const Deletions& deletions = PartitionDatabase::DeletionsOf(*database);
      if (const absl::Status failure = deletions.failure(); !failure.ok()) {
        return Internal("{}: {}", LogName(log), Message(failure));
      }
      if (!deletions.IsPending(record)) {
        damage.Update(WithContext(deletions.damage(), LogName(log)));
        break;
      }
      RETURN_IF_ERROR(keep_waiting());
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  return damage;
}

absl::Status LocalReplicas::SendCopy(const wire::PeerRequest::Copy& request,
                                     KeepWaiting keep_waiting, PieceSink send) {
  const int log = request.partition();
  const std::shared_ptr<Replica> replica = Find(log);
  if (replica == nullptr) return Unavailable("it does not hold {}", LogName(log));
  const bool is_backup = !request.name_prefix().empty();
  uint64_t last = 0;
  if (log == kStateLog) {
    // No barrier here: it would make the leader's next commit fail.
    ASSIGN_OR_RETURN(const LogExtent extent, logs_.Extent(log));
    last = extent.last;
  } else if (is_backup) {
    ASSIGN_OR_RETURN(last, appender_.Barrier());
  }
  const std::filesystem::path copy = folder_.scratch / RandomId();
  const absl::Cleanup remove = [&] {
    std::error_code ignored;  // the next start empties it
    std::filesystem::remove_all(copy, ignored);
  };
  ASSIGN_OR_RETURN(const uint64_t position, replica->Checkpoint(last, copy, keep_waiting));
  if (is_backup) {
    std::error_code harmless;
    std::filesystem::remove_all(copy / OwnerDictionaries::kFolder, harmless);
  }
  PieceWriter out(log, send);
  RETURN_IF_ERROR(out.AddText(std::to_string(position)));
  const StringSet skipped(request.skipped_files().begin(), request.skipped_files().end());
  const auto write = [&](std::string_view bytes) { return out.AddData(bytes); };
  RETURN_IF_ERROR(SendFolder(copy, request.name_prefix(), skipped, write));
  return out.Finish();
}

}  // namespace tocsin::server::cluster
