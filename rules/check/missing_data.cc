#include "rules/check/missing_data.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/wakeup.h"

namespace tocsin::rules {
namespace {

// Whether the estimate, which is empty if it lacks the series, leaves the change in doubt.
bool Contradicts(const Rule& rule, const SeriesChange& change, std::span<const double> estimate) {
  if (estimate.empty()) return !change.falls;
  const Verdict verdict = Judge(rule, estimate, change.standing);
  if (change.falls) return verdict.highest > change.level || (change.no_data && !verdict.no_data);
  // An alert at a lower level is still an alert, and must not be lost.
  const bool fires = change.standing && change.standing->firing;
  return fires ? verdict.highest <= change.standing->level : !verdict.highest;
}

}  // namespace

RuleInputs::RuleInputs(const RuleGroup& group, const Rule& rule, const RecordingIndex& recordings,
                       Millis lookback, Millis now)
    : upstream(recordings.Upstream(group.workspace, rule)) {
  std::set<Millis> all;
  // A selector without a range is content with one new sample.
  const auto range_of = [](const SelectorUse& use) {
    return use.takes_latest() ? use.reach - use.range : use.reach;
  };
  for (const SelectorUse& use : SelectorsOf(rule, lookback, now)) {
    all.insert(use.reach);
    recorded_reach = std::max(recorded_reach, range_of(use));
  }
  Millis through_others = 0;
  std::set<const RuleGroup*> other_groups;
  const Millis own = all.empty() ? 0 : *all.rbegin();
  for (const size_t entry : upstream) {
    const auto& [its_group, recording] = recordings.entries()[entry];
    const bool reads_recorded = !recordings.Upstream(its_group->workspace, *recording).empty();
    for (const SelectorUse& use : SelectorsOf(*recording, lookback, now)) {
      all.insert(own + use.reach);
      if (reads_recorded) through_others = std::max(through_others, range_of(use));
    }
    if (its_group.get() != &group) other_groups.insert(its_group.get());
  }
  recorded_reach += through_others + (other_groups.empty() ? 0 : *group.query_offset);
  for (const RuleGroup* other : other_groups) {
    recorded_reach += *other->interval + *other->query_offset;
  }
  reaches.assign(all.begin(), all.end());
}

void MissingDataGuard::Begin(RulePtr rule, const RuleInputs& inputs,
                             std::span<const std::string> workspaces, StepContext& step) {
  rule_ = std::move(rule);
  inputs_ = &inputs;
  near_.clear();
  step.unconfirmed.clear();
  step.workspaces_in_grace.clear();
  const Millis reach = inputs.reaches.empty() ? 0 : inputs.reaches.back();
  const Millis since = std::min(request_.timing.start - reach, now_) - interruptions_.grace();
  for (const std::string& workspace : workspaces) {
    for (const Interruption& each : interruptions_.Since(workspace, since)) {
      if (now_ < each.grace_until) step.workspaces_in_grace.insert(workspace);
      if (IsNear(each)) near_[workspace].push_back(each);
    }
  }
  const size_t in_grace = step.workspaces_in_grace.size();
  step.in_grace = workspaces.empty() ? interruptions_.InGrace(group_.workspace, now_)
                                     : in_grace == workspaces.size();
}

bool MissingDataGuard::IsNear(const Interruption& interruption) const {
  // The gap of a sender that is slow to come back lasts until then.
  const Millis end = interruption.to + interruptions_.grace();
  if (now_ < end) return true;
  const auto shortest = std::ranges::upper_bound(inputs_->reaches, request_.timing.start - end);
  return shortest != inputs_->reaches.end() &&
         interruption.to - interruption.from >= *shortest / kNegligibleGapDivisor;
}

void MissingDataGuard::Confirm(const std::vector<SeriesChange>& changes, StepContext& step,
                               std::function<void(Observations&)> add_bands) {
  add_bands_ = std::move(add_bands);
  std::vector<const SeriesChange*> falling;
  std::vector<const SeriesChange*> rising;
  // Whatever combines samples sees only a part while a recording rule that it reads gives none.
  const bool sees_part = step.inputs_missing && !MeasuresLatestSamples(*rule_);
  for (const SeriesChange& change : changes) {
    if (change.falls && sees_part) {
      step.unconfirmed.insert(change.series);
    } else if (near_interruption() && NeedsEstimate(change, step)) {
      (change.falls ? falling : rising).push_back(&change);
    }
  }
  ConfirmWith(GapFilling::Like::kBefore, falling, step);
  ConfirmWith(GapFilling::Like::kAfter, rising, step);
}

bool MissingDataGuard::NeedsEstimate(const SeriesChange& change, const StepContext& step) const {
  const bool in_grace = step.InGrace(change.series);
  // Grace holds such an alert anyway, unless it is pending and may only have been a blip.
  if (change.no_data && change.falls) {
    return !in_grace || (!change.standing->firing && FillingTellsHealthy(*rule_));
  }
  if (inputs_->upstream.empty() && MeasuresLatestSamples(*rule_)) return false;
  return change.falls || in_grace;
}

void MissingDataGuard::ConfirmWith(GapFilling::Like like,
                                   const std::vector<const SeriesChange*>& changes,
                                   StepContext& step) {
  if (changes.empty()) return;
  Observations estimate;
  if (const absl::Status status = Estimate(like, step, estimate); !status.ok()) {
    LogDebug("cannot allow for missing samples in {}: {}", Quote(rule_->id), Message(status));
    // In doubt a page is sent, and a recovery is not while senders may be catching up.
    bool recent = false;
    for (const auto& [workspace, list] : near_) {
      for (const Interruption& each : list) recent |= now_ < each.to + interruptions_.grace();
    }
    for (const SeriesChange* change : changes) {
      if (change->falls && recent) step.unconfirmed.insert(change->series);
    }
    return;
  }
  add_bands_(estimate);
  absl::flat_hash_map<std::string_view, std::span<const double>> rows;
  for (size_t row = 0; row < estimate.size(); ++row) {
    rows[estimate.series(row).packed()] = estimate.values(row);
  }
  for (const SeriesChange* change : changes) {
    if (Contradicts(*rule_, *change, rows[change->series.packed()])) {
      step.unconfirmed.insert(change->series);
    }
  }
}

absl::Status MissingDataGuard::Estimate(GapFilling::Like like, const StepContext& step,
                                        Observations& observations) {
  if (time_left_ <= 0) return DeadlineExceeded("other rules of its group used up the time");
  EstimateRequest estimate = {rule_,
                              request_,
                              step.GraceOfWorkspaces(),
                              {like, near_, now_, interruptions_.grace(), *group_.interval},
                              {}};
  estimate.request.read.timeout = time_left_;
  std::vector<size_t> upstream = inputs_->upstream;
  std::ranges::sort(upstream);
  const RuleGroup* previous = nullptr;
  for (const size_t entry : upstream) {
    const auto& [group, rule] = recordings_.entries()[entry];
    if (std::exchange(previous, group.get()) != group.get()) {
      estimate.upstream.emplace_back(*group).rules.clear();
    }
    estimate.upstream.back().rules.push_back(rule);
  }
  const Millis began = SteadyNow();
  absl::Status status = estimate_(estimate, observations);
  time_left_ -= SteadyNow() - began;
  return status;
}

}  // namespace tocsin::rules
