#include "rules/deliver/lane_store.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {

absl::Status LaneStore::Load() {
  ASSIGN_OR_RETURN(const std::optional<std::string> stored, store_.Get(kOutboxSequenceKey));
  uint64_t next_sequence = stored ? ByteReader(*stored).Varint() : 0;
  std::vector<Arrival> arrivals;
  RETURN_IF_ERROR(store_.Scan(KeyRange::WithPrefix(kOutboxNoticePrefix),
                              KeyValueStore::Order::kAscending,
                              [&](std::string_view key, std::string_view value) {
                                if (auto arrival = ParseArrival(key, value)) {
                                  arrivals.push_back(*std::move(arrival));
                                }
                                return true;
                              }));
  // Batches may have been committed in another order than their numbers were drawn.
  for (const Arrival& arrival : arrivals) {
    next_sequence = std::max(next_sequence, arrival.entry.sequence + 1);
  }
  next_sequence_ = next_sequence;
  Admit(arrivals);

  for (auto& [id, lane] : lanes_) {
    ASSIGN_OR_RETURN(const std::optional<std::string> state,
                     store_.Get(MakeOutboxKey(kOutboxLanePrefix, {id})));
    lane.Restore(DecodeLaneState(state.value_or("")).value_or(LaneState()));
  }
  return absl::OkStatus();
}

std::string LaneStore::Stage(std::string_view destination_id, Notice notice, KeyValueBatch& batch) {
  const uint64_t sequence = next_sequence_++;
  std::string key = MakeNoticeKey(destination_id, sequence);
  // The contents keep the keys of two installations apart; the number, those of equal notices.
  notice.idempotency_key = StableKey(key + EncodeRecord(notice));
  batch.Put(std::move(key), EncodeRecord(notice));
  std::string next;
  PutVarint(next, sequence + 1);
  batch.Put(std::string(kOutboxSequenceKey), std::move(next));
  return std::move(notice.idempotency_key);
}

std::optional<LaneStore::Arrival> LaneStore::ParseArrival(std::string_view key,
                                                          std::string_view value) {
  const std::optional<OutboxKey> parts = SplitOutboxKey(kOutboxNoticePrefix, key);
  if (!parts) return std::nullopt;
  const std::optional<Notice> notice = DecodeNotice(value);
  if (!notice) {
    LogError("a stored notice for {} cannot be read, and is not sent", Quote(parts->subject));
    return std::nullopt;
  }
  return Arrival{std::string(parts->subject),
                 Lane::EntryFor(ByteReader(parts->rest).BigEndian(), value.size(), *notice)};
}

std::vector<LaneStore::Arrival> LaneStore::ArrivalsIn(const KeyValueBatch& batch) {
  std::vector<Arrival> arrivals;
  for (const KeyValueBatch::Change& change : batch.changes()) {
    if (change.kind != KeyValueBatch::Kind::kPut) continue;
    if (auto arrival = ParseArrival(change.key, change.value)) {
      arrivals.push_back(*std::move(arrival));
    }
  }
  return arrivals;
}

void LaneStore::Admit(const std::vector<Arrival>& arrivals) {
  for (const Arrival& arrival : arrivals) {
    lanes_[arrival.destination_id].Push(arrival.entry);
    bytes_ += arrival.entry.bytes;
  }
}

absl::StatusOr<Notice> LaneStore::Read(std::string_view id, const Lane::Entry& entry) const {
  ASSIGN_OR_RETURN(const std::optional<std::string> bytes,
                   store_.Get(MakeNoticeKey(id, entry.sequence)));
  std::optional<Notice> notice = DecodeNotice(bytes.value_or(""));
  if (!notice) return DataLoss("a stored notice is missing or damaged");
  return *std::move(notice);
}

void LaneStore::Erase(const std::string& id, Lane& lane, size_t index) {
  batch_.Delete(MakeNoticeKey(id, lane.entries()[index].sequence));
  bytes_ -= lane.entries()[index].bytes;
  lane.Erase(index);
  StateChanged(id);
}

absl::Status LaneStore::Flush() {
  if (flushed()) return absl::OkStatus();
  KeyValueBatch batch = batch_;
  for (const std::string& id : changed_) {
    std::string key = MakeOutboxKey(kOutboxLanePrefix, {id});
    const auto lane = lanes_.find(id);
    if (lane != lanes_.end() && !lane->second.entries().empty()) {
      batch.Put(std::move(key), EncodeRecord(lane->second.state()));
      continue;
    }
    if (lane != lanes_.end()) lanes_.erase(lane);
    batch.Delete(std::move(key));
  }
  RETURN_IF_ERROR(store_.Commit(batch));
  Admit(ArrivalsIn(batch_));
  batch_ = {};
  changed_.clear();
  return absl::OkStatus();
}

}  // namespace tocsin::rules
