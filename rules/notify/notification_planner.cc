// Looks at the alerts that are due, and turns what they owe into notices: Dispatcher::PlanNotices.
#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "rules/notify/alert_updater.h"
#include "rules/notify/dispatcher.h"
#include "rules/notify/notice_draft.h"
#include "rules/notify/outbox/records.h"
#include "rules/notify/route_labels.h"

namespace tocsin::rules {
namespace {

// A cause withholds its symptoms only this long before the destination has accepted it.
constexpr Millis kUsualDelivery = 5 * kSecond;

bool HasDirectAssignment(const TrackedAlert& tracked) {
  return std::ranges::any_of(tracked.links, [](const AlertLink& link) {
    return !std::ranges::all_of(link.assignments, &Assignment::by_escalation);
  });
}

// A notice lists all that fires in its group, as Alertmanager's do. An acknowledged alert causes no
// notice, but stays in the list, or the receiver would take it for gone.
bool BelongsInNotice(const LinkPlan& plan) {
  if (plan.news == News::kNothing) return false;
  return !plan.hold ||
         (plan.hold.reason == HoldReason::kAcknowledged && plan.news == News::kRepeat);
}

// Lives for one Tick of one workspace. The work follows the alerts that are due and the notices
// that are made, not the number of alerts held.
class NotificationPlanner {
 public:
  NotificationPlanner(Millis now, WorkspaceAlerts& state, History& history, Outbox& outbox,
                      const DispatcherOptions& options, KeyValueBatch& batch)
      : now_(now),
        state_(state),
        outbox_(outbox),
        options_(options),
        batch_(batch),
        updater_(now, state, history, batch) {}

  void Run() {
    AlertTable& table = state_.alerts();
    // A notice wakes its alerts, and the next round gives them their new times.
    while (true) {
      state_.WakeSymptoms();
      while (TrackedAlert* tracked = table.TakeDue(now_)) {
        Review(*tracked);
        state_.WakeSymptoms();
      }
      if (due_.empty()) break;
      for (const auto& entry : std::exchange(due_, {})) NotifyGroup(*entry.second);
    }
    for (const auto& entry : withheld_) updater_.Record(entry.second);
    table.CollectGroups(batch_);
    table.SaveAlerts(batch_);
  }

 private:
  void Review(TrackedAlert& tracked) {
    std::optional<Millis> next = ReviewLifetime(tracked);
    if (tracked.over() && tracked.links.empty()) {
      state_.alerts().Erase(tracked);
      return;
    }
    ReviewReach(tracked);
    const Hold common = state_.CommonHold(now_, tracked);
    for (AlertLink& link : tracked.links) {
      if (link.receipt_due &&
          (*link.receipt_due <= now_ || *link.receipt_due > now_ + kUsualDelivery)) {
        link.receipt_due.reset();
        if (tracked.firing()) state_.Recheck(tracked);
      }
      next = Sooner(Sooner(next, link.receipt_due), ReviewLink(tracked, link, common));
    }
    state_.alerts().Schedule(tracked, Sooner(next, ReviewEscalations(tracked, common)));
  }

  // This, ReviewLink and ReviewEscalations return when they next need to look at the alert.
  std::optional<Millis> ReviewLifetime(TrackedAlert& tracked) {
    if (!tracked.resolved() && tracked.expires_at && *tracked.expires_at <= now_) {
      tracked.alert.value_is_last_firing = true;
      updater_.Resolve(tracked, EndReason::kExpired, *tracked.expires_at);
    }
    if (tracked.settles_at && *tracked.settles_at <= now_) updater_.FinalizeEnd(tracked);
    return tracked.resolved() ? tracked.settles_at : tracked.expires_at;
  }

  void ReviewReach(TrackedAlert& tracked) {
    const bool unreached = !tracked.unreached.empty();
    if (!tracked.firing() || unreached == tracked.reported_unreached) return;
    tracked.reported_unreached = unreached;
    state_.alerts().MarkChanged(tracked);
    if (unreached)
      Withhold(tracked, {HoldReason::kReachesNoOne, tracked.unreached, std::nullopt}, "");
  }

  std::optional<Millis> ReviewLink(TrackedAlert& tracked, AlertLink& link, const Hold& common) {
    const LinkPlan plan =
        PlanLink(now_, tracked, link, state_.LinkHold(tracked, link, common), state_.routing());
    if (plan.news == News::kNothing) return std::nullopt;
    if (plan.due > now_) return Sooner(plan.due, plan.review_at);
    if (!plan.hold) {
      due_.emplace(link.group_state->name(), link.group_state);
      return std::nullopt;
    }
    const bool off_hours = plan.hold.reason == HoldReason::kOffHours;
    // The alert must escalate even if no one is on duty.
    if (plan.covered) return plan.review_at;
    if (off_hours) StartEscalationTimer(tracked);
    const uint64_t hash = StableHash(std::string(Name(plan.hold.reason)) + plan.hold.detail) | 1;
    if (link.withheld != hash) {
      link.withheld = hash;
      state_.alerts().MarkChanged(tracked);
      Withhold(tracked, plan.hold, off_hours ? link.group_state->contact : "");
    }
    return plan.review_at;
  }

  std::optional<Millis> ReviewEscalations(TrackedAlert& tracked, const Hold& common) {
    if (tracked.escalations.empty() || !tracked.firing() || tracked.acknowledgement) {
      return std::nullopt;
    }
    if (common) return common.until;
    if (!HasDirectAssignment(tracked)) StartEscalationTimer(tracked);
    if (!tracked.announced_at) return std::nullopt;
    std::optional<Millis> next;
    for (const Escalation& step : tracked.escalations) {
      if (tracked.HasReached(step.group)) continue;
      const Millis due = *tracked.announced_at + step.after;
      next = Sooner(next, due);
      if (due > now_) continue;
      tracked.escalated_to.emplace_back(step.group);
      state_.alerts().MarkChanged(tracked);
      updater_.Record(updater_.EventFor(tracked, EventKind::kEscalated, step.group));
    }
    return next;
  }

  void StartEscalationTimer(TrackedAlert& tracked) {
    if (tracked.announced_at) return;
    tracked.announced_at = now_;
    state_.alerts().MarkChanged(tracked);
  }

  void Withhold(const TrackedAlert& tracked, const Hold& hold, const std::string& contact) {
    const auto [entry, added] = withheld_.try_emplace({hold.reason, hold.detail, contact});
    HistoryEvent& event = entry->second;
    if (added) {
      event = updater_.EventFor(tracked, EventKind::kWithheld, hold.detail);
      event.reason = hold.reason;
      event.until = hold.until;
      event.contact = contact;
    } else if (event.alerts.back().id != tracked.alert.id) {
      event.alerts.push_back(tracked.ref());
    }
  }

  void NotifyGroup(GroupDeliveryState& group_state) {
    // An alert that fires again is told only after the end of its last episode, in a notice of its
    // own, so that no receiver has to order two entries for one alert.
    for (const DraftEntry& entry : Draft(group_state)) {
      if (!entry.firing()) continue;
      const AlertLink* owed =
          state_.alerts().FindOwedEnd(*entry.tracked, group_state.destination_id);
      if (owed == nullptr) continue;
      std::vector<DraftEntry> known = Draft(*owed->group_state);
      std::erase_if(known, [](const DraftEntry& other) {
        return other.plan.news == News::kFirst || other.plan.news == News::kEscalation ||
               (other.link->refused_alone && other.tracked->firing());
      });
      Send(*owed->group_state, known);
    }
    SendNews(group_state, Draft(group_state));
    for (TrackedAlert* member : group_state.members) state_.alerts().Wake(*member);
  }

  // Sends those that the destination has refused alone apart from the others.
  void SendNews(GroupDeliveryState& group_state, std::vector<DraftEntry> entries) {
    const auto is_due = [&](const DraftEntry& entry) {
      return entry.plan.due <= now_ && !entry.plan.hold;
    };
    std::vector<DraftEntry> alone;
    std::erase_if(entries, [&](const DraftEntry& entry) {
      if (entry.link->refused_alone && is_due(entry)) alone.push_back(entry);
      return entry.link->refused_alone;
    });
    // A notice for another group may have left nothing to say in this one.
    const auto has_news = [&](const DraftEntry& entry) {
      return entry.plan.news != News::kRepeat || is_due(entry);
    };
    if (std::ranges::any_of(entries, has_news)) Send(group_state, entries);
    if (alone.empty()) return;
    // It must not say "resolved" of a group that still fires.
    if (std::ranges::none_of(alone, &DraftEntry::firing)) {
      std::ranges::copy_if(
          Draft(group_state), std::back_inserter(alone),
          [&](const DraftEntry& entry) { return entry.firing() && !entry.news(); });
    }
    Send(group_state, alone);
  }

  // An incident's likely cause first, and then the news, since short channels show only the first
  // alerts.
  std::vector<DraftEntry> Draft(const GroupDeliveryState& group_state) const {
    std::vector<DraftEntry> entries;
    for (TrackedAlert* tracked : group_state.members) {
      AlertLink& link = *tracked->FindLink(group_state.destination_id);
      const Hold hold = state_.LinkHold(*tracked, link, state_.CommonHold(now_, *tracked));
      LinkPlan plan = PlanLink(now_, *tracked, link, hold, state_.routing());
      if (BelongsInNotice(plan)) entries.push_back({tracked, &link, std::move(plan)});
    }
    std::sort(entries.begin(), entries.end(), [](const DraftEntry& a, const DraftEntry& b) {
      if (a.plan.news != b.plan.news) return a.plan.news > b.plan.news;
      const auto order = a.tracked->alert.labels <=> b.tracked->alert.labels;
      return order != 0 ? order < 0 : a.tracked->key() < b.tracked->key();
    });
    std::ranges::stable_sort(entries, {}, [&](const DraftEntry& entry) {
      constexpr int kLast = std::numeric_limits<int>::max();
      return entry.firing() ? state_.IncidentOf(*entry.tracked).rank.value_or(kLast) : kLast;
    });
    return entries;
  }

  void Send(GroupDeliveryState& group_state, const std::vector<DraftEntry>& entries) {
    const Destination* destination = state_.router().Find(group_state.destination_id);
    Notice notice = ComposeNotice(now_, group_state, entries);
    notice.workspace = state_.workspace();
    notice.external_url = options_.external_url;
    const auto routed = std::ranges::find_if(
        entries, [](const DraftEntry& entry) { return !entry.link->assignments.empty(); });
    if (routed != entries.end() && routed->link->assignments[0].route->labels != nullptr) {
      notice.route_labels = routed->link->assignments[0].route->labels->Render(notice, now_);
    }
    if (destination != nullptr) notice.also_told = AlsoTold(*destination, entries);
    notice.retry = std::ranges::all_of(entries, [&](const DraftEntry& entry) {
      const bool repeats = now_ >= group_state.offered_at + entry.plan.repeat_period;
      return !entry.firing() ||
             (!repeats && (entry.plan.retry || entry.plan.due > now_) && entry.link->sent);
    });
    if (!notice.retry) group_state.offered_at = now_;

    HistoryEvent event = NoticeEvent(now_, EventKind::kQueued, notice);
    event.detail = ReasonText(notice.reason);
    for (const auto& [tracked, link, plan] : entries) {
      if (!tracked->firing() || tracked->acknowledgement) continue;
      event.until = Sooner(event.until, now_ + plan.repeat_period);
    }
    event.contact = group_state.contact;
    event.channel = group_state.channel;
    if (destination != nullptr) event.address = destination->address;
    const Outbox::Ticket ticket =
        outbox_.Enqueue(group_state.destination_id, std::move(notice), batch_);
    event.notice_id = ticket.idempotency_key;
    updater_.Record(event);

    // A notice that is likely to be stuck must not hold back the others of its group.
    if (!entries[0].link->refused_alone) {
      group_state.last_sent = now_;
      group_state.awaits = ticket.sequence;
    }
    for (const DraftEntry& entry : entries) {
      // An acknowledged alert is only listed: what history says of it still holds.
      if (!entry.plan.hold) MarkSent(entry, ticket.sequence);
    }
    group_state.closed = std::ranges::all_of(group_state.members, [&](TrackedAlert* member) {
      return member->FindLink(group_state.destination_id)->end_sent;
    });
    state_.alerts().SaveGroup(group_state, batch_);
  }

  void MarkSent(const DraftEntry& entry, uint64_t notice) {
    TrackedAlert& tracked = *entry.tracked;
    AlertLink& link = *entry.link;
    state_.alerts().Wake(tracked);
    const bool awaits = entry.news() || link.awaits;
    if (awaits || link.withheld != 0) state_.alerts().MarkChanged(tracked);
    if (awaits) link.awaits = notice;
    link.urgent = false;
    link.withheld = 0;
    if (tracked.over()) {
      link.end_sent = true;
      return;
    }
    StartEscalationTimer(tracked);
    if (link.sent != LevelOf(tracked.alert.labels)) link.receipt_due = now_ + kUsualDelivery;
    link.sent = LevelOf(tracked.alert.labels);
  }

  // The destination's fallbacks that are sent all of these firing alerts in their own right.
  std::vector<std::string> AlsoTold(const Destination& destination,
                                    const std::vector<DraftEntry>& entries) const {
    if (std::ranges::none_of(entries, &DraftEntry::firing)) return {};
    std::vector<std::string> told = destination.fallback;
    std::erase_if(told, [&](const std::string& id) {
      return std::ranges::any_of(entries, [&](const DraftEntry& entry) {
        if (!entry.firing()) return false;
        const AlertLink* link = entry.tracked->FindLink(id);
        return link == nullptr ||
               !BelongsInNotice(PlanLink(now_, *entry.tracked, *link, {}, state_.routing()));
      });
    });
    return told;
  }

  const Millis now_;
  WorkspaceAlerts& state_;
  Outbox& outbox_;
  const DispatcherOptions& options_;
  KeyValueBatch& batch_;
  AlertUpdater updater_;

  std::map<std::string, GroupDeliveryState*> due_;  // by name, for an order that a replay repeats
  // One event for all the alerts that share a reason, its detail and a contact.
  std::map<std::tuple<HoldReason, std::string, std::string>, HistoryEvent> withheld_;
};

}  // namespace

void Dispatcher::PlanNotices(Millis now, KeyValueBatch& batch) {
  NotificationPlanner(now, *state_, history_, outbox_, options_, batch).Run();
}

}  // namespace tocsin::rules
