// The queue of one destination, as the outbox keeps it in memory. The notices stay in the store.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "rules/deliver/destination.h"
#include "rules/deliver/outbox.h"
#include "rules/deliver/records.h"

namespace tocsin::rules {

class Lane {
 public:
  struct Entry {
    // When something must go, the lowest goes first.
    enum class Worth : uint8_t { kRepeat, kNews, kRecovery };

    uint64_t sequence = 0;
    size_t bytes = 0;
    Millis created_at = 0;
    Worth worth = Worth::kNews;
  };

  // The attempt that is under way: it holds the first notices of the queue.
  struct Flight {
    std::shared_ptr<const Destination> destination;
    std::vector<Notice> notices;
    size_t reported = 0;  // how many of them have had a failure reported before
  };

  static Entry EntryFor(uint64_t sequence, size_t bytes, const Notice& notice);

  const std::deque<Entry>& entries() const { return entries_; }
  size_t bytes() const { return bytes_; }
  const LaneState& state() const { return state_; }
  bool failing() const { return state_.failures > 0; }

  void Push(const Entry& entry);
  void Erase(size_t index);
  // The entry that is missed least, of those that no attempt may have delivered.
  std::optional<size_t> Expendable() const;

  // Call after pushing what was stored. An attempt may have been cut short by the restart.
  void Restore(const LaneState& state);

  // How many notices the next attempt should hold.
  size_t NextAttemptSize(const Destination& destination, Millis now) const;
  void Attempting(size_t notices) { state_.attempted = notices; }
  void Succeeded();
  void Failed(std::string_view id, const SendResult& result, const OutboxOptions& options,
              Millis now);
  // The digest of the last attempt was refused.
  void Unmerge();
  // A rate limit keeps it waiting.
  void Throttled() { held_ = true; }
  void CopiedAll() { state_.copied = entries_.size(); }

  // Makes waits count from `now` if the clock has jumped back.
  void FollowClock(Millis now);
  Millis retry_at() const { return state_.failed_at + state_.wait; }
  void RetryAtOnce() { state_.wait = 0; }
  // When notices should next be copied to the fallback.
  std::optional<Millis> FallbackAt(const Destination& destination) const;

  std::optional<Flight> flight;
  // Since when its destination is not configured.
  std::optional<Millis> orphaned_at;

 private:
  std::deque<Entry> entries_;
  size_t bytes_ = 0;
  LaneState state_;
  // The last attempt may have arrived, so the next must be the same for its key to be of use.
  bool pinned_ = false;
  // It has had to wait, so what has piled up is a backlog and not just a busy moment.
  bool held_ = false;
};

}  // namespace tocsin::rules
