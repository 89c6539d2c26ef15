#include "server/cluster/selector_cache.h"

#include <atomic>
#include <cstdint>
#include <utility>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::server::cluster {
namespace {

// A larger selection is worth a call of its own.
constexpr size_t kMostBytesOfOne = size_t{1} << 20;
constexpr size_t kMostBytesOfAll = size_t{32} << 20;
constexpr size_t kMostEntries = 4096;

// What is fetched ahead is not the running query's memory, but that query's deadline holds.
class AheadBudget final : public ReadBudget {
 public:
  explicit AheadBudget(ReadBudget& query) : query_(query) {}
  absl::Status Charge(size_t bytes) override {
    bytes_ += bytes;
    if (bytes_ > 4 * kMostBytesOfAll) return ResourceExhausted("too much to fetch ahead");
    return query_.Charge(0);
  }

 private:
  ReadBudget& query_;
  std::atomic<size_t> bytes_ = 0;
};

class CountingBudget final : public ReadBudget {
 public:
  explicit CountingBudget(ReadBudget& query) : query_(query) {}
  absl::Status Charge(size_t bytes) override {
    bytes_ += bytes;
    return query_.Charge(bytes);
  }
  size_t bytes() const { return bytes_; }

 private:
  ReadBudget& query_;
  std::atomic<size_t> bytes_ = 0;
};

class SharedSet final : public SeriesSet {
 public:
  explicit SharedSet(std::shared_ptr<const SeriesSet> set) : set_(std::move(set)) {}

  size_t size() const override { return set_->size(); }
  const Labels& labels(size_t series) const override { return set_->labels(series); }
  bool may_have_histograms() const override { return set_->may_have_histograms(); }
  size_t reader_bytes() const override { return set_->reader_bytes(); }
  std::unique_ptr<SeriesReader> NewReader() const override { return set_->NewReader(); }

 private:
  const std::shared_ptr<const SeriesSet> set_;
};

Selection Shifted(Selection selection, Millis by) {
  // Unsigned, so that shifting there and back is exact at the ends of time too.
  for (Millis* time : {&selection.min_time, &selection.max_time}) {
    *time = static_cast<Millis>(static_cast<uint64_t>(*time) + static_cast<uint64_t>(by));
  }
  return selection;
}

}  // namespace

SelectorCache::SelectorCache(Millis time, const std::vector<Expected>& expected) : time_(time) {
  for (const auto& [selection, uses] : expected)
    EntryOf(Shifted(selection, time)).expected_uses = uses;
}

SelectorCache::Entry& SelectorCache::EntryOf(const Selection& selection) {
  const auto [place, added] = entries_.try_emplace(ToWire(selection).SerializeAsString());
  if (added) place->second.selection = selection;
  return place->second;
}

void SelectorCache::NoteWritten(std::string_view workspace, std::span<const LabelledSample> samples,
                                bool held) {
  StringSet metrics;
  std::string_view previous;
  for (const LabelledSample& one : samples) {
    const std::string_view metric = one.labels.MetricName();
    if (std::exchange(previous, metric) == metric || !metrics.emplace(metric).second) continue;
    for (auto& [key, entry] : entries_) {
      if (!entry.set && (held || !entry.chunks)) continue;
      if (!MaySelect(entry.selection, workspace, metric)) continue;
      DropSet(entry);
      if (!held) DropChunks(entry);
    }
  }
}

void SelectorCache::DropSet(Entry& entry) {
  entry.set = nullptr;
  kept_set_bytes_ -= std::exchange(entry.set_bytes, 0);
}

void SelectorCache::DropChunks(Entry& entry) {
  if (entry.chunks) fetched_bytes_ -= entry.chunks->bytes();
  entry.chunks.reset();
}

void SelectorCache::FetchWithOthers(const ClusterReader& reader, Entry& wanted,
                                    ReadBudget& budget) {
  std::vector<Entry*> asked = {&wanted};
  std::vector<Selection> selections = {wanted.selection};
  for (auto& [key, entry] : entries_) {
    if (&entry == &wanted || entry.expected_uses == 0 || entry.chunks || entry.uses > 0) continue;
    asked.push_back(&entry);
    selections.push_back(entry.selection);
  }
  AheadBudget ahead(budget);
  absl::StatusOr<std::vector<RemoteChunks>> fetched = reader.FetchRemote(selections, ahead);
  // Each selection is then read on its own, and so fails only for its own reasons.
  fetches_ahead_ = fetched.ok();
  for (size_t i = 0; fetched.ok() && i < asked.size(); ++i) {
    fetched_bytes_ += (*fetched)[i].bytes();
    asked[i]->chunks = std::move((*fetched)[i]);
  }
}

absl::StatusOr<std::unique_ptr<SeriesSet>> SelectorCache::Select(const ClusterReader& reader,
                                                                 const Selection& selection,
                                                                 HeldSamples& held,
                                                                 ReadBudget& budget) {
  if (entries_.size() >= kMostEntries)
    return reader.Select(selection, {}, held.Select(selection), budget);
  Entry& entry = EntryOf(selection);
  absl::StatusOr<std::unique_ptr<SeriesSet>> set = SetOf(reader, entry, held, budget);
  entry.has_failed = !set.ok();
  if (++entry.uses == entry.expected_uses || entry.used_bytes > kMostBytesOfOne) {
    DropSet(entry);
    DropChunks(entry);
  }
  if (fetched_bytes_ > kMostBytesOfAll) DropChunks(entry);
  return set;
}

absl::StatusOr<std::unique_ptr<SeriesSet>> SelectorCache::SetOf(const ClusterReader& reader,
                                                                Entry& entry, HeldSamples& held,
                                                                ReadBudget& budget) {
  if (entry.set != nullptr) {
    RETURN_IF_ERROR(budget.Charge(entry.set_bytes));
    return std::make_unique<SharedSet>(entry.set);
  }
  if (!entry.chunks && entry.expected_uses > 0 && fetches_ahead_ &&
      fetched_bytes_ < kMostBytesOfAll) {
    FetchWithOthers(reader, entry, budget);
  }
  if (!entry.chunks) {
    ASSIGN_OR_RETURN(std::vector<RemoteChunks> fetched,
                     reader.FetchRemote({&entry.selection, 1}, budget));
    fetched_bytes_ += fetched.front().bytes();
    entry.chunks = std::move(fetched.front());
  }
  entry.used_bytes = entry.chunks->bytes();
  CountingBudget counted(budget);
  ASSIGN_OR_RETURN(
      std::unique_ptr<SeriesSet> set,
      reader.Select(entry.selection, *entry.chunks, held.Select(entry.selection), counted));
  if (entry.uses >= entry.expected_uses || kept_set_bytes_ + counted.bytes() > kMostBytesOfAll)
    return set;
  entry.set = std::move(set);
  entry.set_bytes = counted.bytes();
  kept_set_bytes_ += entry.set_bytes;
  return std::make_unique<SharedSet>(entry.set);
}

std::vector<SelectorCache::Expected> SelectorCache::TakeExpected() {
  std::vector<Expected> expected;
  size_t bytes = 0;
  for (auto& [key, entry] : std::exchange(entries_, {})) {
    if (entry.uses == 0 || entry.has_failed || entry.used_bytes > kMostBytesOfOne) continue;
    bytes += entry.used_bytes;
    if (bytes > kMostBytesOfAll) break;
    expected.push_back({Shifted(std::move(entry.selection), -time_), entry.uses});
  }
  return expected;
}

}  // namespace tocsin::server::cluster
