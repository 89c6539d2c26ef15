// How a rule's observations are obtained.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "query/engine.h"
#include "rules/anomaly/band.h"
#include "rules/model/rule.h"
#include "storage/histogram.h"
#include "storage/labels.h"
#include "storage/sample.h"
#include "storage/series_source.h"

namespace tocsin::rules {

// The label that names the workspace of a series, for a rule with a scope.
inline constexpr std::string_view kWorkspaceLabel = "workspace";

// Among the warnings of a check that met this.
inline constexpr std::string_view kComparesHistograms =
    "A native histogram cannot be compared with a number, so its series raises no alert. Use "
    "histogram_quantile, histogram_avg or histogram_count.";

using WorkspaceLister = std::function<absl::StatusOr<std::vector<std::string>>()>;

// Whether a workspace is in its grace period. If it is empty, none is.
using GraceTest = std::function<bool(std::string_view workspace)>;

// What one check of a rule sees: a row of numbers for each series. Reuse one from check to check to
// avoid allocation.
class Observations {
 public:
  // Empties it for rows of `measures` numbers. `owner` keeps the labels of the rows alive.
  void Reset(size_t measures, std::shared_ptr<const void> owner = nullptr) {
    measures_ = measures;
    owner_ = std::move(owner);
    series_.clear();
    values_.clear();
    histograms_.clear();
    kind_ = MetricKind::kFloats;
  }

  // Adds a series, which is not copied, and returns its row, valid until the next call. A measure
  // that is not filled in stays a stale marker, which stands for no data.
  std::span<double> Add(const Labels& series) {
    series_.push_back(&series);
    for (size_t i = 0; i < measures_; ++i) values_.push_back(StaleMarker());
    return std::span(values_).last(measures_);
  }

  // Makes a measure of the last row a native histogram. To a rule that compares, that is no data.
  void SetHistogram(const Rule& rule, size_t measure, std::shared_ptr<const Histogram> histogram) {
    const bool compared = rule.alerting() && rule.compares();
    std::span(values_).last(measures_)[measure] = compared ? StaleMarker() : HistogramMarker();
    histograms_.resize(size());
    histograms_.back() = std::move(histogram);
  }
  // Null for a row of floats.
  const Histogram* histogram(size_t row) const {
    return row < histograms_.size() ? histograms_[row].get() : nullptr;
  }

  // For an anomaly rule, once all rows are in: gives each its band, as two more columns.
  void AddBands(const std::function<Band(const Labels& series, double value)>& band_of);
  // Not known for a row of any other rule.
  Band band(const Rule& rule, size_t row) const {
    return rule.anomaly ? Band{values(row)[kLowerColumn], values(row)[kUpperColumn]} : Band();
  }

  // What the metrics of a threshold rule held.
  MetricKind kind() const { return kind_; }
  void set_kind(MetricKind kind) { kind_ = kind; }

  size_t size() const { return series_.size(); }
  const Labels& series(size_t row) const { return *series_[row]; }
  std::span<const double> values(size_t row) const {
    return std::span(values_).subspan(row * measures_, measures_);
  }

 private:
  size_t measures_ = 1;
  std::shared_ptr<const void> owner_;
  std::vector<const Labels*> series_;
  std::vector<double> values_;
  std::vector<std::shared_ptr<const Histogram>> histograms_;  // by row, up to the last that has one
  MetricKind kind_ = MetricKind::kFloats;
};

// The results of a rule's measures, joined by their labels.
struct MeasuredSeries {
  std::vector<Labels> series;
  // For series `s` and measure `m`, at `s * measures + m`. Empty if the measure lacks the series.
  std::vector<SampleSpan> samples;
  std::vector<std::string> warnings;
  MetricKind kind = MetricKind::kFloats;
  std::vector<std::shared_ptr<const void>> storage;  // what `samples` point to
};

// Live checks run instant queries; a backtest may answer from one range query instead.
class Observer {
 public:
  virtual ~Observer() = default;
  // Fills `observations` with what `rule` sees at the request's one time, and returns any warnings.
  // It is called from as many threads as drive the checks.
  virtual absl::StatusOr<std::vector<std::string>> Observe(const Rule& rule,
                                                           const query::Request& request,
                                                           const GraceTest& in_grace,
                                                           Observations& observations) = 0;
  // The measures of `rule` over a range that does not go past the present check.
  virtual absl::StatusOr<MeasuredSeries> MeasurePast(const Rule& rule,
                                                     const query::Request& request) = 0;
  // Whether samples may still be written to that past.
  virtual bool past_may_change() const = 0;
};

// Runs the queries of rules, at a time or over a range. Thread-safe.
class RuleQuerier final : public Observer {
 public:
  // The references must outlive it. Without `workspaces`, a scope of all is the rule's workspace.
  RuleQuerier(const query::Engine& engine, const SeriesSource& source, WorkspaceLister workspaces)
      : engine_(engine), source_(source), workspaces_(std::move(workspaces)) {}

  absl::StatusOr<std::vector<std::string>> Observe(const Rule& rule, const query::Request& request,
                                                   const GraceTest& in_grace,
                                                   Observations& observations) override;
  absl::StatusOr<MeasuredSeries> MeasurePast(const Rule& rule,
                                             const query::Request& request) override {
    return Measure(rule, request, nullptr);
  }
  bool past_may_change() const override { return true; }

  // Every measure of `rule`, in each workspace of its scope or else in the request's. Of a
  // workspace in grace, nothing that only the absence of data would give.
  absl::StatusOr<MeasuredSeries> Measure(const Rule& rule, query::Request request,
                                         const GraceTest& in_grace) const;

  // What the metric of a threshold rule's measure holds in the request's workspace.
  absl::StatusOr<MetricKind> KindOf(const NativeMeasure& measure,
                                    const query::Request& request) const;

  // For the `query` function of templates. Must not outlive the querier.
  TemplateQuery ForTemplates(const query::Request& request) const;

  // The workspaces that `rule` reads, given that of its group.
  absl::StatusOr<std::vector<std::string>> Workspaces(const Rule& rule,
                                                      const std::string& own) const;

 private:
  // Runs `expr` or, where a threshold rule finds native histograms, the measure's query for those.
  // Raises `kind` to what it found.
  absl::StatusOr<query::Result> Query(const rules::Measure& measure, const query::Expr& expr,
                                      const query::Request& request, MetricKind& kind) const;

  const query::Engine& engine_;
  const SeriesSource& source_;
  const WorkspaceLister workspaces_;
};

}  // namespace tocsin::rules
