#include "query/eval/histograms.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/strings.h"
#include "query/accumulators.h"
#include "query/eval/histogram_values.h"
#include "storage/histogram_math.h"

namespace tocsin::query {
namespace {

constexpr std::string_view kBoundLabel = "le";

struct Bucket {
  double bound = 0;
  double count = 0;  // Of the observations up to `bound`.
};

// Lifts counts that fall below an earlier one, and says whether it had to. Differences as small as
// rounding errors are levelled without complaint.
bool MakeMonotonic(std::span<Bucket> buckets) {
  bool forced = false;
  for (size_t i = 1; i < buckets.size(); ++i) {
    const double before = buckets[i - 1].count;
    double& count = buckets[i].count;
    const bool rounding = std::abs(count - before) < 1e-12 * (std::abs(count) + std::abs(before));
    if (!rounding && count < before) forced = true;
    if (rounding || count < before) count = before;
  }
  return forced;
}

// The buckets have rising bounds and counts, and end with +Inf.
double BucketQuantile(double q, std::span<const Bucket> buckets) {
  if (buckets.size() < 2 || buckets.back().count == 0) return kNaN;
  const double rank = q * buckets.back().count;
  const auto found = std::partition_point(buckets.begin(), buckets.end() - 1,
                                          [&](const Bucket& one) { return !(one.count >= rank); });
  if (found == buckets.end() - 1) return found[-1].bound;
  if (found == buckets.begin() && found->bound <= 0) return found->bound;
  const Bucket below = found == buckets.begin() ? Bucket() : found[-1];
  return below.bound +
         (found->bound - below.bound) * ((rank - below.count) / (found->count - below.count));
}

// The estimated count of observations up to `value`. Those in a bucket of infinite width are taken
// to lie at its infinite end.
double CountUpTo(double value, std::span<const Bucket> buckets) {
  Bucket below{buckets[0].bound > 0 ? 0 : -kInfinity, 0};
  for (const Bucket& bucket : buckets) {
    if (value <= below.bound) break;
    if (value < bucket.bound) {
      if (below.bound == -kInfinity) return bucket.count;
      return below.count +
             (bucket.count - below.count) * (value - below.bound) / (bucket.bound - below.bound);
    }
    below = bucket;
  }
  return below.count;
}

double BucketFraction(double lower, double upper, std::span<const Bucket> buckets) {
  const auto [last_bound, total] = buckets.back();
  if (last_bound != kInfinity || total == 0 || std::isnan(lower) || std::isnan(upper)) return kNaN;
  if (lower >= upper) return 0;
  return (std::min(CountUpTo(upper, buckets), total) - std::min(CountUpTo(lower, buckets), total)) /
         total;
}

// A limit such as 0.3 * 1000 still counts as the bound that it misses by a rounding error.
bool Reaches(double bound, double limit) {
  return bound >= limit || (std::isfinite(limit) && limit - bound <= 1e-12 * std::abs(limit));
}

// The buckets are as for BucketQuantile.
double BucketCountAbove(double limit, std::span<const Bucket> buckets) {
  const double total = buckets.back().count;
  if (limit == -kInfinity) return total;
  return total - std::ranges::find_if(buckets, [&](const Bucket& one) {
                   return Reaches(one.bound, limit);
                 })->count;
}

double NativeCountAbove(double limit, const Histogram& histogram) {
  if (std::isnan(limit)) return kNaN;
  if (limit == -kInfinity) return histogram.count;
  double count = 0;
  ForEachBucket(histogram, [&](const HistogramBucket& bucket) {
    const bool above = bucket.includes_lower ? bucket.lower > limit : Reaches(bucket.lower, limit);
    if (above) count += bucket.count;
  });
  return count;
}

std::string ForMetric(LabelsView labels) { return ForMetricName(labels.Get(kMetricNameLabel)); }

std::optional<double> BoundOf(LabelsView labels) {
  const std::optional<double> bound = ParseDouble(labels.Get(kBoundLabel));
  return bound && !std::isnan(*bound) ? bound : std::nullopt;
}

void WarnOfBound(Context& context, LabelsView labels, Position position) {
  context.Warn(fmt::format(R"(bucket label "le" is missing or has a malformed value of {}{})",
                           Quote(labels.Get(kBoundLabel)), ForMetric(labels)),
               position);
}

// From the buckets that have a value at `step`, of which there is at least one. Sets `repaired` if
// their counts were not monotonic.
using Estimator = std::function<double(size_t step, std::span<Bucket> buckets, bool& repaired)>;

// A row for each histogram.
class HistogramRows final : public Rows {
 public:
  HistogramRows(Context& context, Vector input, std::vector<double> bounds, Partition histograms,
                Estimator estimate, Position position)
      : context_(context),
        input_(std::move(input)),
        bounds_(std::move(bounds)),
        histograms_(std::move(histograms)),
        estimate_(std::move(estimate)),
        position_(position),
        scratch_(context) {}

  absl::Status Read(size_t histogram, size_t worker, std::span<double> out) override {
    const std::span<const RowIndex> rows = histograms_[histogram];
    const size_t steps = out.size();
    ASSIGN_OR_RETURN(const std::span<double> counts, scratch_.Get(worker, rows.size() * steps));
    for (size_t i = 0; i < rows.size(); ++i) {
      RETURN_IF_ERROR(input_.rows->Read(rows[i], worker, counts.subspan(i * steps, steps)));
    }
    std::vector<Bucket> buckets;
    buckets.reserve(rows.size());
    bool repaired = false;
    for (size_t step = 0; step < steps; ++step) {
      buckets.clear();
      for (size_t i = 0; i < rows.size(); ++i) {
        Collect({bounds_[rows[i]], counts[i * steps + step]}, buckets);
      }
      out[step] = buckets.empty() ? Absent() : estimate_(step, buckets, repaired);
    }
    if (repaired) {
      context_.Inform("input to histogram_quantile needed to be fixed for monotonicity" +
                          ForMetric(input_.labels[rows[0]]),
                      position_);
    }
    return context_.Spend(worker, 2 * counts.size());
  }

 private:
  // "1" and "1.0" are one bound.
  static void Collect(Bucket bucket, std::vector<Bucket>& buckets) {
    if (!IsPresent(bucket.count)) return;
    if (!buckets.empty() && buckets.back().bound == bucket.bound) {
      buckets.back().count += bucket.count;
    } else {
      buckets.push_back(bucket);
    }
  }

  Context& context_;
  const Vector input_;  // By rising bound.
  const std::vector<double> bounds_;
  const Partition histograms_;
  const Estimator estimate_;
  const Position position_;
  Scratch scratch_;
};

// The rows that have a bound, each with it. The others draw a warning if they have a value;
// where there may be native histograms, that is left to the pass over those.
absl::StatusOr<std::vector<std::pair<double, RowIndex>>> ReadBounds(Context& context,
                                                                    const Vector& input,
                                                                    Position position) {
  std::vector<std::pair<double, RowIndex>> bounded;
  Scratch scratch(context);
  for (RowIndex row = 0; row < input.size(); ++row) {
    const std::optional<double> bound = BoundOf(input.labels[row]);
    if (bound) bounded.emplace_back(*bound, row);
    if (bound || input.may_have_histograms) continue;
    ASSIGN_OR_RETURN(const auto values, scratch.Read(*input.rows, row, 0, input.steps.count));
    RETURN_IF_ERROR(context.Spend(0, values.size()));
    if (std::ranges::none_of(values, IsPresent)) continue;
    WarnOfBound(context, input.labels[row], position);
  }
  return bounded;
}

// The results keep their metric names.
absl::StatusOr<Vector> EstimateClassic(Context& context, const Vector& input, Position position,
                                       Estimator estimate) {
  ASSIGN_OR_RETURN(auto bounded, ReadBounds(context, input, position));
  std::ranges::sort(bounded);
  std::vector<double> bounds;
  std::vector<RowIndex> rows;
  for (const auto& [bound, row] : bounded) {
    bounds.push_back(bound);
    rows.push_back(row);
  }
  Vector buckets = DropHistograms(context, PickRows(input, std::move(rows)));

  // The metric name tells histograms apart, and is dropped only afterwards.
  const NameFilter identity(false, {kBoundLabel});
  ASSIGN_OR_RETURN(Partition histograms, Partition::By(context, buckets.labels, identity));
  Vector output{.steps = input.steps};
  ASSIGN_OR_RETURN(output.labels, GroupLabels(context, buckets.labels, histograms, identity));
  output.rows =
      std::make_shared<HistogramRows>(context, std::move(buckets), std::move(bounds),
                                      std::move(histograms), std::move(estimate), position);
  return output;
}

// Where a classic and a native histogram have the same labels at one step, neither counts.
absl::StatusOr<Vector> JoinClassicAndNative(Context& context, Vector classic, Vector native,
                                            Position position) {
  const Vector both = Concatenate(context, std::move(classic), std::move(native));
  ASSIGN_OR_RETURN(const Partition equal, Partition::By(context, both.labels, NameFilter::All()));
  Scratch scratch(context);
  const auto fill = [&](size_t group, size_t worker, std::span<double> out) -> absl::Status {
    const std::span<const RowIndex> rows = equal[group];
    RETURN_IF_ERROR(both.rows->Read(rows[0], worker, out));
    if (rows.size() == 1) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto other, scratch.Read(*both.rows, rows[1], worker, out.size()));
    HistogramNotes notes(context, position);
    for (size_t step = 0; step < out.size(); ++step) {
      if (!IsPresent(other[step])) continue;
      if (IsPresent(out[step])) notes.Add(HistogramNote::kClassicAndNative);
      out[step] = IsPresent(out[step]) ? Absent() : other[step];
    }
    notes.Flush(both.labels[rows[0]].Get(kMetricNameLabel));
    return absl::OkStatus();
  };
  Vector output{.steps = both.steps};
  ASSIGN_OR_RETURN(output.labels, GroupLabels(context, both.labels, equal, NameFilter::All()));
  ASSIGN_OR_RETURN(output.rows, Table::Build(context, equal.size(), both.steps.count, fill));
  return output;
}

absl::StatusOr<Vector> EstimateHistograms(Context& context, const Vector& input, Position position,
                                          Estimator of_classic, HistogramEstimator of_native) {
  ASSIGN_OR_RETURN(Vector output, EstimateClassic(context, input, position, std::move(of_classic)));
  if (input.may_have_histograms) {
    Vector native = EstimateEach(context, input, position, std::move(of_native),
                                 [&context, position](LabelsView labels) {
                                   if (!BoundOf(labels)) WarnOfBound(context, labels, position);
                                 });
    if (output.size() == 0) return DropNames(context, std::move(native));
    ASSIGN_OR_RETURN(output,
                     JoinClassicAndNative(context, std::move(output), std::move(native), position));
  }
  return DropNames(context, std::move(output));
}

}  // namespace

absl::StatusOr<Vector> HistogramQuantile(Context& context, Scalar q, const Vector& buckets,
                                         Position position) {
  auto of_native = [q](const Histogram& histogram, size_t step, HistogramNotes& notes) {
    const double quantile = (*q)[step];
    const double value = EstimateQuantile(histogram, quantile);
    if (quantile >= 0 && quantile <= 1 && HasNanObservations(histogram)) {
      notes.Add(std::isnan(value) ? HistogramNote::kQuantileIsNan
                                  : HistogramNote::kQuantileIsSkewed);
    }
    return value;
  };
  auto estimate = [quantiles = std::move(q)](size_t step, std::span<Bucket> found, bool& repaired) {
    const double quantile = (*quantiles)[step];
    if (quantile < 0 || quantile > 1) return std::copysign(kInfinity, quantile);
    if (std::isnan(quantile) || found.back().bound != kInfinity) return kNaN;
    if (MakeMonotonic(found)) repaired = true;
    return BucketQuantile(quantile, found);
  };
  return EstimateHistograms(context, buckets, position, std::move(estimate), std::move(of_native));
}

absl::StatusOr<Vector> HistogramFraction(Context& context, Scalar lower, Scalar upper,
                                         const Vector& buckets, Position position) {
  auto of_native = [lower, upper](const Histogram& histogram, size_t step, HistogramNotes& notes) {
    if ((*lower)[step] < (*upper)[step] && HasNanObservations(histogram)) {
      notes.Add(HistogramNote::kFractionWithoutNan);
    }
    return EstimateFraction(histogram, (*lower)[step], (*upper)[step]);
  };
  auto estimate = [lower = std::move(lower), upper = std::move(upper)](
                      size_t step, std::span<Bucket> found, bool&) {
    return BucketFraction((*lower)[step], (*upper)[step], found);
  };
  return EstimateHistograms(context, buckets, position, std::move(estimate), std::move(of_native));
}

absl::StatusOr<Vector> HistogramCountAbove(Context& context, Scalar limit, const Vector& buckets,
                                           Position position) {
  auto of_native = [limit](const Histogram& histogram, size_t step, HistogramNotes&) {
    return NativeCountAbove((*limit)[step], histogram);
  };
  auto count = [limits = std::move(limit)](size_t step, std::span<Bucket> found, bool&) {
    if (std::isnan((*limits)[step]) || found.back().bound != kInfinity) return kNaN;
    MakeMonotonic(found);
    return BucketCountAbove((*limits)[step], found);
  };
  return EstimateHistograms(context, buckets, position, std::move(count), std::move(of_native));
}

}  // namespace tocsin::query
