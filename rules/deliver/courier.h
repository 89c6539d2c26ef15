// The outbox's decisions: what to attempt when, and what follows from each result.
#pragma once

#include <absl/status/status.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/strings.h"
#include "rules/deliver/fallback.h"
#include "rules/deliver/lane_store.h"
#include "rules/deliver/outbox.h"
#include "rules/deliver/rate_limiter.h"

namespace tocsin::rules {

// The public functions mean what Outbox's do. Not thread-safe.
class Courier {
 public:
  // `lanes` must outlive the courier.
  Courier(LaneStore& lanes, OutboxOptions options);

  absl::Status Load(const KeyValueStore& store) { return ledger_.Load(store); }

  void SetDestinations(std::vector<Destination> destinations);
  std::vector<Outbox::Attempt> Take(Millis now);
  void Finish(std::span<const Outbox::Finished> results, Millis now);
  std::optional<Millis> NextDue(Millis now);
  std::vector<DestinationHealth> Health();
  OutboxStats Stats();

 private:
  using Outcome = DeliveryReport::Outcome;
  using NamedLane = LaneStore::Lanes::value_type;

  std::shared_ptr<const Destination> Find(std::string_view id) const;
  bool HasRoomFor(const Lane& lane) const;

  void Tend(NamedLane& named, Millis now);
  void Shed(Millis now);
  void FallBack(const Destination& destination, Lane& lane, Millis now);
  std::optional<Outbox::Attempt> Start(NamedLane& named, Millis now);

  void Record(NamedLane& named, const SendResult& result, Millis now);
  void RecordFailure(NamedLane& named, const Lane::Flight& flight, const SendResult& result,
                     Millis now);
  void Drop(NamedLane& named, size_t index, std::string_view reason, Millis now);
  void Settle(Lane& lane, size_t index, const DeliveryReport& report);
  void PassOn(const Destination& from, const Notice& notice, bool undelivered, Millis now);
  void Report(const DeliveryReport& report);
  void Flush();

  LaneStore& lanes_;
  const OutboxOptions options_;
  // Nothing until they are first set.
  std::optional<StringMap<std::shared_ptr<const Destination>>> destinations_;
  RateLimiter limiter_;
  FallbackLedger ledger_;
  size_t in_flight_ = 0;
  size_t retries_in_flight_ = 0;
  Millis pruned_at_ = 0;
  bool store_failing_ = false;
  OutboxStats stats_;
};

}  // namespace tocsin::rules
