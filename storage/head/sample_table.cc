#include "storage/head/sample_table.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/bytes.h"
#include "base/status.h"
#include "storage/codec/chunk.h"

namespace tocsin {
namespace {

constexpr int kRecentColumnBits = 14;
// A series that keeps leaving shared columns has times of its own, and gets a column to itself.
constexpr uint8_t kMaxDepartures = 3;
constexpr size_t kBytesPerLateSample = 32;

}  // namespace

bool SampleTable::Append(Slot slot, Sample sample) {
  ++sample_count_;
  Series& series = series_.GrowTo(slot);
  if (series.count != 0 && sample.time <= series.last_time) [[unlikely]] {
    AppendLate(slot, sample);
    return false;
  }
  bytes_ -= series.chunks.size();
  if (series.count != 0 && FollowColumn(series, sample.time)) [[likely]] {
    AppendValue(series, std::bit_cast<uint64_t>(sample.value));
    ++series.count;
  } else {
    if (series.count != 0) CloseChunk(series);
    StartChunk(series, sample);
  }
  series.last_time = sample.time;
  bytes_ += series.chunks.size();
  return true;
}

bool SampleTable::FollowColumn(Series& series, Millis time) {
  const TimeColumn& column = columns_[series.column];
  const int position = series.first + series.count;
  if (position + 1 == column.count) return column.predictor.last == time;
  if (position != column.count || column.count == kColumnLength) return false;
  AppendTime(series.column, time);
  return true;
}

uint32_t& SampleTable::RecentColumn(Millis time) {
  if (recent_columns_.empty()) recent_columns_.resize(size_t{1} << kRecentColumnBits);
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return recent_columns_[static_cast<uint64_t>(time) * kGoldenRatio >> (64 - kRecentColumnBits)];
}

void SampleTable::AppendTime(uint32_t column, Millis time) {
  TimeColumn& times = columns_[column];
  bytes_ -= times.stream.size();
  BitWriter writer(times.stream, times.bits_in_last_byte);
  AppendDeltaOfDelta(time, times.count == 0, times.predictor, writer);
  times.bits_in_last_byte = writer.Finish();
  bytes_ += times.stream.size();
  ++times.count;
  if (times.shared) RecentColumn(time) = column;
}

void SampleTable::StartChunk(Series& series, Sample sample) {
  const bool share = series.departures < kMaxDepartures;
  uint32_t index = RecentColumn(sample.time);
  if (!share || index >= column_count_ || !columns_[index].shared ||
      columns_[index].predictor.last != sample.time) {
    index = column_count_++;
    columns_.GrowTo(index) = {.first_time = sample.time, .shared = share};
    bytes_ += sizeof(TimeColumn);
    AppendTime(index, sample.time);
  }
  series.column = index;
  series.first = columns_[index].count - 1;
  series.count = 1;
  series.last_bits = std::bit_cast<uint64_t>(sample.value);
  series.bits_in_last_byte = 0;
  series.window = {};
}

void SampleTable::AppendValue(Series& series, uint64_t bits) {
  const bool constant = series.chunks.size() == series.closed_bytes;
  if (constant && bits == series.last_bits) return;
  BitWriter writer(series.chunks, series.bits_in_last_byte);
  if (constant) {
    for (int i = 0; i < series.count; ++i) {
      AppendXor(i == 0 ? series.last_bits : 0, series.window, writer);
    }
  }
  AppendXor(bits ^ series.last_bits, series.window, writer);
  series.bits_in_last_byte = writer.Finish();
  series.last_bits = bits;
}

void SampleTable::CloseChunk(Series& series) {
  const std::string_view stream = std::string_view(series.chunks).substr(series.closed_bytes);
  std::string chunk;
  if (stream.empty()) {
    EncodeConstant(std::bit_cast<double>(series.last_bits), chunk);
  } else {
    std::array<double, kColumnLength> scratch;
    const std::span<double> values(scratch.data(), series.count);
    TOCSIN_CHECK(DecodeXor(stream, values));
    EncodeValues(values, chunk);
  }
  series.chunks.resize(series.closed_bytes);
  PutVarint(series.chunks, series.column);
  series.chunks += static_cast<char>(series.first);
  series.chunks += static_cast<char>(series.count);
  PutString(series.chunks, chunk);
  series.closed_bytes = static_cast<uint32_t>(series.chunks.size());
  series.departures = series.first + series.count == kColumnLength ? 0 : series.departures + 1;
}

void SampleTable::AppendLate(Slot slot, Sample sample) {
  Series& series = series_[slot];
  // The commonest case, a request sent twice, changes nothing.
  if (!series.has_late && sample.time == series.last_time &&
      std::bit_cast<uint64_t>(sample.value) == series.last_bits) {
    return;
  }
  series.has_late = true;
  const auto [entry, added] = late_.try_emplace({slot, sample.time}, sample.value);
  if (added) bytes_ += kBytesPerLateSample;
  entry->second = LastWrite(entry->second, sample.value);
}

template <typename Visit>
void SampleTable::ForEachChunk(const Series& series, const Visit& visit) {
  for (ByteReader in(std::string_view(series.chunks).substr(0, series.closed_bytes));
       !in.empty();) {
    const auto column = static_cast<uint32_t>(in.Varint());
    const ChunkSet::Slice slice = {in.Byte(), in.Byte()};
    if (!visit(ChunkView{column, slice, in.String()})) return;
  }
  visit(ChunkView{series.column, {series.first, series.count}, {}});
}

bool SampleTable::MayHave(Slot slot, Millis min_time, Millis max_time) const {
  if (!Has(slot) || series_[slot].last_time < min_time) return false;
  const Series& series = series_[slot];
  if (series.last_time <= max_time) return true;
  if (series.has_late) {
    const auto late = late_.lower_bound({slot, min_time});
    if (late != late_.end() && late->first <= std::pair(slot, max_time)) return true;
  }
  Millis first_time = 0;
  ForEachChunk(series, [&](const ChunkView& chunk) {
    first_time = columns_[chunk.column].first_time;
    return false;
  });
  return first_time <= max_time;
}

std::vector<int64_t> SampleTable::Days(Slot slot) const {
  std::vector<int64_t> days;
  if (!Has(slot)) return days;
  const auto add = [&](Millis time) {
    const int64_t day = FloorDiv(time, kDay);
    if (days.empty() || days.back() != day) days.push_back(day);
  };
  ForEachChunk(series_[slot], [&](const ChunkView& chunk) {
    const TimeColumn& column = columns_[chunk.column];
    if (FloorDiv(column.first_time, kDay) == FloorDiv(column.predictor.last, kDay)) {
      add(column.first_time);
      return true;
    }
    std::array<Millis, kColumnLength> scratch;
    const std::span<Millis> times(scratch.data(), chunk.slice.first + chunk.slice.count);
    TOCSIN_CHECK(DecodeDeltaOfDelta(column.stream, times));
    std::ranges::for_each(times.last(chunk.slice.count), add);
    return true;
  });
  if (!series_[slot].has_late) return days;
  for (auto late = late_.lower_bound({slot, std::numeric_limits<Millis>::min()});
       late != late_.end() && late->first.first == slot; ++late) {
    add(late->first.second);
  }
  std::ranges::sort(days);
  days.erase(std::unique(days.begin(), days.end()), days.end());
  return days;
}

void SampleTable::CopyTo(Slot slot, ChunkSet::SeriesNumber series, ChunkSet& set,
                         CopiedColumns& copied) const {
  if (!Has(slot)) return;
  const Series& entry = series_[slot];
  std::string scratch;
  ForEachChunk(entry, [&](ChunkView chunk) {
    const TimeColumn& column = columns_[chunk.column];
    if (column.predictor.last < set.min_time()) return true;
    if (column.first_time > set.max_time()) return false;
    const auto [times, added] = copied.try_emplace(chunk.column);
    if (added) {
      scratch.clear();
      WrapDeltaOfDelta(column.stream, column.count, scratch);
      times->second = set.AddTimes(scratch);
    }
    if (chunk.values.empty()) {
      scratch.clear();
      if (entry.chunks.size() == entry.closed_bytes) {
        EncodeConstant(std::bit_cast<double>(entry.last_bits), scratch);
      } else {
        WrapXor(std::string_view(entry.chunks).substr(entry.closed_bytes), scratch);
      }
      chunk.values = scratch;
    }
    set.AddChunk(series, ChunkSet::kHead, times->second, chunk.slice, chunk.values);
    return true;
  });
  if (entry.has_late) CopyLateTo(slot, series, set);
}

void SampleTable::CopyLateTo(Slot slot, ChunkSet::SeriesNumber series, ChunkSet& set) const {
  auto late = late_.lower_bound({slot, set.min_time()});
  const auto end = late_.upper_bound({slot, std::max(set.min_time(), set.max_time())});
  while (late != end) {
    SampleColumns samples;
    for (; late != end && samples.size() < kMaxChunkSamples; ++late) {
      samples.Append({late->first.second, late->second});
    }
    std::string times;
    std::string values;
    EncodeTimes(samples.times, times);
    EncodeValues(samples.values, values);
    set.AddChunk(series, ChunkSet::kHead, set.AddTimes(times), {}, values);
  }
}

}  // namespace tocsin
