// The samples that are not sealed yet.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <string>
#include <utility>
#include <vector>

#include "storage/chunk_set.h"
#include "storage/codec/gorilla.h"
#include "storage/head/slot.h"
#include "storage/sample.h"

namespace tocsin {

// Each series has an open XOR chunk of values, which takes no memory while they are constant. Its
// times are a stretch of a delta-of-delta column that the series of one scrape share: the first to
// get a new time appends it, and the others only count it. When a series cannot stay on its column,
// its chunk is closed in the smallest encoding.
//
// Const methods may run together; Append needs the table to itself.
class SampleTable {
 public:
  // Which time columns have been copied into one ChunkSet.
  using CopiedColumns = absl::flat_hash_map<uint32_t, ChunkSet::TimesNumber>;

  // Returns false for a late sample: one that is not newer than all of its series in this table.
  bool Append(Slot slot, Sample sample);
  void Prefetch(Slot slot) const {
    if (slot < series_.capacity()) __builtin_prefetch(&series_[slot]);
  }

  bool Has(Slot slot) const { return slot < series_.capacity() && series_[slot].count != 0; }
  // False only if the series has no sample between the times.
  bool MayHave(Slot slot, Millis min_time, Millis max_time) const;
  // The UTC days on which the series has samples, ascending.
  std::vector<int64_t> Days(Slot slot) const;

  // Adds the series' chunks that may hold samples inside the set's times.
  void CopyTo(Slot slot, ChunkSet::SeriesNumber series, ChunkSet& set, CopiedColumns& copied) const;

  // The memory that grows with samples, leaving out the fixed part of each series.
  size_t bytes() const { return bytes_; }
  uint64_t sample_count() const { return sample_count_; }

 private:
  static constexpr uint8_t kColumnLength = 128;

  struct TimeColumn {
    std::string stream;
    Millis first_time = 0;
    TimePredictor predictor;
    uint8_t count = 0;
    uint8_t bits_in_last_byte = 0;
    bool shared = false;
  };

  struct alignas(64) Series {
    // The closed chunks, then the open chunk's stream, which is empty while it is constant.
    std::string chunks;
    Millis last_time = 0;
    uint64_t last_bits = 0;
    uint32_t closed_bytes = 0;
    // The open chunk's times are `count` entries of `column`, from `first`.
    uint32_t column = 0;
    uint8_t first = 0;
    uint8_t count = 0;
    uint8_t bits_in_last_byte = 0;
    XorWindow window;
    // Chunks in a row that ended because the column went another way.
    uint8_t departures = 0;
    bool has_late = false;
  };
  static_assert(sizeof(Series) == 64, "an append should touch one cache line");

  struct ChunkView {
    uint32_t column;
    ChunkSet::Slice slice;
    std::string_view values;  // empty for the open chunk
  };

  bool FollowColumn(Series& series, Millis time);
  void StartChunk(Series& series, Sample sample);
  void CloseChunk(Series& series);
  void AppendTime(uint32_t column, Millis time);
  static void AppendValue(Series& series, uint64_t bits);
  void AppendLate(Slot slot, Sample sample);
  uint32_t& RecentColumn(Millis time);

  // Oldest first. `visit` returns whether to go on.
  template <typename Visit>
  static void ForEachChunk(const Series& series, const Visit& visit);
  void CopyLateTo(Slot slot, ChunkSet::SeriesNumber series, ChunkSet& set) const;

  PagedArray<Series> series_;
  PagedArray<TimeColumn> columns_;
  uint32_t column_count_ = 0;
  // By a hash of a time, a column that may end with it.
  std::vector<uint32_t> recent_columns_;
  absl::btree_map<std::pair<Slot, Millis>, double> late_;
  size_t bytes_ = 0;
  uint64_t sample_count_ = 0;
};

}  // namespace tocsin
