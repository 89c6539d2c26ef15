#include "server/cluster/state_log.h"

#include <snappy.h>

#include <thread>

#include "base/bytes.h"
#include "base/log.h"
#include "base/status.h"
#include "server/auth/token_record.h"
#include "server/cluster/identity.h"

namespace tocsin::server::cluster {
namespace {

constexpr uint8_t kFirstOfCommit = 1;
constexpr uint8_t kLastOfCommit = 2;
constexpr Millis kLongestCommit = 20 * kSecond;

std::string EncodeBatch(const KeyValueBatch& batch) {
  std::string plain;
  for (const auto& [kind, key, value] : batch.changes()) {
    plain += static_cast<char>(kind);
    PutString(plain, key);
    PutString(plain, value);
  }
  std::string compressed;
  snappy::Compress(plain.data(), plain.size(), &compressed);
  return compressed;
}

absl::StatusOr<KeyValueBatch> DecodeBatch(std::string_view compressed) {
  std::string plain;
  const bool whole = snappy::Uncompress(compressed.data(), compressed.size(), &plain);
  ByteReader in(plain);
  KeyValueBatch batch;
  while (whole && !in.empty()) {
    const auto kind = static_cast<KeyValueBatch::Kind>(in.Byte());
    std::string key(in.String());
    std::string value(in.String());
    if (kind == KeyValueBatch::Kind::kPut) {
      batch.Put(std::move(key), std::move(value));
    } else if (kind == KeyValueBatch::Kind::kDelete) {
      batch.Delete(std::move(key));
    } else if (kind == KeyValueBatch::Kind::kDeleteRange) {
      batch.DeleteRange(std::move(key), std::move(value));
    } else {
      in.Fail();
    }
  }
  if (!whole || !in.ok()) return DataLoss("a commit in the log cannot be read");
  return batch;
}

}  // namespace

uint64_t StateDatabase::NextVersion() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

absl::StatusOr<bool> StateDatabase::Apply(const StreamRecord& record) {
  if (record.data.empty()) return unfinished_.empty();
  ByteReader in(record.data);
  const uint8_t flags = in.Byte();
  term_ = in.Fixed64();
  // What a leader left unfinished was never acknowledged.
  if ((flags & kFirstOfCommit) != 0) unfinished_.clear();
  if ((flags & kLastOfCommit) == 0) {
    unfinished_ += in.rest();
    return false;
  }
  ASSIGN_OR_RETURN(const KeyValueBatch batch, DecodeBatch(unfinished_ + std::string(in.rest())));
  RETURN_IF_ERROR(store_->Commit(batch));
  std::string().swap(unfinished_);
  for (const KeyValueBatch::Change& change : batch.changes()) {
    if (change.key.starts_with(kTokenKeyPrefix)) token_version_ = NextVersion();
  }
  return true;
}

LeaderState::LeaderState(Logs& logs, Replica& replica)
    : logs_(logs), replica_(replica), term_(RandomNumber()) {}

absl::StatusOr<std::shared_ptr<LeaderState>> LeaderState::TakeOver(Logs& logs, Replica& replica) {
  std::shared_ptr<LeaderState> state(new LeaderState(logs, replica));
  ASSIGN_OR_RETURN(state->last_,
                   logs.Append({{kStateLog, state->Record(true, true, EncodeBatch({}))}}).front());
  ASSIGN_OR_RETURN(const auto database, replica.Await(state->last_, WaitUntilDone));
  state->database_ = std::static_pointer_cast<const StateDatabase>(database);
  return state;
}

absl::StatusOr<std::optional<std::string>> LeaderState::Get(std::string_view key) const {
  return database_->store().Get(key);
}

absl::Status LeaderState::Scan(const KeyRange& range, Order order, Visitor visit) const {
  return database_->store().Scan(range, order, visit);
}

absl::Status LeaderState::Commit(const KeyValueBatch& batch) {
  if (batch.empty()) return absl::OkStatus();
  const std::string compressed = EncodeBatch(batch);
  const absl::MutexLock lock(&commit_mutex_);
  RETURN_IF_ERROR(StillLeads());
  absl::Status status = Publish(compressed);
  if (status.ok()) return status;
  End();
  return Unavailable("the change may or may not be stored: {}", Message(status));
}

std::string LeaderState::Record(bool first, bool last, std::string_view bytes) const {
  std::string record(1,
                     static_cast<char>((first ? kFirstOfCommit : 0) | (last ? kLastOfCommit : 0)));
  PutFixed64(record, term_);
  return record.append(bytes);
}

absl::Status LeaderState::Publish(std::string_view compressed) {
  for (size_t at = 0; at < compressed.size(); at += kMaxRecordBytes) {
    const bool last = at + kMaxRecordBytes >= compressed.size();
    RETURN_IF_ERROR(AppendFenced(Record(at == 0, last, compressed.substr(at, kMaxRecordBytes)),
                                 SteadyNow() + kLongestCommit));
  }
  return replica_.Await(last_, [this] { return StillLeads(); }).status();
}

absl::Status LeaderState::AppendFenced(const std::string& record, Millis deadline) {
  while (true) {
    absl::Status status = logs_.Append({{kStateLog, record, last_}}).front().status();
    if (absl::IsAborted(status)) {
      // The conflicting record may be this node's own earlier try, whose reply was lost.
      if (const auto next = logs_.Get(kStateLog, last_ + 1); next.ok()) {
        if (*next != record) return Unavailable("another node has taken the lead");
        status = absl::OkStatus();
      }
    }
    if (status.ok()) break;
    if (SteadyNow() >= deadline) return status;
    RETURN_IF_ERROR(StillLeads());
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  ++last_;
  return absl::OkStatus();
}

absl::Status LeaderState::StillLeads() const {
  return ended_ ? Unavailable("this node no longer leads") : absl::OkStatus();
}

}  // namespace tocsin::server::cluster
