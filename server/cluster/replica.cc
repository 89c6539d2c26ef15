#include "server/cluster/replica.h"

#include <absl/cleanup/cleanup.h>
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <sstream>
#include <utility>

#include "base/file.h"
#include "base/log.h"
#include "base/periodic_task.h"
#include "base/status.h"
#include "base/time_text.h"

namespace tocsin::server::cluster {
namespace {

constexpr Millis kBusyPause = 100;
constexpr Millis kIdlePause = 400;
constexpr Millis kPauseAfterError = 300;
constexpr Millis kStorePositionEvery = 4 * kSecond;
// If only barriers have come. Its syncs would slow those of a broker on the same disk.
constexpr Millis kStoreIdlePositionEvery = 15 * kSecond;
constexpr Millis kLongestCatchUp = 10 * kSecond;
constexpr Millis kAwaitSlice = 50;
// Follows the numbers in a position's file. Without it, they are from 0.2.0.
constexpr std::string_view kCurrentPosition = "v2";

std::filesystem::path PositionFile(const std::filesystem::path& folder) {
  return folder.string() + ".position";
}

std::filesystem::path IncomingFolder(const std::filesystem::path& folder) {
  return folder.string() + ".incoming";
}

uint64_t HashOfRecord(std::string_view record) {
  return XXH3_64bits(record.data(), record.size()) >> 1;  // so that it reads as a signed number
}

absl::Status WritePosition(const std::filesystem::path& folder, const LogPosition& position) {
  return WriteFileDurably(PositionFile(folder),
                          fmt::format("{} {} {} {}\n", position.record, position.mark,
                                      position.mark_hash, kCurrentPosition));
}

absl::Status EraseDatabase(const std::filesystem::path& folder) {
  // Emptied durably first, so that no power cut leaves a position without its data.
  std::error_code error;
  if (std::filesystem::exists(PositionFile(folder), error)) {
    RETURN_IF_ERROR(WriteFileDurably(PositionFile(folder), ""));
    std::filesystem::remove(PositionFile(folder), error);
  }
  std::filesystem::remove_all(folder, error);
  if (error) return Unavailable("cannot remove {}: {}", folder.string(), error.message());
  return absl::OkStatus();
}

}  // namespace

Replica::Replica(Logs& logs, LogTail& tail, ReplicaSetup setup)
    : logs_(logs), tail_(tail), setup_(std::move(setup)), thread_([this] { Follow(); }) {}

void Replica::Close() {
  wakeup_.Stop();
  if (thread_.joinable()) thread_.join();
}

absl::Status Replica::Erase(const std::filesystem::path& folder) {
  RETURN_IF_ERROR(EraseDatabase(IncomingFolder(folder)));
  return EraseDatabase(folder);
}

void Replica::Follow() {
  FailureDamper damper;
  for (Millis pause = 0; wakeup_.Sleep(pause);) {
    const absl::StatusOr<Millis> stepped = Step();
    const absl::Status& status = stepped.status();
    if (damper.ShouldLog(!status.ok(), SteadyNow()) && !wakeup_.stopped()) {
      status.ok() ? LogInfo("following the log of {} again", setup_.name)
                  : LogWarning("cannot follow the log of {}: {}", setup_.name, Message(status));
    }
    if (!status.ok()) checked_epoch_ = 0;
    if (absl::IsAborted(status)) CloseDatabase();
    const std::lock_guard lock(mutex_);
    error_ = status;
    if (absl::IsDataLoss(status) || absl::IsFailedPrecondition(status)) serving_ = false;
    if (status.ok() && applied_ >= catch_up_to_) serving_ = true;
    progressed_.notify_all();
    pause = stepped.value_or(kPauseAfterError);
  }
  if (database_ != nullptr) StorePosition().IgnoreError();  // then more is applied again next time
  CloseDatabase();
}

absl::StatusOr<Millis> Replica::Step() {
  if (database_ == nullptr) RETURN_IF_ERROR(Open());
  ASSIGN_OR_RETURN(const uint64_t epoch, tail_.epoch());
  if (epoch != checked_epoch_) RETURN_IF_ERROR(CheckHistory(epoch));

  const uint64_t before = applied_;
  std::unique_lock lock(apply_mutex_);
  ASSIGN_OR_RETURN(const bool behind, ApplyFromTail());
  const bool is_idle = !unsynced_ && stored_ != 0 && resumable_.mark <= stored_;
  lock.unlock();
  if (behind) RETURN_IF_ERROR(ApplyFromBacklog(epoch));
  if (SteadyNow() - position_stored_at_ >=
      (is_idle ? kStoreIdlePositionEvery : kStorePositionEvery)) {
    RETURN_IF_ERROR(StorePosition());
  }
  if (behind) return applied_ != before ? 0 : 10;
  if (applied_ < catch_up_to_) return tail_.Await(applied_ + 1, kAwaitSlice) ? 1 : 0;
  return applied_ != before ? kBusyPause : kIdlePause;
}

absl::Status Replica::Open() {
  ASSIGN_OR_RETURN(std::optional<LogPosition> position, FindPosition());
  ASSIGN_OR_RETURN(const LogExtent extent, logs_.Extent(tail_.log()));
  if (!position || extent.first > position->record + 1) {
    ASSIGN_OR_RETURN(position, RestoreFromPeer());
  }
  ASSIGN_OR_RETURN(std::shared_ptr<ReplicaDatabase> opened, setup_.open());
  const std::scoped_lock lock(apply_mutex_, mutex_);
  given_ = given_resumable_ = resumable_ = *position;
  applied_ = stored_ = position->record;
  catch_up_to_ = 0;
  checked_epoch_ = 0;
  database_ = std::move(opened);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<LogPosition>> Replica::FindPosition() {
  const absl::StatusOr<std::string> text = ReadFile(PositionFile(setup_.folder), 100);
  if (!absl::IsNotFound(text.status())) RETURN_IF_ERROR(text.status());
  std::istringstream in(text.value_or(""));
  LogPosition position;
  std::error_code unknown;
  if (!(in >> position.record >> position.mark >> position.mark_hash) ||
      !std::filesystem::exists(setup_.folder, unknown)) {
    RETURN_IF_ERROR(Erase(setup_.folder));
    position = {};
  } else if (std::string version; !setup_.apply_old_log || in >> version) {
    return position;
  }
  if (setup_.apply_old_log) {
    ASSIGN_OR_RETURN(const bool whole,
                     setup_.apply_old_log(position, [this] { return UnlessClosing(); }));
    if (!whole) return std::nullopt;
  }
  RETURN_IF_ERROR(WritePosition(setup_.folder, {}));
  return LogPosition();
}

absl::StatusOr<LogPosition> Replica::RestoreFromPeer() {
  const std::filesystem::path incoming = IncomingFolder(setup_.folder);
  LogPosition position;
  ASSIGN_OR_RETURN(position.record,
                   setup_.copy_from_peer(incoming, [this] { return UnlessClosing(); }));
  RETURN_IF_ERROR(EraseDatabase(setup_.folder));
  std::error_code error;
  std::filesystem::rename(incoming, setup_.folder, error);
  if (error) return Unavailable("cannot rename {}: {}", incoming.string(), error.message());
  RETURN_IF_ERROR(WritePosition(setup_.folder, position));
  LogInfo("copied {} from another node, up to record {}", setup_.name, position.record);
  return position;
}

absl::Status Replica::UnlessClosing() const {
  return wakeup_.stopped() ? Cancelled("it is being closed") : absl::OkStatus();
}

absl::Status Replica::CheckHistory(uint64_t epoch) {
  checked_epoch_ = 0;
  const std::lock_guard lock(apply_mutex_);
  ASSIGN_OR_RETURN(const LogExtent extent, logs_.Extent(tail_.log()));
  const auto [record, mark, mark_hash] = given_;
  bool lost = extent.last < (mark == 0 ? record : mark);
  if (!lost && mark != 0 && mark >= extent.first) {
    const absl::StatusOr<std::string> found = logs_.Get(tail_.log(), mark);
    if (!found.ok()) return Unavailable("cannot read record {}: {}", mark, Message(found.status()));
    lost = HashOfRecord(*found) != mark_hash;
  }
  if (lost) {
    return DataLoss("the brokers have lost records that this node has applied; restore a backup");
  }
  // Only barriers followed the mark. If the brokers lost them, real records may have their numbers
  // now, so read from the mark again.
  if (mark != 0 && extent.first <= record + 1) {
    given_.record = std::max(mark + 1, extent.first) - 1;
    for (LogPosition* earlier : {&given_resumable_, &resumable_}) {
      earlier->record = std::min(earlier->record, given_.record);
    }
    applied_ = std::min<uint64_t>(applied_, given_.record);
  }
  catch_up_to_ = extent.last;
  checked_epoch_ = epoch;
  return absl::OkStatus();
}

absl::Status Replica::ApplyFromBacklog(uint64_t epoch) {
  const absl::StatusOr<SharedRecords> records = tail_.backlog().Read(applied_ + 1, epoch);
  // Opening it again copies a checkpoint.
  if (absl::IsNotFound(records.status())) return Aborted("{}", Message(records.status()));
  RETURN_IF_ERROR(records.status());
  const std::lock_guard lock(apply_mutex_);
  return Apply(*records);
}

absl::StatusOr<bool> Replica::ApplyFromTail() {
  const LogTail::Stretch stretch = tail_.Read(given_.record + 1, checked_epoch_);
  RETURN_IF_ERROR(Apply(stretch.records));
  return stretch.too_old;
}

absl::Status Replica::Apply(const SharedRecords& records) {
  for (const std::shared_ptr<const StreamRecord>& record : records) {
    if (record->number != given_.record + 1) continue;  // a reader has applied it from the tail
    unsynced_ |= !record->data.empty();
    ASSIGN_OR_RETURN(const bool resumable, database_->Apply(*record));
    given_.record = record->number;
    if (!record->data.empty())
      given_ = {record->number, record->number, HashOfRecord(record->data)};
    if (resumable) given_resumable_ = given_;
  }
  RETURN_IF_ERROR(database_->Flush());
  resumable_ = given_resumable_;
  applied_ = given_.record;
  return absl::OkStatus();
}

absl::Status Replica::StorePosition() {
  position_stored_at_ = SteadyNow();
  std::unique_lock lock(apply_mutex_);
  const LogPosition position = resumable_;
  // What is given but not flushed needs a later Sync.
  const bool unsynced = std::exchange(unsynced_, unsynced_ && given_.record != applied_);
  lock.unlock();
  if (absl::Status status = unsynced ? database_->Sync() : absl::OkStatus(); !status.ok()) {
    lock.lock();
    unsynced_ = true;
    return status;
  }
  if (position.record == stored_) return absl::OkStatus();
  RETURN_IF_ERROR(WritePosition(setup_.folder, position));
  stored_ = position.record;
  if (checkpoints_ > 0) return absl::OkStatus();
  lock.lock();
  // Barriers after the mark may be read again.
  return database_->NoteStored(position.mark);
}

void Replica::CloseDatabase() {
  std::shared_ptr<ReplicaDatabase> closing;
  {
    const std::scoped_lock lock(apply_mutex_, mutex_);
    serving_ = false;
    closing = std::exchange(database_, nullptr);
  }
  // Wait for its last reader, since the folder must be free once this returns.
  while (closing.use_count() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  closing.reset();
  applied_ = stored_ = 0;
}

std::shared_ptr<ReplicaDatabase> Replica::database() const {
  const std::lock_guard lock(mutex_);
  return serving_ ? database_ : nullptr;
}

std::shared_ptr<ReplicaDatabase> Replica::opened() const {
  const std::lock_guard lock(mutex_);
  return database_;
}

bool Replica::TryToReach(uint64_t record) {
  const std::unique_lock lock(apply_mutex_, std::chrono::milliseconds(kAwaitSlice));
  if (!lock || database_ == nullptr || tail_.epoch().value_or(UINT64_MAX) != checked_epoch_) {
    return false;
  }
  // The thread then meets the same error, and deals with it.
  if (applied_ < record && !ApplyFromTail().ok()) checked_epoch_ = 0;
  return applied_ >= record;
}

absl::StatusOr<std::shared_ptr<ReplicaDatabase>> Replica::Await(uint64_t record,
                                                                KeepWaiting keep_waiting) {
  const Millis deadline = SteadyNow() + kLongestCatchUp;
  const auto is_applied = [&] {
    return record == 0 ||
           (applied_ >= record && tail_.epoch().value_or(UINT64_MAX) == checked_epoch_);
  };
  std::unique_lock lock(mutex_);
  while (serving_ && !is_applied()) {
    if (SteadyNow() >= deadline) {
      RETURN_IF_ERROR(WithContext(error_, setup_.name));
      return Unavailable("{} is still at record {} of {} after {}", setup_.name, applied_.load(),
                         record, FormatDuration(kLongestCatchUp));
    }
    lock.unlock();
    const bool has_arrived = tail_.Await(record, kAwaitSlice);
    const bool reached = has_arrived && TryToReach(record);
    if (!reached) RETURN_IF_ERROR(keep_waiting());
    lock.lock();
    if (reached || !has_arrived) continue;
    if (error_.ok()) wakeup_.Wake();
    progressed_.wait_for(lock, std::chrono::milliseconds(kAwaitSlice));
  }
  if (serving_) return database_;
  return Unavailable("{} is not served yet{}{}", setup_.name, error_.ok() ? "" : ": ",
                     Message(error_));
}

absl::StatusOr<uint64_t> Replica::Checkpoint(uint64_t record, const std::filesystem::path& folder,
                                             KeepWaiting keep_waiting) {
  ASSIGN_OR_RETURN(const std::shared_ptr<ReplicaDatabase> database, Await(record, keep_waiting));
  ++checkpoints_;
  const absl::Cleanup done = [this] { --checkpoints_; };
  // The checkpoint has all records up to here. Any later ones are applied again, which is harmless.
  const uint64_t position = stored_;
  RETURN_IF_ERROR(database->Checkpoint(folder));
  return position;
}

wire::Heartbeat::Copy Replica::Progress() const {
  wire::Heartbeat::Copy copy;
  copy.set_serving(database() != nullptr);
  copy.set_applied(applied_);
  copy.set_stored(stored_);
  return copy;
}

absl::Status Replica::error() const {
  const std::lock_guard lock(mutex_);
  return error_;
}

}  // namespace tocsin::server::cluster
