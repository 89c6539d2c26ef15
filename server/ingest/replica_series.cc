#include "server/ingest/replica_series.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/byte_size.h"
#include "base/log.h"
#include "storage/histogram_math.h"

namespace tocsin::server {
namespace {

std::span<const ReplicaSample> SamplesAfter(std::span<const ReplicaSample> samples, Millis time) {
  return {std::ranges::upper_bound(samples, time, {}, &Sample::time), samples.end()};
}

size_t WeightOfSamples(std::span<const ReplicaSample> samples) {
  size_t bytes = samples.size_bytes();
  for (const ReplicaSample& sample : samples) {
    if (sample.histogram) bytes += MemoryBytes(*sample.histogram);
  }
  return bytes;
}

}  // namespace

size_t ReplicaSamples::Weight() const {
  return sizeof(*this) + labels.packed().size() + WeightOfSamples(samples);
}

void ReplicaSeries::Judge(const Arrival& arrival, Verdict& verdict) {
  Shard& shard = ShardOf(arrival.key);
  const absl::MutexLock lock(&shard.mutex);
  auto place = shard.series.find(arrival.key);
  if (place == shard.series.end()) {
    if (shard.series.size() >= limits_.series / shards_.size()) {
      verdict.keep.insert(verdict.keep.end(), arrival.samples.begin(), arrival.samples.end());
      return;
    }
    place = shard.series.emplace(arrival.key, NewSeries(arrival)).first;
  }
  Series& series = place->second;
  series.heard = arrival.now;
  if (series.leader != arrival.sender) ChooseLeader(series, arrival);

  const bool leads = verdict.from_leader = series.leader == arrival.sender;
  verdict.led_from = series.led_from;
  if (!leads && arrival.sender->stands_by_for != series.leader->rank) {
    arrival.sender->stands_by_for = series.leader->rank.load();
  }
  for (const ReplicaSample& sample : arrival.samples) {
    if (leads && (sample.time >= series.led_from || !series.shared)) {
      (sample.time <= series.clear_until ? verdict.keep : verdict.unknown).push_back(sample);
    } else if (sample.time < series.covered_from) {
      verdict.unknown.push_back(sample);
    }
  }
  const std::span<const ReplicaSample> newer = SamplesAfter(
      arrival.samples, leads ? std::max(series.newest, series.led_from - 1) : series.newest);
  if (newer.empty()) return;
  if (!leads) {
    if (held_bytes_ > limits_.held_bytes) return KeepOnlyGaps(series, newer, arrival.now, verdict);
    Hold(series, arrival, newer);
    if (series.held->several_since != kNever) shard.waiting.insert(arrival.key);
    return;
  }
  if (series.held != nullptr) DropHeldUpTo(series, newer);
  Advance(series, newer);
  if (series.held != nullptr && series.ended) {
    ReleaseHeld(series, arrival.now, arrival.failover_timeout);
  }
}

ReplicaSeries::Series ReplicaSeries::NewSeries(const Arrival& arrival) {
  const Millis first = arrival.samples.front().time;
  Series series = {.leader = arrival.sender,
                   .covered_from = first,
                   .newest = first - 1,
                   .led_from = first,
                   .clear_until = MayBeCovered(arrival, first) ? first - 1 : kNever};
  // Just after a cluster's leader has changed, a standby does not take over only by being quicker.
  const std::shared_ptr<Replica>& earlier = arrival.sender->inherited_leader;
  series.inherited = earlier != nullptr && earlier->rank < arrival.sender->rank &&
                     std::abs(arrival.now - first_arrival_) <= arrival.failover_timeout;
  if (series.inherited) series.leader = earlier;
  return series;
}

bool ReplicaSeries::MayBeCovered(const Arrival& arrival, Millis first) {
  if (first_arrival_ == kNever) first_arrival_ = arrival.now;
  // A server that stops stores the standby's samples, and the leader sends those times afterwards.
  const Millis before_start = first_arrival_ - first;
  return arrival.sender->has_peers || (before_start > 0 && before_start < 2 * kMaxSampleInterval);
}

void ReplicaSeries::KeepOnlyGaps(const Series& series, std::span<const ReplicaSample> samples,
                                 Millis now, Verdict& verdict) {
  for (const ReplicaSample& sample : samples) {
    if (IsGap(sample.time - series.newest, series.interval)) verdict.unknown.push_back(sample);
  }
  if (std::abs(now - warned_at_) < 10 * kMinute) return;
  warned_at_ = now;
  LogWarning(
      "the samples held for standby replicas have reached {}, so a failover may lose one scrape, "
      "and a leader that lags may have its scrapes stored twice",
      FormatByteSize(limits_.held_bytes));
}

void ReplicaSeries::ChooseLeader(Series& series, const Arrival& arrival) {
  series.shared = true;
  const Millis ahead = arrival.samples.back().time - series.newest;
  // If the samples reach far beyond the leader's, that has stopped sending this series or lags, or
  // they are an import of times that it never covered.
  const auto leader_is_away = [&] {
    const Millis late = arrival.samples.back().time - series.newest - arrival.failover_timeout;
    return series.leader->IsSilent(arrival.now, arrival.failover_timeout) ||
           (late > 0 &&
            IsGap(late, std::max<Millis>(series.interval, UsualInterval(arrival.samples))));
  };
  if (series.held != nullptr && leader_is_away()) {
    if (series.held->sender == arrival.sender && ahead > 0) {
      // One more sample helps to tell the standby's interval.
      Hold(series, arrival, SamplesAfter(arrival.samples, series.newest).first(1));
    }
    ReleaseHeld(series, arrival.now, arrival.failover_timeout);
    if (series.leader == arrival.sender) return;
  }
  // An import or a backlog does not lead until it has caught up.
  if (IsGap(-ahead, series.interval)) return;
  if (series.ended || arrival.sender->rank < series.leader->rank || leader_is_away()) {
    HandOver(series, arrival.sender, arrival.samples, arrival.now, arrival.failover_timeout);
  }
}

// The successor's copy of the last scrape is left out: it may be a little lower than the old
// leader's, which a counter would show as a reset.
void ReplicaSeries::HandOver(Series& series, const std::shared_ptr<Replica>& successor,
                             std::span<const ReplicaSample> samples, Millis now, Millis timeout) {
  if (series.leader->IsSilent(now, timeout)) election_.Replace(*series.leader, *successor, now);
  Millis interval = UsualInterval(samples);
  if (interval == 0 || (series.interval > 0 && series.interval < interval)) {
    interval = series.interval;
  }
  series.leader = successor;
  series.led_from = series.newest + (series.ended ? 1 : SameScrapeDistance(interval));
}

void ReplicaSeries::Advance(Series& series, std::span<const ReplicaSample> samples) {
  for (const ReplicaSample& sample : samples) {
    const Millis distance = sample.time - series.newest;
    if (IsGap(distance, series.interval)) series.covered_from = sample.time;
    if (series.newest >= series.led_from && distance > 0) {
      // It grows slowly, so that one gap does not hide the next.
      const Millis most = series.interval > 0 ? Millis{2} * series.interval : kNever;
      series.interval = static_cast<int32_t>(std::min({distance, most, kMaxSampleInterval}));
    }
    series.newest = sample.time;
    series.inherited = false;
    series.ended = IsStale(sample.value);
  }
}

void ReplicaSeries::Hold(Series& series, const Arrival& arrival,
                         std::span<const ReplicaSample> samples) {
  std::unique_ptr<Held>& held = series.held;
  if (held != nullptr && held->sender != arrival.sender) {
    // One standby is enough.
    if (!held->sender->IsSilent(arrival.now, arrival.failover_timeout)) return;
    TakeHeld(series);
  }
  if (held == nullptr) {
    held = std::make_unique<Held>(
        Held{{arrival.sender->workspace, arrival.labels(), {}, series.inherited},
             arrival.sender,
             arrival.failover_timeout});
    held_bytes_ += held->Weight();
  }
  std::vector<ReplicaSample>& all = held->samples;
  if (!all.empty()) samples = SamplesAfter(samples, all.back().time);
  for (const ReplicaSample& sample : samples) {
    ReplicaSample& copy = all.emplace_back(sample);
    if (sample.histogram) copy.histogram = std::make_shared<const Histogram>(*sample.histogram);
  }
  held_bytes_ += WeightOfSamples(std::span(all).last(samples.size()));
  if (all.size() > 1) held->several_since = std::min(held->several_since, arrival.now);
}

void ReplicaSeries::DropHeldUpTo(Series& series, std::span<const ReplicaSample> samples) {
  Held& held = *series.held;
  const size_t later = SamplesAfter(held.samples, samples.back().time).size();
  const std::span<const ReplicaSample> passed =
      std::span(held.samples).first(held.samples.size() - later);
  // The leader may have been away for less than the timeout.
  if (const Millis interval = UsualInterval(held.samples); interval > 0) {
    std::vector<Millis> sent = {series.newest};
    for (const ReplicaSample& sample : samples) sent.push_back(sample.time);
    std::vector<ReplicaSample> missed;
    for (const ReplicaSample& sample : passed) {
      if (!IsCovered(sample.time, sent, std::max<Millis>(interval, series.interval))) {
        missed.push_back(sample);
      }
    }
    if (!missed.empty())
      Release({held.workspace, held.labels, std::move(missed), held.may_be_covered});
  }
  held_bytes_ -= WeightOfSamples(passed);
  held.samples.erase(held.samples.begin(), held.samples.begin() + std::ssize(passed));
  if (later < 2) held.several_since = kNever;
  if (later == 0) TakeHeld(series);
}

std::unique_ptr<ReplicaSeries::Held> ReplicaSeries::TakeHeld(Series& series) {
  held_bytes_ -= series.held->Weight();
  return std::move(series.held);
}

void ReplicaSeries::ReleaseHeld(Series& series, Millis now, Millis timeout) {
  const std::unique_ptr<Held> held = TakeHeld(series);
  if (held->sender != series.leader) HandOver(series, held->sender, held->samples, now, timeout);
  std::erase_if(held->samples, [&](const Sample& sample) { return sample.time < series.led_from; });
  Advance(series, held->samples);
  if (held->samples.empty()) return;
  Release({std::move(held->workspace), std::move(held->labels), std::move(held->samples),
           held->may_be_covered});
}

void ReplicaSeries::Change(uint64_t key, absl::FunctionRef<void(Series&)> change) {
  Shard& shard = ShardOf(key);
  const absl::MutexLock lock(&shard.mutex);
  if (const auto found = shard.series.find(key); found != shard.series.end()) change(found->second);
}

void ReplicaSeries::NoteFailedWrite(uint64_t key) {
  Change(key, [](Series& series) { series.covered_from = series.newest + 1; });
}

bool ReplicaSeries::IsLedByAnother(uint64_t key, const Replica& sender) {
  bool another = false;
  Change(key, [&](const Series& series) { another = series.leader.get() != &sender; });
  return another;
}

void ReplicaSeries::NoteNothingStoredUntil(uint64_t key, Millis time) {
  Change(key, [&](Series& series) { series.clear_until = std::max(series.clear_until, time); });
}

void ReplicaSeries::NoteLedFrom(uint64_t key, Millis time) {
  Change(key, [&](Series& series) { series.led_from = std::min(series.led_from, time); });
}

void ReplicaSeries::NoteDeletion() {
  for (Shard& shard : shards_) {
    const absl::MutexLock lock(&shard.mutex);
    for (auto& [key, series] : shard.series) series.covered_from = series.newest + 1;
  }
}

void ReplicaSeries::Clear() {
  for (Shard& shard : shards_) {
    const absl::MutexLock lock(&shard.mutex);
    for (auto& [key, series] : shard.series) {
      if (series.held != nullptr) TakeHeld(series);
    }
    shard.series.clear();
    shard.waiting.clear();
  }
  TakeReleased();
  first_arrival_ = kNever;
}

void ReplicaSeries::ReleaseOverdue(Millis now, bool stopping) {
  for (Shard& shard : shards_) ReleaseWaiting(shard, now);
  // One shard for each second that has passed, so that writes seldom wait for a sweep.
  const Millis seconds = std::abs(now - swept_at_.exchange(now)) / kSecond;
  const size_t due = stopping ? shards_.size() : std::clamp<size_t>(seconds, 1, shards_.size());
  for (size_t i = 0; i < due; ++i) Sweep(ShardOf(sweeps_++), now, stopping);
}

void ReplicaSeries::ReleaseWaiting(Shard& shard, Millis now) {
  const absl::MutexLock lock(&shard.mutex);
  for (auto next = shard.waiting.begin(); next != shard.waiting.end();) {
    const auto key = next++;
    const auto found = shard.series.find(*key);
    const Held* held = found == shard.series.end() ? nullptr : found->second.held.get();
    if (held != nullptr && held->several_since != kNever) {
      Series& series = found->second;
      const Millis timeout = held->failover_timeout;
      if (now - held->several_since <= timeout && !series.leader->IsSilent(now, timeout)) continue;
      ReleaseHeld(series, now, timeout);
    }
    shard.waiting.erase(key);
  }
}

void ReplicaSeries::Sweep(Shard& shard, Millis now, bool all) {
  const absl::MutexLock lock(&shard.mutex);
  for (auto next = shard.series.begin(); next != shard.series.end();) {
    const auto entry = next++;
    Series& series = entry->second;
    if (!all && std::abs(now - series.heard) <= 2 * kMaxSampleInterval) continue;
    if (series.held != nullptr) ReleaseHeld(series, now, series.held->failover_timeout);
    shard.series.erase(entry);
  }
}

std::vector<ReplicaSamples> ReplicaSeries::TakeReleased() {
  const absl::MutexLock lock(&released_mutex_);
  for (const ReplicaSamples& each : released_) held_bytes_ -= each.Weight();
  return std::exchange(released_, {});
}

void ReplicaSeries::Release(ReplicaSamples released) {
  const absl::MutexLock lock(&released_mutex_);
  held_bytes_ += released.Weight();
  released_.push_back(std::move(released));
}

}  // namespace tocsin::server
