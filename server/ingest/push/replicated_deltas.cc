#include "server/ingest/push/replicated_deltas.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/status.h"

namespace tocsin::server {
namespace {

constexpr std::string_view kUnstoredPrefix = "deltas/t/";

std::string NumberedKey(std::string_view prefix, uint64_t number) {
  std::string key(prefix);
  PutBigEndian(key, number);
  return key;
}

// How far a record moves the end of its sequence. Each needs a key of its own.
uint64_t LengthOf(const state::DeltaRecord& record) {
  return std::max(1, record.points_size() + record.requests_size() + record.unanswered_size());
}

}  // namespace

absl::Status ReplicatedDeltas::Load(absl::FunctionRef<void(state::DeltaRecord)> apply) {
  const auto read = [&](std::string_view prefix, uint64_t* end,
                        absl::FunctionRef<void(state::DeltaRecord)> take) {
    bool whole = true;
    const auto visit = [&](std::string_view key, std::string_view value) {
      state::DeltaRecord record;
      whole = record.ParseFromArray(value.data(), static_cast<int>(value.size()));
      if (end != nullptr) {
        *end = ByteReader(key.substr(prefix.size())).BigEndian() + LengthOf(record);
      }
      if (whole) take(std::move(record));
      return whole;
    };
    RETURN_IF_ERROR(
        state_.Scan(KeyRange::WithPrefix(prefix), KeyValueStore::Order::kAscending, visit));
    return whole ? absl::OkStatus() : DataLoss("the record of counted deltas is damaged");
  };
  RETURN_IF_ERROR(read(points_.prefix, &points_.end, apply));
  RETURN_IF_ERROR(read(kUnstoredPrefix, nullptr, apply));

  // What these records forget must not be applied to the points, which may have counted it again.
  std::vector<uint64_t> requests;
  absl::flat_hash_map<uint64_t, size_t> forgotten_before;
  RETURN_IF_ERROR(read(requests_.prefix, &requests_.end, [&](const state::DeltaRecord& record) {
    requests.insert(requests.end(), record.requests().begin(), record.requests().end());
    for (const uint64_t print : record.forgotten()) forgotten_before[print] = requests.size();
  }));
  state::DeltaRecord remembered;
  for (size_t i = 0; i < requests.size(); ++i) {
    const auto forgotten = forgotten_before.find(requests[i]);
    if (forgotten == forgotten_before.end() || i >= forgotten->second)
      remembered.add_requests(requests[i]);
  }
  apply(std::move(remembered));
  return absl::OkStatus();
}

void ReplicatedDeltas::Add(const state::DeltaRecord& record) {
  state::DeltaRecord part;
  *part.mutable_forgotten() = record.forgotten();
  *part.mutable_requests() = record.requests();
  Append(requests_, part);

  part.clear_requests();
  *part.mutable_points() = record.points();
  *part.mutable_unanswered() = record.unanswered();
  *part.mutable_answered() = record.answered();
  Append(points_, part);

  for (const uint64_t key : record.stored()) unsaved_.Delete(NumberedKey(kUnstoredPrefix, key));
  for (const state::RunningTotal& total : record.unstored()) {
    part.Clear();
    *part.add_unstored() = total;
    unsaved_.Put(NumberedKey(kUnstoredPrefix, total.key()), part.SerializeAsString());
  }
}

void ReplicatedDeltas::Append(Sequence& sequence, const state::DeltaRecord& record) {
  std::string bytes = record.SerializeAsString();
  if (bytes.empty()) return;
  // Before the record, which stays whole however long it is.
  if (sequence.end > kept_ && sequence.end - sequence.trimmed_at > kept_ / 10) {
    unsaved_.DeleteRange(NumberedKey(sequence.prefix, 0),
                         NumberedKey(sequence.prefix, sequence.end - kept_));
    sequence.trimmed_at = sequence.end;
  }
  unsaved_.Put(NumberedKey(sequence.prefix, sequence.end), std::move(bytes));
  sequence.end += LengthOf(record);
}

absl::Status ReplicatedDeltas::Save() {
  return unsaved_.empty() ? absl::OkStatus() : state_.Commit(std::exchange(unsaved_, {}));
}

}  // namespace tocsin::server
