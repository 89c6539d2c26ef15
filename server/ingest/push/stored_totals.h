// Reads back where cumulative series stood, so that they can be continued.
#pragma once

#include <absl/status/status.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "storage/histogram.h"
#include "storage/series_source.h"

namespace tocsin::server {

// The numbers go into the keys that the journal of deltas stores.
enum class TotalKind { kSum, kClassicHistogram, kNativeHistogram };

// A sum or a histogram at one time.
struct Total {
  Millis time = 0;
  double sum = 0;
  double count = 0;
  std::vector<double> up_to;        // for each bound
  std::optional<Histogram> native;  // if set, it takes the place of those three
};

struct TotalLookup {
  const Labels* labels = nullptr;  // of the series, or of a classic histogram's family
  TotalKind kind = TotalKind::kSum;
  Millis since = 0;
  std::span<const double> bounds;  // of a classic histogram
  std::optional<Total> found;      // the newest from `since` on
};

// In both, no two lookups may have the same labels and kind. Those of one metric share their
// selections, each of which is a round trip in a cluster.

// A bound that was not stored at the total's time gets the count of the next lower one that was. Of
// native histograms, only exponential ones with a finite sum count.
absl::Status FindTotals(const SeriesSource& source, std::string_view workspace,
                        std::span<TotalLookup> lookups);

// Only the times that it finds are of use. That of a classic histogram is its newest bucket's.
absl::Status FindTimesOfTotals(const SeriesSource& source, std::string_view workspace,
                               std::span<TotalLookup> lookups);

}  // namespace tocsin::server
