// Every destination's queue, kept in step with the state store.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "rules/deliver/lane.h"
#include "storage/key_value_store.h"

namespace tocsin::rules {

// Changes take effect in memory at once, and reach the store at the next Flush that succeeds.
// Not thread-safe, apart from Stage and ArrivalsIn.
class LaneStore {
 public:
  struct Arrival {
    std::string destination_id;
    Lane::Entry entry;
  };
  // By destination id. After a Flush none is empty.
  using Lanes = std::map<std::string, Lane, std::less<>>;

  explicit LaneStore(KeyValueStore& store) : store_(store) {}

  absl::Status Load();

  // Adds the notice to `batch` under the next sequence number, and returns its idempotency key.
  std::string Stage(std::string_view destination_id, Notice notice, KeyValueBatch& batch);
  static std::vector<Arrival> ArrivalsIn(const KeyValueBatch& batch);
  // Queues notices that have been committed.
  void Admit(const std::vector<Arrival>& arrivals);

  Lanes& lanes() { return lanes_; }
  size_t bytes() const { return bytes_; }

  absl::StatusOr<Notice> Read(std::string_view id, const Lane::Entry& entry) const;
  void Erase(const std::string& id, Lane& lane, size_t index);
  void StateChanged(const std::string& id) { changed_.insert(id); }

  // For whatever must be written together with the changes so far. What is staged here is
  // admitted by Flush.
  KeyValueBatch& batch() { return batch_; }
  bool flushed() const { return batch_.empty() && changed_.empty(); }
  absl::Status Flush();

 private:
  static std::optional<Arrival> ParseArrival(std::string_view key, std::string_view value);

  KeyValueStore& store_;
  std::atomic<uint64_t> next_sequence_ = 0;
  Lanes lanes_;
  size_t bytes_ = 0;
  KeyValueBatch batch_;
  std::set<std::string> changed_;
};

}  // namespace tocsin::rules
