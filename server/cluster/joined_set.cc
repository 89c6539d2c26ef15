#include "server/cluster/joined_set.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/status.h"

namespace tocsin::server::cluster {
namespace {

class JoinedSet final : public SeriesSet {
 public:
  explicit JoinedSet(std::vector<PartitionSeries> parts) : parts_(std::move(parts)) {
    for (const PartitionSeries& part : parts_) starts_.push_back(size() + part.set->size());
  }

  size_t size() const override { return starts_.back(); }
  const Labels& labels(size_t series) const override {
    const size_t part = PartOf(series);
    return parts_[part].set->labels(series - starts_[part]);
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
      const size_t part = set_.PartOf(series);
      opened_times_.reset();
      return ReaderOf(part).Read(series - set_.starts_[part]);
    }

    absl::StatusOr<OpenedSeries> Open(size_t series) override {
      const size_t part = set_.PartOf(series);
      const bool is_same_part = part == last_part_;
      SeriesReader& reader = ReaderOf(part);
      const auto before = std::exchange(opened_times_, std::nullopt);
      ASSIGN_OR_RETURN(OpenedSeries opened, reader.Open(series - set_.starts_[part]));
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

  size_t PartOf(size_t series) const {
    return std::ranges::upper_bound(starts_, series) - starts_.begin() - 1;
  }

  std::vector<PartitionSeries> parts_;
  std::vector<size_t> starts_ = {0};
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
    return JoinSets(std::move(parts));
  }

 private:
  const std::span<const std::shared_ptr<const Store>> stores_;
};

}  // namespace

std::unique_ptr<SeriesSet> JoinSets(std::vector<PartitionSeries> parts) {
  return std::make_unique<JoinedSet>(std::move(parts));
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
