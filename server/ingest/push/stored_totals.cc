#include "server/ingest/push/stored_totals.h"

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "base/numbers.h"
#include "base/status.h"
#include "server/ingest/push/series_writer.h"
#include "server/ingest/stored_series.h"

namespace tocsin::server {
namespace {

constexpr std::string_view kBucketSuffix = "_bucket";

std::optional<Sample> NewestNumber(SampleSpan samples) {
  for (size_t i = samples.size(); i-- > 0;) {
    if (std::isfinite(samples.values[i])) return Sample{samples.times[i], samples.values[i]};
  }
  return std::nullopt;
}

// Lookups of one kind and metric, and the times that are read for them.
struct LookupGroup {
  using Visitor = absl::FunctionRef<void(TotalLookup&, const Labels& series, SampleSpan)>;

  // Visits the stored series of each lookup that have this suffix.
  absl::Status Read(std::string_view suffix, Visitor visit) const;
  // Finds the newest number of any of them, as the sum.
  absl::Status FindNumbers(std::string_view suffix) const;
  absl::Status FindNativeHistograms() const;
  absl::Status FindClassicHistograms() const;

  const SeriesSource& source;
  std::string_view workspace;
  std::span<TotalLookup* const> lookups;
  Millis min_time = 0;
  Millis max_time = std::numeric_limits<Millis>::max();
};

absl::Status LookupGroup::Read(std::string_view suffix, Visitor visit) const {
  absl::flat_hash_map<Labels, TotalLookup*> wanted;
  for (TotalLookup* lookup : lookups) wanted[WithSuffix(*lookup->labels, suffix)] = lookup;
  std::vector<const Labels*> all;
  all.reserve(wanted.size());
  for (const auto& [labels, lookup] : wanted) all.push_back(&labels);
  UnlimitedBudget budget;
  ASSIGN_OR_RETURN(
      const auto set,
      source.Select({std::string(workspace), MatchersFor(all), min_time, max_time}, budget));
  const std::unique_ptr<SeriesReader> reader = set->NewReader();
  for (size_t i = 0; i < set->size(); ++i) {
    const Labels& series = set->labels(i);
    auto found = wanted.find(series);
    if (found == wanted.end() && suffix == kBucketSuffix) {
      found = wanted.find(series.Without(kBucketLabel));
    }
    if (found == wanted.end()) continue;
    ASSIGN_OR_RETURN(const SampleSpan samples, reader->Read(i));
    visit(*found->second, series, samples.Between(found->second->since, max_time));
  }
  return absl::OkStatus();
}

absl::Status LookupGroup::FindNumbers(std::string_view suffix) const {
  return Read(suffix, [](TotalLookup& lookup, const Labels& /*series*/, SampleSpan samples) {
    const std::optional<Sample> newest = NewestNumber(samples);
    if (!newest || (lookup.found && lookup.found->time >= newest->time)) return;
    lookup.found = Total{.time = newest->time, .sum = newest->value};
  });
}

absl::Status LookupGroup::FindNativeHistograms() const {
  return Read("", [](TotalLookup& lookup, const Labels& /*series*/, SampleSpan samples) {
    for (size_t i = samples.size(); i-- > 0 && !lookup.found;) {
      const Histogram* const histogram = samples.histogram(i);
      if (histogram != nullptr && !histogram->has_custom_bounds() &&
          std::isfinite(histogram->sum)) {
        lookup.found = Total{.time = samples.times[i], .native = *histogram};
      }
    }
  });
}

absl::Status LookupGroup::FindClassicHistograms() const {
  RETURN_IF_ERROR(FindNumbers("_count"));
  std::map<Millis, std::vector<TotalLookup*>> by_time;
  for (TotalLookup* lookup : lookups) {
    if (!lookup->found) continue;
    Total& total = *lookup->found;
    total.count = std::exchange(total.sum, 0);
    total.up_to.resize(lookup->bounds.size());
    by_time[total.time].push_back(lookup);
  }
  const auto take_sum = [](TotalLookup& lookup, const Labels& /*series*/, SampleSpan samples) {
    if (const auto sum = NewestNumber(samples)) lookup.found->sum = sum->value;
  };
  const auto take_bucket = [](TotalLookup& lookup, const Labels& series, SampleSpan samples) {
    const std::optional<double> bound = ParseDouble(series.Get(kBucketLabel));
    const std::optional<Sample> count = NewestNumber(samples);
    if (!bound || !count) return;
    std::vector<double>& up_to = lookup.found->up_to;
    const size_t first = std::ranges::lower_bound(lookup.bounds, *bound) - lookup.bounds.begin();
    for (size_t i = first; i < up_to.size(); ++i) up_to[i] = std::max(up_to[i], count->value);
  };
  for (const auto& [time, some] : by_time) {
    const LookupGroup then = {source, workspace, some, time, time};
    RETURN_IF_ERROR(then.Read("_sum", take_sum));
    RETURN_IF_ERROR(then.Read(kBucketSuffix, take_bucket));
  }
  return absl::OkStatus();
}

absl::Status FindInGroups(const SeriesSource& source, std::string_view workspace,
                          std::span<TotalLookup> lookups, bool only_times) {
  std::map<std::pair<TotalKind, std::string_view>, std::vector<TotalLookup*>> by_metric;
  for (TotalLookup& lookup : lookups) {
    by_metric[{lookup.kind, lookup.labels->MetricName()}].push_back(&lookup);
  }
  for (auto& [metric, all] : by_metric) {
    // Series that are alike make narrower selections.
    std::ranges::sort(all, [](const auto* a, const auto* b) { return *a->labels < *b->labels; });
    for (size_t first = 0; first < all.size(); first += kStoredSeriesAtOnce) {
      const auto some =
          std::span(all).subspan(first, std::min(kStoredSeriesAtOnce, all.size() - first));
      const Millis since = std::ranges::min(some, {}, &TotalLookup::since)->since;
      const LookupGroup group = {source, workspace, some, since};
      const TotalKind kind = metric.first;
      RETURN_IF_ERROR(kind == TotalKind::kSum               ? group.FindNumbers("")
                      : kind == TotalKind::kNativeHistogram ? group.FindNativeHistograms()
                      : only_times                          ? group.FindNumbers(kBucketSuffix)
                                                            : group.FindClassicHistograms());
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status FindTotals(const SeriesSource& source, std::string_view workspace,
                        std::span<TotalLookup> lookups) {
  return FindInGroups(source, workspace, lookups, /*only_times=*/false);
}

absl::Status FindTimesOfTotals(const SeriesSource& source, std::string_view workspace,
                               std::span<TotalLookup> lookups) {
  return FindInGroups(source, workspace, lookups, /*only_times=*/true);
}

}  // namespace tocsin::server
