#include "rules/deliver/lane.h"

#include <fmt/core.h>

#include <algorithm>

namespace tocsin::rules {
namespace {

constexpr size_t kMaxDigestNotices = 1000;
constexpr size_t kMaxDigestBytes = size_t{4} << 20;
// A receiver that is merely slow has a backlog once a notice has waited this long.
constexpr Millis kBacklogAge = kMinute;

// The jitter comes from the id, so that a simulation repeats exactly.
Millis Backoff(std::string_view id, int failures, const OutboxOptions& options) {
  const Millis wait =
      std::min(options.first_backoff << std::min(failures - 1, 20), options.max_backoff);
  const uint64_t noise = StableHash(fmt::format("{} {}", id, failures));
  return wait - static_cast<Millis>(noise % (wait / 5 + 1));
}

}  // namespace

Lane::Entry Lane::EntryFor(uint64_t sequence, size_t bytes, const Notice& notice) {
  Entry entry{.sequence = sequence, .bytes = bytes, .created_at = notice.created_at};
  if (!std::ranges::all_of(notice.alerts, &NoticeAlert::firing)) {
    entry.worth = Entry::Worth::kRecovery;
  } else if (notice.reason == Notice::Reason::kRepeat) {
    entry.worth = Entry::Worth::kRepeat;
  }
  return entry;
}

void Lane::Push(const Entry& entry) {
  entries_.push_back(entry);
  bytes_ += entry.bytes;
}

void Lane::Erase(size_t index) {
  bytes_ -= entries_[index].bytes;
  entries_.erase(entries_.begin() + index);
  for (size_t* count : {&state_.attempted, &state_.unmerged, &state_.copied}) {
    if (index < *count) --*count;
  }
  if (state_.attempted == 0) pinned_ = false;
}

std::optional<size_t> Lane::Expendable() const {
  const size_t kept = flight || pinned_ ? state_.attempted : 0;
  if (kept >= entries_.size()) return std::nullopt;
  return std::ranges::min_element(entries_.begin() + kept, entries_.end(), {}, &Entry::worth) -
         entries_.begin();
}

void Lane::Restore(const LaneState& state) {
  state_ = state;
  state_.attempted = std::clamp<size_t>(state.attempted, 1, entries_.size());
  state_.copied = std::min(state.copied, entries_.size());
  pinned_ = true;
  held_ = failing();
}

size_t Lane::NextAttemptSize(const Destination& destination, Millis now) const {
  if (pinned_) return state_.attempted;
  const bool backlog = destination.digest_from > 0 &&
                       entries_.size() >= static_cast<size_t>(destination.digest_from) &&
                       (held_ || now - entries_.front().created_at >= kBacklogAge);
  if (!backlog || state_.unmerged > 0) return 1;
  size_t count = 1;
  for (size_t bytes = entries_.front().bytes; count < std::min(entries_.size(), kMaxDigestNotices);
       ++count) {
    bytes += entries_[count].bytes;
    if (bytes > kMaxDigestBytes) break;
  }
  return count;
}

void Lane::Succeeded() { state_ = {.unmerged = state_.unmerged, .copied = state_.copied}; }

void Lane::Failed(std::string_view id, const SendResult& result, const OutboxOptions& options,
                  Millis now) {
  if (state_.failures++ == 0) state_.failing_since = now;
  state_.failed_at = now;
  state_.wait = std::max(Backoff(id, state_.failures, options),
                         std::min(result.retry_after, options.max_retry_after));
  state_.last_answer = result.answer;
  pinned_ |= result.maybe_delivered;
  held_ = true;
}

void Lane::Unmerge() {
  state_.unmerged = state_.attempted;
  state_.attempted = 0;
  pinned_ = false;
}

void Lane::FollowClock(Millis now) {
  const Millis jump = std::max<Millis>(state_.failed_at - now, 0);
  state_.failed_at -= jump;
  state_.failing_since -= jump;
  if (orphaned_at) orphaned_at = std::min(*orphaned_at, now);
}

std::optional<Millis> Lane::FallbackAt(const Destination& destination) const {
  if (!failing() || destination.fallback.empty() || state_.copied == entries_.size()) {
    return std::nullopt;
  }
  return state_.failing_since + destination.fallback_after;
}

}  // namespace tocsin::rules
