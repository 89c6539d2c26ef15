// The state store of a cluster: the leader commits to a log, and every node applies that.
//
// A commit is one or more records of this form:
//
//   | flags: 1 first, 2 last | le8 the leader's term | bytes |
//
// Their bytes, joined, are compressed with snappy. For each change they hold:
//
//   | kind | str key | str value |
#pragma once

#include <absl/synchronization/mutex.h>

#include <atomic>
#include <memory>

#include "server/cluster/replica.h"
#include "storage/key_value_store.h"

namespace tocsin::server::cluster {

class StateDatabase final : public ReplicaDatabase {
 public:
  explicit StateDatabase(std::unique_ptr<KeyValueStore> store) : store_(std::move(store)) {}

  const KeyValueStore& store() const { return *store_; }
  // Changes whenever the tokens may have changed. No two databases share a version.
  uint64_t token_version() const { return token_version_; }
  // Of the latest record.
  uint64_t term() const { return term_; }

  absl::StatusOr<bool> Apply(const StreamRecord& record) override;
  absl::Status Sync() override { return absl::OkStatus(); }  // each commit is synced
  absl::Status Checkpoint(const std::filesystem::path& folder) override {
    return store_->Checkpoint(folder);
  }

 private:
  static uint64_t NextVersion();

  const std::unique_ptr<KeyValueStore> store_;
  std::string unfinished_;
  std::atomic<uint64_t> term_ = 0;
  std::atomic<uint64_t> token_version_ = NextVersion();
};

// The state store during one leader's term. Reads use this node's replica, which has every commit.
class LeaderState final : public KeyValueStore {
 public:
  // Makes the commits of every earlier leader fail, and catches up with the log. `logs` and
  // `replica`, which follows the state's log, must outlive the result.
  static absl::StatusOr<std::shared_ptr<LeaderState>> TakeOver(Logs& logs, Replica& replica);

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const override;
  absl::Status Scan(const KeyRange& range, Order order, Visitor visit) const override;
  // Retries for long enough to outlast the failure of a broker. After an error it is unknown what
  // the log holds, so the term ends.
  absl::Status Commit(const KeyValueBatch& batch) override;

  // Makes every commit fail from now on.
  void End() { ended_ = true; }
  bool ended() const { return ended_; }
  // Whether this node has applied a record of a later leader.
  bool superseded() const { return database_->term() != term_; }

 private:
  LeaderState(Logs& logs, Replica& replica);

  std::string Record(bool first, bool last, std::string_view bytes) const;
  absl::Status Publish(std::string_view compressed);
  absl::Status AppendFenced(const std::string& record, Millis deadline);
  absl::Status StillLeads() const;

  Logs& logs_;
  Replica& replica_;
  const uint64_t term_;  // random
  std::shared_ptr<const StateDatabase> database_;
  std::atomic<bool> ended_ = false;
  absl::Mutex commit_mutex_;
  std::atomic<uint64_t> last_ = 0;
};

}  // namespace tocsin::server::cluster
