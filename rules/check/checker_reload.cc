// Taking up stored state and new rules: Checker::Open and Checker::Apply.

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "rules/check/checker.h"
#include "rules/check/state_store.h"

namespace tocsin::rules {
namespace {

// The bounds of the pause that counts as a stall.
constexpr Millis kShortestStall = kSecond;
constexpr Millis kLongestPause = 5 * kSecond;

RuleOutput OutputOf(const RuleGroup& group, const Rule& rule, bool spread) {
  Cadence cadence = CadenceOf(group, spread);
  cadence.phase -= *group.query_offset;
  return {rule.name, cadence};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Checker>> Checker::Open(const AlertingEnvironment& environment,
                                                       const AlertingOptions& options,
                                                       NotifyService& notify, Estimator estimate) {
  ASSIGN_OR_RETURN(StoredMachines stored, LoadMachines(environment.state));
  std::unique_ptr<Checker> checker(new Checker(environment, options, notify, std::move(estimate)));
  RETURN_IF_ERROR(checker->interruptions_.Start(environment.clock.Now()));
  for (auto& [key, state] : stored) {
    const auto& [workspace, id] = key;
    const bool alerting = state.failing != Failing::kRecordingRule && !state.output;
    if (state.output) checker->stale_markers_.Add(workspace, {id, "", *state.output, std::nullopt});
    checker->runners_[{workspace, id, alerting}].runner = std::make_shared<RuleRunner>(
        workspace, id, std::move(state), checker->CommitsOf(workspace));
  }
  return checker;
}

void Checker::Apply(std::vector<RuleGroup> groups, const Labels& external_labels,
                    const TraceUrl& trace_url) {
  Runners kept;
  Plans plans;
  std::vector<std::shared_ptr<const RuleGroup>> planned;
  std::map<std::pair<std::string, std::string>, int> same_name_counts;
  for (RuleGroup& group : groups) {
    GroupKey key{group.workspace, group.name, same_name_counts[{group.workspace, group.name}]++};
    Plan& plan = *plans.emplace_back(MakePlan(std::move(group), kept));
    plan.key = std::move(key);
    plan.external_labels = external_labels;
    plan.trace_url = trace_url;
    planned.push_back(plan.group);
  }
  const auto recordings = std::make_shared<Recordings>(Recordings{RecordingIndex(planned), {}});
  for (const auto& [group, rule] : recordings->index.entries()) {
    recordings->runners.push_back(kept.at({group->workspace, rule->id, false}).runner);
  }
  const Millis now = environment_.clock.Now();
  const Millis lookback = environment_.engine.options().lookback;
  for (const std::shared_ptr<Plan>& plan : plans) {
    plan->recordings = recordings;
    for (const RulePtr& rule : plan->group->rules) {
      plan->inputs.push_back(rule->alerting()
                                 ? RuleInputs(*plan->group, *rule, recordings->index, lookback, now)
                                 : RuleInputs());
    }
  }

  // Before any new rule is checked, so that its first write can end what it replaces.
  auto markers = Retire(std::exchange(runners_, std::move(kept)), plans, *recordings);
  stale_markers_.Assign(recordings->index);
  Install(std::move(plans));
  applied_ = true;

  std::vector<std::pair<std::string, CommitQueue*>> queues;
  {
    const absl::MutexLock lock(&mutex_);
    for (auto& [workspace, commits] : commits_) queues.emplace_back(workspace, &commits);
  }
  for (const auto& [workspace, commits] : queues) {
    // What cannot be written now is written later.
    commits->Submit().IgnoreError();
    WriteAlertSeries(write_, workspace, std::move(markers[workspace])).IgnoreError();
  }
}

CommitQueue& Checker::CommitsOf(const std::string& workspace) {
  const absl::MutexLock lock(&mutex_);
  return commits_.try_emplace(workspace, notify_, workspace).first->second;
}

std::shared_ptr<Checker::Plan> Checker::MakePlan(RuleGroup group, Runners& kept) {
  auto plan = std::make_shared<Plan>();
  plan->commits = &CommitsOf(group.workspace);
  for (const RulePtr& rule : group.rules) {
    std::shared_ptr<RuleRunner>& runner = plan->runners.emplace_back();
    if (rule->disabled) continue;
    RunnerKey key{group.workspace, rule->id, rule->alerting()};
    const auto old = runners_.extract(key);
    runner =
        old ? old.mapped().runner
            : std::make_shared<RuleRunner>(group.workspace, rule->id, StoredRule(), *plan->commits);
    kept[std::move(key)] = {runner, rule->query, group.query_offset};
    plan->reads_alert_series |= ReadsAlertSeries(*rule);
    if (rule->alerting() || !write_) continue;
    const RuleOutput output = OutputOf(group, *rule, options_.spread);
    // Earlier formats did not store it. Only a group's own moment tells its samples from others'.
    if (!runner->SetOutput(output) && !applied_ && options_.spread) {
      stale_markers_.Add(group.workspace, {rule->id, rule->query, output, std::nullopt});
    }
  }
  plan->group = std::make_shared<const RuleGroup>(std::move(group));
  return plan;
}

std::map<std::string, std::vector<LabelledSample>> Checker::Retire(const Runners& gone,
                                                                   const Plans& plans,
                                                                   const Recordings& recordings) {
  const Millis now = environment_.clock.Now();
  // The best guess for a rule from before the start. A marker that is too early ends nothing.
  Millis shortest_offset = plans.empty() ? 0 : kDay;
  for (const std::shared_ptr<Plan>& plan : plans) {
    shortest_offset = std::min(shortest_offset, *plan->group->query_offset);
  }
  std::map<std::string, std::vector<LabelledSample>> markers;
  for (const auto& [key, running] : gone) {
    const auto& [workspace, id, alerting] = key;
    auto [written, output] = running.runner->Retire(now);
    if (output) {
      for (const size_t entry : recordings.index.Recording(workspace, output->metric)) {
        recordings.runners[entry]->NoteReplacement(now);
      }
      stale_markers_.Add(workspace, {id, running.query, *std::move(output), std::move(written)});
      continue;
    }
    written.End(now - running.query_offset.value_or(shortest_offset), markers[workspace]);
  }
  return markers;
}

void Checker::Install(Plans plans) {
  const Millis now = environment_.clock.Now();
  Millis longest_interval = 0;
  Millis shortest_window = 2 * kLongestPause;
  for (const std::shared_ptr<Plan>& plan : plans) {
    longest_interval = std::max(longest_interval, *plan->group->interval);
    shortest_window = std::min(shortest_window, *plan->group->interval);
    for (const RuleInputs& inputs : plan->inputs) {
      if (!inputs.reaches.empty()) shortest_window = std::min(shortest_window, inputs.reaches[0]);
    }
  }
  interruptions_.SetLongestInterval(longest_interval);

  const absl::MutexLock lock(&mutex_);
  longest_pause_ = std::max(shortest_window / 2, kShortestStall);
  std::map<GroupKey, size_t> before;
  for (size_t i = 0; i < plans_.size(); ++i) before[plans_[i]->key] = i;
  std::vector<Schedule::Entry> entries;
  for (const std::shared_ptr<Plan>& plan : plans) {
    const Cadence cadence = CadenceOf(*plan->group, options_.spread);
    Millis due = cadence.AtOrAfter(now);
    if (const auto old = before.find(plan->key); old == before.end()) {
      plan->state = std::make_shared<GroupState>();
    } else {
      plan->state = plans_[old->second]->state;
      const Schedule::Entry& entry = schedule_.entry(old->second);
      due = entry.cadence == cadence ? entry.due : cadence.AtOrAfter(now + 1);
    }
    entries.push_back({cadence, due});
  }
  plans_.swap(plans);
  schedule_ = Schedule(std::move(entries));
  queue_.ClearWaiting();
  for (size_t i = 0; i < plans_.size(); ++i) {
    if (plans_[i]->state->queued) Enqueue(i);
  }
}

}  // namespace tocsin::rules
