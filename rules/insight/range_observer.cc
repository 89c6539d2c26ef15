#include "rules/insight/range_observer.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "rules/check/rule_inputs.h"

namespace tocsin::rules {
namespace {

// Of a slice, and of the subqueries in it.
constexpr int64_t kMaxStepsPerQuery = 10'000;
constexpr size_t kMaxSeriesCounted = 100'000;

}  // namespace

absl::StatusOr<std::unique_ptr<SeriesSet>> RangeObserver::Watched::Select(
    const Selection& selection, ReadBudget& budget) const {
  ASSIGN_OR_RETURN(std::unique_ptr<SeriesSet> set, inner().Select(selection, budget));
  const absl::MutexLock lock(&mutex);
  for (size_t i = 0; i < set->size() && seen.size() < kMaxSeriesCounted; ++i)
    seen.insert(absl::HashOf(selection.workspace, set->labels(i)));
  return set;
}

absl::StatusOr<std::vector<std::string>> RangeObserver::Observe(const Rule& rule,
                                                                const query::Request& request,
                                                                const GraceTest& in_grace,
                                                                Observations& observations) {
  const Millis time = request.timing.start;
  Watched& watched = rules_.try_emplace(rule.id, environment_, source_).first->second;
  Slice& slice = watched.slice;
  if (time != slice.next_time || time > slice.end) {
    observations.Reset(rule.measures.size());  // lets go of the last slice
    Load(rule, request, watched);
  }
  slice.next_time = time + step_;

  std::vector<std::string> warnings;
  if (slice.measured == nullptr || in_grace) {
    query::Request own = request;
    own.read = limits_.Read();
    ASSIGN_OR_RETURN(warnings, watched.querier.Observe(rule, own, in_grace, observations));
  } else {
    TakeStep(rule, time, slice, observations);
  }
  watched.most_series = std::max(watched.most_series, observations.size());
  return warnings;
}

absl::StatusOr<MeasuredSeries> RangeObserver::MeasurePast(const Rule& rule,
                                                          const query::Request& request) {
  RETURN_IF_ERROR(limits_.Check());
  query::Request own = request;
  own.read = limits_.Read();
  return RuleQuerier(environment_.engine, source_, environment_.workspaces).MeasurePast(rule, own);
}

void RangeObserver::ShowSeriesCounts(v1::BacktestResponse::RuleTotal& total) const {
  const auto found = rules_.find(total.rule());
  if (found == rules_.end()) return;
  const Watched& watched = found->second;
  const absl::MutexLock lock(&watched.mutex);
  total.set_series_read(watched.seen.size());
  total.set_most_series(watched.most_series);
}

void RangeObserver::Load(const Rule& rule, query::Request request, Watched& watched) const {
  const Millis start = request.timing.start;
  Slice& slice = watched.slice;
  slice.measured = nullptr;
  // Every rule holds a slice at the same time.
  const size_t bytes = environment_.engine.options().max_memory / 32;
  while (true) {
    slice.end = std::max(start, std::min(horizon_, start + (slice.steps - 1) * step_));
    if (DependsOnRange(rule)) return;
    const int64_t steps = (slice.end - start) / step_ + 1;
    request.read = limits_.Read();
    request.timing = query::Timing::Range(start, slice.end, step_);
    request.max_steps = kMaxStepsPerQuery;
    absl::StatusOr<MeasuredSeries> measured = watched.querier.Measure(rule, request, nullptr);
    if (!measured.ok()) {
      slice.steps = std::max<int64_t>(steps / kSliceGrowth, 2);
      if (absl::IsResourceExhausted(measured.status()) && steps > 2) continue;
      // Instant queries then find which checks the error belongs to, if any.
      return;
    }
    const int64_t fitting = std::max<int64_t>(StepsInSlice(measured->samples.size(), bytes), 2);
    slice.steps = std::min(fitting, slice.steps * kSliceGrowth);
    // The slices before the data began said nothing of how many series there would be.
    if (steps > 2 * fitting) continue;
    slice.measured = std::make_shared<MeasuredSeries>(*std::move(measured));
    return;
  }
}

void RangeObserver::TakeStep(const Rule& rule, Millis time, Slice& slice,
                             Observations& observations) {
  const size_t measures = rule.measures.size();
  observations.Reset(measures, slice.measured);
  observations.set_kind(slice.measured->kind);
  auto column = slice.measured->samples.begin();
  for (const Labels& series : slice.measured->series) {
    std::span<double> row;
    for (size_t measure = 0; measure < measures; ++measure, ++column) {
      // Each column is consumed from its front.
      while (!column->empty() && column->times.front() <= time) {
        if (column->times.front() == time) {
          if (row.empty()) row = observations.Add(series);
          row[measure] = column->values.front();
          if (const Histogram* histogram = column->histogram(0)) {
            observations.SetHistogram(rule, measure, {slice.measured, histogram});
          }
        }
        *column = {column->times.subspan(1), column->values.subspan(1),
                   column->histograms.subspan(column->histograms.empty() ? 0 : 1)};
      }
    }
  }
}

}  // namespace tocsin::rules
