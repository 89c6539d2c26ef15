#include "rules/check/observer.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {
namespace {

// A label of that name which the series has already is kept, as a scrape would keep it.
Labels WithWorkspace(const Labels& series, std::string_view workspace) {
  if (!series.Has(kWorkspaceLabel)) return series.With(kWorkspaceLabel, workspace);
  return series.With("exported_workspace", series.Get(kWorkspaceLabel))
      .With(kWorkspaceLabel, workspace);
}

std::shared_ptr<const Histogram> CopyOfFirstHistogram(SampleSpan samples) {
  const Histogram* histogram = samples.histogram(0);
  return histogram == nullptr ? nullptr : std::make_shared<const Histogram>(*histogram);
}

}  // namespace

void Observations::AddBands(
    const std::function<Band(const Labels& series, double value)>& band_of) {
  measures_ = kUpperColumn + 1;
  values_.resize(size() * measures_);
  // From the back, so that no value is overwritten before it has moved.
  for (size_t row = size(); row-- > 0;) {
    const double value = values_[row];
    const Band band = band_of(*series_[row], value);
    values_[row * measures_] = value;
    values_[row * measures_ + kLowerColumn] = band.lower;
    values_[row * measures_ + kUpperColumn] = band.upper;
  }
}

absl::StatusOr<MetricKind> RuleQuerier::KindOf(const NativeMeasure& measure,
                                               const query::Request& request) const {
  ASSIGN_OR_RETURN(const query::Result latest, engine_.Query(source_, *measure.probe, request));
  MetricKind kind = MetricKind::kFloats;
  for (const query::ResultSeries& series : latest.series) {
    for (const Histogram* histogram : series.samples.histograms) {
      if (histogram == nullptr) continue;
      if (histogram->reset_hint == ResetHint::kGauge) return MetricKind::kGaugeHistograms;
      kind = MetricKind::kHistograms;
    }
  }
  return kind;
}

absl::StatusOr<query::Result> RuleQuerier::Query(const rules::Measure& measure,
                                                 const query::Expr& expr,
                                                 const query::Request& request,
                                                 MetricKind& kind) const {
  if (!measure.native || !measure.native->other_metric) {
    ASSIGN_OR_RETURN(query::Result result, engine_.Query(source_, expr, request));
    if (!measure.native || !result.read_histograms) return result;
  }
  ASSIGN_OR_RETURN(const MetricKind found, KindOf(*measure.native, request));
  kind = std::max(kind, found);
  ASSIGN_OR_RETURN(query::Result result, engine_.Query(source_, *measure.ExprFor(found), request));
  // The query for gauges also takes the increase of each series, but uses only that of counters.
  if (found == MetricKind::kGaugeHistograms) {
    std::erase_if(result.warnings, [](const std::string& warning) {
      return warning.find("is not a counter") != std::string::npos;
    });
  }
  return result;
}

absl::StatusOr<MeasuredSeries> RuleQuerier::Measure(const Rule& rule, query::Request request,
                                                    const GraceTest& in_grace) const {
  ASSIGN_OR_RETURN(const std::vector<std::string> workspaces, Workspaces(rule, request.workspace));
  const size_t measures = rule.measures.size();
  MeasuredSeries joined;
  // The series of several measures share a row if their labels, less the metric name, are equal.
  absl::flat_hash_map<Labels, size_t> rows;
  const auto add = [&](size_t measure, Labels labels, SampleSpan samples) {
    size_t row = joined.series.size();
    if (measures > 1) {
      labels = labels.Without(kMetricNameLabel);
      row = rows.try_emplace(labels, row).first->second;
    }
    if (row == joined.series.size()) {
      joined.series.push_back(std::move(labels));
      joined.samples.resize(joined.samples.size() + measures);
    }
    if (std::exchange(joined.samples[row * measures + measure], samples).empty()) {
      return absl::OkStatus();
    }
    return FailedPrecondition("two metrics of one condition have the labels {}",
                              joined.series[row].ToString());
  };
  for (const std::string& workspace : workspaces) {
    request.workspace = workspace;
    const bool ignores_absence = in_grace && in_grace(workspace);
    for (size_t i = 0; i < measures; ++i) {
      const query::ExprPtr& expr =
          ignores_absence ? rule.measures[i].without_absence : rule.measures[i].expr;
      if (expr == nullptr) continue;
      ASSIGN_OR_RETURN(query::Result result, Query(rule.measures[i], *expr, request, joined.kind));
      for (query::ResultSeries& series : result.series) {
        if (!rule.scope.empty()) series.labels = WithWorkspace(series.labels, workspace);
        RETURN_IF_ERROR(add(i, std::move(series.labels), series.samples));
      }
      std::vector<std::string>& warnings = joined.warnings;
      for (std::string& warning : result.warnings) {
        if (std::ranges::count(warnings, warning) == 0) warnings.push_back(std::move(warning));
      }
      joined.storage.push_back(std::move(result.storage));
    }
  }
  return joined;
}

TemplateQuery RuleQuerier::ForTemplates(const query::Request& request) const {
  return [this, request](std::string_view text) -> absl::StatusOr<std::vector<TemplateSample>> {
    ASSIGN_OR_RETURN(query::Result result, engine_.Query(source_, text, request));
    if (result.type != query::ValueType::kVector && result.type != query::ValueType::kScalar) {
      return InvalidArgument("{} gives a {}, not an instant vector or a scalar", Quote(text),
                             query::Describe(result.type));
    }
    std::vector<TemplateSample> samples;
    samples.reserve(result.series.size());
    for (query::ResultSeries& series : result.series) {
      const double value = series.value();
      samples.push_back({std::move(series.labels), value, CopyOfFirstHistogram(series.samples)});
    }
    return samples;
  };
}

absl::StatusOr<std::vector<std::string>> RuleQuerier::Workspaces(const Rule& rule,
                                                                 const std::string& own) const {
  if (rule.scope.all && workspaces_) return workspaces_();
  return rule.scope.workspaces.empty() ? std::vector{own} : rule.scope.workspaces;
}

absl::StatusOr<std::vector<std::string>> RuleQuerier::Observe(const Rule& rule,
                                                              const query::Request& request,
                                                              const GraceTest& in_grace,
                                                              Observations& observations) {
  const auto measured = std::make_shared<MeasuredSeries>();
  ASSIGN_OR_RETURN(*measured, Measure(rule, request, in_grace));
  observations.Reset(rule.measures.size(), measured);
  observations.set_kind(measured->kind);
  auto samples = measured->samples.begin();
  bool any_histogram = false;
  for (const Labels& series : measured->series) {
    const std::span<double> row = observations.Add(series);
    for (size_t measure = 0; measure < row.size(); ++measure, ++samples) {
      if (samples->empty()) continue;
      row[measure] = samples->values.front();
      if (samples->histogram(0) == nullptr) continue;
      observations.SetHistogram(rule, measure, CopyOfFirstHistogram(*samples));
      any_histogram = true;
    }
  }
  if (any_histogram && rule.alerting() && rule.compares()) {
    measured->warnings.emplace_back(kComparesHistograms);
  }
  // The values are copied, so the engine can have its memory back.
  measured->samples.clear();
  measured->storage.clear();
  return std::move(measured->warnings);
}

}  // namespace tocsin::rules
