#include "storage/chunk_set.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "storage/codec/chunk.h"

namespace tocsin {
namespace {

// Merges `later` into `samples`. `scratch` is overwritten.
void MergeLaterWrites(SampleSpan later, SampleColumns& samples, SampleColumns& scratch) {
  scratch.Clear();
  scratch.Append(samples.span().Between(later.times.front(), std::numeric_limits<Millis>::max()));
  samples.Resize(samples.size() - scratch.size());
  size_t old = 0;
  for (size_t i = 0; i < later.size(); ++i) {
    Sample sample = {later.times[i], later.values[i]};
    for (; old < scratch.size() && scratch.times[old] < sample.time; ++old) {
      samples.Append({scratch.times[old], scratch.values[old]});
    }
    if (old < scratch.size() && scratch.times[old] == sample.time) {
      sample.value = LastWrite(scratch.values[old++], sample.value);
    }
    samples.Append(sample);
  }
  samples.Append({scratch.span().times.subspan(old), scratch.span().values.subspan(old)});
}

}  // namespace

class ChunkSet::Reader final : public SeriesReader {
 public:
  explicit Reader(const ChunkSet& set)
      : set_(set), decoded_(std::min(set.times_.size(), kDecodedTimeChunks)) {}

  absl::StatusOr<SampleSpan> Read(size_t series) override {
    const Series& entry = set_.series_[series];
    merged_.Clear();
    const bool one_chain =
        entry.chains[kSealed].first == kNoChunk || entry.chains[kHead].first == kNoChunk;
    for (const Chain& chain : entry.chains) {
      for (uint32_t at = chain.first; at != kNoChunk; at = set_.chunks_[at].next) {
        const std::optional<SampleSpan> samples = Decode(set_.chunks_[at]);
        if (!samples) return DataLoss("a stored chunk of {} is damaged", entry.labels.ToString());
        if (one_chain && chain.first == chain.last) return *samples;
        if (!samples->empty()) MergeLaterWrites(*samples, merged_, scratch_);
      }
    }
    return merged_.span();
  }

 private:
  // Neighbouring series mostly share their times, so a few decoded time chunks serve them all.
  static constexpr size_t kDecodedTimeChunks = 128;

  struct DecodedTimes {
    std::optional<TimesNumber> index;
    std::vector<Millis> times;
  };

  // The chunk's samples inside the set's times; nothing if it is damaged.
  std::optional<SampleSpan> Decode(const Chunk& chunk) {
    DecodedTimes& decoded = decoded_[chunk.times % decoded_.size()];
    if (decoded.index != chunk.times) {
      decoded.index.reset();
      if (!DecodeTimes(set_.times_[chunk.times], decoded.times)) return std::nullopt;
      decoded.index = chunk.times;
    }
    std::span<const Millis> times = decoded.times;
    if (chunk.slice.count != 0) times = times.subspan(chunk.slice.first, chunk.slice.count);
    if (times.back() < set_.min_time_ || times.front() > set_.max_time_) return SampleSpan();

    if (values_.size() < times.size()) values_.resize(times.size());
    const std::span<double> values(values_.data(), times.size());
    if (!DecodeValues(chunk.values, values)) return std::nullopt;
    return SampleSpan{times, values}.Between(set_.min_time_, set_.max_time_);
  }

  const ChunkSet& set_;
  std::vector<DecodedTimes> decoded_;
  std::vector<double> values_;
  SampleColumns merged_;
  SampleColumns scratch_;
};

ChunkSet::SeriesNumber ChunkSet::AddSeries(Labels labels) {
  const auto next = static_cast<SeriesNumber>(series_.size());
  const std::string& packed = series_.emplace_back(Series{std::move(labels)}).labels.packed();
  const auto [entry, added] = by_labels_.try_emplace(packed, next);
  if (added) {
    uncharged_bytes_ += packed.size() + sizeof(Series) + 2 * sizeof(*entry);
  } else {
    series_.pop_back();
  }
  return entry->second;
}

ChunkSet::TimesNumber ChunkSet::AddTimes(std::string_view chunk) {
  times_.push_back(Keep(chunk));
  uncharged_bytes_ += sizeof(std::string_view);
  return static_cast<TimesNumber>(times_.size() - 1);
}

void ChunkSet::AddChunk(SeriesNumber series, Origin origin, TimesNumber times, Slice slice,
                        std::string_view values) {
  const auto index = static_cast<uint32_t>(chunks_.size());
  chunks_.push_back({Keep(values), times, slice});
  uncharged_bytes_ += sizeof(Chunk);
  Chain& chain = series_[series].chains[origin];
  (chain.first == kNoChunk ? chain.first : chunks_[chain.last].next) = index;
  chain.last = index;
}

std::string_view ChunkSet::Keep(std::string_view bytes) {
  if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < bytes.size()) {
    // From 1 KiB for a rule's few series, doubling to 256 KiB.
    const size_t capacity =
        std::max(bytes.size(), size_t{1024} << std::min<size_t>(blocks_.size(), 8));
    blocks_.emplace_back().reserve(capacity);
    uncharged_bytes_ += capacity;
  }
  std::string& block = blocks_.back();
  block += bytes;
  return std::string_view(block).substr(block.size() - bytes.size());
}

absl::Status ChunkSet::ChargeTo(ReadBudget& budget) {
  return budget.Charge(std::exchange(uncharged_bytes_, 0));
}

std::unique_ptr<SeriesReader> ChunkSet::NewReader() const {
  return std::make_unique<Reader>(*this);
}

}  // namespace tocsin
