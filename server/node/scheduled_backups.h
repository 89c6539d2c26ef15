// The backups that the server makes by itself, as the key `backup` of its configuration asks.
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/http/client_options.h"
#include "base/periodic_task.h"
#include "base/problem.h"
#include "base/yaml.h"
#include "server/api/admin/operate_api.h"
#include "storage/key_value_store.h"

namespace tocsin::server {

struct BackupSchedule {
  std::string place;  // a folder, or s3://bucket/prefix
  http::Secret password;
  Millis interval = 0;
  size_t keep = 0;

  bool operator==(const BackupSchedule&) const = default;
};

// Nothing if `node` is absent.
absl::StatusOr<std::optional<BackupSchedule>> ParseBackupSchedule(const YamlNode& node);

struct BackupStats {
  Millis succeeded = 0;  // when the latest complete backup began; 0 if there is none
  Millis due = 0;        // when the next one should begin
  uint64_t failures = 0;
};

// In a cluster only the leader makes them. Thread-safe, but Start and Stop must not overlap.
class ScheduledBackups {
 public:
  // `state` returns null while this node does not lead. `clock` must outlive this.
  using LeaderState = std::function<std::shared_ptr<KeyValueStore>()>;
  ScheduledBackups(const Clock& clock, LeaderState state)
      : clock_(clock), state_(std::move(state)) {}

  // Takes effect with the next backup.
  void Configure(std::optional<BackupSchedule> schedule);
  void Start(BackupSource source);
  // Cuts short a backup that is running.
  void Stop();

  // Nothing without a schedule, or on a node that does not lead.
  std::optional<BackupStats> Stats() const;
  std::vector<Problem> Problems() const;

 private:
  absl::Status BackUpIfDue(const BackupSource& source);
  // Sets `made` once the backup is complete; removing old ones may fail after that. Those from
  // before `began` stay: after the loss of a disk, they are all that is left of its data.
  absl::Status BackUp(BackupSchedule schedule, Millis began, const BackupSource& source,
                      bool& made);

  const Clock& clock_;
  const LeaderState state_;
  std::atomic<bool> stopping_ = false;

  mutable absl::Mutex mutex_;
  std::optional<BackupSchedule> schedule_ ABSL_GUARDED_BY(mutex_);
  std::optional<BackupStats> stats_ ABSL_GUARDED_BY(mutex_);
  absl::Status outcome_ ABSL_GUARDED_BY(mutex_);  // of the latest attempt
  uint64_t failures_ ABSL_GUARDED_BY(mutex_) = 0;
  Millis next_attempt_ ABSL_GUARDED_BY(mutex_) = 0;  // by the steady clock

  std::optional<PeriodicTask> task_;
};

}  // namespace tocsin::server
