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

std::string ForMetric(LabelsView labels) {
  const std::string_view name = labels.Get(kMetricNameLabel);
  return name.empty() ? "" : " for metric name " + Quote(name);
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

// The rows that have a bound, each with it. The others draw a warning if they have a value.
absl::StatusOr<std::vector<std::pair<double, RowIndex>>> ReadBounds(Context& context,
                                                                    const Vector& input,
                                                                    Position position) {
  std::vector<std::pair<double, RowIndex>> bounded;
  Scratch scratch(context);
  for (RowIndex row = 0; row < input.size(); ++row) {
    const std::string_view text = input.labels[row].Get(kBoundLabel);
    if (const std::optional<double> bound = ParseDouble(text); bound && !std::isnan(*bound)) {
      bounded.emplace_back(*bound, row);
      continue;
    }
    ASSIGN_OR_RETURN(const auto values, scratch.Read(*input.rows, row, 0, input.steps.count));
    RETURN_IF_ERROR(context.Spend(0, values.size()));
    if (std::ranges::none_of(values, IsPresent)) continue;
    context.Warn(fmt::format(R"(bucket label "le" is missing or has a malformed value of {}{})",
                             Quote(text), ForMetric(input.labels[row])),
                 position);
  }
  return bounded;
}

absl::StatusOr<Vector> EstimateHistograms(Context& context, const Vector& input, Position position,
                                          Estimator estimate) {
  ASSIGN_OR_RETURN(auto bounded, ReadBounds(context, input, position));
  std::ranges::sort(bounded);
  std::vector<double> bounds;
  std::vector<RowIndex> rows;
  for (const auto& [bound, row] : bounded) {
    bounds.push_back(bound);
    rows.push_back(row);
  }
  Vector buckets = PickRows(input, std::move(rows));

  // The metric name tells histograms apart, and is dropped only afterwards.
  const NameFilter identity(false, {kBoundLabel});
  ASSIGN_OR_RETURN(Partition histograms, Partition::By(context, buckets.labels, identity));
  Vector output{.steps = input.steps};
  ASSIGN_OR_RETURN(output.labels, GroupLabels(context, buckets.labels, histograms, identity));
  output.rows =
      std::make_shared<HistogramRows>(context, std::move(buckets), std::move(bounds),
                                      std::move(histograms), std::move(estimate), position);
  return DropNames(context, std::move(output));
}

}  // namespace

absl::StatusOr<Vector> HistogramQuantile(Context& context, Scalar q, const Vector& buckets,
                                         Position position) {
  auto estimate = [quantiles = std::move(q)](size_t step, std::span<Bucket> found, bool& repaired) {
    const double quantile = (*quantiles)[step];
    if (quantile < 0 || quantile > 1) return std::copysign(kInfinity, quantile);
    if (std::isnan(quantile) || found.back().bound != kInfinity) return kNaN;
    if (MakeMonotonic(found)) repaired = true;
    return BucketQuantile(quantile, found);
  };
  return EstimateHistograms(context, buckets, position, std::move(estimate));
}

absl::StatusOr<Vector> HistogramFraction(Context& context, Scalar lower, Scalar upper,
                                         const Vector& buckets, Position position) {
  auto estimate = [lower = std::move(lower), upper = std::move(upper)](
                      size_t step, std::span<Bucket> found, bool&) {
    return BucketFraction((*lower)[step], (*upper)[step], found);
  };
  return EstimateHistograms(context, buckets, position, std::move(estimate));
}

}  // namespace tocsin::query
