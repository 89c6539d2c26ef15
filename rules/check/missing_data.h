// Keeps samples that are missing through Tocsin's own trouble from changing an alert.
//
// A sum over a period that is half empty, or over senders of which half are back, looks like a
// recovery. So near an interruption a change is believed only if the rule also gives it when the
// missing samples are filled in.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "rules/check/alert_machine.h"
#include "rules/check/interruptions.h"
#include "rules/check/observer.h"
#include "rules/check/rule_inputs.h"

namespace tocsin::rules {

// Once its grace period is over, a gap of less than this share of a window is ignored.
inline constexpr int kNegligibleGapDivisor = 100;

// What the missing samples are taken to have been.
struct GapFilling {
  enum class Like {
    kBefore,  // the samples before the gap, to test a recovery
    kAfter,   // the sample after it, to test a new alert
  };

  Like like = Like::kBefore;
  // By workspace. No list is empty.
  std::map<std::string, std::vector<Interruption>> interruptions;
  Millis now = 0;
  // A series that has not come back this long after an interruption has really stopped.
  Millis grace = 0;
  Millis check_interval = 0;
};

struct EstimateRequest {
  RulePtr rule;
  query::Request request;
  GraceTest in_grace;
  GapFilling filling;
  // The recording rules that it reads, each in its group.
  std::vector<RuleGroup> upstream;
};

// As Observer::Observe, but with the gaps filled. It is called from many threads.
using Estimator = std::function<absl::Status(const EstimateRequest&, Observations&)>;

// What an alerting rule reads, worked out once for each configuration.
struct RuleInputs {
  RuleInputs() = default;
  RuleInputs(const RuleGroup& group, const Rule& rule, const RecordingIndex& recordings,
             Millis lookback, Millis now);

  std::vector<size_t> upstream;  // as RecordingIndex::Upstream
  // How far back it looks, through each selector and each of those rules. Sorted and distinct.
  std::vector<Millis> reaches;
  // How long a hole in the series of those rules stays in its sight.
  Millis recorded_reach = 0;
};

// For one check of one group. Not thread-safe.
class MissingDataGuard {
 public:
  // The references must outlive it.
  MissingDataGuard(const Interruptions& interruptions, const Estimator& estimate,
                   const RecordingIndex& recordings, const RuleGroup& group,
                   const query::Request& request, Millis now)
      : interruptions_(interruptions),
        estimate_(estimate),
        recordings_(recordings),
        group_(group),
        request_(request),
        now_(now) {}

  // Turns to a rule that reads `workspaces`, and sets the grace periods of `step`. `inputs` must
  // last until the next call.
  void Begin(RulePtr rule, const RuleInputs& inputs, std::span<const std::string> workspaces,
             StepContext& step);
  // Whether an interruption is near enough to have changed what the rule sees.
  bool near_interruption() const { return !near_.empty(); }
  // Adds to `step.unconfirmed` those changes that missing samples may have caused. `add_bands`
  // completes what an anomaly rule would have seen.
  void Confirm(const std::vector<SeriesChange>& changes, StepContext& step,
               std::function<void(Observations&)> add_bands);

 private:
  bool IsNear(const Interruption& interruption) const;
  bool NeedsEstimate(const SeriesChange& change, const StepContext& step) const;
  void ConfirmWith(GapFilling::Like like, const std::vector<const SeriesChange*>& changes,
                   StepContext& step);
  absl::Status Estimate(GapFilling::Like like, const StepContext& step, Observations& observations);

  const Interruptions& interruptions_;
  const Estimator& estimate_;
  const RecordingIndex& recordings_;
  const RuleGroup& group_;
  const query::Request& request_;
  const Millis now_;
  // For all estimates of the check. It bounds how long they can delay a page.
  Millis time_left_ = 10 * kSecond;

  RulePtr rule_;
  const RuleInputs* inputs_ = nullptr;
  std::function<void(Observations&)> add_bands_;
  std::map<std::string, std::vector<Interruption>> near_;  // by workspace
};

}  // namespace tocsin::rules
