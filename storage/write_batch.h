// The samples of one request, on their way into a store.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/exemplar.h"
#include "storage/histogram.h"
#include "storage/labels.h"
#include "storage/sample.h"

namespace tocsin {

// A seeded 128-bit hash of a workspace and the raw labels of a series.
struct SeriesKey {
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const SeriesKey&) const = default;
};

// The syntax in which raw labels are written. Equal bytes in two dialects may mean different
// labels.
enum class Dialect : uint8_t {
  kPacked,        // Labels::packed()
  kRemoteWrite1,  // the label fields of a TimeSeries, as they are on the wire
  kRemoteWrite2,  // the resolved symbols, each after its length
  kGrpc,          // a sum of the hashes of the labels, since a map has no order
  kExposition,
  kFamily,  // the labels of a family, and what one of its series adds to them
  kHashed,  // a 128-bit hash of Labels::packed(), seeded with Store::hash_seed()
};

// Near a limit on series, those that Tocsin makes have room of their own: the output of rules, a
// scrape's `up`, and its own metrics.
enum class SeriesOrigin : uint8_t { kSender, kTocsin };

// A list of entries, each a series and its samples. A series is named by its *raw labels*: any
// bytes that, within a dialect, always stand for the same labels. Only raw labels that the store
// has not met are parsed, through the LabelResolver. Not thread-safe; reuse one to avoid
// allocation.
class WriteBatch {
 public:
  struct Entry {
    SeriesKey key;
    uint32_t first_sample = 0;
    uint32_t sample_count = 0;
  };

  struct HistogramSample {
    uint32_t sample = 0;  // counted over the whole batch, as Entry::first_sample is
    Histogram histogram;
  };
  struct EntryExemplar {
    uint32_t entry = 0;
    Exemplar exemplar;
  };

  // Empties the batch. `seed` is the Store::hash_seed() of the store that it is meant for.
  void Reset(uint64_t seed, std::string_view workspace, Dialect dialect);

  // For the entries that follow. After Reset it is kSender.
  void SetOrigin(SeriesOrigin origin);
  SeriesOrigin OriginOf(size_t entry) const;

  // Keeps the batch from the store's observer, and so from being forwarded. Reset undoes it.
  void MarkLocal() { is_local_ = true; }
  bool is_local() const { return is_local_; }

  // Starts the next entry. The raw labels are hashed at once and not kept.
  void AddSeries(std::string_view raw_labels);
  // The same for Dialect::kHashed, whose raw labels need no more hashing.
  void AddSeries(SeriesKey hash) { StartEntry({hash.low ^ seed_, hash.high}); }

  // Adds to the latest entry. Samples may come in any order.
  void AddSample(Sample sample) {
    samples_.push_back(sample);
    ++entries_.back().sample_count;
  }

  // Adds a sample whose value is HistogramMarker(), and a copy of the histogram beside it. A stale
  // histogram is added as a float, with AddSample.
  void AddHistogram(Millis time, const Histogram& histogram);
  // For the latest entry, which need have no sample.
  void AddExemplar(Exemplar exemplar);

  const std::string& workspace() const { return workspace_; }
  std::span<const Entry> entries() const { return entries_; }
  std::span<const Sample> samples(const Entry& entry) const {
    return std::span(samples_).subspan(entry.first_sample, entry.sample_count);
  }
  size_t sample_count() const { return samples_.size(); }
  // Both are in the order in which they were added.
  std::span<const HistogramSample> histograms() const {
    return std::span(histograms_).first(histogram_count_);
  }
  std::span<const EntryExemplar> exemplars() const { return exemplars_; }
  // Those of one entry.
  std::span<const HistogramSample> histograms(const Entry& entry) const;

 private:
  // Field by field: a copy of the whole would wait for the stores that have just made it.
  void StartEntry(SeriesKey key) {
    Entry& entry = entries_.emplace_back();
    entry.key.low = key.low;
    entry.key.high = key.high;
    entry.first_sample = static_cast<uint32_t>(samples_.size());
  }

  std::string workspace_;
  uint64_t seed_ = 0;
  std::vector<Entry> entries_;
  std::vector<Sample> samples_;
  std::vector<HistogramSample> histograms_;  // those past the count are kept for their memory
  size_t histogram_count_ = 0;
  size_t largest_histogram_ = 0;  // in buckets and bounds, of all that `histograms_` has held
  bool is_local_ = false;
  std::vector<EntryExemplar> exemplars_;
  std::vector<size_t> origin_changes_;  // the entries at which the origin becomes the other one
};

// Appends to `labels` those of the entry at `index`, as the sender gave them: in any order and
// unchecked. The views must last until the next call. An error refuses that entry alone.
using LabelResolver = absl::FunctionRef<absl::Status(size_t index, std::vector<Label>& labels)>;

// What became of a batch whose good part is stored.
struct WriteResult {
  static constexpr size_t kMaxReasons = 10;

  size_t written = 0;  // samples
  size_t refused = 0;  // samples that should not be sent again
  // For the first few refused entries: "<series>: <cause>".
  std::vector<std::string> reasons;
  // Every sample that was not written, counted over the whole batch, in any order.
  std::vector<uint32_t> unwritten;
};

// For writers that already hold parsed labels.
struct LabelledSample {
  Labels labels;
  Sample sample;
  std::shared_ptr<const Histogram> histogram;  // if set, it takes the place of the sample's value
};

}  // namespace tocsin
