#include "server/ingest/push/running_totals.h"

#include <absl/container/flat_hash_set.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <string>

#include "base/bytes.h"
#include "base/status.h"
#include "server/ingest/start_zeros.h"
#include "server/ingest/wire_histogram.h"
#include "storage/codec/histogram_rows.h"
#include "storage/histogram_admission.h"
#include "storage/histogram_math.h"

namespace tocsin::server {
namespace {

// The counts at `bounds`, from those at `known`: each gets that of the nearest one not above it.
std::vector<double> CountsAt(std::span<const double> bounds, std::span<const double> known,
                             std::span<const double> up_to) {
  std::vector<double> counts;
  counts.reserve(bounds.size());
  size_t passed = 0;
  for (const double bound : bounds) {
    while (passed < known.size() && known[passed] <= bound) ++passed;
    counts.push_back(passed == 0 ? 0 : up_to[passed - 1]);
  }
  return counts;
}

// A time before the delta at which the old total still held. A sample there lets `rate` see the
// first delta, and one that follows a pause.
Millis LeadTime(const Delta& delta) {
  if (delta.start <= 0 || delta.start >= delta.time - 1) return delta.time - kSecond;
  return std::max(delta.start + 1, delta.time - kMinute);
}

uint64_t StreamKey(std::string_view workspace, const Labels& labels, TotalKind kind) {
  return Fingerprint(labels.packed(), Fingerprint(workspace, static_cast<uint64_t>(kind)));
}

void AddToNativeTotal(Histogram& total, const Histogram& delta) {
  AddHistogram(total, delta);
  ReduceToBucketLimit(total, kMaxHistogramBuckets);
  total.reset_hint = ResetHint::kUnknown;
  total.integer_counts = wire::HasIntegerCounts(total);
}

uint64_t FingerprintOfNumber(uint64_t number, uint64_t seed) {
  return Fingerprint({reinterpret_cast<const char*>(&number), sizeof(number)}, seed);
}

void WriteRunningTotal(const state::RunningTotal& total, SeriesWriter& out) {
  const Labels labels = Labels::FromPacked(total.labels()).value_or(Labels());
  for (const state::RunningTotal::Point& point : total.points()) {
    if (!point.native_histogram().empty()) {
      Histogram histogram;
      ByteReader in(point.native_histogram());
      if (!ReadHistogramRow(in, NoHistogram(), histogram)) continue;
      out.StartSeries(labels).AddHistogram(point.time_ms(), histogram);
    } else if (!total.is_histogram()) {
      out.Add(labels, {point.time_ms(), point.sum()});
    } else if (point.bounds_size() == point.up_to_size()) {
      const auto size = static_cast<size_t>(point.bounds_size());
      out.AddCounts(labels,
                    {{point.bounds().data(), size}, {point.up_to().data(), size}, point.count()},
                    point.time_ms());
      out.Add(labels, {point.time_ms(), point.sum()}, "_sum");
    }
  }
}

}  // namespace

uint64_t Fingerprint(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

TotalKind Delta::kind() const {
  if (native) return TotalKind::kNativeHistogram;
  return bounds ? TotalKind::kClassicHistogram : TotalKind::kSum;
}

size_t Delta::Weight() const {
  return sizeof(Delta) + labels.packed().size() + 8 * up_to.size() +
         (native ? MemoryBytes(*native) : 0);
}

size_t RunningTotals::Stream::Weight() const {
  return sizeof(Stream) + (bounds ? 16 * bounds->size() : 0) +
         (total && total->native ? MemoryBytes(*total->native) : 0);
}

bool RunningTotals::Stream::Widen(const Bounds& more) {
  if (more == bounds || std::ranges::includes(*bounds, *more)) return false;
  std::vector<double> all;
  std::ranges::set_union(*bounds, *more, std::back_inserter(all));
  if (all.size() > kMaxBucketBounds) all = *more;  // The bounds keep changing: drop the old ones.
  total->up_to = CountsAt(all, *bounds, total->up_to);
  bounds = std::make_shared<const std::vector<double>>(std::move(all));
  return true;
}

void RunningTotals::Stream::Add(const Delta& delta, state::RunningTotal& out) {
  constexpr Millis kPause = 15 * kSecond;
  const Millis lead = LeadTime(delta);
  bool needs_lead = !total || lead - total->time > kPause;
  if (!total) total = {.time = lead, .up_to = std::vector<double>(delta.up_to.size())};
  if (delta.native && !total->native) total->native = ZeroHistogramLike(*delta.native);
  if (bounds && Widen(delta.bounds)) needs_lead = true;
  if (needs_lead) {
    total->time = std::max(total->time, lead);
    AddPointTo(out);
  }

  total->time = std::max(total->time, delta.time);
  total->sum += delta.sum;
  total->count += delta.count;
  if (delta.native) AddToNativeTotal(*total->native, *delta.native);
  if (bounds) {
    const std::vector<double> gained = CountsAt(*bounds, *delta.bounds, delta.up_to);
    for (size_t i = 0; i < gained.size(); ++i) total->up_to[i] += gained[i];
  }
  AddPointTo(out);
}

void RunningTotals::Stream::AddPointTo(state::RunningTotal& out) const {
  state::RunningTotal::Point& point = *out.add_points();
  point.set_time_ms(total->time);
  if (total->native) {
    HistogramRowWriter().Append(NoHistogram(), *total->native, *point.mutable_native_histogram());
    return;
  }
  point.set_sum(total->sum);
  if (!bounds) return;
  point.set_count(total->count);
  point.mutable_bounds()->Add(bounds->begin(), bounds->end());
  point.mutable_up_to()->Add(total->up_to.begin(), total->up_to.end());
}

absl::Status RunningTotals::Add(std::string_view workspace, std::vector<const Delta*> deltas,
                                SeriesWriter& out, absl::FunctionRef<absl::Status()> may_go_on) {
  RETURN_IF_ERROR(out.Flush());
  if (deltas.empty()) return absl::OkStatus();
  std::ranges::stable_sort(deltas, {}, &Delta::time);
  Request request = {.workspace = workspace, .deltas = std::move(deltas)};
  std::vector<uint64_t>& keys = request.keys;
  state::DeltaRecord answer;
  for (const Delta* delta : request.deltas) {
    keys.push_back(StreamKey(workspace, delta->labels, delta->kind()));
    const uint64_t print = FingerprintOfNumber(delta->fingerprint, keys.back());
    request.fingerprints.push_back(print);
    request.fingerprint += print;
    if (delta->may_repeat) answer.add_answered(print);
  }

  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(journal_.Load());
  RETURN_IF_ERROR(may_go_on());
  Trim();
  // First what an earlier request counted and could not store. While that fails, no more is added.
  RETURN_IF_ERROR(StoreTotals(journal_.is_full() ? journal_.UnstoredKeys(workspace) : keys, out));

  const bool all_resent = journal_.HasRequest(request.fingerprint);
  std::vector<size_t> resent;
  std::vector<size_t> may_be_refused;  // the limits on series refuse only new ones
  for (size_t i = 0; i < keys.size(); ++i) {
    const bool is_resent = all_resent || journal_.HasDelta(request.fingerprints[i]);
    if (is_resent) resent.push_back(i);
    if (is_resent || !streams_.contains(keys[i])) may_be_refused.push_back(i);
  }
  RETURN_IF_ERROR(ForgetMissing(request, resent));

  const size_t refused_before = out.session().report().refused;
  RETURN_IF_ERROR(Count(request));
  RETURN_IF_ERROR(may_go_on());
  RETURN_IF_ERROR(StoreTotals(keys, out));
  if (out.session().report().refused > refused_before) {
    RETURN_IF_ERROR(ForgetMissing(request, may_be_refused));
  }
  if (answer.answered().empty()) return absl::OkStatus();
  RETURN_IF_ERROR(may_go_on());
  journal_.Note(std::move(answer));
  return absl::OkStatus();
}

absl::Status RunningTotals::SaveNotes() {
  const absl::MutexLock lock(&mutex_);
  return journal_.SaveNotes();
}

absl::Status RunningTotals::ForgetMissing(const Request& request, std::span<const size_t> indexes) {
  std::vector<TotalLookup> lookups;
  absl::flat_hash_map<uint64_t, size_t> places;  // in `lookups`, by stream
  for (const size_t i : indexes) {
    const Delta& delta = *request.deltas[i];
    if (!places.try_emplace(request.keys[i], lookups.size()).second) continue;
    lookups.push_back({&delta.labels, delta.kind(), delta.time});
  }
  RETURN_IF_ERROR(FindTimesOfTotals(source_, request.workspace, lookups));
  state::DeltaRecord record;
  for (const size_t i : indexes) {
    const Delta& delta = *request.deltas[i];
    const std::optional<Total>& stored = lookups[places[request.keys[i]]].found;
    if (stored && stored->time >= delta.time) {
      // The request's fingerprint may be all that is still remembered of this delta.
      if (!delta.may_repeat) record.add_points(request.fingerprints[i]);
      continue;
    }
    record.add_forgotten(request.fingerprints[i]);
    if (const auto cached = streams_.extract(request.keys[i])) bytes_ -= cached.mapped().Weight();
  }
  if (record.forgotten().empty()) return absl::OkStatus();
  record.add_forgotten(request.fingerprint);
  journal_.Note(std::move(record));
  return absl::OkStatus();
}

absl::Status RunningTotals::Count(const Request& request) {
  const auto& [workspace, deltas, keys, fingerprints, fingerprint] = request;
  state::DeltaRecord record;
  // A request is remembered for far longer than its many points.
  if (!deltas.front()->may_repeat) {
    if (journal_.HasRequest(fingerprint)) return absl::OkStatus();
    record.add_requests(fingerprint);
  }
  std::vector<size_t> uncounted;
  absl::flat_hash_set<uint64_t> seen;
  for (size_t i = 0; i < deltas.size(); ++i) {
    const uint64_t print = fingerprints[i];
    if (!journal_.HasDelta(print) && seen.insert(print).second) uncounted.push_back(i);
  }
  if (uncounted.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(auto changed, Find(request, uncounted));
  absl::flat_hash_map<uint64_t, state::RunningTotal*> totals;
  for (const size_t i : uncounted) {
    const Delta& delta = *deltas[i];
    delta.may_repeat ? record.add_unanswered(fingerprints[i]) : record.add_points(fingerprints[i]);
    state::RunningTotal*& total = totals[keys[i]];
    if (total == nullptr) {
      total = record.add_unstored();
      total->set_key(keys[i]);
      total->set_workspace(std::string(workspace));
      total->set_labels(delta.labels.packed());
      total->set_is_histogram(delta.bounds != nullptr);
      total->set_counted_at_ms(clock_.Now());
    }
    changed[keys[i]].Add(delta, *total);
  }
  RETURN_IF_ERROR(journal_.Commit(std::move(record)));
  for (auto& [key, stream] : changed) Keep(key, std::move(stream));
  return absl::OkStatus();
}

absl::Status RunningTotals::StoreTotals(std::span<const uint64_t> keys, SeriesWriter& out) {
  state::DeltaRecord record;
  absl::flat_hash_set<uint64_t> seen;
  for (const uint64_t key : keys) {
    const state::RunningTotal* total = journal_.Unstored(key);
    if (total == nullptr || !seen.insert(key).second) continue;
    WriteRunningTotal(*total, out);
    record.add_stored(key);
  }
  if (seen.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(out.Flush());
  journal_.Note(std::move(record));
  return absl::OkStatus();
}

absl::StatusOr<bool> RunningTotals::HasHistogram(std::string_view workspace, const Labels& family) {
  constexpr size_t kMostRemembered = 1'000'000;
  const uint64_t key = StreamKey(workspace, family, TotalKind::kClassicHistogram);
  const absl::MutexLock lock(&mutex_);
  if (stored_histograms_.size() == kMostRemembered) stored_histograms_.clear();
  if (streams_.contains(key)) return stored_histograms_[key] = true;
  if (const auto known = stored_histograms_.find(key); known != stored_histograms_.end()) {
    return known->second;
  }
  const Labels last_bucket = WithSuffix(family, "_bucket").With(kBucketLabel, "+Inf");
  TotalLookup lookup = {&last_bucket, TotalKind::kSum, clock_.Now() - kDay};
  RETURN_IF_ERROR(FindTotals(source_, workspace, {&lookup, 1}));
  return stored_histograms_[key] = lookup.found.has_value();
}

absl::StatusOr<absl::flat_hash_map<uint64_t, RunningTotals::Stream>> RunningTotals::Find(
    const Request& request, std::span<const size_t> indexes) {
  absl::flat_hash_map<uint64_t, Stream> found;
  std::vector<TotalLookup> lookups;
  std::vector<uint64_t> keys;  // of the lookups
  for (const size_t i : indexes) {
    const uint64_t key = request.keys[i];
    if (found.contains(key)) continue;
    if (const auto cached = streams_.find(key); cached != streams_.end()) {
      found[key] = cached->second;
      continue;
    }
    const Delta& delta = *request.deltas[i];
    stored_histograms_.erase(key);
    found[key].bounds = delta.bounds;
    keys.push_back(key);
    lookups.push_back({&delta.labels, delta.kind(), delta.time - kDay});
    if (delta.bounds) lookups.back().bounds = *delta.bounds;
  }
  RETURN_IF_ERROR(FindTotals(source_, request.workspace, lookups));
  for (size_t i = 0; i < keys.size(); ++i) found[keys[i]].total = std::move(lookups[i].found);
  return found;
}

void RunningTotals::Keep(uint64_t key, Stream stream) {
  const auto [place, is_new] = streams_.try_emplace(key);
  if (!is_new) bytes_ -= place->second.Weight();
  place->second = std::move(stream);
  place->second.used = clock_.Now();
  bytes_ += place->second.Weight();
}

void RunningTotals::Trim() {
  constexpr Millis kIdle = 15 * kMinute;
  const Millis now = clock_.Now();
  const bool full = bytes_ > max_bytes_;
  if (!full && std::abs(now - trimmed_) < kMinute) return;
  trimmed_ = now;
  journal_.ForgetUnstoredBefore(now - kDay);
  for (auto next = streams_.begin(); next != streams_.end();) {
    const auto entry = next++;
    if ((full && bytes_ > max_bytes_ / 4 * 3) || now - entry->second.used > kIdle) {
      bytes_ -= entry->second.Weight();
      streams_.erase(entry);
    }
  }
}

}  // namespace tocsin::server
