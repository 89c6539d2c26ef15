// Answers a rule's successive checks from range queries, a slice of time each.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <vector>

#include "rules/check/observer.h"

namespace tocsin::rules {

// Sees what instant queries would, far faster. Not thread-safe.
class RangeObserver final : public Observer {
 public:
  // Checks come every `step`, and none asks for a time after `end`. `querier` must outlive it.
  RangeObserver(const RuleQuerier& querier, Millis step, Millis end, query::ReadOptions read);

  absl::StatusOr<std::vector<std::string>> Observe(const Rule& rule, const query::Request& request,
                                                   bool in_grace,
                                                   Observations& observations) override;

  // The most series that one check saw.
  size_t most_series() const { return most_series_; }

 private:
  struct Slice {
    // Null if this slice has to be asked for an instant at a time.
    std::shared_ptr<MeasuredSeries> measured;
    Millis next_time = 0;
    Millis end = -1;
    int64_t steps = 60;
  };

  void Load(const Rule& rule, query::Request request, Slice& slice) const;
  static void TakeStep(const Rule& rule, Millis time, Slice& slice, Observations& observations);

  const RuleQuerier& querier_;
  const Millis step_;
  const Millis end_;
  const query::ReadOptions read_;
  absl::flat_hash_map<const Rule*, Slice> slices_;
  size_t most_series_ = 0;
};

}  // namespace tocsin::rules
