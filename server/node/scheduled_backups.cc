#include "server/node/scheduled_backups.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "base/wakeup.h"
#include "base/yaml_fields.h"
#include "storage/backup/backups.h"
#include "tocsin/state/backup.pb.h"

namespace tocsin::server {
namespace {

constexpr std::string_view kBackupRecordKey = "backup";
constexpr Millis kBackupRetryPause = 5 * kMinute;

absl::Status SaveBackupRecord(const state::BackupRecord& record, KeyValueStore& store) {
  KeyValueBatch batch;
  batch.Put(std::string(kBackupRecordKey), record.SerializeAsString());
  return store.Commit(batch);
}

// Starts a new one if the stored one is for another place, or from the future.
absl::StatusOr<state::BackupRecord> BackupRecordOf(const std::string& place, Millis now,
                                                   KeyValueStore& store) {
  ASSIGN_OR_RETURN(const std::optional<std::string> stored, store.Get(kBackupRecordKey));
  state::BackupRecord record;
  if (stored && record.ParseFromString(*stored) && record.place() == place &&
      std::max(record.scheduled(), record.succeeded()) <= now + kMinute) {
    return record;
  }
  record.Clear();
  record.set_place(place);
  record.set_scheduled(now);
  RETURN_IF_ERROR(SaveBackupRecord(record, store));
  return record;
}

}  // namespace

absl::StatusOr<std::optional<BackupSchedule>> ParseBackupSchedule(const YamlNode& node) {
  if (!node.present()) return std::nullopt;
  RETURN_IF_ERROR(node.CheckKeys({"to", "password", "password_file", "interval", "keep"}));
  BackupSchedule schedule = {.interval = 6 * kHour};
  ASSIGN_OR_RETURN(schedule.place, ReadName(node["to"]));
  const absl::StatusOr<bool> is_bucket = IsBackupBucket(schedule.place);
  RETURN_IF_ERROR(node["to"].Locate(is_bucket.status()));
  if (!*is_bucket) schedule.place = node["to"].FolderOr("") / schedule.place;
  ASSIGN_OR_RETURN(schedule.password, http::ParseSecret(node, "password"));
  if (*is_bucket && !schedule.password.given()) {
    return node.Error("backups in a bucket are encrypted, so they need a password_file");
  }
  if (!*is_bucket && schedule.password.given()) {
    return node.Error("backups in a folder are not encrypted, so they take no password");
  }
  if (node["interval"].present()) {
    ASSIGN_OR_RETURN(schedule.interval, ReadPositiveDuration(node["interval"]));
  }
  ASSIGN_OR_RETURN(const int64_t keep, node["keep"].IntOr(28));
  if (keep < 1) return node["keep"].Error("keep is {}; it must be at least 1", keep);
  schedule.keep = static_cast<size_t>(keep);
  return schedule;
}

void ScheduledBackups::Configure(std::optional<BackupSchedule> schedule) {
  const absl::MutexLock lock(&mutex_);
  if (schedule == schedule_) return;
  schedule_ = std::move(schedule);
  outcome_ = absl::OkStatus();
  next_attempt_ = 0;
}

void ScheduledBackups::Start(BackupSource source) {
  task_.emplace("the schedule of backups", kSecond, clock_,
                [this, source = std::move(source)] { return BackUpIfDue(source); });
}

void ScheduledBackups::Stop() {
  stopping_ = true;
  task_.reset();
}

absl::Status ScheduledBackups::BackUpIfDue(const BackupSource& source) {
  std::shared_ptr<KeyValueStore> store = state_();
  std::optional<BackupSchedule> schedule;
  {
    const absl::MutexLock lock(&mutex_);
    if (store == nullptr || !schedule_) {
      stats_.reset();
      outcome_ = absl::OkStatus();
      return absl::OkStatus();
    }
    schedule = schedule_;
  }
  const Millis now = clock_.Now();
  ASSIGN_OR_RETURN(state::BackupRecord record, BackupRecordOf(schedule->place, now, *store));
  store.reset();  // Leadership may change while the backup runs.
  {
    const Millis due =
        record.succeeded() == 0 ? record.scheduled() : record.succeeded() + schedule->interval;
    const absl::MutexLock lock(&mutex_);
    stats_ = BackupStats{.succeeded = record.succeeded(), .due = due};
    if (now < due || SteadyNow() < next_attempt_) return absl::OkStatus();
  }

  bool made = false;
  const absl::Status outcome = BackUp(*schedule, record.scheduled(), source, made);
  if (stopping_ && !made) return absl::OkStatus();
  if (!outcome.ok()) LogError("the backup to {} failed: {}", schedule->place, Message(outcome));
  {
    const absl::MutexLock lock(&mutex_);
    failures_ += !outcome.ok();
    if (schedule == schedule_) {
      outcome_ = outcome;
      // Also after a success, whose record may not get stored.
      next_attempt_ = SteadyNow() + std::min(schedule->interval, kBackupRetryPause);
    }
  }
  store = state_();
  if (!made || store == nullptr) return absl::OkStatus();
  record.set_succeeded(now);
  return SaveBackupRecord(record, *store);
}

absl::Status ScheduledBackups::BackUp(BackupSchedule schedule, Millis began,
                                      const BackupSource& source, bool& made) {
  schedule.password.Load().IgnoreError();  // A file that has gone keeps its last contents.
  ASSIGN_OR_RETURN(Backups backups,
                   Backups::Open(schedule.place, BackupPlace::Use::kWrite,
                                 {.password = schedule.password.text, .cancelled = &stopping_}));
  const auto fetch = [&](const StringSet& skip, WriteBytes write) {
    return source(skip, [&](std::string_view bytes) {
      return stopping_ ? Cancelled("the server is stopping") : write(bytes);
    });
  };
  ASSIGN_OR_RETURN(const Backups::Added added, backups.Add(fetch, clock_.Now()));
  made = true;
  LogInfo("made the backup {} in {}, of {} bytes", added.id, schedule.place, added.bytes);
  return WithContext(backups.Keep(schedule.keep, began),
                     "it is made, but old ones were not removed");
}

std::optional<BackupStats> ScheduledBackups::Stats() const {
  if (state_() == nullptr) return std::nullopt;
  const absl::MutexLock lock(&mutex_);
  std::optional<BackupStats> stats = stats_;
  if (stats) stats->failures = failures_;
  return stats;
}

std::vector<Problem> ScheduledBackups::Problems() const {
  const absl::MutexLock lock(&mutex_);
  if (outcome_.ok()) return {};
  return {{Problem::Area::kStorage, "backup_failed",
           fmt::format("The latest scheduled backup failed: {}.", Message(outcome_))}};
}

}  // namespace tocsin::server
