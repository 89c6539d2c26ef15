#include "server/cluster/chunk_bytes.h"

#include <cstdint>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "base/status.h"
#include "server/cluster/messages.h"

namespace tocsin::server::cluster {

absl::Status WriteChunks(const ChunkSet& set,
                         absl::FunctionRef<absl::Status(std::string_view)> write) {
  if (set.size() == 0) return absl::OkStatus();
  std::string bytes;
  const auto write_if_large = [&] {
    return bytes.size() < (size_t{1} << 20) ? absl::OkStatus() : write(std::exchange(bytes, {}));
  };
  PutVarint(bytes, set.time_chunks().size());
  for (const std::string_view times : set.time_chunks()) {
    PutString(bytes, times);
    RETURN_IF_ERROR(write_if_large());
  }
  const auto put = [&](ChunkSet::Origin origin, ChunkSet::TimesNumber times, ChunkSet::Slice slice,
                       std::string_view values, ValueTraits traits) {
    bytes += static_cast<char>(origin == ChunkSet::kSealed ? 1 : 2);
    bytes += static_cast<char>(traits);
    PutVarint(bytes, times);
    PutVarint(bytes, slice.first);
    PutVarint(bytes, slice.count);
    PutVarint(bytes, uint64_t{INT64_MAX} - static_cast<uint64_t>(slice.newest));
    PutString(bytes, values);
  };
  for (size_t series = 0; series < set.size(); ++series) {
    PutString(bytes, set.labels(series).packed());
    set.ForEachChunk(series, put);
    bytes += '\0';
    RETURN_IF_ERROR(write_if_large());
  }
  return write(bytes);
}

absl::StatusOr<std::unique_ptr<ChunkSet>> ReadChunks(std::string_view bytes, Millis min_time,
                                                     Millis max_time) {
  auto set = std::make_unique<ChunkSet>(min_time, max_time);
  if (bytes.empty()) return set;
  ByteReader in(set->Keep(bytes));
  for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count) set->AddTimes(in.String());
  while (!in.empty()) {
    ASSIGN_OR_RETURN(Labels labels, LabelsFromWire(in.String()));
    const ChunkSet::SeriesNumber series = set->AddSeries(std::move(labels));
    for (uint8_t origin = in.Byte(); origin != 0; origin = in.Byte()) {
      const auto traits = static_cast<ValueTraits>(in.Byte());
      const uint64_t times = in.Varint();
      const ChunkSet::Slice slice = {static_cast<uint16_t>(in.Varint()),
                                     static_cast<uint16_t>(in.Varint()),
                                     static_cast<Millis>(uint64_t{INT64_MAX} - in.Varint())};
      const std::string_view values = in.String();
      if (origin > 2 || traits > ValueTraits::kSummarized || times >= set->time_chunks().size()) {
        in.Fail();
      }
      if (!in.ok()) break;
      set->AddChunk(series, origin == 1 ? ChunkSet::kSealed : ChunkSet::kHead,
                    static_cast<ChunkSet::TimesNumber>(times), slice, values, traits);
    }
  }
  if (!in.ok()) return DataLoss("a node sent samples that cannot be read");
  return set;
}

}  // namespace tocsin::server::cluster
