#include "server/cluster/joined_set.h"

#include <xxhash.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "base/status.h"
#include "storage/chunk_set.h"

namespace tocsin::server::cluster {
namespace {

struct Place {
  uint32_t part = 0;
  uint32_t series = 0;
};

// Series that are scraped together have the same times, and a query finds their windows once if
// they follow each other. Partitions scatter them, so this brings them together again.
void GroupByTimes(std::span<const PartitionSeries> parts, std::vector<Place>& places) {
  constexpr Millis kShortestWorthIt = 15 * kMinute;
  std::vector<std::pair<uint64_t, Place>> keyed;
  for (uint32_t part = 0; part < parts.size(); ++part) {
    const auto& set = dynamic_cast<const ChunkSet&>(*parts[part].set);
    // Changing between parts with histograms is costly.
    if (set.may_have_histograms() || set.max_time() < set.min_time() + kShortestWorthIt) return;
    keyed.reserve(places.size());
    std::string_view previous;
    uint64_t key = 0;
    for (uint32_t series = 0; series < set.size(); ++series) {
      std::string_view times;
      set.ForEachChunk(series, [&](ChunkSet::Origin, ChunkSet::TimesNumber number, auto...) {
        if (times.empty()) times = set.time_chunks()[number];
      });
      if (std::exchange(previous, times).data() != times.data()) {
        key = XXH3_64bits(times.data(), times.size());
      }
      keyed.emplace_back(key, Place{part, series});
    }
  }
  std::ranges::stable_sort(keyed, {}, &std::pair<uint64_t, Place>::first);
  std::ranges::copy(std::views::values(keyed), places.begin());
}

class JoinedSet final : public SeriesSet {
 public:
  JoinedSet(std::vector<PartitionSeries> parts, size_t size) : parts_(std::move(parts)) {
    places_.reserve(size);
    for (uint32_t part = 0; part < parts_.size(); ++part) {
      const size_t count = parts_[part].set->size();
      for (uint32_t series = 0; series < count; ++series) places_.push_back({part, series});
    }
    if (parts_.size() > 1) GroupByTimes(parts_, places_);
  }

  size_t size() const override { return places_.size(); }
  const Labels& labels(size_t series) const override {
    return parts_[places_[series].part].set->labels(places_[series].series);
  }
  bool may_have_histograms() const override {
    return std::ranges::any_of(
        parts_, [](const PartitionSeries& part) { return part.set->may_have_histograms(); });
  }
  size_t reader_bytes() const override {
    size_t most = 0;
    for (const PartitionSeries& part : parts_) most = std::max(most, part.set->reader_bytes());
    return most;
  }
  std::unique_ptr<SeriesReader> NewReader() const override {
    return std::make_unique<Reader>(*this);
  }

 private:
  class Reader final : public SeriesReader {
   public:
    explicit Reader(const JoinedSet& set) : set_(set), readers_(set.parts_.size()) {}

    absl::StatusOr<SampleSpan> Read(size_t series) override {
      const auto [part, in_part] = set_.places_[series];
      opened_times_.reset();
      return ReaderOf(part).Read(in_part);
    }

    absl::StatusOr<OpenedSeries> Open(size_t series) override {
      const auto [part, in_part] = set_.places_[series];
      const bool is_same_part = part == last_part_;
      SeriesReader& reader = ReaderOf(part);
      const auto before = std::exchange(opened_times_, std::nullopt);
      ASSIGN_OR_RETURN(OpenedSeries opened, reader.Open(in_part));
      // A reader compares only with its own last series. Another's times are still in place.
      opened.same_times =
          before &&
          (is_same_part ? opened.same_times : std::ranges::equal(*before, opened.samples.times));
      opened_times_ = opened.samples.times;
      return opened;
    }

    absl::StatusOr<std::span<const SkippedRange>> Decode(
        ValuesWanted wanted, std::span<const uint32_t> positions) override {
      return readers_[last_part_]->Decode(wanted, positions);
    }

   private:
    SeriesReader& ReaderOf(size_t part) {
      // One reader of histograms at a time, since each keeps the memory of a whole series.
      if (const size_t last = std::exchange(last_part_, part);
          last != part && set_.parts_[last].set->may_have_histograms()) {
        readers_[last] = nullptr;
        opened_times_.reset();
      }
      if (readers_[part] == nullptr) readers_[part] = set_.parts_[part].set->NewReader();
      return *readers_[part];
    }

    const JoinedSet& set_;
    std::vector<std::unique_ptr<SeriesReader>> readers_;
    size_t last_part_ = 0;
    std::optional<std::span<const Millis>> opened_times_;  // if the last call was Open
  };

  std::vector<PartitionSeries> parts_;
  std::vector<Place> places_;
};

class JoinedStores final : public SelectOnlySource {
 public:
  explicit JoinedStores(std::span<const std::shared_ptr<const Store>> stores) : stores_(stores) {}

  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& selection,
                                                    ReadBudget& budget) const override {
    std::vector<PartitionSeries> parts(stores_.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      ASSIGN_OR_RETURN(parts[i].set, stores_[i]->Select(selection, budget));
    }
    return JoinSets(std::move(parts), budget);
  }

 private:
  const std::span<const std::shared_ptr<const Store>> stores_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<SeriesSet>> JoinSets(std::vector<PartitionSeries> parts,
                                                    ReadBudget& budget) {
  size_t size = 0;
  for (const PartitionSeries& part : parts) size += part.set->size();
  RETURN_IF_ERROR(budget.Charge(4 * sizeof(Place) * size));  // with room for sorting
  return std::make_unique<JoinedSet>(std::move(parts), size);
}

absl::StatusOr<query::PartialAggregate> AggregateSource(const query::Engine& engine,
                                                        const SeriesSource& source,
                                                        query::PartRequest request,
                                                        ReadBudget& budget) {
  request.request.read.cancelled = [&budget] { return !budget.Charge(0).ok(); };
  absl::StatusOr<query::PartialAggregate> part = engine.AggregatePart(source, request);
  RETURN_IF_ERROR(budget.Charge(0));
  RETURN_IF_ERROR(part.status());
  for (const query::PartialGroup& totals : part->groups) {
    RETURN_IF_ERROR(budget.Charge(sizeof(totals) + totals.bytes()));
  }
  return part;
}

absl::StatusOr<query::PartialAggregate> AggregateStores(
    const query::Engine& engine, std::span<const std::shared_ptr<const Store>> stores,
    const query::PartRequest& request, ReadBudget& budget) {
  return AggregateSource(engine, JoinedStores(stores), request, budget);
}

}  // namespace tocsin::server::cluster
