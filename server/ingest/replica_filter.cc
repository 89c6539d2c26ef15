#include "server/ingest/replica_filter.h"

#include <xxhash.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "server/ingest/stored_series.h"
#include "storage/histogram_admission.h"

namespace tocsin::server {
namespace {

// The same in whichever order the labels come.
uint64_t KeyWithout(std::string_view left_out, const std::vector<Label>& labels,
                    std::string_view workspace, uint64_t seed) {
  const auto hash = [](std::string_view text, uint64_t start) {
    return XXH3_64bits_withSeed(text.data(), text.size(), start);
  };
  uint64_t sum = 0;
  for (const auto [name, value] : labels) {
    if (name != left_out && !value.empty()) sum += hash(value, hash(name, seed));
  }
  return hash(workspace, sum);
}

void ReadEntry(const WriteBatch& batch, const WriteBatch::Entry& entry,
               std::vector<ReplicaSample>& samples) {
  samples.clear();
  uint32_t index = entry.first_sample;
  for (const Sample& sample : batch.samples(entry)) samples.push_back({sample, index++, nullptr});
  for (const auto& [sample, histogram] : batch.histograms(entry)) {
    samples[sample - entry.first_sample].histogram = {std::shared_ptr<void>(), &histogram};
  }
}

void AddReplicaSample(const ReplicaSample& sample, WriteBatch& batch) {
  if (sample.histogram) return batch.AddHistogram(sample.time, *sample.histogram);
  batch.AddSample({sample.time, sample.value});
}

// All of `series` are of one workspace.
absl::StatusOr<WriteResult> WriteReplicaSamples(SampleStore& store,
                                                std::span<const ReplicaSamples> series) {
  WriteBatch batch;
  batch.Reset(store.hash_seed(), series.front().workspace, Dialect::kPacked);
  for (const ReplicaSamples& each : series) {
    batch.AddSeries(each.labels.packed());
    for (const ReplicaSample& sample : each.samples) AddReplicaSample(sample, batch);
  }
  return store.Write(batch, [&](size_t index, std::vector<Label>& labels) {
    labels.insert(labels.end(), series[index].labels.begin(), series[index].labels.end());
    return absl::OkStatus();
  });
}

Millis IntervalOfEither(std::span<const ReplicaSample> samples, std::span<const Millis> stored) {
  // The distance of just two stored samples may be a gap.
  return std::max(UsualInterval(samples), stored.size() > 2 ? UsualInterval(stored) : 0);
}

constexpr Millis kCoverageLookBack = 2 * kMaxSampleInterval;

// The stored times of each of `series`, which are of one workspace and have their samples in order,
// from before the first sample to `max_time`.
absl::StatusOr<std::vector<std::vector<Millis>>> ReadStoredTimes(
    const SeriesSource& store, std::span<const ReplicaSamples> series, Millis max_time) {
  std::vector<const Labels*> labels;
  Millis min_time = std::numeric_limits<Millis>::max();
  for (const ReplicaSamples& each : series) {
    labels.push_back(&each.labels);
    min_time = std::min(min_time, each.samples.front().time - kCoverageLookBack);
  }
  std::vector<std::vector<Millis>> found(series.size());
  RETURN_IF_ERROR(ReadStoredSeries(store, series.front().workspace, labels, min_time, max_time,
                                   [&](size_t i, SampleSpan stored) {
                                     found[i].assign(stored.times.begin(), stored.times.end());
                                   }));
  return found;
}

Millis NewestTimeOf(std::span<const ReplicaSamples> series) {
  Millis newest = std::numeric_limits<Millis>::min();
  for (const ReplicaSamples& each : series) newest = std::max(newest, each.samples.back().time);
  return newest;
}

// Returns how many it has erased.
size_t EraseCovered(std::vector<ReplicaSample>& samples, std::span<const Millis> stored) {
  const Millis interval = IntervalOfEither(samples, stored);
  return std::erase_if(
      samples, [&](const Sample& sample) { return IsCovered(sample.time, stored, interval); });
}

// All of `series` are of one workspace. Some may be left without samples.
absl::Status WriteReleased(SampleStore& store, std::span<ReplicaSamples> series) {
  std::span<ReplicaSamples> rest =
      std::ranges::partition(series, std::logical_not(), &ReplicaSamples::may_be_covered);
  while (!rest.empty()) {
    const std::span<ReplicaSamples> some = rest.first(std::min(rest.size(), kStoredSeriesAtOnce));
    rest = rest.subspan(some.size());
    ASSIGN_OR_RETURN(const auto stored,
                     ReadStoredTimes(store, some, NewestTimeOf(some) + kCoverageLookBack));
    for (size_t i = 0; i < some.size(); ++i) {
      EraseCovered(some[i].samples, stored[i]);
      some[i].may_be_covered = false;
    }
  }
  return WriteReplicaSamples(store, series).status();
}

}  // namespace

absl::StatusOr<WriteResult> ReplicaFilter::Write(const WriteBatch& batch, LabelResolver resolve) {
  struct Origin {
    size_t entry;
    bool loses_label;
  };
  thread_local WriteBatch kept;  // for its buffers
  kept.Reset(store_.hash_seed(), batch.workspace(), Dialect::kExposition);
  if (batch.is_local()) kept.MarkLocal();
  kept_keys_.clear();
  unknown_ = {};
  const AcceptedTimes accepted(now_, store_.Retention(batch.workspace()));
  std::vector<Origin> origins;
  std::vector<Label> labels;
  std::string raw_labels;
  std::vector<uint32_t> kept_indexes;  // by sample of `kept`, its index in `batch`
  std::span<const WriteBatch::EntryExemplar> later_exemplars = batch.exemplars();

  for (size_t i = 0; i < batch.entries().size(); ++i) {
    const WriteBatch::Entry& entry = batch.entries()[i];
    ReadEntry(batch, entry, samples_);
    std::span<const ReplicaSample> samples = samples_;
    size_t exemplar_count = 0;
    while (exemplar_count < later_exemplars.size() && later_exemplars[exemplar_count].entry == i) {
      ++exemplar_count;
    }
    std::span<const WriteBatch::EntryExemplar> exemplars = later_exemplars.first(exemplar_count);
    later_exemplars = later_exemplars.subspan(exemplar_count);
    labels.clear();
    // A series that cannot be read is passed on, for the store to refuse.
    const bool from_replica = resolve(i, labels).ok() && FindSender(batch.workspace(), labels);
    if (from_replica) {
      const uint64_t key =
          KeyWithout(config_.replica_label, labels, batch.workspace(), store_.hash_seed());
      Judge(key, batch.workspace(), labels, accepted);
      samples = verdict_.keep;
      if (!exemplars.empty() && series_.IsLedByAnother(key, *sender_)) exemplars = {};
    }
    if (samples.empty() && exemplars.empty()) continue;
    // The store may know the sender's raw label bytes as the series with the label, so these
    // differ: a carriage return, which starts no line, then the old key and the label that is
    // removed.
    raw_labels.assign(1, '\r').append(reinterpret_cast<const char*>(&entry.key), sizeof(entry.key));
    if (from_replica) raw_labels += config_.replica_label;
    kept.AddSeries(raw_labels);
    origins.push_back({i, from_replica});
    for (const ReplicaSample& sample : samples) {
      AddReplicaSample(sample, kept);
      kept_indexes.push_back(sample.index);
    }
    for (const WriteBatch::EntryExemplar& each : exemplars) kept.AddExemplar(each.exemplar);
  }

  const auto resolve_kept = [&](size_t index, std::vector<Label>& given) {
    RETURN_IF_ERROR(resolve(origins[index].entry, given));
    if (origins[index].loses_label) {
      std::erase_if(given, [&](Label label) { return label.name == config_.replica_label; });
    }
    return absl::OkStatus();
  };
  absl::StatusOr<WriteResult> result = origins.empty() ? absl::StatusOr<WriteResult>(WriteResult())
                                                       : store_.Write(kept, resolve_kept);
  absl::Status status = result.status();
  if (status.ok()) {
    for (uint32_t& index : result->unwritten) index = kept_indexes[index];
  }
  // The leaders' first, since they may cover the others.
  for (const bool from_leader : {true, false}) {
    if (status.ok()) status = StoreUncovered(from_leader, *result);
  }
  if (!status.ok()) {
    for (const uint64_t key : kept_keys_) series_.NoteFailedWrite(key);
    return status;
  }
  StoreReleasedSamples(series_, store_).IgnoreError();  // They may be another workspace's.
  return result;
}

bool ReplicaFilter::FindSender(std::string_view workspace, const std::vector<Label>& labels) {
  std::string_view cluster;
  std::string_view replica;
  for (const Label label : labels) {
    if (label.name == config_.cluster_label) cluster = label.value;
    if (label.name == config_.replica_label) replica = label.value;
  }
  // The election keeps both, so their lengths are bounded.
  if (replica.empty() || std::max(replica.size(), cluster.size()) > kMaxLabelNameBytes) {
    return false;
  }
  if (sender_ == nullptr || sender_->name != replica || sender_->cluster != cluster) {
    sender_ = election_.Hear(workspace, cluster, replica, now_, config_.failover_timeout);
  }
  return sender_ != nullptr;
}

void ReplicaFilter::Judge(uint64_t key, std::string_view workspace,
                          const std::vector<Label>& labels, const AcceptedTimes& accepted) {
  verdict_.keep.clear();
  verdict_.unknown.clear();
  sorted_.clear();
  // The store refuses the others, and says why.
  for (const ReplicaSample& sample : samples_) {
    const bool storable = accepted.Contains(sample.time) &&
                          (!sample.histogram || ValidateHistogram(*sample.histogram).ok());
    (storable ? sorted_ : verdict_.keep).push_back(sample);
  }
  if (sorted_.empty()) return;
  if (sorted_.size() > 1) std::ranges::stable_sort(sorted_, {}, &Sample::time);

  const auto stored_labels = [&] { return Labels(labels).Without(config_.replica_label); };
  series_.Judge({key, sender_, sorted_, stored_labels, now_, config_.failover_timeout}, verdict_);
  duplicates_ += samples_.size() - verdict_.keep.size() - verdict_.unknown.size();
  if (verdict_.from_leader) kept_keys_.push_back(key);
  if (verdict_.unknown.empty()) return;

  Unknown& unknown = unknown_[verdict_.from_leader ? 1 : 0];
  const auto [place, is_new] = unknown.places.try_emplace(key, unknown.keys.size());
  if (is_new) {
    unknown.keys.push_back(key);
    unknown.led_from.push_back(verdict_.led_from);
    unknown.series.push_back({std::string(workspace), stored_labels(), {}});
  }
  std::vector<ReplicaSample>& all = unknown.series[place->second].samples;
  all.insert(all.end(), verdict_.unknown.begin(), verdict_.unknown.end());
}

absl::Status ReplicaFilter::StoreUncovered(bool from_leader, WriteResult& result) {
  Unknown& unknown = unknown_[from_leader ? 1 : 0];
  for (size_t first = 0; first < unknown.keys.size(); first += kStoredSeriesAtOnce) {
    DropCovered(from_leader, first, std::min(kStoredSeriesAtOnce, unknown.keys.size() - first));
  }
  std::erase_if(unknown.series, [](const ReplicaSamples& each) { return each.samples.empty(); });
  if (unknown.series.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(WriteResult more, WriteReplicaSamples(store_, unknown.series));
  result.written += more.written;
  result.refused += more.refused;
  for (std::string& reason : more.reasons) result.reasons.push_back(std::move(reason));
  return absl::OkStatus();
}

void ReplicaFilter::DropCovered(bool from_leader, size_t first, size_t count) {
  const std::span series = std::span(unknown_[from_leader ? 1 : 0].series).subspan(first, count);
  for (ReplicaSamples& each : series) std::ranges::stable_sort(each.samples, {}, &Sample::time);
  // So that a leader which is catching up seldom needs the store.
  const Millis max_time = NewestTimeOf(series) + (from_leader ? kHour : kCoverageLookBack);
  const auto stored = ReadStoredTimes(store_, series, max_time);
  if (!stored.ok()) {
    // A second copy does less harm than none.
    return LogDebug("cannot compare a replica with the stored samples: {}",
                    Message(stored.status()));
  }
  for (size_t i = 0; i < series.size(); ++i) {
    if (from_leader) {
      DropCoveredOfLeader(first + i, (*stored)[i], max_time);
    } else {
      duplicates_ += EraseCovered(series[i].samples, (*stored)[i]);
    }
  }
}

void ReplicaFilter::DropCoveredOfLeader(size_t index, std::span<const Millis> stored,
                                        Millis read_until) {
  Unknown& unknown = unknown_[1];
  const uint64_t key = unknown.keys[index];
  const Millis led_from = unknown.led_from[index];
  std::vector<ReplicaSample>& samples = unknown.series[index].samples;
  if (stored.empty() || stored.back() <= samples.back().time) {
    series_.NoteNothingStoredUntil(
        key, read_until < now_ ? read_until : std::numeric_limits<Millis>::max());
  }
  const std::span<const Millis> earlier = {stored.begin(),
                                           std::ranges::lower_bound(stored, led_from)};
  if (earlier.empty() && read_until >= led_from) series_.NoteLedFrom(key, samples.front().time);

  const Millis interval = IntervalOfEither(samples, stored);
  duplicates_ += std::erase_if(samples, [&](const Sample& sample) {
    if (stored.empty() || sample.time > stored.back()) return false;
    return !std::ranges::binary_search(stored, sample.time) &&
           IsCovered(sample.time, sample.time < led_from ? earlier : stored, interval);
  });
}

bool HasReplicaLabel(const DeduplicationConfig& config, const WriteBatch& batch,
                     LabelResolver resolve) {
  const auto names_replica = [&](Label label) {
    return label.name == config.replica_label && !label.value.empty();
  };
  std::vector<Label> labels;
  for (size_t i = 0; i < batch.entries().size(); ++i) {
    labels.clear();
    if (resolve(i, labels).ok() && std::ranges::any_of(labels, names_replica)) return true;
  }
  return false;
}

absl::Status StoreReleasedSamples(ReplicaSeries& series, SampleStore& store) {
  constexpr size_t kSeriesAtOnce = 10'000;
  std::vector<ReplicaSamples> released = series.TakeReleased();
  std::ranges::stable_sort(released, {}, &ReplicaSamples::workspace);
  absl::Status first_failure;
  for (std::span<ReplicaSamples> rest = released; !rest.empty();) {
    const std::span<ReplicaSamples> some = rest.first(std::min(rest.size(), kSeriesAtOnce));
    const std::span<ReplicaSamples> part = {
        some.begin(),
        std::ranges::upper_bound(some, some.front().workspace, {}, &ReplicaSamples::workspace)};
    rest = rest.subspan(part.size());
    const absl::Status status = WriteReleased(store, part);
    first_failure.Update(status);
    if (!absl::IsUnavailable(status)) continue;
    for (ReplicaSamples& each : part) series.Release(std::move(each));
  }
  return first_failure;
}

}  // namespace tocsin::server
