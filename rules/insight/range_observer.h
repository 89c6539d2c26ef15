// Answers a rule's successive checks from range queries, a slice of time each.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "rules/check/environment.h"
#include "rules/check/observer.h"
#include "rules/replay/forwarding_source.h"
#include "rules/replay/replay_limits.h"
#include "tocsin/v1/insight_service.pb.h"

namespace tocsin::rules {

// Sees what instant queries would, far faster. Not thread-safe.
class RangeObserver final : public Observer {
 public:
  // Checks come every `step`. It reads `source`, not that of `environment`. The references must
  // outlive it.
  RangeObserver(const AlertingEnvironment& environment, const SeriesSource& source, Millis step,
                const ReplayLimits& limits)
      : environment_(environment), source_(source), step_(step), limits_(limits) {}

  // It reads ahead of the checks, but never past this time.
  void set_horizon(Millis horizon) { horizon_ = horizon; }

  absl::StatusOr<std::vector<std::string>> Observe(const Rule& rule, const query::Request& request,
                                                   const GraceTest& in_grace,
                                                   Observations& observations) override;
  absl::StatusOr<MeasuredSeries> MeasurePast(const Rule& rule,
                                             const query::Request& request) override;
  bool past_may_change() const override { return false; }

  // Sets how many series the checks of `total.rule()` have seen.
  void ShowSeriesCounts(v1::BacktestResponse::RuleTotal& total) const;

 private:
  struct Slice {
    // Null if this slice has to be asked for an instant at a time.
    std::shared_ptr<MeasuredSeries> measured;
    Millis next_time = 0;
    Millis end = -1;
    int64_t steps = kFirstSliceSteps;
  };
  // The source of one rule. It counts the series that it gives, so that a quiet rule can be told
  // from one without data.
  struct Watched final : ForwardingSource {
    Watched(const AlertingEnvironment& environment, const SeriesSource& source)
        : ForwardingSource(source), querier(environment.engine, *this, environment.workspaces) {}
    absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& selection,
                                                      ReadBudget& budget) const override;

    mutable absl::Mutex mutex;  // a query may select on several threads
    mutable absl::flat_hash_set<size_t> seen ABSL_GUARDED_BY(mutex);
    RuleQuerier querier;
    Slice slice;
    size_t most_series = 0;
  };

  void Load(const Rule& rule, query::Request request, Watched& watched) const;
  static void TakeStep(const Rule& rule, Millis time, Slice& slice, Observations& observations);

  const AlertingEnvironment& environment_;
  const SeriesSource& source_;
  const Millis step_;
  const ReplayLimits& limits_;
  Millis horizon_ = 0;
  std::map<std::string, Watched> rules_;  // by id
};

}  // namespace tocsin::rules
