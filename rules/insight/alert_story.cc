#include "rules/insight/alert_story.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/strings.h"
#include "base/time_text.h"

namespace tocsin::rules {
namespace {

std::string HoldCause(const Hold& hold) {
  switch (hold.reason) {
    case HoldReason::kMuted:
      return "repeats are muted";
    case HoldReason::kGroupWait:
      return "it waits for other alerts of its group";
    case HoldReason::kSilenced:
      return "it is silenced by " + hold.detail;
    case HoldReason::kInhibited:
      return "it is inhibited by " + hold.detail;
    case HoldReason::kAcknowledged:
      return "it is acknowledged" + (hold.detail.empty() ? "" : " by " + hold.detail);
    case HoldReason::kOffHours:
      return "they are off duty in the group " + hold.detail;
    case HoldReason::kMuteInterval:
      return "its route is muted by the time interval " + hold.detail;
    case HoldReason::kOutsideActiveInterval:
      return "its route is active only in the time intervals " + hold.detail;
    case HoldReason::kReachesNoOne:
      return "it reaches no one" + (hold.detail.empty() ? "" : ": " + hold.detail);
    case HoldReason::kEndedFirst:
      return "it ended before its first notice was due";
    case HoldReason::kDamped:
      return "it flaps, so its recovery waits";
    case HoldReason::kSuspended:
      return "it is suspended outside its rule's window";
    case HoldReason::kRecoveryOff:
      return "send_resolved is off";
    case HoldReason::kRefused:
      return fmt::format("the channel refused it ({}), so it stays owed and waits", hold.detail);
    case HoldReason::kShadow:
      return "the server runs with --shadow";
    case HoldReason::kNone:
      break;
  }
  return hold.detail;
}

std::string ToWhom(const std::string& contact, const std::string& channel) {
  return contact + (channel.empty() ? "" : " by " + channel);
}

// See Destination::id.
std::string NameOfDestination(const std::string& id) {
  const std::vector<std::string_view> parts = Split(id, '/');
  const size_t name = id.starts_with("contact/") ? 2 : 1;
  if (parts.size() < name + 2) return id;
  return ToWhom(ReplaceAll(parts[name], {{"%2F", "/"}, {"%25", "%"}}),
                std::string(parts[name + 1]));
}

Finding HoldFinding(const Hold& hold, std::optional<Millis> since, const std::string& contact,
                    const std::string& channel) {
  const bool of_rule = hold.reason == HoldReason::kNone;
  const std::string effect = of_rule           ? "It has not ended"
                             : contact.empty() ? "Nothing is sent"
                                               : "Nothing is sent to " + ToWhom(contact, channel);
  return {of_rule ? "kept_firing" : std::string(Name(hold.reason)),
          fmt::format("{}: {}{}.", effect, HoldCause(hold),
                      hold.until ? " until " + ShortTime(*hold.until) : ""),
          since,
          hold.until,
          contact,
          channel};
}

std::string_view EndingWords(std::string_view reason) {
  if (reason == Name(EndReason::kRecovered)) return "recovered";
  if (reason == Name(EndReason::kNoData)) return "ended because its data stopped";
  if (reason == Name(EndReason::kExpired)) return "ended because its sender stopped posting it";
  return reason == Name(EndReason::kRuleRemoved) ? "ended because its rule was removed"
                                                 : "ended because its rule changed";
}

Finding StateFinding(const HistoryEvent& event, const AlertRef& alert) {
  const std::string at = ShortTime(event.time);
  const std::string value = alert.value ? fmt::format(" with the value {:.6g}", *alert.value) : "";
  const std::string_view level = Name(LevelOf(alert.labels));
  switch (event.kind) {
    case EventKind::kPending:
      return {"pending",
              fmt::format("It is pending{} ({}), so no one is told yet.", value, event.detail),
              event.time, event.until};
    case EventKind::kCleared:
      return {"cleared",
              fmt::format("It was pending, and was dropped at {} without firing: {}.", at,
                          event.detail),
              event.time};
    case EventKind::kSuspended:
      return {"suspended",
              fmt::format("It is suspended since {}, when its rule's window closed.", at),
              event.time};
    case EventKind::kResolved:
      return {"resolved", fmt::format("At {} it {}{}.", at, EndingWords(event.detail), value),
              event.time};
    case EventKind::kLevelChanged:
      return {
          "firing",
          fmt::format("It fires, and went from {} to {} at {}{}.", event.detail, level, at, value),
          event.time};
    default:
      return {"firing",
              fmt::format("It fires as {}, and {} at {}{}.", level,
                          event.kind == EventKind::kResumed ? "resumed" : "began", at, value),
              event.time};
  }
}

Finding NoticeFinding(const HistoryEvent& queued, const HistoryEvent& last) {
  const std::string whom = ToWhom(queued.contact, queued.channel);
  const std::string at = ShortTime(last.time);
  const auto finding = [&](const char* code, std::string text) {
    return Finding{code, std::move(text), last.time, std::nullopt, queued.contact, queued.channel};
  };
  if (last.kind == EventKind::kQueued) {
    return finding("queued",
                   fmt::format("A notice for {} has been waiting to be sent since {} ({}).", whom,
                               at, queued.detail));
  }
  if (last.kind == EventKind::kDelivered) {
    return finding("delivered", fmt::format("A notice was delivered to {} at {} ({}).", whom, at,
                                            queued.detail));
  }
  if (last.kind == EventKind::kWouldSend) {
    return finding("would_send", fmt::format("Shadow mode kept back a notice for {} at {} ({}).",
                                             whom, at, queued.detail));
  }
  const char* retry = last.kind == EventKind::kGaveUp ? "" : ", and is being retried";
  return finding("delivery_failed",
                 fmt::format("Delivery to {} failed at {}{}: {}", whom, at, retry, last.detail));
}

}  // namespace

std::string ShortTime(Millis time) { return FormatRfc3339(FloorDiv(time, kSecond) * kSecond); }

void AlertStory::AddOlder(const HistoryEvent& event, const AlertRef& alert) {
  if (complete_) return;
  if (!std::exchange(seen_, true)) alert_ = alert;
  const auto remark = [&](const char* code, std::string text) {
    remarks_.push_back({code, std::move(text), event.time});
  };
  switch (event.kind) {
    case EventKind::kDelivered:
    case EventKind::kWouldSend:
    case EventKind::kAttemptFailed:
    case EventKind::kGaveUp:
      outcomes_.try_emplace(event.notice_id, event);
      break;
    case EventKind::kQueued:
      if (const Recipient whom(event.contact, event.channel); !notices_.contains(whom)) {
        const auto outcome = outcomes_.extract(event.notice_id);
        notices_[whom] = {event, outcome ? outcome.mapped() : event};
      }
      break;
    case EventKind::kWithheld:
      AddWithheld(event);
      break;
    case EventKind::kFellBack:
      remark("fell_back",
             fmt::format(
                 "At {} the notice for {} was copied to {}, because it could not be delivered.",
                 ShortTime(event.time), ToWhom(event.contact, event.channel),
                 NameOfDestination(event.detail)));
      break;
    case EventKind::kEscalated:
      remark("escalated",
             fmt::format("At {} it was escalated to {}, because no one had acknowledged it.",
                         ShortTime(event.time), event.detail));
      break;
    case EventKind::kAcknowledged:
    case EventKind::kUnacknowledged:
      if (!std::exchange(acknowledgement_known_, true) && event.kind == EventKind::kAcknowledged) {
        remark("acknowledged",
               fmt::format("It was acknowledged at {}{}, which stops repeats and escalation.",
                           ShortTime(event.time),
                           event.contact.empty() ? "" : " by " + event.contact));
      }
      break;
    case EventKind::kNoteChanged:
    case EventKind::kSilenced:
    case EventKind::kRuleFailed:
    case EventKind::kRuleHealthy:
      break;
    default:
      AddState(event, alert);
  }
}

void AlertStory::AddState(const HistoryEvent& event, const AlertRef& alert) {
  const bool unfired = event.kind == EventKind::kPending || event.kind == EventKind::kCleared;
  if (!state_) {
    state_ = StateFinding(event, alert);
    alert_ = alert;
    fired_ = !unfired;
    if (event.kind == EventKind::kResolved || event.kind == EventKind::kCleared)
      ended_at_ = event.time;
  }
  complete_ = unfired || event.kind == EventKind::kFiring;
}

void AlertStory::AddWithheld(const HistoryEvent& event) {
  // A later notice to those whom it concerned shows that the hold was over.
  const bool overtaken = std::ranges::any_of(notices_, [&](const auto& notice) {
    return event.contact.empty() || event.contact == notice.first.first;
  });
  if (overtaken && event.reason != HoldReason::kNone) return;
  const Recipient whom = event.reason == HoldReason::kNone
                             ? Recipient("", "rule")
                             : Recipient(event.contact, event.channel);
  holds_.try_emplace(whom, HoldFinding({event.reason, event.detail, event.until}, event.time,
                                       event.contact, event.channel));
}

void AlertStory::SetStatus(const AlertStatus& status) {
  if (!state_) {
    // It began before all that history still holds, or was read of it.
    alert_ = {status.alert.id, status.rule, status.alert.labels};
    AddState({.time = status.alert.starts_at,
              .kind = status.alert.phase == AlertPhase::kSuspended ? EventKind::kSuspended
                                                                   : EventKind::kFiring},
             alert_);
  }
  alert_.value = status.alert.value;
  holds_are_current_ = true;
  std::erase_if(holds_, [](const auto& hold) { return hold.second.code != "kept_firing"; });
  for (const GroupStatus& group : status.groups) {
    if (group.hold) holds_.try_emplace({}, HoldFinding(group.hold, std::nullopt, "", ""));
    for (const auto& [contact, channel, told_at, hold] : group.recipients) {
      if (!hold || hold.reason == group.hold.reason) continue;
      holds_.try_emplace({contact, channel}, HoldFinding(hold, told_at, contact, channel));
    }
  }
}

std::vector<Finding> AlertStory::Tell(Millis time, const std::string& contact) const {
  std::vector<Finding> findings;
  if (state_) findings.push_back(*state_);
  if (!fired_ && state_) return findings;

  const auto concerns = [&](const Recipient& whom) {
    return contact.empty() || whom.first.empty() || whom.first == contact;
  };
  for (const auto& [whom, hold] : holds_) {
    // For an alert that has ended, a hold says why its notices were not sent, even if it is over
    // now.
    const bool over = hold.until && *hold.until <= time && active() && !holds_are_current_;
    if (concerns(whom) && !over && hold.code != "muted" && (active() || hold.code != "kept_firing"))
      findings.push_back(hold);
  }
  for (const auto& [whom, notice] : notices_) {
    if (!concerns(whom)) continue;
    findings.push_back(NoticeFinding(notice.queued, notice.last));
    const auto held = holds_.find(whom);
    if (held != holds_.end() && held->second.code == "muted") {
      findings.push_back(held->second);
    } else if (const auto until = notice.queued.until; !holds_are_current_ && active() &&
                                                       until > time &&
                                                       notice.last.kind == EventKind::kDelivered) {
      findings.push_back(HoldFinding({HoldReason::kMuted, "", until}, notice.queued.time,
                                     whom.first, whom.second));
    }
  }
  if (std::ranges::count(remarks_, "fell_back", &Finding::code) > 0) {
    // History has no event for the queueing of a fallback's copy, only for what became of it.
    std::map<Recipient, const HistoryEvent*> copies;
    for (const auto& [id, outcome] : outcomes_) {
      const Recipient whom(outcome.contact, outcome.channel);
      if (!concerns(whom) || notices_.contains(whom)) continue;
      const HistoryEvent*& newest = copies[whom];
      if (newest == nullptr || newest->time < outcome.time) newest = &outcome;
    }
    for (const auto& [whom, outcome] : copies) {
      HistoryEvent queued = *outcome;
      queued.detail = "as a fallback";
      findings.push_back(NoticeFinding(queued, *outcome));
    }
  }
  findings.insert(findings.end(), remarks_.rbegin(), remarks_.rend());
  return findings;
}

}  // namespace tocsin::rules
