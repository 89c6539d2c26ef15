// Series as copies of their chunks, gathered from the head and from disk, and decoded on demand.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/strings.h"
#include "storage/chunk_summary.h"
#include "storage/series_source.h"

namespace tocsin {

// Filled by one thread, then read by any number.
class ChunkSet final : public SeriesSet {
 public:
  using SeriesNumber = uint32_t;
  using TimesNumber = uint32_t;

  enum Origin { kSealed, kHead };

  // The part of a time chunk that goes with a value chunk; by default all of it.
  struct Slice {
    uint16_t first = 0;
    uint16_t count = 0;
    Millis newest = std::numeric_limits<Millis>::max();  // later samples are not read

    bool operator==(const Slice&) const = default;
  };

  // Readers give only the samples from `min_time` to `max_time`, both included.
  ChunkSet(Millis min_time, Millis max_time) : min_time_(min_time), max_time_(max_time) {}

  Millis min_time() const { return min_time_; }
  Millis max_time() const { return max_time_; }

  // Numbers count up from 0. Labels that came before the latest NextSource give the same number
  // again; since then, all must differ. So a set with one source never hashes any.
  SeriesNumber AddSeries(Labels labels);
  void NextSource() { earlier_series_ = series_.size(); }
  TimesNumber AddTimes(std::string_view chunk);
  // Where a series' chunks overlap in time, the later write is the one from the head, or else the
  // one added later. `values` may be a chunk of histograms, whose traits are unknown.
  void AddChunk(SeriesNumber series, Origin origin, TimesNumber times, Slice slice,
                std::string_view values, ValueTraits traits = ValueTraits::kUnknown);

  // Copies bytes that hold many of the chunks to come. Parts of the result are not copied again.
  std::string_view Keep(std::string_view bytes);

  // For a copy elsewhere: the time chunks by their numbers, and a series' chunks in the order in
  // which to add them. `visit` takes what AddChunk takes after the series.
  std::span<const std::string_view> time_chunks() const { return times_; }
  template <typename Visit>
  void ForEachChunk(size_t series, const Visit& visit) const {
    for (const Origin origin : {kSealed, kHead}) {
      for (uint32_t at = series_[series].chains[origin].first; at != kNoChunk;) {
        const Chunk& chunk = chunks_[at];
        visit(origin, chunk.times, chunk.slice, chunk.values, chunk.traits);
        at = chunk.next;
      }
    }
  }

  // Charges the memory taken since the last call.
  absl::Status ChargeTo(ReadBudget& budget);

  size_t size() const override { return series_.size(); }
  const Labels& labels(size_t series) const override { return series_[series].labels; }
  bool may_have_histograms() const override { return !decoded_bytes_.empty(); }
  size_t reader_bytes() const override { return most_decoded_bytes_; }
  std::unique_ptr<SeriesReader> NewReader() const override;

 private:
  friend class ChunkReader;

  static constexpr uint32_t kNoChunk = UINT32_MAX;

  struct Chunk {
    std::string_view values;
    Slice slice;
    TimesNumber times;
    uint32_t next = kNoChunk;  // in the same chain
    ValueTraits traits;
    bool has_histograms;  // and then no floats
  };
  struct Chain {
    uint32_t first = kNoChunk;
    uint32_t last = kNoChunk;
  };
  struct Series {
    Labels labels;
    std::array<Chain, 2> chains;  // by Origin
  };

  Millis min_time_;
  Millis max_time_;
  std::deque<Series> series_;
  absl::flat_hash_map<std::string_view, SeriesNumber, StringHash, std::equal_to<>> by_labels_;
  size_t earlier_series_ = 0;  // those of the sources before the latest
  size_t hashed_series_ = 0;   // those that are in by_labels_
  std::deque<Chunk> chunks_;
  std::vector<std::string_view> times_;
  std::deque<std::string> buffers_;  // never grown past their capacity, so views stay valid
  size_t uncharged_bytes_ = 0;
  // What a reader needs for the histograms of each series that has any.
  absl::flat_hash_map<SeriesNumber, size_t> decoded_bytes_;
  size_t most_decoded_bytes_ = 0;
};

}  // namespace tocsin
