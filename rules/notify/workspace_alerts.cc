#include "rules/notify/workspace_alerts.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "rules/notify/link_plan.h"
#include "rules/notify/rota/roster.h"

namespace tocsin::rules {
namespace {

// A plan's hold, or else the wait that is running.
Hold WhyNotNow(Millis now, const AlertLink& link, const LinkPlan& plan) {
  if (plan.hold || plan.news == News::kNothing || plan.due <= now) return plan.hold;
  if (plan.retry && !link.awaits) {
    return {HoldReason::kRefused, link.group_state->last_answer, plan.due};
  }
  if (plan.news == News::kRepeat && (link.awaits || link.group_state->awaits)) return {};
  return {plan.news == News::kRepeat ? HoldReason::kMuted : HoldReason::kGroupWait, "", plan.due};
}

// Whether only rotas lead to the link, and in each someone else is on call who can be told.
bool IsLeftToOthers(Millis now, const TrackedAlert& tracked, const AlertLink& link) {
  return std::ranges::all_of(link.assignments, [&](const Assignment& assignment) {
    if (assignment.by_escalation && !tracked.HasReached(assignment.group)) return true;
    if (assignment.rota == nullptr) return false;
    const Roster::Duty duty =
        assignment.rota->DutyOf(assignment.destination->owner, LevelOf(tracked.alert.labels), now);
    return !duty.on_call && duty.covered;
  });
}

bool AllOffDuty(const std::vector<GroupStatus>& groups) {
  bool any = false;
  for (const GroupStatus& group : groups) {
    for (const RecipientStatus& recipient : group.recipients) {
      if (recipient.told_at || recipient.hold.reason != HoldReason::kOffHours) return false;
      any = true;
    }
  }
  return any;
}

}  // namespace

WorkspaceAlerts::WorkspaceAlerts(const std::string& workspace, std::shared_ptr<const Router> router,
                                 const DispatcherOptions& options)
    : workspace_(workspace),
      shadow_(options.shadow),
      alerts_(workspace),
      silences_(workspace, options) {
  Configure(std::move(router));
}

void WorkspaceAlerts::Resume(Millis now, Millis grace) {
  Configure(router_);
  alerts_.Rewind(now);
  PostponeExpiry(now + grace);
  for (auto& entry : alerts_.all()) {
    TrackedAlert& tracked = entry.second;
    const Hold common = CommonHold(now, tracked);
    for (const AlertLink& link : tracked.links) {
      const LinkPlan plan = PlanLink(now, tracked, link, common, *routing_);
      if (plan.news == News::kRepeat && !plan.hold && plan.due < now) {
        tracked.stale_until = now + grace;
      }
    }
  }
}

void WorkspaceAlerts::PostponeExpiry(Millis time) {
  for (auto& [key, tracked] : alerts_.all()) {
    if (tracked.expires_at) tracked.expires_at = std::max(*tracked.expires_at, time);
  }
}

void WorkspaceAlerts::RetryChangedDestinations(const Router& before) {
  for (auto& [name, group_state] : alerts_.group_states()) {
    const Destination* old = before.Find(group_state.destination_id);
    const Destination* current = router_->Find(group_state.destination_id);
    if (current == nullptr || (old != nullptr && old->revision == current->revision)) continue;
    if (group_state.refusal) group_state.refusal->last.reset();
    for (TrackedAlert* member : group_state.members) {
      AlertLink& link = *member->FindLink(group_state.destination_id);
      if (link.refusal) link.refusal->last.reset();
    }
  }
}

void WorkspaceAlerts::Configure(std::shared_ptr<const Router> router) {
  const std::shared_ptr<const Router> before = std::exchange(router_, std::move(router));
  if (before != nullptr) RetryChangedDestinations(*before);
  posted_count_ = 0;
  routing_ = &router_->config().RoutingFor(workspace_);
  inhibitor_ = std::make_unique<Inhibitor>(routing_->inhibit_rules);
  incidents_ = {};
  for (auto& [key, tracked] : alerts_.all()) {
    Relink(tracked);
    if (tracked.firing()) EnterFiring(tracked);
  }
}

void WorkspaceAlerts::Relink(TrackedAlert& tracked) {
  for (AlertLink& link : tracked.links) link.assignments.clear();
  tracked.escalations.clear();
  tracked.flap_damping = 0;
  std::vector<std::string> gaps;
  bool discarded = true;
  for (const Placement& placement :
       router_->Place(workspace_, tracked.source, tracked.alert.labels)) {
    for (const Assignment& assignment : placement.assignments)
      AddAssignment(tracked, placement, assignment);
    tracked.escalations.insert(tracked.escalations.end(), placement.escalations.begin(),
                               placement.escalations.end());
    tracked.flap_damping = std::max(tracked.flap_damping, placement.route->flap_damping);
    gaps.insert(gaps.end(), placement.gaps.begin(), placement.gaps.end());
    discarded &= placement.discards;
  }
  alerts_.DropLinks(tracked,
                    [](const AlertLink& link) { return !link.sent && link.assignments.empty(); });

  const bool forwarded = !tracked.source.rule.empty() && router_->Forwards(workspace_);
  const bool reached = forwarded || std::ranges::any_of(tracked.links, [](const AlertLink& link) {
                         return !link.assignments.empty();
                       });
  tracked.discarded = discarded && !reached;
  tracked.unreached = reached ? "" : Join(gaps, "; ");
  alerts_.Wake(tracked);
}

void WorkspaceAlerts::AddAssignment(TrackedAlert& tracked, const Placement& placement,
                                    const Assignment& assignment) {
  const Destination& destination = *assignment.destination;
  AlertLink* link = tracked.FindLink(destination.id);
  if (link == nullptr) {
    if (tracked.over()) return;
    link = &tracked.links.emplace_back();
    link->destination_id = destination.id;
  }
  if (!link->sent && link->assignments.empty()) {
    const bool routed = tracked.source.notify.empty();
    alerts_.Join(tracked, *link,
                 {.destination_id = destination.id,
                  .group_key = placement.key,
                  .group_labels = placement.labels,
                  .receiver = routed ? placement.receiver : destination.owner,
                  .contact = destination.owner,
                  .channel = destination.channel});
  }
  link->assignments.push_back(assignment);
}

void WorkspaceAlerts::EnterFiring(const TrackedAlert& tracked) {
  posted_count_ += tracked.source.rule.empty() ? 1 : 0;
  inhibitor_->Add(tracked.alert.id, tracked.alert.labels);
  incidents_.Add(tracked, IncidentOf(tracked));
}

void WorkspaceAlerts::LeaveFiring(const TrackedAlert& tracked) {
  posted_count_ -= tracked.source.rule.empty() ? 1 : 0;
  for (const AlertId id : inhibitor_->Remove(tracked.alert.id, tracked.alert.labels)) {
    alerts_.Wake(*alerts_.FindCurrent(id));
  }
  incidents_.Remove(tracked);
}

void WorkspaceAlerts::Recheck(const TrackedAlert& tracked) {
  incidents_.Remove(tracked);
  incidents_.Add(tracked, IncidentOf(tracked));
}

void WorkspaceAlerts::WakeSymptoms() {
  for (const AlertId id : incidents_.TakeFreed()) alerts_.Wake(*alerts_.FindCurrent(id));
}

void WorkspaceAlerts::WakeMatching(std::span<const Matcher> matchers) {
  for (auto& [key, tracked] : alerts_.all()) {
    if (MatchesAll(matchers, tracked.alert.labels)) alerts_.Wake(tracked);
  }
}

Hold WorkspaceAlerts::CommonHold(Millis now, const TrackedAlert& tracked) const {
  if (!tracked.firing()) return {};
  const Labels& labels = tracked.alert.labels;
  if (const auto holding = silences_.Holding(now, labels); !holding.empty()) {
    return {HoldReason::kSilenced, holding[0]->id, holding[0]->NextChange(now)};
  }
  if (const auto sources = inhibitor_->SourcesFor(labels); !sources.empty()) {
    return {HoldReason::kInhibited, sources[0].labels.ToString(), std::nullopt};
  }
  return {};
}

Hold WorkspaceAlerts::LinkHold(const TrackedAlert& tracked, const AlertLink& link,
                               const Hold& common) const {
  if (common || link.sent || !tracked.firing()) return common;
  const TrackedAlert* cause = incidents_.ToldCause(tracked, link.destination_id);
  if (cause == nullptr) return {};
  return {HoldReason::kInhibited, cause->alert.labels.ToString(), std::nullopt};
}

AlertStatus WorkspaceAlerts::Describe(Millis now, const TrackedAlert& tracked) const {
  AlertStatus status{KnownAlert(tracked), tracked.source.rule, tracked.source.generator_url};
  const Labels& labels = tracked.alert.labels;
  for (const Silence* silence : silences_.Holding(now, labels)) {
    status.silenced_by.push_back(silence->id);
  }
  for (const InhibitingAlert& source : inhibitor_->SourcesFor(labels)) {
    status.inhibited_by.push_back(source.labels);
    status.inhibited_by_ids.push_back(source.id);
  }

  const Hold common =
      tracked.firing() ? CommonHold(now, tracked) : Hold{HoldReason::kSuspended, "", std::nullopt};
  for (const Placement& placement : router_->Place(workspace_, tracked.source, labels)) {
    status.groups.push_back(DescribeGroup(now, tracked, placement, common));
  }
  status.reaches_no_one = !tracked.unreached.empty() || AllOffDuty(status.groups);
  return status;
}

std::optional<DestinationHealth> WorkspaceAlerts::Refused(
    Millis now, const GroupDeliveryState& group_state) const {
  std::optional<DestinationHealth> oldest;
  for (TrackedAlert* member : group_state.members) {
    const AlertLink& link = *member->FindLink(group_state.destination_id);
    const std::optional<Refusal>& refusal = link.refusal ? link.refusal : group_state.refusal;
    if (!refusal || !link.sent || (oldest && oldest->failing_since <= refusal->since)) continue;
    if (member->over() && !link.told && !link.refusal) continue;
    const LinkPlan plan = PlanLink(now, *member, link, CommonHold(now, *member), *routing_);
    const bool queued = link.awaits || group_state.awaits;
    if (plan.hold || (plan.news == News::kNothing && !queued)) continue;
    oldest = DestinationHealth{.id = group_state.destination_id,
                               .waiting = queued ? 0U : 1U,
                               .waiting_since = refusal->since,
                               .failures = refusal->count,
                               .failing_since = refusal->since,
                               .retry_at = queued ? now : std::max(now, plan.due),
                               .last_answer = group_state.last_answer};
  }
  return oldest;
}

GroupStatus WorkspaceAlerts::DescribeGroup(Millis now, const TrackedAlert& tracked,
                                           const Placement& placement, const Hold& common) const {
  GroupStatus group{placement.key,          placement.labels, placement.receiver, common, {},
                    placement.route->labels};
  if (!group.hold) group.hold = IntervalHold(now, *placement.route, *routing_);
  if (!group.hold && placement.assignments.empty() && !tracked.unreached.empty()) {
    group.hold = {HoldReason::kReachesNoOne, Join(placement.gaps, "; "), std::nullopt};
  }
  for (const AlertLink& link : tracked.links) {
    const auto leads_here = [&](const Assignment& assignment) {
      return assignment.route == placement.route &&
             (!assignment.by_escalation || tracked.HasReached(assignment.group));
    };
    if (std::ranges::none_of(link.assignments, leads_here)) continue;
    if (!link.sent && IsLeftToOthers(now, tracked, link)) continue;
    const LinkPlan plan = PlanLink(now, tracked, link, LinkHold(tracked, link, common), *routing_);
    const GroupDeliveryState& group_state = *link.group_state;
    group.recipients.push_back({group_state.contact, group_state.channel,
                                link.told && !link.told_at ? group_state.accepted_at : link.told_at,
                                tracked.firing() ? WhyNotNow(now, link, plan) : common});
    if (RecipientStatus& recipient = group.recipients.back(); shadow_) {
      recipient.told_at.reset();
      if (recipient.hold.reason == HoldReason::kMuted) recipient.hold = {HoldReason::kShadow};
    }
  }
  return group;
}

}  // namespace tocsin::rules
