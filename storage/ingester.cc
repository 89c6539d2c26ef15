#include "storage/ingester.h"

#include <algorithm>
#include <bit>

#include "base/bytes.h"
#include "base/status.h"

namespace tocsin {
namespace {

// Spellings are only a cache. It is emptied if senders invent far more than there are series.
constexpr size_t kMaxSpellingsPerSeries = 4;
constexpr size_t kSpareSpellings = 100'000;

// Counts the samples of one entry that fall outside the times. Returns whether any is left.
template <typename Describe>
bool AdmitSamples(std::span<const Sample> samples, const AcceptedTimes& times,
                  const Describe& describe, WriteResult& result) {
  size_t refused = 0;
  for (const Sample& sample : samples) {
    if (times.Contains(sample.time)) [[likely]]
      continue;
    if (refused++ == 0 && result.reasons.size() < WriteResult::kMaxReasons) {
      result.reasons.push_back(fmt::format("{}: {}", describe(), times.WhyNot(sample.time)));
    }
  }
  result.refused += refused;
  return refused < samples.size();
}

}  // namespace

absl::Status Ingester::Recover(uint64_t sealed_journal) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(database_.DropJournalsThrough(sealed_journal));
  if (database_.journals().empty())
    RETURN_IF_ERROR(database_.CreateJournal(sealed_journal + 1).status());
  for (const auto& [number, journal] : database_.journals()) {
    journal_number_ = number;
    journal_ = journal;
    RETURN_IF_ERROR(Replay(journal));
  }
  return absl::OkStatus();
}

absl::Status Ingester::Replay(Database::JournalHandle journal) {
  absl::flat_hash_map<Slot, Slot> slot_now;
  next_record_ = 0;
  const auto damaged = [&] {
    return DataLoss("a record of journal {} is damaged", journal_number_);
  };
  Cursor cursor = database_.ReadJournal(journal);
  for (cursor.Seek(""); cursor.At(""); cursor.Next()) {
    next_record_ = ByteReader(cursor.key()).BigEndian() + 1;
    if (!record_.Decode(cursor.value())) return damaged();
    const std::vector<Slot> slots = head_.Intern(record_.workspace, record_.defined_labels);
    for (size_t i = 0; i < slots.size(); ++i) slot_now[record_.defined_slots[i]] = slots[i];
    for (SlotSample& sample : record_.samples) {
      const auto found = slot_now.find(sample.slot);
      if (found == slot_now.end()) return damaged();
      sample.slot = found->second;
    }
    head_.Append(record_.samples);
  }
  return cursor.status();
}

absl::StatusOr<WriteResult> Ingester::Write(const WriteBatch& batch, LabelResolver resolve,
                                            const AcceptedTimes& times) {
  WriteResult result;
  const absl::MutexLock lock(&mutex_);
  FindSlots(batch, resolve, times, result);
  FillRecord(batch, times);
  if (record_.samples.empty()) return result;

  record_.Encode(encoded_);
  std::string key;
  PutBigEndian(key, next_record_++);
  if (absl::Status status = database_.AppendToJournal(journal_, key, encoded_); !status.ok()) {
    for (const Slot slot : record_.defined_slots) defined_[slot] = false;
    return status;
  }
  head_.Append(record_.samples);
  result.written = record_.samples.size();
  return result;
}

void Ingester::FindSlots(const WriteBatch& batch, LabelResolver resolve, const AcceptedTimes& times,
                         WriteResult& result) {
  constexpr size_t kPrefetchDistance = 8;
  const std::span<const WriteBatch::Entry> entries = batch.entries();
  const auto key_of = [&](size_t entry) { return std::bit_cast<StoredKey>(entries[entry].key); };
  std::vector<Label> given;
  std::vector<size_t> unknown_entries;
  std::vector<Labels> unknown_series;

  slots_.assign(entries.size(), kNoSlot);
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i + kPrefetchDistance < entries.size()) spellings_.prefetch(key_of(i + kPrefetchDistance));
    const auto resolve_entry = [&] {
      given.clear();
      return resolve(i, given);
    };
    const auto describe = [&] {
      resolve_entry().IgnoreError();  // whatever labels it gives still help to find the sender
      return DescribeSeries(given);
    };
    const std::span<const Sample> samples = batch.samples(entries[i]);
    if (const auto known = spellings_.find(key_of(i)); known != spellings_.end()) [[likely]] {
      if (AdmitSamples(samples, times, describe, result)) slots_[i] = known->second;
      continue;
    }
    if (samples.empty()) continue;

    const absl::Status resolved = resolve_entry();
    absl::StatusOr<Labels> labels = resolved.ok() ? AdmitLabels(given) : resolved;
    if (!labels.ok()) {
      result.refused += samples.size();
      if (result.reasons.size() < WriteResult::kMaxReasons) {
        result.reasons.push_back(
            fmt::format("{}: {}", DescribeSeries(given), Message(labels.status())));
      }
    } else if (AdmitSamples(samples, times, describe, result)) {
      unknown_entries.push_back(i);
      unknown_series.push_back(*std::move(labels));
    }
  }
  if (unknown_entries.empty()) return;

  const std::vector<Slot> slots = head_.Intern(batch.workspace(), unknown_series);
  if (spellings_.size() > kMaxSpellingsPerSeries * head_.size().series + kSpareSpellings)
    spellings_.clear();
  for (size_t i = 0; i < slots.size(); ++i) {
    slots_[unknown_entries[i]] = spellings_[key_of(unknown_entries[i])] = slots[i];
  }
}

void Ingester::FillRecord(const WriteBatch& batch, const AcceptedTimes& times) {
  record_.workspace = batch.workspace();
  record_.defined_slots.clear();
  record_.samples.clear();
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Slot slot = slots_[i];
    if (slot == kNoSlot) continue;
    if (slot >= defined_.size()) defined_.resize(slot + 1);
    if (!defined_[slot]) {
      defined_[slot] = true;
      record_.defined_slots.push_back(slot);
    }
    for (const Sample& sample : batch.samples(batch.entries()[i])) {
      if (times.Contains(sample.time)) record_.samples.push_back({slot, sample});
    }
  }
  record_.defined_labels = head_.LabelsOf(record_.defined_slots);
}

absl::StatusOr<uint64_t> Ingester::Freeze() {
  // A number is spent even if this fails, because its column family may exist all the same.
  ASSIGN_OR_RETURN(const Database::JournalHandle journal,
                   database_.CreateJournal(++journal_number_));
  const absl::MutexLock lock(&mutex_);
  head_.Freeze();
  journal_ = journal;
  next_record_ = 0;
  defined_.clear();
  return journal_number_ - 1;
}

void Ingester::DropFrozen() {
  const absl::MutexLock lock(&mutex_);
  const std::vector<bool> freed = head_.DropFrozen();
  absl::erase_if(spellings_, [&](const auto& spelling) { return freed[spelling.second]; });
}

}  // namespace tocsin
