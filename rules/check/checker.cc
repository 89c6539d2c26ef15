#include "rules/check/checker.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <iterator>
#include <utility>

#include "base/status.h"
#include "query/push_down.h"
#include "rules/check/trace_finder.h"

namespace tocsin::rules {
namespace {

// A clock that goes back further than this finds no samples where it looks, as after a start.
constexpr Millis kLongestStepBack = kMinute;
// A group whose last check took longer waits only with other slow ones.
constexpr double kLongestQuickSeconds = 1;
constexpr Millis kOverdueCommitsPoll = 100;

}  // namespace

Checker::Checker(const AlertingEnvironment& environment, const AlertingOptions& options,
                 NotifyService& notify, Estimator estimate)
    : environment_(environment),
      options_(options),
      notify_(notify),
      estimate_(std::move(estimate)),
      querier_(environment.engine, environment.source, environment.workspaces),
      interruptions_(options.grace, environment.state),
      stale_markers_(environment),
      queue_(std::max(options.threads, 1)),
      last_take_(environment.clock.Now()) {
  if (!environment.write) return;
  write_ = [this](std::string_view workspace, std::span<const LabelledSample> samples) {
    absl::StatusOr<WriteResult> result = environment_.write(workspace, samples);
    if (!result.ok()) stale_markers_.KeepUnwritten(workspace, samples);
    if (absl::IsUnavailable(result.status())) {
      interruptions_.NoteRefusedWrite(workspace, environment_.clock.Now());
    }
    return result;
  };
}

std::optional<Checker::Job> Checker::Take(Driver driver) {
  const absl::MutexLock lock(&mutex_);
  // Read under the lock, so that several threads never see the clock go back.
  const Millis now = environment_.clock.Now();
  NoteStall(now, driver);
  if (CommitQueue* commits = TakeOverdueCommits(now)) return Job{.commits = commits};
  QueueDueGroups(now);
  if (const std::optional<CheckQueue::Turn> turn = queue_.Take()) {
    const std::shared_ptr<Plan>& plan = plans_[turn->group];
    plan->state->busy = true;
    return Job{plan, *std::exchange(plan->state->queued, std::nullopt), turn->running,
               plan->commits};
  }
  if (!plans_.empty() && interruptions_.TakeSaveDue(now)) return Job{.time = now};
  return std::nullopt;
}

void Checker::NoteStall(Millis now, Driver driver) {
  Millis expected = last_take_;
  if (driver == Driver::kSimulation) {
    expected = std::max(expected, schedule_.NextDue(last_take_).value_or(now));
  }
  if (last_take_ - now > kLongestStepBack || now - expected > longest_pause_) {
    interruptions_.NoteStall(last_take_, now);
  }
  last_take_ = now;
}

void Checker::QueueDueGroups(Millis now) {
  while (const std::optional<Schedule::Turn> turn = schedule_.Take(now)) {
    GroupState& state = *plans_[turn->entry]->state;
    GroupCheckStatus& status = state.status;
    const bool occupied = state.busy || state.queued.has_value();
    // What fell due before a group's first check, such as while the server started, was not missed.
    const bool began = occupied || status.last_check.has_value();
    if (const uint64_t missed = turn->missed + (occupied ? 1 : 0); began && missed > 0) {
      status.missed_checks += missed;
      status.last_missed = now;
      counters_.missed_checks += missed;
    }
    if (!occupied) {
      status.due_since = turn->time;
      Enqueue(turn->entry);
    }
    if (!state.busy) state.queued = turn->time;
  }
}

void Checker::Enqueue(size_t group) {
  const Plan& plan = *plans_[group];
  queue_.Add(group, plan.group->workspace, plan.state->status.seconds > kLongestQuickSeconds);
}

CommitQueue* Checker::TakeOverdueCommits(Millis now) {
  if (std::abs(now - commits_looked_at_) < kOverdueCommitsPoll) return nullptr;
  for (auto& [workspace, commits] : commits_) {
    if (commits.TakeOverdue(now)) return &commits;
  }
  commits_looked_at_ = now;
  return nullptr;
}

absl::Status Checker::Run(const Job& job, std::function<bool()> cancelled) {
  if (job.plan != nullptr) return RunGroup(job, std::move(cancelled));
  if (job.commits != nullptr) return job.commits->Submit();
  interruptions_.Save(job.time);
  return absl::OkStatus();
}

absl::Status Checker::RunGroup(const Job& job, std::function<bool()> cancelled) {
  const Plan& plan = *job.plan;
  const RuleGroup& group = *plan.group;
  const Millis started_at = environment_.clock.Now();
  const auto start = std::chrono::steady_clock::now();

  query::Request request = {
      .workspace = group.workspace,
      .timing = query::Timing::Instant(job.time - *group.query_offset),
      .read = {.priority = query::Priority::kRule,
               .cancelled = std::move(cancelled),
               .requester = {.workspace = group.workspace, .rule_group = group.name}},
      .origin = group.name};
  const query::PushDown* remote = environment_.source.push_down();
  const std::unique_ptr<query::CheckSession> session =
      remote != nullptr && write_ ? remote->BeginCheck(request, write_) : nullptr;
  RuleQuerier querier =
      session == nullptr
          ? querier_
          : RuleQuerier(environment_.engine, session->source(),
                        std::bind_front(&query::CheckSession::Workspaces, session.get()));
  const SampleWriter write =
      session == nullptr ? write_ : std::bind_front(&query::CheckSession::Write, session.get());

  Observer& observer = environment_.observer != nullptr ? *environment_.observer : querier;
  GroupCheck check{.observer = observer,
                   .write = write,
                   .clock = environment_.clock,
                   .interval = *group.interval};
  check.request = std::move(request);
  check.step.templates = {job.time, plan.external_labels, options_.external_url,
                          querier.ForTemplates(check.request)};
  check.step.limit = group.limit;
  check.former_markers = [&](const Rule& rule) {
    const auto in_use = [&](const Labels& series) {
      return std::ranges::any_of(
          plan.recordings->index.Recording(group.workspace, rule.name),
          [&](size_t entry) { return plan.recordings->runners[entry]->Records(series); });
    };
    return stale_markers_.TakeFor(group.workspace, rule, check.request.timing.start, in_use);
  };
  const CheckStats counted = RunRules(plan, querier, started_at, check);
  if (session != nullptr) check.alerts_written.Update(session->Finish());

  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  {
    const absl::MutexLock lock(&mutex_);
    plan.state->busy = false;
    GroupCheckStatus& status = plan.state->status;
    status.last_check = job.time;
    status.seconds = took.count();
    status.lateness = std::max<Millis>(started_at - job.time, 0);
    const Millis waited = std::max<Millis>(started_at - *status.due_since, 0);
    const bool overran = waited + static_cast<Millis>(took.count() * kSecond) > *group.interval;
    status.overruns = overran ? status.overruns + 1 : 0;
    status.due_since.reset();
    counters_.checks += counted.checks;
    counters_.failed_checks += counted.failed_checks;
    counters_.check_seconds += took.count();
  }
  // Notices go first, so that a stalled store of samples cannot hold them back.
  absl::Status committed = job.commits->Submit();
  check.alerts_written.Update(
      WriteAlertSeries(write_, group.workspace, std::move(check.alert_samples)));
  const absl::MutexLock lock(&mutex_);
  plan.state->status.output_error = Message(check.alerts_written);
  queue_.Finish(*job.running);
  return committed;
}

CheckStats Checker::RunRules(const Plan& plan, const RuleQuerier& querier, Millis now,
                             GroupCheck& check) {
  const RuleGroup& group = *plan.group;
  if (environment_.lacks_targets && environment_.lacks_targets(group.workspace)) {
    interruptions_.NoteMissingTargets(group.workspace, now);
  }
  MissingDataGuard guard(interruptions_, estimate_, plan.recordings->index, group, check.request,
                         now);
  check.guard = &guard;
  CheckStats counted;
  for (size_t i = 0; i < plan.runners.size(); ++i) {
    RuleRunner* runner = plan.runners[i].get();
    if (runner == nullptr) continue;
    const Rule& rule = *group.rules[i];
    if (rule.alerting()) BeginAlertingRule(plan, i, querier, guard, check);
    const absl::Status status = runner->Run(rule, check);
    if (absl::IsCancelled(status)) break;
    ++counted.checks;
    if (!status.ok()) ++counted.failed_checks;
    if (plan.reads_alert_series) {
      check.alerts_written.Update(
          WriteAlertSeries(check.write, group.workspace, std::exchange(check.alert_samples, {})));
    }
  }
  check.guard = nullptr;
  return counted;
}

void Checker::BeginAlertingRule(const Plan& plan, size_t rule, const RuleQuerier& querier,
                                MissingDataGuard& guard, GroupCheck& check) {
  const RulePtr& checked = plan.group->rules[rule];
  // If they cannot be listed, the rule's query fails too.
  const std::vector<std::string> workspaces =
      querier.Workspaces(*checked, plan.group->workspace).value_or(std::vector<std::string>());
  guard.Begin(checked, plan.inputs[rule], workspaces, check.step);
  if (!plan.trace_url.empty()) {
    check.step.templates.find_trace = std::bind_front(
        &TraceFinder::Find, std::make_shared<TraceFinder>(environment_.engine, environment_.source,
                                                          plan.recordings->index, plan.trace_url,
                                                          *checked, check.request));
  }
  // Without a writer nothing is recorded here: the source has those series already.
  check.step.inputs_missing =
      write_ && std::ranges::any_of(plan.inputs[rule].upstream, [&](size_t entry) {
        return plan.recordings->runners[entry]->LacksSamples(check.step.templates.now,
                                                             plan.inputs[rule].recorded_reach);
      });
}

absl::Status Checker::WriteAlertSeries(const SampleWriter& write, std::string_view workspace,
                                       std::vector<LabelledSample> samples) {
  if (!write) return absl::OkStatus();
  std::ranges::move(stale_markers_.TakeUnassigned(workspace), std::back_inserter(samples));
  return WriteRuleOutput(write, workspace, samples);
}

absl::Status Checker::RunDue() {
  absl::Status status = notify_.Flush();
  while (const std::optional<Job> job = Take(Driver::kSimulation)) status.Update(Run(*job));
  return status;
}

std::optional<Millis> Checker::NextDue(Millis now) const {
  const absl::MutexLock lock(&mutex_);
  return schedule_.NextDue(now);
}

}  // namespace tocsin::rules
