#include "rules/notify/link_plan.h"

#include <algorithm>

#include "base/strings.h"
#include "rules/notify/alert_table.h"
#include "rules/notify/rota/roster.h"

namespace tocsin::rules {
namespace {

constexpr Millis kCriticalMutePeriod = kHour;
constexpr Millis kOtherMutePeriod = kDay;
// Most refusals are brief, so the first retries come sooner than `group_interval`.
constexpr Millis kFirstRetry = 15 * kSecond;
// A repeat waits for the receipt of the last notice, but not for ever: that one may be stuck.
constexpr Millis kLongestWaitForReceipt = kHour;

// Time intervals are made of whole minutes.
Millis NextMinute(Millis now) { return (FloorDiv(now, kMinute) + 1) * kMinute; }

Millis RepeatPeriod(const TrackedAlert& tracked, const AlertRoute& route) {
  const AlertSource& source = tracked.source;
  Millis period = std::max(route.repeat_interval, route.group_interval);
  if (source.mute_period) {
    period = *source.mute_period > 0 ? *source.mute_period : route.group_interval;
  } else if (!source.notify.empty()) {
    const bool critical = LevelOf(tracked.alert.labels) == Level::kCritical;
    period = critical ? kCriticalMutePeriod : kOtherMutePeriod;
  }
  return std::max(period, kSecond);
}

Millis AfterLastNotice(const AlertLink& link, Millis wait) {
  const std::optional<Millis> last = link.group_state->last_sent;
  return last ? *last + wait : kAtOnce;
}

Millis RetryDue(const Refusal& refusal, const AlertRoute& route) {
  if (!refusal.last) return kAtOnce;
  const Millis wait = std::max(*refusal.last - refusal.since, kFirstRetry);
  return *refusal.last + std::max(std::min(wait, route.group_interval), kSecond);
}

// Whoever was last told before `on_call_since` is told again then.
Millis RepeatDue(Millis now, const AlertLink& link, Millis period, const AlertRoute& route,
                 std::optional<Millis> on_call_since) {
  const GroupDeliveryState& group_state = *link.group_state;
  if (link.refused_alone && link.awaits) return now + kLongestWaitForReceipt;
  if (group_state.awaits || link.awaits) {
    return AfterLastNotice(link, std::max(period, kLongestWaitForReceipt));
  }
  const std::optional<Millis> told_at = link.told_at ? link.told_at : group_state.accepted_at;
  Millis due = told_at ? *told_at + period : kAtOnce;
  if (told_at < on_call_since) due = std::min(due, *on_call_since);
  return std::max(due, group_state.refusal ? RetryDue(*group_state.refusal, route) : kAtOnce);
}

Millis FirstNoticeDue(const TrackedAlert& tracked, const AlertLink& link,
                      const Assignment& assignment) {
  if (link.urgent) return kAtOnce;
  const AlertRoute& route = *assignment.route;
  const bool under_way = link.group_state->last_sent && !link.group_state->closed;
  const Millis merged = under_way ? AfterLastNotice(link, route.group_interval) : kAtOnce;
  if (assignment.by_escalation) return merged;
  // In a group that is under way, a new alert also waits for others, but never longer than it
  // would for Alertmanager's next `group_interval`.
  const Millis wait =
      under_way ? std::min(route.group_wait, route.group_interval) : route.group_wait;
  return std::max(merged, tracked.received_at + wait);
}

Hold AssignmentHold(Millis now, const TrackedAlert& tracked, const Assignment& assignment,
                    const Roster::Duty& duty, News news, const Routing& routing) {
  if (Hold hold = IntervalHold(now, *assignment.route, routing)) return hold;
  if (assignment.hours != nullptr && !assignment.hours->Contains(now)) {
    return {HoldReason::kOffHours, std::string(assignment.group),
            assignment.hours->NextOpening(now)};
  }
  if (!duty.on_call) return {HoldReason::kOffHours, std::string(assignment.group), duty.next_shift};
  if (tracked.acknowledgement && news != News::kLevel) {
    return {HoldReason::kAcknowledged, tracked.acknowledgement->by, std::nullopt};
  }
  return {};
}

LinkPlan PlanAssignment(Millis now, const TrackedAlert& tracked, const AlertLink& link,
                        const Assignment& assignment, const Hold& common, const Routing& routing) {
  LinkPlan plan;
  plan.repeat_period = RepeatPeriod(tracked, *assignment.route);
  Roster::Duty duty = {.on_call = true};
  if (assignment.rota != nullptr) {
    duty =
        assignment.rota->DutyOf(assignment.destination->owner, LevelOf(tracked.alert.labels), now);
  }
  const News first = assignment.by_escalation ? News::kEscalation : News::kFirst;
  if (!link.sent) {
    plan.news = first;
    plan.due = FirstNoticeDue(tracked, link, assignment);
  } else if (link.urgent || *link.sent != LevelOf(tracked.alert.labels)) {
    plan.news = News::kLevel;
    plan.due = kAtOnce;
  } else if (link.refusal && !link.awaits) {
    plan.news = !link.told ? first : link.told != link.sent ? News::kLevel : News::kRepeat;
    plan.due = RetryDue(*link.refusal, *assignment.route);
    plan.retry = true;
  } else {
    plan.news = News::kRepeat;
    plan.due = std::max(RepeatDue(now, link, plan.repeat_period, *assignment.route,
                                  duty.on_call ? duty.since : std::nullopt),
                        tracked.stale_until.value_or(kAtOnce));
    plan.retry = link.group_state->refusal.has_value();
  }
  plan.hold = common ? common : AssignmentHold(now, tracked, assignment, duty, plan.news, routing);
  const bool by_interval = plan.hold.reason == HoldReason::kMuteInterval ||
                           plan.hold.reason == HoldReason::kOutsideActiveInterval;
  plan.review_at = by_interval ? NextMinute(now) : plan.hold.until;
  if (assignment.rota != nullptr) plan.review_at = Sooner(plan.review_at, duty.until);
  plan.covered = duty.covered && plan.hold.reason == HoldReason::kOffHours;
  return plan;
}

}  // namespace

std::optional<Millis> Sooner(std::optional<Millis> a, std::optional<Millis> b) {
  if (a && b) return std::min(*a, *b);
  return a ? a : b;
}

Hold IntervalHold(Millis now, const AlertRoute& route, const Routing& routing) {
  const auto inside = [&](const std::string& name) {
    const auto found = routing.time_intervals.find(name);
    return found != routing.time_intervals.end() && found->second.Contains(now);
  };
  const std::vector<std::string>& muted = route.mute_time_intervals;
  if (const auto name = std::ranges::find_if(muted, inside); name != muted.end()) {
    return {HoldReason::kMuteInterval, *name, std::nullopt};
  }
  const std::vector<std::string>& active = route.active_time_intervals;
  if (active.empty() || std::ranges::any_of(active, inside)) return {};
  return {HoldReason::kOutsideActiveInterval, Join(active, ","), std::nullopt};
}

LinkPlan PlanLink(Millis now, const TrackedAlert& tracked, const AlertLink& link,
                  const Hold& common, const Routing& routing) {
  LinkPlan best;
  if (tracked.over()) {
    const AlertRoute& route = link.assignments.empty() ? routing.route : *link.assignments[0].route;
    if (link.end_sent) return best;
    best.news = News::kEnd;
    best.retry = link.refusal.has_value();
    best.due =
        best.retry ? RetryDue(*link.refusal, route) : AfterLastNotice(link, route.group_interval);
    return best;
  }
  if (!tracked.firing()) return best;

  // Any one assignment that is free will do; of several, the one that is due first.
  std::optional<Millis> review_at;
  for (const Assignment& assignment : link.assignments) {
    if (assignment.by_escalation && !tracked.HasReached(assignment.group)) continue;
    LinkPlan plan = PlanAssignment(now, tracked, link, assignment, common, routing);
    review_at = Sooner(review_at, plan.review_at);
    const auto rank = [](const LinkPlan& p) { return std::pair(static_cast<bool>(p.hold), p.due); };
    if (best.news == News::kNothing || rank(plan) < rank(best)) best = std::move(plan);
  }
  best.review_at = review_at;
  return best;
}

}  // namespace tocsin::rules
