// A local database that follows one log.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "base/wakeup.h"
#include "server/cluster/log_tail.h"
#include "server/cluster/logs.h"
#include "tocsin/cluster/peer.pb.h"

namespace tocsin::server::cluster {

// Called again and again during a wait. An error ends the wait, and is returned from it.
using KeepWaiting = absl::FunctionRef<absl::Status()>;
// A KeepWaiting that never gives up.
inline absl::Status WaitUntilDone() { return absl::OkStatus(); }

// The database. Applying a stretch of the log again, in order, must lead to the same contents.
// Calls of Apply, Flush and NoteStored take turns; the others may run beside them.
class ReplicaDatabase {
 public:
  virtual ~ReplicaDatabase() = default;
  // Returns whether a restart could resume after this record. After an error it is called again
  // with the same record, but two codes mean more. FailedPrecondition: it must not be read until
  // this record is applied. Aborted, also from Flush: it must be closed and opened again.
  virtual absl::StatusOr<bool> Apply(const StreamRecord& record) = 0;
  // Makes all that Apply was given visible.
  virtual absl::Status Flush() { return absl::OkStatus(); }
  // Makes what was flushed survive a power cut.
  virtual absl::Status Sync() = 0;
  // No record up to this one will be applied again, here or to a checkpoint that is made later.
  virtual absl::Status NoteStored(uint64_t /*record*/) { return absl::OkStatus(); }
  // As Store::Checkpoint.
  virtual absl::Status Checkpoint(const std::filesystem::path& folder) = 0;
};

// How far a database has come in its log.
struct LogPosition {
  uint64_t record = 0;  // a restart resumes after it
  // The latest such record that is not a barrier, or 0, and its hash. If the log has other bytes
  // at that number, it has lost records and been written again.
  uint64_t mark = 0;
  uint64_t mark_hash = 0;
};

struct ReplicaSetup {
  std::string name;  // as from LogName
  // The database's folder. The position in the log is stored in a file beside it; without that file
  // the folder is discarded.
  std::filesystem::path folder;
  std::function<absl::StatusOr<std::shared_ptr<ReplicaDatabase>>()> open;
  // Copies another node's checkpoint into the folder that it is given, and returns its position.
  std::function<absl::StatusOr<uint64_t>(const std::filesystem::path&, KeepWaiting)> copy_from_peer;
  // If set, an older log comes before this one. It brings the closed database from a position in
  // that log to its end, or returns false if that log no longer reaches back so far.
  std::function<absl::StatusOr<bool>(const LogPosition&, KeepWaiting)> apply_old_log;
};

// Its thread applies what has arrived ten times a second, and a reader that cannot wait applies the
// rest itself. Thread-safe.
class Replica {
 public:
  // `logs` and `tail` must outlive it.
  Replica(Logs& logs, LogTail& tail, ReplicaSetup setup);
  Replica(const Replica&) = delete;
  ~Replica() { Close(); }

  // Removes a replica's files. It must not be open.
  static absl::Status Erase(const std::filesystem::path& folder);
  // Ends the thread, and closes the database once no one uses it.
  void Close();

  // Null until it serves, which is once it has applied all records that the log had when it opened.
  std::shared_ptr<ReplicaDatabase> database() const;
  // The same, but also while it catches up.
  std::shared_ptr<ReplicaDatabase> opened() const;
  // The contents once `record`, which must be in the log, is applied.
  absl::StatusOr<std::shared_ptr<ReplicaDatabase>> Await(uint64_t record, KeepWaiting keep_waiting);
  // Makes a checkpoint that has `record`, and returns the position from which to follow the log.
  absl::StatusOr<uint64_t> Checkpoint(uint64_t record, const std::filesystem::path& folder,
                                      KeepWaiting keep_waiting);

  wire::Heartbeat::Copy Progress() const;
  // Why it makes no progress, if it does not.
  absl::Status error() const;

 private:
  void Follow();
  // Returns how long to pause.
  absl::StatusOr<Millis> Step();
  absl::Status Open();
  // Nothing if the database must be copied.
  absl::StatusOr<std::optional<LogPosition>> FindPosition();
  // The old database stays until the new one is complete.
  absl::StatusOr<LogPosition> RestoreFromPeer();
  absl::Status UnlessClosing() const;
  // DataLoss unless the log still holds what was applied.
  absl::Status CheckHistory(uint64_t epoch);
  absl::Status ApplyFromBacklog(uint64_t epoch);
  // These two need `apply_mutex_`. The first returns whether the tail is too far ahead.
  absl::StatusOr<bool> ApplyFromTail();
  absl::Status Apply(const SharedRecords& records);
  // Returns whether `record` is applied, with the help of the calling thread.
  bool TryToReach(uint64_t record);
  absl::Status StorePosition();
  void CloseDatabase();

  Logs& logs_;
  LogTail& tail_;
  const ReplicaSetup setup_;
  Wakeup wakeup_;

  // Only the thread uses these.
  uint64_t catch_up_to_ = 0;
  Millis position_stored_at_ = 0;

  std::timed_mutex apply_mutex_;
  LogPosition given_;  // to the database, which may not have flushed it
  LogPosition given_resumable_;
  LogPosition resumable_;  // and flushed
  bool unsynced_ = false;

  // The tail's epoch in which the history was checked, or 0 after an error.
  std::atomic<uint64_t> checked_epoch_ = 0;
  std::atomic<uint64_t> applied_ = 0;
  std::atomic<uint64_t> stored_ = 0;
  std::atomic<int> checkpoints_ = 0;  // being made

  mutable std::mutex mutex_;
  std::condition_variable progressed_;
  // Only the thread changes it, under both locks.
  std::shared_ptr<ReplicaDatabase> database_;
  bool serving_ = false;
  absl::Status error_;

  std::thread thread_;
};

}  // namespace tocsin::server::cluster
