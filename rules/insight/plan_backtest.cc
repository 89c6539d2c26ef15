#include "rules/insight/plan_backtest.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "base/unicode.h"
#include "rules/insight/backtest.h"
#include "rules/insight/page_replay.h"
#include "rules/notify/rota/rotas.h"
#include "rules/replay/replay_limits.h"

namespace tocsin::rules {
namespace {

// Of alerts' changes of state, on one side.
constexpr size_t kMaxPlanEvents = 500'000;
constexpr int kMaxGapsListed = 1'000;

// The workspace without the plan, or with it.
struct PlanSide {
  AlertingConfig config;
  std::vector<RuleGroup> groups;
  std::vector<HistoryEvent> events;

  absl::Status Resolve(const std::string& workspace) {
    std::vector<std::string> warnings;
    ASSIGN_OR_RETURN(groups, ResolveGroups(config, warnings));
    std::erase_if(groups, [&](const RuleGroup& group) { return group.workspace != workspace; });
    return absl::OkStatus();
  }

  // Each recorded metric, with all that decides its samples.
  std::multimap<std::string, std::string> Recordings() const {
    std::multimap<std::string, std::string> found;
    for (const RuleGroup& group : groups) {
      for (const RulePtr& rule : group.rules) {
        if (rule->alerting() || rule->disabled) continue;
        found.emplace(rule->name, fmt::format("{} {} {} {}", rule->id, *group.interval,
                                              *group.query_offset, rule->query));
      }
    }
    return found;
  }
};

bool PlanChanges(const Plan& plan, DefinitionKind kind, const std::string& name) {
  return std::ranges::binary_search(plan.changes, DefinitionId{kind, name}, {}, &Plan::Change::id);
}

bool SameTurns(const RotaSchedule& a, const RotaSchedule& b) {
  return a.zone == b.zone && a.layers == b.layers;
}

class PlanBacktest {
 public:
  PlanBacktest(Alerting& live, const Plan& plan, const ReportRequest& request,
               v1::DiffResponse& diff)
      : live_(live),
        plan_(plan),
        request_(request),
        diff_(diff),
        limits_(live.environment().engine.options(), request.read, "the backtest"),
        before_{.config = plan.before},
        after_{.config = plan.after} {}

  absl::Status Run() {
    RETURN_IF_ERROR(before_.Resolve(request_.workspace));
    RETURN_IF_ERROR(after_.Resolve(request_.workspace));
    const auto old_recordings = before_.Recordings();
    const auto new_recordings = after_.Recordings();
    for (const auto& [metric, recipe] : old_recordings) {
      if (new_recordings.contains(metric)) continue;
      AddGap("recorded metric " + Quote(metric),
             "it is no longer recorded, but rules that read it still saw its stored samples");
    }
    std::set<std::string> changed;
    std::set<std::string> others;
    for (const PlanSide* side : {&before_, &after_}) {
      for (const RuleGroup& group : side->groups) {
        (PlanChangesGroup(plan_, group) ? changed : others).insert(group.name);
      }
    }
    for (const std::string& name : changed) AddGroup(name, /*differs=*/true);
    for (const std::string& name : others) {
      if (!changed.contains(name)) AddGroup(name, old_recordings != new_recordings);
    }
    return Replay();
  }

  void AddGap(std::string_view subject, std::string_view reason) {
    if (diff_.not_backtested_size() == kMaxGapsListed || !listed_.emplace(subject, reason).second) {
      return;
    }
    v1::DiffResponse::Gap& gap = *diff_.add_not_backtested();
    gap.set_subject(ValidUtf8(subject));
    gap.set_reason(ValidUtf8(TruncateUtf8(reason, 500)));
  }

 private:
  void AddGroup(const std::string& name, bool differs) {
    const auto old_events = EventsOf(before_, name);
    const auto new_events = differs && old_events.ok() ? EventsOf(after_, name) : old_events;
    if (!new_events.ok()) {
      AddGap("rule group " + Quote(name),
             fmt::format("left out on both sides: {}", Message(new_events.status())));
      return;
    }
    std::ranges::copy(*old_events, std::back_inserter(before_.events));
    std::ranges::copy(*new_events, std::back_inserter(after_.events));
  }

  absl::StatusOr<std::vector<HistoryEvent>> EventsOf(const PlanSide& side,
                                                     const std::string& name) {
    std::vector<HistoryEvent> events;
    const size_t room = kMaxPlanEvents - side.events.size();
    BacktestRequest backtest{.start = request_.start, .end = request_.end, .saved = true};
    backtest.workspace_groups = &side.groups;
    backtest.on_event = [&](const HistoryEvent& event) {
      if (ChangesAlertState(event) && events.size() <= room) events.push_back(event);
    };
    for (const RuleGroup& group : side.groups) {
      if (group.name == name) RETURN_IF_ERROR(RunGroup(group, backtest));
    }
    if (events.size() <= room) return events;
    return ResourceExhausted("alerts start or end over {} times; choose a shorter time",
                             kMaxPlanEvents);
  }

  // As many rules at once as one backtest takes.
  absl::Status RunGroup(const RuleGroup& group, BacktestRequest& backtest) {
    std::vector<RulePtr> rules;
    for (const RulePtr& rule : group.rules) {
      if (!rule->alerting() || rule->disabled) continue;
      // Whom it notifies is for the replay, and may not exist yet.
      auto copy = std::make_shared<Rule>(*rule);
      copy->notify.clear();
      rules.push_back(std::move(copy));
    }
    const int64_t checks = (request_.end - request_.start) / *group.interval + 1;
    const int64_t at_once = std::max<int64_t>(BacktestRequest::kMaxChecks / checks, 1);
    backtest.group = group;
    for (auto first = rules.begin(); first != rules.end();) {
      RETURN_IF_ERROR(limits_.Check());
      const auto last = first + std::min<int64_t>(at_once, rules.end() - first);
      backtest.group.rules.assign(std::exchange(first, last), last);
      backtest.read = limits_.Read();
      const absl::StatusOr<v1::BacktestResponse> result = Backtest(live_, backtest);
      RETURN_IF_ERROR(limits_.Check());  // its own message would name only the time that was left
      RETURN_IF_ERROR(result.status());
      NoteDoubts(group, *result);
    }
    return absl::OkStatus();
  }

  void NoteDoubts(const RuleGroup& group, const v1::BacktestResponse& result) {
    if (result.failed_checks() > 0) {
      AddGap("rule group " + Quote(group.name),
             fmt::format("{} checks failed: {}", result.failed_checks(), result.first_error()));
    }
    for (const v1::BacktestResponse::RuleTotal& rule : result.rules()) {
      const std::string subject = "rule " + Quote(fmt::format("{}/{}", group.name, rule.name()));
      if (rule.series_read() == 0 && rule.times_fired() == 0) {
        AddGap(subject, "it found no data");
      } else if (rule.series_learning() > 0) {
        AddGap(subject, "it was still learning some of its series");
      }
    }
  }

  // Each rota follows its recorded versions, with only what the plan changes in it put over them.
  // So last week's overrides count on both sides.
  void GiveNewRotasAPast() {
    const NotifyConfig& before = before_.config.notify;
    NotifyConfig& after = after_.config.notify;
    const auto old_schedules = SchedulesInEffect(before);
    for (const auto& [rota, proposed] : SchedulesInEffect(after)) {
      const auto past = before.past_rotas.find(rota);
      if (rota.first != request_.workspace || past == before.past_rotas.end()) continue;
      const RotaSchedule& present = old_schedules.at(rota);
      const RotaSchedule* previous = nullptr;
      for (const RotaVersion& version : past->second) {
        if (previous != nullptr && version.since > request_.start &&
            !SameTurns(present, proposed) && !SameTurns(*previous, *version.schedule)) {
          AddGap(
              "rota " + Quote(rota.second),
              "it was edited since the start of that time, and the difference includes that edit");
        }
        previous = version.schedule.get();
        const auto schedule =
            std::make_shared<const RotaSchedule>(WithPlan(*version.schedule, present, proposed));
        after.past_rotas[rota].push_back({version.since, schedule});
        // Whoever is deleted was on call all the same.
        for (const std::string& name : schedule->ReachableContacts()) {
          const Contact* contact = before.FindContact(rota.first, name);
          if (contact != nullptr && after.FindContact(rota.first, name) == nullptr) {
            after.contacts.push_back(*contact);
          }
        }
      }
    }
  }

  RotaSchedule WithPlan(RotaSchedule past, const RotaSchedule& present,
                        const RotaSchedule& proposed) const {
    if (!SameTurns(present, proposed)) {
      past.zone = proposed.zone;
      past.layers = proposed.layers;
    }
    if (present.allow_gaps != proposed.allow_gaps) past.allow_gaps = proposed.allow_gaps;
    if (present.unreachable != proposed.unreachable) past.unreachable = proposed.unreachable;
    const auto planned = [&](const RotaSchedule::Override& each) {
      return PlanChanges(plan_, DefinitionKind::kRotaOverride, each.name);
    };
    std::erase_if(past.overrides, planned);
    if (past.layers.empty()) past.overrides.clear();  // it is disabled
    std::ranges::copy_if(proposed.overrides, std::back_inserter(past.overrides), planned);
    std::ranges::stable_sort(past.overrides, {}, &RotaSchedule::Override::start);
    return past;
  }

  absl::Status Replay() {
    ASSIGN_OR_RETURN(const RecordedPast past, ReadRecordedPast(live_, request_, kMaxPlanEvents));
    if (past.has_forgotten_silences) {
      AddGap(fmt::format("silences that ended over {} ago",
                         FormatDuration(DispatcherOptions().expired_silence_retention)),
             "they are forgotten, and count only for alerts with the labels of those that they "
             "held back");
    }
    live_.notify().rotas().AddPast(before_.config.notify);
    GiveNewRotasAPast();
    // The rules may have used up their time.
    const ReplayLimits limits(live_.environment().engine.options(), request_.read, "the replay");
    const auto replay = [&](PlanSide& side) {
      return ReplayPages(request_, side.config.notify, side.groups, std::move(side.events), past,
                         limits);
    };
    ASSIGN_OR_RETURN(v1::GetReportResponse old_pages, replay(before_));
    ASSIGN_OR_RETURN(v1::GetReportResponse new_pages, replay(after_));
    *diff_.mutable_before() = std::move(old_pages);
    *diff_.mutable_after() = std::move(new_pages);
    return absl::OkStatus();
  }

  Alerting& live_;
  const Plan& plan_;
  const ReportRequest& request_;
  v1::DiffResponse& diff_;
  const ReplayLimits limits_;
  PlanSide before_;
  PlanSide after_;
  std::set<std::pair<std::string, std::string>> listed_;
};

}  // namespace

bool PlanChangesGroup(const Plan& plan, const RuleGroup& group) {
  return PlanChanges(plan, DefinitionKind::kRuleGroup, group.name) ||
         PlanChanges(plan, DefinitionKind::kTemplateUse, group.name) ||
         PlanChanges(plan, DefinitionKind::kRuleTemplate, group.from_template);
}

absl::Status BacktestPlan(Alerting& live, const Plan& plan, const ReportRequest& request,
                          v1::DiffResponse& diff) {
  RETURN_IF_ERROR(CheckReplaySpan("the backtest", request.start, request.end));
  PlanBacktest backtest(live, plan, request, diff);
  if (const absl::Status status = backtest.Run(); !status.ok()) {
    diff.clear_not_backtested();
    backtest.AddGap("the whole change", Message(status));
  }
  return absl::OkStatus();
}

}  // namespace tocsin::rules
