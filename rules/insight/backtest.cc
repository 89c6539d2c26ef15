#include "rules/insight/backtest.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "rules/insight/history_scan.h"
#include "rules/insight/range_observer.h"
#include "rules/insight/rule_lookup.h"
#include "rules/notify/outbox/notice.h"
#include "rules/replay/recording_replay.h"

namespace tocsin::rules {
namespace {

// How many turns of the clock the scratch history is left to grow.
constexpr int kTurnsPerDrain = 64;

// Turns what the simulated alerting does into the response.
class BacktestLog {
 public:
  void AddEvent(const HistoryEvent& event) {
    if (event.kind == EventKind::kRuleFailed && result_.first_error().empty())
      result_.set_first_error(event.detail);
    for (const AlertRef& alert : event.alerts) {
      if (event.kind == EventKind::kResolved) End(alert, event.time, event.detail);
      if (event.kind == EventKind::kLevelChanged || event.kind == EventKind::kSuspended)
        End(alert, event.time, Name(event.kind));
      if (event.kind == EventKind::kFiring) {
        result_.set_times_fired(result_.times_fired() + 1);
        ++fired_[alert.rule];
      }
      if (event.kind == EventKind::kFiring || event.kind == EventKind::kLevelChanged ||
          event.kind == EventKind::kResumed) {
        Begin(alert, event.time);
      }
    }
  }

  void AddNotice(Millis time, const Destination& destination, const Notice& notice) {
    ++totals_[{destination.owner, destination.channel}];
    if (!HasRoom(result_.notices_size())) return;
    v1::BacktestResponse::Notice& out = *result_.add_notices();
    out.set_time_ms(time);
    out.set_contact(destination.owner);
    out.set_channel(destination.channel);
    out.set_reason(std::string(ReasonText(notice.reason)));
    out.set_level(std::string(Name(notice.level())));
    out.set_firing(std::ranges::count_if(notice.alerts, &NoticeAlert::firing));
    out.set_resolved(std::ssize(notice.alerts) - out.firing());
  }

  v1::BacktestResponse Finish(const RuleGroup& group, const RangeObserver& observer) {
    for (const RulePtr& rule : group.rules) {
      v1::BacktestResponse::RuleTotal& total = *result_.add_rules();
      total.set_rule(rule->id);
      total.set_name(rule->name);
      total.set_times_fired(fired_[rule->id]);
      observer.ShowSeriesCounts(total);
      result_.set_most_series(std::max(result_.most_series(), total.most_series()));
    }
    for (const auto& [recipient, notices] : totals_) {
      v1::BacktestResponse::Total& total = *result_.add_recipients();
      total.set_contact(recipient.first);
      total.set_channel(recipient.second);
      total.set_notices(notices);
    }
    return std::move(result_);
  }

 private:
  bool HasRoom(int listed) {
    constexpr int kMaxListed = 10'000;
    if (listed == kMaxListed) result_.set_truncated(true);
    return listed < kMaxListed;
  }

  void Begin(const AlertRef& alert, Millis time) {
    // An alert that resumes at another level has two events at one time.
    if (!open_.contains(alert.id)) {
      if (!HasRoom(result_.intervals_size())) return;
      v1::BacktestResponse::Interval& added = *(open_[alert.id] = result_.add_intervals());
      added.set_rule(alert.rule);
      added.set_alert(FormatAlertId(alert.id));
      if (alert.value) added.set_value(*alert.value);
      added.set_start_ms(time);
    }
    v1::BacktestResponse::Interval& interval = *open_[alert.id];
    interval.set_level(std::string(Name(LevelOf(alert.labels))));
    interval.clear_labels();
    for (const auto [name, value] : alert.labels)
      (*interval.mutable_labels())[ValidUtf8(name)] = ValidUtf8(value);
  }

  void End(const AlertRef& alert, Millis time, std::string_view cause) {
    const auto open = open_.find(alert.id);
    if (open == open_.end()) return;
    v1::BacktestResponse::Interval& interval = *open->second;
    if (interval.start_ms() == time && cause == Name(EventKind::kLevelChanged)) return;
    interval.set_end_ms(time);
    interval.set_ended_by(std::string(cause));
    open_.erase(open);
  }

  v1::BacktestResponse result_;
  absl::flat_hash_map<AlertId, v1::BacktestResponse::Interval*> open_;  // inside `result_`
  std::map<std::pair<std::string, std::string>, int> totals_;           // by contact and channel
  std::map<std::string, int> fired_;                                    // by rule
};

// `group` as it would run if it were switched on. A recording rule that is off while others are on
// stays off: it would change what they read.
RuleGroup SwitchedOn(RuleGroup group, const AlertingConfig& config) {
  const bool all_off =
      std::ranges::all_of(group.rules, [](const RulePtr& rule) { return rule->disabled; });
  for (RulePtr& rule : group.rules) {
    if (!rule->disabled || (!rule->alerting() && !all_off)) continue;
    auto enabled = std::make_shared<Rule>(*rule);
    enabled->disabled = false;
    rule = std::move(enabled);
  }
  group.interval = group.interval.value_or(config.evaluation_interval);
  group.query_offset = group.query_offset.value_or(config.query_offset);
  return group;
}

absl::Status KeepOnly(const std::vector<std::string>& only, RuleGroup& group) {
  std::erase_if(group.rules, [](const RulePtr& rule) { return !rule->alerting(); });
  if (group.rules.empty()) return InvalidArgument("a backtest needs an alerting rule");
  if (only.empty()) return absl::OkStatus();
  std::vector<std::string_view> names;
  for (const RulePtr& rule : group.rules) names.insert(names.end(), {rule->name, rule->id});
  for (const std::string& name : only) {
    if (std::ranges::count(names, name) != 0) continue;
    return NotFound("{} has no alerting rule {}{}", Quote(group.name),
                    Quote(TruncateUtf8(name, 200)), Suggestion(name, names));
  }
  std::erase_if(group.rules, [&](const RulePtr& rule) {
    return std::ranges::count(only, rule->name) + std::ranges::count(only, rule->id) == 0;
  });
  return absl::OkStatus();
}

// The live configuration with the request's alerting rules in place of all others.
absl::StatusOr<AlertingConfig> ConfigFor(const Alerting& live, const BacktestRequest& request) {
  AlertingConfig config = *live.config();
  RuleGroup group = SwitchedOn(request.group, config);
  RETURN_IF_ERROR(KeepOnly(request.only, group));
  // The response shows no annotation, and each would be rendered for every alert at every check.
  for (RulePtr& rule : group.rules) {
    auto bare = std::make_shared<Rule>(*rule);
    bare->annotations.clear();
    rule = std::move(bare);
  }
  config.groups = {std::move(group)};
  config.template_uses.clear();
  config.notify.forward.clear();
  live.notify().rotas().AddPast(config.notify);
  return config;
}

// The groups whose recording rules count, in the workspaces that `readers` read.
std::vector<RuleGroup> RecordingGroups(const Alerting& live, const BacktestRequest& request,
                                       const std::vector<RecordingReader>& readers) {
  const std::shared_ptr<const AlertingConfig> config = live.config();
  std::vector<RuleGroup> groups;
  groups.reserve(request.unsaved.size() + 1);
  for (const RuleGroup& group : request.unsaved) groups.push_back(SwitchedOn(group, *config));
  if (!request.saved) groups.push_back(SwitchedOn(request.group, *config));
  std::set<std::pair<std::string, std::string>> replaced;
  for (const RuleGroup& group : groups) {
    for (const RulePtr& rule : group.rules) {
      if (!rule->alerting()) replaced.emplace(group.workspace, rule->name);
    }
  }
  std::set<std::string> workspaces;
  for (const RecordingReader& reader : readers) workspaces.insert(reader.workspace);
  for (const std::string& workspace : workspaces) {
    const bool given = request.workspace_groups != nullptr && workspace == request.group.workspace;
    std::vector<RuleGroup> in_effect =
        given ? *request.workspace_groups : GroupsOf(live, workspace);
    for (RuleGroup& group : in_effect) {
      if (request.saved && workspace == request.group.workspace && group.name == request.group.name)
        group = SwitchedOn(std::move(group), *config);
      std::erase_if(group.rules, [&](const RulePtr& rule) {
        return replaced.contains({workspace, rule->name});
      });
      groups.push_back(std::move(group));
    }
  }
  return groups;
}

absl::StatusOr<std::vector<RecordingReader>> ReadersOf(const AlertingEnvironment& environment,
                                                       const RuleGroup& group) {
  const RuleQuerier querier(environment.engine, environment.source, environment.workspaces);
  std::vector<RecordingReader> readers;
  for (const RulePtr& rule : group.rules) {
    ASSIGN_OR_RETURN(const std::vector<std::string> workspaces,
                     querier.Workspaces(*rule, group.workspace));
    for (const std::string& workspace : workspaces) readers.push_back({workspace, rule});
  }
  return readers;
}

absl::Status CheckSpan(const RuleGroup& group, Millis start, Millis end) {
  RETURN_IF_ERROR(CheckReplaySpan("the backtest", start, end));
  const int64_t checks = ((end - start) / *group.interval + 1) * std::ssize(group.rules);
  if (checks <= BacktestRequest::kMaxChecks) return absl::OkStatus();
  return InvalidArgument(
      "the backtest needs {} checks; the limit is {}, so choose a shorter time or a longer "
      "interval",
      checks, BacktestRequest::kMaxChecks);
}

absl::StatusOr<v1::BacktestResponse> RunChecks(const Alerting& live,
                                               const BacktestRequest& request) {
  const AlertingEnvironment& outside = live.environment();
  const Millis end = std::min(request.end, outside.clock.Now());
  ASSIGN_OR_RETURN(AlertingConfig config, ConfigFor(live, request));
  const RuleGroup group = config.groups[0];
  RETURN_IF_ERROR(CheckSpan(group, request.start, end));
  config.notify.history_retention = end - request.start + kDay;

  const ReplayLimits limits(outside.engine.options(), request.read, "the backtest");
  const Millis offset = *group.query_offset;
  ASSIGN_OR_RETURN(const std::vector<RecordingReader> readers, ReadersOf(outside, group));
  const std::vector<RuleGroup> recording = RecordingGroups(live, request, readers);
  RecordingReplay replay({outside.engine, outside.source, live.options().spread, recording, readers,
                          request.start - offset, end - offset},
                         limits);
  RETURN_IF_ERROR(replay.Plan());
  RangeObserver observer(outside, replay.source(), *group.interval, limits);
  ManualClock clock(request.start);
  const std::unique_ptr<KeyValueStore> scratch = NewMemoryKeyValueStore();
  AlertingOptions options = live.options();
  options.grace = 0;
  options.shadow = false;
  ASSIGN_OR_RETURN(const std::unique_ptr<Alerting> alerting,
                   Alerting::Open({clock, *scratch, replay.source(), outside.engine, nullptr,
                                   outside.workspaces, &observer},
                                  options, std::move(config)));

  BacktestLog log;
  const auto drain = [&](Millis time) {
    return DrainHistory(alerting->notify().history(), request.group.workspace, request.start, time,
                        [&](const HistoryEvent& event) {
                          log.AddEvent(event);
                          if (request.on_event) request.on_event(event);
                        });
  };
  Outbox& outbox = alerting->notify().outbox();
  for (int turn = 1; clock.Now() <= end; ++turn) {
    RETURN_IF_ERROR(limits.Check());
    const Millis now = clock.Now();
    RETURN_IF_ERROR(replay.AdvanceTo(now - offset));
    observer.set_horizon(replay.horizon());
    RETURN_IF_ERROR(alerting->RunDue());
    outbox.DeliverDue(now, [&](const Destination& destination, const Notice& notice) {
      log.AddNotice(now, destination, notice);
      return SendResult();
    });
    if (turn % kTurnsPerDrain == 0) RETURN_IF_ERROR(drain(now));
    clock.Set(std::max(now + 1, std::min(alerting->NextDue().value_or(end + 1),
                                         outbox.NextDue(now).value_or(end + 1))));
  }
  RETURN_IF_ERROR(drain(end + 1));

  v1::BacktestResponse result = log.Finish(group, observer);
  const std::vector<GroupSnapshot> checked = alerting->Groups(group.workspace);
  for (int i = 0; i < result.rules_size(); ++i) {
    const size_t learning = checked.front().rules[i].status.learning;
    result.mutable_rules(i)->set_series_learning(static_cast<int32_t>(learning));
  }
  const CheckStats stats = alerting->Stats().checks;
  result.set_checks(stats.checks);
  result.set_failed_checks(stats.failed_checks + replay.stats().failed_checks);
  result.set_recording_rules(replay.stats().rules);
  if (result.first_error().empty()) result.set_first_error(replay.stats().first_error);
  return result;
}

// Runs the rules that have hours and saw nothing once more, without their hours.
absl::Status NoteDataOutsideWindows(const Alerting& live, BacktestRequest request,
                                    v1::BacktestResponse& result) {
  std::map<std::string, v1::BacktestResponse::RuleTotal*> starved;
  for (v1::BacktestResponse::RuleTotal& total : *result.mutable_rules()) {
    if (total.most_series() == 0 && total.times_fired() == 0) starved[total.rule()] = &total;
  }
  request.only.clear();
  request.on_event = nullptr;
  for (RulePtr& rule : request.group.rules) {
    if (!starved.contains(rule->id) || (rule->effective.empty() && rule->not_effective.empty())) {
      continue;
    }
    auto always = std::make_shared<Rule>(*rule);
    always->effective = {};
    always->not_effective = {};
    request.only.push_back(rule->id);
    rule = std::move(always);
  }
  if (request.only.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::BacktestResponse unbounded, RunChecks(live, request));
  for (const v1::BacktestResponse::RuleTotal& total : unbounded.rules()) {
    const auto found = starved.find(total.rule());
    if (found != starved.end()) found->second->set_data_outside_window(total.most_series() > 0);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::BacktestResponse> Backtest(const Alerting& live,
                                              const BacktestRequest& request) {
  ASSIGN_OR_RETURN(v1::BacktestResponse result, RunChecks(live, request));
  RETURN_IF_ERROR(NoteDataOutsideWindows(live, request, result));
  return result;
}

}  // namespace tocsin::rules
