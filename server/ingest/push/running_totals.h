// Turns deltas into the cumulative series that `rate` and `increase` expect.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "server/ingest/push/buckets.h"
#include "server/ingest/push/delta_journal.h"
#include "server/ingest/push/series_writer.h"
#include "server/ingest/push/stored_totals.h"

namespace tocsin::server {

// What one request's deltas may weigh.
inline constexpr size_t kMaxDeltaBytes = size_t{128} << 20;

// A hash of `bytes` and `seed` that is the same in every process and version.
uint64_t Fingerprint(std::string_view bytes, uint64_t seed = 0);

// What a sum or a histogram gained over a span of time. All numbers are finite.
struct Delta {
  Labels labels;     // of the sum, or of the histogram's family
  Millis start = 0;  // 0 if unknown
  Millis time = 0;
  // The same if it is sent again, also to another process, so that it counts once.
  uint64_t fingerprint = 0;
  // An equal delta is a new one, unless the sender was never told that this one was stored.
  bool may_repeat = false;
  double sum = 0;
  // Of a classic histogram alone.
  Bounds bounds;
  double count = 0;
  std::vector<double> up_to;
  // If set, it takes the place of those four. It is exponential, and well formed.
  std::unique_ptr<const Histogram> native;

  TotalKind kind() const;
  size_t Weight() const;
};

// All senders of a series add to one total, which never runs backwards in time: a delta that comes
// late is added to the newest sample. Memory holds only a cache. A total that is not in it, as
// after a restart, is continued from the store. A delta is counted, in the journal, before its
// total is stored, so neither a crash nor a failed write can make it count twice. One whose total
// the store has refused or deleted counts again. Thread-safe.
class RunningTotals {
 public:
  static constexpr size_t kCacheBytes = size_t{128} << 20;

  // `source` must show what the writers store. It and the clock must outlive this. `journal_file`
  // is as for DeltaJournal.
  RunningTotals(const SeriesSource& source, const Clock& clock,
                std::filesystem::path journal_file = {}, size_t cache_bytes = kCacheBytes)
      : source_(source),
        clock_(clock),
        max_bytes_(cache_bytes),
        journal_(std::move(journal_file)) {}
  // For the leader of a cluster. `state` is as for DeltaJournal.
  RunningTotals(const SeriesSource& source, const Clock& clock, KeyValueStore& state)
      : source_(source), clock_(clock), max_bytes_(kCacheBytes), journal_(state) {}

  // Writes the new totals and flushes `out`. After an error, give the same deltas again.
  // `may_go_on` is asked between the steps, and its error ends the call.
  absl::Status Add(std::string_view workspace, std::vector<const Delta*> deltas, SeriesWriter& out,
                   absl::FunctionRef<absl::Status()> may_go_on);
  // See DeltaJournal::Note.
  absl::Status SaveNotes();

  // Whether that family has a classic histogram in the cache, or a total that its next delta would
  // go on from.
  absl::StatusOr<bool> HasHistogram(std::string_view workspace, const Labels& family);

 private:
  struct Stream {
    Bounds bounds;               // only of a classic histogram
    std::optional<Total> total;  // nothing before the first delta
    Millis used = 0;             // by the clock

    void Add(const Delta& delta, state::RunningTotal& out);
    // Takes on those of `more` that it lacks, and says whether there were any.
    bool Widen(const Bounds& more);
    void AddPointTo(state::RunningTotal& out) const;
    size_t Weight() const;
  };

  struct Request {
    std::string_view workspace;
    std::vector<const Delta*> deltas;    // oldest first
    std::vector<uint64_t> keys;          // of each delta's stream
    std::vector<uint64_t> fingerprints;  // of each delta within its stream
    uint64_t fingerprint = 0;            // of them all
  };

  absl::Status Count(const Request& request) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Looks up the deltas at these indexes, and forgets those whose totals the store does not have.
  absl::Status ForgetMissing(const Request& request, std::span<const size_t> indexes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Stores those of these streams' totals that the journal has as unstored.
  absl::Status StoreTotals(std::span<const uint64_t> keys, SeriesWriter& out)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // The streams of the deltas at these indexes, from the cache or else from the store.
  absl::StatusOr<absl::flat_hash_map<uint64_t, Stream>> Find(const Request& request,
                                                             std::span<const size_t> indexes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Keep(uint64_t key, Stream stream) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Trim() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const SeriesSource& source_;
  const Clock& clock_;
  const size_t max_bytes_;

  // Held while writing too, so that of two totals for one time the greater is stored last.
  absl::Mutex mutex_;
  absl::flat_hash_map<uint64_t, Stream> streams_ ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  Millis trimmed_ ABSL_GUARDED_BY(mutex_) = 0;
  // What the store said of families that HasHistogram did not find in the cache.
  absl::flat_hash_map<uint64_t, bool> stored_histograms_ ABSL_GUARDED_BY(mutex_);
  DeltaJournal journal_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin::server
