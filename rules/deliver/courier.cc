#include "rules/deliver/courier.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "base/time_text.h"
#include "rules/deliver/digest.h"

namespace tocsin::rules {
namespace {

// A clock that jumps ahead must not make a notice expire after one bad moment.
constexpr int kFailuresBeforeGivingUp = 10;
constexpr Millis kStoreRetry = kSecond;
// While the store refuses writes, reports are kept only up to this many changes.
constexpr size_t kMaxUnsavedChanges = 100'000;

int DigestSize(const Lane::Flight& flight) {
  return flight.notices.size() > 1 ? static_cast<int>(flight.notices.size()) : 0;
}

}  // namespace

Courier::Courier(LaneStore& lanes, OutboxOptions options)
    : lanes_(lanes), options_(std::move(options)) {}

void Courier::SetDestinations(std::vector<Destination> destinations) {
  StringMap<std::shared_ptr<const Destination>> by_id;
  for (Destination& destination : destinations) {
    const auto before = Find(destination.id);
    const auto lane = lanes_.lanes().find(destination.id);
    if (before && before->revision != destination.revision && lane != lanes_.lanes().end()) {
      lane->second.RetryAtOnce();
    }
    auto shared = std::make_shared<const Destination>(std::move(destination));
    by_id[shared->id] = shared;
  }
  destinations_ = std::move(by_id);
}

std::shared_ptr<const Destination> Courier::Find(std::string_view id) const {
  if (!destinations_) return nullptr;
  const auto found = destinations_->find(id);
  return found == destinations_->end() ? nullptr : found->second;
}

bool Courier::HasRoomFor(const Lane& lane) const {
  return !lane.flight && in_flight_ < options_.max_in_flight &&
         (!lane.failing() || retries_in_flight_ * 2 < options_.max_in_flight);
}

std::vector<Outbox::Attempt> Courier::Take(Millis now) {
  if (!destinations_) return {};
  if (std::abs(now - pruned_at_) >= kHour) {
    pruned_at_ = now;
    limiter_.Prune(now);
    ledger_.Prune(now, lanes_.batch());
  }
  for (NamedLane& named : lanes_.lanes()) Tend(named, now);
  Shed(now);
  Flush();

  std::vector<NamedLane*> due;
  for (NamedLane& named : lanes_.lanes()) {
    if (!named.second.flight && named.second.retry_at() <= now) due.push_back(&named);
  }
  // Where slots or a shared allowance run short, those that work go first, and the oldest.
  std::ranges::sort(due, {}, [](const NamedLane* named) {
    return std::pair(named->second.failing(), named->second.entries().front().sequence);
  });
  std::vector<Outbox::Attempt> attempts;
  for (NamedLane* named : due) {
    if (auto attempt = Start(*named, now)) attempts.push_back(*std::move(attempt));
  }
  // What a digest holds is stored before it leaves, so that a restart sends the same one again.
  if (!store_failing_) Flush();
  return attempts;
}

void Courier::Tend(NamedLane& named, Millis now) {
  auto& [id, lane] = named;
  lane.FollowClock(now);
  if (const auto destination = Find(id)) {
    lane.orphaned_at.reset();
    if (lane.FallbackAt(*destination).value_or(now + 1) <= now) FallBack(*destination, lane, now);
    return;
  }
  if (!lane.orphaned_at) lane.orphaned_at = now;
  if (lane.flight || now - *lane.orphaned_at < options_.removed_grace) return;
  while (!lane.entries().empty()) Drop(named, 0, "the destination is no longer configured", now);
}

void Courier::Shed(Millis now) {
  const auto shed_one = [&](NamedLane& named, std::string_view limit) {
    const std::optional<size_t> index = named.second.Expendable();
    if (index) Drop(named, *index, fmt::format("the outbox is full: {}", limit), now);
    return index.has_value();
  };
  for (NamedLane& named : lanes_.lanes()) {
    while (named.second.entries().size() > options_.max_notices_per_destination) {
      if (!shed_one(named, "too many notices wait for this destination")) break;
    }
  }
  while (lanes_.bytes() > options_.max_bytes) {
    const auto largest = std::ranges::max_element(
        lanes_.lanes(), {}, [](const NamedLane& named) { return named.second.bytes(); });
    if (!shed_one(*largest, "what waits takes too much space")) break;
  }
}

void Courier::FallBack(const Destination& destination, Lane& lane, Millis now) {
  for (size_t i = lane.state().copied; i < lane.entries().size(); ++i) {
    const absl::StatusOr<Notice> notice = lanes_.Read(destination.id, lane.entries()[i]);
    if (notice.ok()) PassOn(destination, *notice, /*undelivered=*/true, now);
  }
  lane.CopiedAll();
  lanes_.StateChanged(destination.id);
}

std::optional<Outbox::Attempt> Courier::Start(NamedLane& named, Millis now) {
  auto& [id, lane] = named;
  const auto destination = Find(id);
  if (!destination || !HasRoomFor(lane)) return std::nullopt;
  if (limiter_.ReadyAt(destination->rate_limits, now) > now) {
    lane.Throttled();
    return std::nullopt;
  }

  std::vector<Notice> notices;
  for (const size_t size = lane.NextAttemptSize(*destination, now); notices.size() < size;) {
    absl::StatusOr<Notice> notice = lanes_.Read(id, lane.entries()[notices.size()]);
    if (!notices.empty() && (!notice.ok() || notice->workspace != notices[0].workspace)) break;
    if (notice.ok()) {
      notices.push_back(*std::move(notice));
      continue;
    }
    if (absl::IsDataLoss(notice.status())) {
      Drop(named, 0, Message(notice.status()), now);
    } else {
      lane.Failed(id, {.answer = std::string(Message(notice.status()))}, options_, now);
    }
    return std::nullopt;
  }

  const size_t attempted = lane.state().attempted;
  // A lone notice needs no record: a restart assumes that much.
  if (notices.size() != std::max<size_t>(attempted, 1)) lanes_.StateChanged(id);
  lane.Attempting(notices.size());
  limiter_.Spend(destination->rate_limits, now);
  ++in_flight_;
  retries_in_flight_ += lane.failing() ? 1 : 0;
  Outbox::Attempt attempt{destination, notices.size() == 1 ? notices[0] : MakeDigest(notices)};
  lane.flight = {destination, std::move(notices), lane.failing() ? attempted : 0};
  return attempt;
}

void Courier::Finish(std::span<const Outbox::Finished> results, Millis now) {
  for (const auto& [id, result] : results) {
    const auto named = lanes_.lanes().find(id);
    TOCSIN_CHECK(named != lanes_.lanes().end() && named->second.flight);
    Record(*named, result, now);
  }
  Flush();
}

void Courier::Record(NamedLane& named, const SendResult& result, Millis now) {
  auto& [id, lane] = named;
  const Lane::Flight flight = *std::exchange(lane.flight, std::nullopt);
  --in_flight_;
  retries_in_flight_ -= lane.failing() ? 1 : 0;
  lanes_.StateChanged(id);
  if (result.verdict == SendResult::Verdict::kRetry) {
    return RecordFailure(named, flight, result, now);
  }

  const bool delivered = result.verdict == SendResult::Verdict::kDelivered;
  if (!delivered) LogWarning("{} refused a notice: {}", Quote(id), result.answer);
  // The refusal may be of the digest's size, or of one notice in it.
  if (!delivered && flight.notices.size() > 1) return lane.Unmerge();
  for (const Notice& notice : flight.notices) {
    Settle(lane, 0,
           {.time = now,
            .outcome = delivered ? Outcome::kDelivered : Outcome::kRejected,
            .destination = *flight.destination,
            .notice = notice,
            .answer = result.answer,
            .attempt = lane.state().failures + 1,
            .digest_of = DigestSize(flight)});
  }
  (delivered ? stats_.delivered : stats_.rejected) += flight.notices.size();
  lane.Succeeded();
}

void Courier::RecordFailure(NamedLane& named, const Lane::Flight& flight, const SendResult& result,
                            Millis now) {
  auto& [id, lane] = named;
  if (!lane.failing()) LogWarning("cannot deliver to {}, retrying: {}", Quote(id), result.answer);
  lane.Failed(id, result, options_, now);
  const auto current = Find(id);
  if (current && current->revision != flight.destination->revision) lane.RetryAtOnce();
  ++stats_.failed_attempts;

  for (size_t i = 0; i < flight.notices.size(); ++i) {
    // One report for each notice of a large digest, at every attempt, would flood the history.
    if (i > 0 && i < flight.reported) continue;
    Report({.time = now,
            .outcome = Outcome::kRetrying,
            .destination = *flight.destination,
            .notice = flight.notices[i],
            .answer = result.answer,
            .attempt = lane.state().failures,
            .retry_at = lane.retry_at(),
            .digest_of = DigestSize(flight)});
  }

  if (lane.state().failures < kFailuresBeforeGivingUp) return;
  while (!lane.entries().empty() &&
         now - lane.entries().front().created_at >= options_.give_up_after) {
    Drop(named, 0,
         fmt::format("gave up after {}: {}", FormatDuration(options_.give_up_after), result.answer),
         now);
  }
}

void Courier::Drop(NamedLane& named, size_t index, std::string_view reason, Millis now) {
  auto& [id, lane] = named;
  LogWarning("dropped a notice for {}: {}", Quote(id), reason);
  ++stats_.dropped;
  const absl::StatusOr<Notice> notice = lanes_.Read(id, lane.entries()[index]);
  if (!notice.ok()) return lanes_.Erase(id, lane, index);
  const auto destination = Find(id);
  const Destination removed{.id = id};
  Settle(lane, index,
         {.time = now,
          .outcome = Outcome::kDropped,
          .destination = destination ? *destination : removed,
          .notice = *notice,
          .answer = reason});
}

void Courier::Settle(Lane& lane, size_t index, const DeliveryReport& report) {
  Report(report);
  if (index >= lane.state().copied) {
    // Firing alerts from the middle of a queue would reach the fallback ahead of earlier events.
    const bool undelivered = report.outcome != Outcome::kDelivered && index == lane.state().copied;
    PassOn(report.destination, report.notice, undelivered, report.time);
  }
  lanes_.Erase(report.destination.id, lane, index);
}

void Courier::PassOn(const Destination& from, const Notice& notice, bool undelivered, Millis now) {
  std::vector<const Destination*> stand_ins;
  for (const std::string& id : from.fallback) {
    if (const auto stand_in = Find(id); stand_in && undelivered)
      stand_ins.push_back(stand_in.get());
  }
  for (auto& [id, copy] : ledger_.Pass(from, notice, stand_ins, lanes_.batch())) {
    const auto stand_in = Find(id);
    if (!stand_in) continue;
    if (!stand_in->send_resolved) std::erase_if(copy.alerts, std::not_fn(&NoticeAlert::firing));
    if (copy.alerts.empty()) continue;
    lanes_.Stage(id, std::move(copy), lanes_.batch());
    Report({.time = now,
            .outcome = Outcome::kFellBack,
            .destination = from,
            .notice = notice,
            .answer = id});
  }
}

void Courier::Report(const DeliveryReport& report) {
  const bool overflowing = store_failing_ && lanes_.batch().changes().size() > kMaxUnsavedChanges;
  if (options_.on_report && !overflowing) options_.on_report(report, lanes_.batch());
}

void Courier::Flush() {
  const absl::Status status = lanes_.Flush();
  if (!status.ok() && !store_failing_) LogError("cannot record deliveries: {}", Message(status));
  store_failing_ = !status.ok();
}

std::optional<Millis> Courier::NextDue(Millis now) {
  if (!destinations_) return std::nullopt;
  std::optional<Millis> next;
  const auto consider = [&](Millis time) {
    next = std::min(next.value_or(time), time);
    next = std::max(*next, now);
  };
  if (!lanes_.flushed()) consider(now + kStoreRetry);
  for (auto& [id, lane] : lanes_.lanes()) {
    lane.FollowClock(now);
    const auto destination = Find(id);
    if (!destination) {
      if (lane.flight) continue;
      consider(lane.orphaned_at ? *lane.orphaned_at + options_.removed_grace : now);
      continue;
    }
    if (const auto time = lane.FallbackAt(*destination)) consider(*time);
    if (HasRoomFor(lane)) {
      consider(std::max(lane.retry_at(), limiter_.ReadyAt(destination->rate_limits, now)));
    }
  }
  return next;
}

std::vector<DestinationHealth> Courier::Health() {
  std::vector<DestinationHealth> health;
  for (const auto& [id, lane] : lanes_.lanes()) {
    health.push_back({.id = id,
                      .waiting = lane.entries().size(),
                      .failures = lane.state().failures,
                      .failing_since = lane.state().failing_since,
                      .retry_at = lane.retry_at(),
                      .last_answer = lane.state().last_answer});
  }
  return health;
}

OutboxStats Courier::Stats() {
  OutboxStats stats = stats_;
  for (const auto& [id, lane] : lanes_.lanes()) stats.waiting += lane.entries().size();
  stats.waiting_bytes = lanes_.bytes();
  return stats;
}

}  // namespace tocsin::rules
