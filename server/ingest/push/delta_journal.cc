#include "server/ingest/push/delta_journal.h"

#include <string>
#include <system_error>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "storage/disk/journal.h"

namespace tocsin::server {

void RecentFingerprints::Add(uint64_t print) {
  if (newer_.size() == kGeneration) older_ = std::exchange(newer_, {});
  newer_.insert(print);
}

void RecentFingerprints::Erase(uint64_t print) {
  newer_.erase(print);
  older_.erase(print);
}

void RecentFingerprints::CopyTo(google::protobuf::RepeatedField<uint64_t>& out) const {
  out.Add(older_.begin(), older_.end());
  out.Add(newer_.begin(), newer_.end());
}

DeltaJournal::DeltaJournal(std::filesystem::path file) : path_(std::move(file)) {
  std::error_code unknown;
  if (!std::filesystem::exists(path_, unknown)) return;
  const auto damage = Journal::Salvage(path_, [&](std::string_view bytes) {
    state::DeltaRecord record;
    if (record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      Apply(std::move(record));
    }
    return absl::OkStatus();
  });
  if (damage.ok() && damage->empty()) return;
  LogWarning("{} cannot be read whole, so a delta that is sent again may count twice: {}",
             path_.string(), damage.ok() ? "it is damaged" : Message(damage.status()));
}

DeltaJournal::DeltaJournal(KeyValueStore& state)
    : replicated_(std::in_place, state, RecentFingerprints::kGeneration), is_loaded_(false) {}

absl::Status DeltaJournal::Load() {
  if (is_loaded_) return absl::OkStatus();
  RETURN_IF_ERROR(
      replicated_->Load([this](state::DeltaRecord record) { Apply(std::move(record)); }));
  is_loaded_ = true;
  return absl::OkStatus();
}

// If this fails, the longer file says the same.
DeltaJournal::~DeltaJournal() {
  if (file_ != nullptr) Rewrite().IgnoreError();
}

const state::RunningTotal* DeltaJournal::Unstored(uint64_t key) const {
  const auto found = unstored_.find(key);
  return found == unstored_.end() ? nullptr : found->second.get();
}

std::vector<uint64_t> DeltaJournal::UnstoredKeys(std::string_view workspace) const {
  std::vector<uint64_t> keys;
  for (const auto& [key, total] : unstored_) {
    if (total->workspace() == workspace) keys.push_back(key);
  }
  return keys;
}

absl::Status DeltaJournal::Commit(state::DeltaRecord record) {
  if (!path_.empty() && (file_ == nullptr || file_->size() > rewrite_at_bytes_)) {
    RETURN_IF_ERROR(Rewrite());
  }
  RETURN_IF_ERROR(Append(record));
  RETURN_IF_ERROR(SaveNotes());
  Apply(std::move(record));
  return absl::OkStatus();
}

void DeltaJournal::Note(state::DeltaRecord record) {
  if (!path_.empty() && file_ == nullptr) Rewrite().IgnoreError();
  Append(record).IgnoreError();
  Apply(std::move(record));
}

absl::Status DeltaJournal::SaveNotes() {
  return replicated_ ? replicated_->Save() : absl::OkStatus();
}

void DeltaJournal::ForgetUnstoredBefore(Millis time) {
  state::DeltaRecord record;
  for (const auto& [key, total] : unstored_) {
    if (total->counted_at_ms() < time) record.add_stored(key);
  }
  if (!record.stored().empty()) Note(std::move(record));
}

void DeltaJournal::Apply(state::DeltaRecord record) {
  for (const uint64_t print : record.points()) points_.Add(print);
  for (const uint64_t print : record.requests()) requests_.Add(print);
  for (const uint64_t print : record.unanswered()) unanswered_.Add(print);
  for (const uint64_t print : record.answered()) unanswered_.Erase(print);
  for (const uint64_t print : record.forgotten()) {
    for (RecentFingerprints* prints : {&points_, &requests_, &unanswered_}) prints->Erase(print);
  }
  for (const uint64_t key : record.stored()) EraseUnstored(key);
  while (!record.unstored().empty()) {
    std::unique_ptr<state::RunningTotal> total(record.mutable_unstored()->ReleaseLast());
    const uint64_t key = total->key();
    EraseUnstored(key);
    unstored_bytes_ += total->ByteSizeLong();
    unstored_[key] = std::move(total);
  }
}

void DeltaJournal::EraseUnstored(uint64_t key) {
  if (const auto erased = unstored_.extract(key))
    unstored_bytes_ -= erased.mapped()->ByteSizeLong();
}

absl::Status DeltaJournal::Append(const state::DeltaRecord& record) {
  if (replicated_) replicated_->Add(record);
  return file_ == nullptr ? absl::OkStatus() : file_->Append(record.SerializeAsString());
}

absl::Status DeltaJournal::Rewrite() {
  constexpr uint64_t kGrowthBytes = uint64_t{64} << 20;
  state::DeltaRecord all;
  points_.CopyTo(*all.mutable_points());
  requests_.CopyTo(*all.mutable_requests());
  unanswered_.CopyTo(*all.mutable_unanswered());
  for (const auto& [key, total] : unstored_) *all.add_unstored() = *total;

  const std::filesystem::path draft = path_.string() + ".tmp";
  std::error_code error;
  std::filesystem::remove(draft, error);
  ASSIGN_OR_RETURN(std::unique_ptr<Journal> fresh, Journal::Create(draft));
  RETURN_IF_ERROR(fresh->Append(all.SerializeAsString()));
  RETURN_IF_ERROR(fresh->Sync());
  std::filesystem::rename(draft, path_, error);
  if (error) return Unavailable("cannot replace {}: {}", path_.string(), error.message());
  rewrite_at_bytes_ = 4 * fresh->size() + kGrowthBytes;
  file_ = std::move(fresh);
  return absl::OkStatus();
}

}  // namespace tocsin::server
