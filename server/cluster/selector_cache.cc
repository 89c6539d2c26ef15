#include "server/cluster/selector_cache.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "base/status.h"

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

Selection Shifted(Selection selection, Millis by) {
  // Unsigned, so that shifting there and back is exact at the ends of time too.
  for (Millis* time : {&selection.min_time, &selection.max_time}) {
    *time = static_cast<Millis>(static_cast<uint64_t>(*time) + static_cast<uint64_t>(by));
  }
  return selection;
}

}  // namespace

bool MaySelect(const Selection& selection, std::string_view workspace, std::string_view metric) {
  return selection.workspace == workspace &&
         std::ranges::all_of(selection.matchers, [&](const Matcher& matcher) {
           return matcher.name() != kMetricNameLabel || matcher.Matches(metric);
         });
}

SelectorCache::SelectorCache(Millis time, const std::vector<Expected>& expected) : time_(time) {
  for (const auto& [selection, follows_write] : expected) {
    Entry& entry = EntryOf(Shifted(selection, time));
    entry.is_expected = true;
    entry.follows_write = follows_write;
  }
}

SelectorCache::Entry& SelectorCache::EntryOf(const Selection& selection) {
  const auto [place, added] = entries_.try_emplace(ToWire(selection).SerializeAsString());
  Entry& entry = place->second;
  if (!added) return entry;
  entry.selection = selection;
  entry.is_written = std::ranges::any_of(
      written_, [&](const auto& one) { return MaySelect(selection, one.first, one.second); });
  return entry;
}

void SelectorCache::NoteWritten(std::string_view workspace, std::string_view metric) {
  written_.emplace_back(workspace, metric);
  for (auto& [key, entry] : entries_) {
    if (!MaySelect(entry.selection, workspace, metric)) continue;
    entry.is_written = true;
    entry.is_stored = false;
    entry.chunks.reset();
  }
}

void SelectorCache::NoteStored() {
  for (auto& [key, entry] : entries_) entry.is_stored = true;
}

void SelectorCache::FetchWithOthers(const ClusterReader& reader, Entry& wanted,
                                    ReadBudget& budget) {
  std::vector<Entry*> asked = {&wanted};
  std::vector<Selection> selections = {wanted.selection};
  for (auto& [key, entry] : entries_) {
    if (&entry == &wanted || !entry.is_expected || entry.chunks || entry.used_bytes ||
        !entry.is_stored || (entry.follows_write && !entry.is_written)) {
      continue;
    }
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
                                                                 ReadBudget& budget) {
  if (entries_.size() >= kMostEntries) return reader.Select(selection, budget);
  Entry& entry = EntryOf(selection);
  if (!entry.used_bytes) entry.follows_write = entry.is_written;
  if (!entry.chunks && entry.is_expected && fetches_ahead_ && fetched_bytes_ < kMostBytesOfAll) {
    FetchWithOthers(reader, entry, budget);
  }
  if (!entry.chunks) {
    ASSIGN_OR_RETURN(std::vector<RemoteChunks> fetched,
                     reader.FetchRemote({&selection, 1}, budget));
    fetched_bytes_ += fetched.front().bytes();
    entry.chunks = std::move(fetched.front());
  }
  entry.used_bytes = entry.chunks->bytes();
  absl::StatusOr<std::unique_ptr<SeriesSet>> set = reader.Select(selection, *entry.chunks, budget);
  if (*entry.used_bytes > kMostBytesOfOne || fetched_bytes_ > kMostBytesOfAll) {
    fetched_bytes_ -= *entry.used_bytes;
    entry.chunks.reset();
  }
  return set;
}

std::vector<SelectorCache::Expected> SelectorCache::TakeExpected() {
  std::vector<Expected> expected;
  size_t bytes = 0;
  for (auto& [key, entry] : std::exchange(entries_, {})) {
    if (!entry.used_bytes || *entry.used_bytes > kMostBytesOfOne) continue;
    bytes += *entry.used_bytes;
    if (bytes > kMostBytesOfAll) break;
    expected.push_back({Shifted(std::move(entry.selection), -time_), entry.follows_write});
  }
  return expected;
}

}  // namespace tocsin::server::cluster
