#include "rules/notify/alert_updater.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"

namespace tocsin::rules {
namespace {

constexpr size_t kMaxPostedAlertBytes = size_t{256} << 10;
constexpr size_t kMaxAcknowledgementBytes = 4096;

absl::Status CheckPostedAlert(const PostedAlert& posted) {
  if (posted.labels.empty()) return InvalidArgument("it has no label");
  if (posted.labels.Has("")) return InvalidArgument("a label has no name");
  const size_t size = posted.labels.packed().size() + posted.annotations.packed().size() +
                      posted.generator_url.size();
  if (size > kMaxPostedAlertBytes) {
    return InvalidArgument("it takes {} bytes; the limit is {}", size, kMaxPostedAlertBytes);
  }
  if (posted.starts_at && posted.ends_at && *posted.ends_at < *posted.starts_at) {
    return InvalidArgument("it ends at {}, before it starts at {}", FormatRfc3339(*posted.ends_at),
                           FormatRfc3339(*posted.starts_at));
  }
  return absl::OkStatus();
}

}  // namespace

void AlertUpdater::Apply(const AlertSource& source, const Alert& alert) {
  const AlertRelabeller& relabel = state_.router().config().relabel;
  if (!relabel || alert.phase != AlertPhase::kFiring) {
    Take(source, alert);
    return;
  }
  Alert relabelled = alert;
  relabelled.labels = relabel(alert.labels).value_or(Labels());
  if (relabelled.labels.empty()) {
    // Whoever was told of it before it was dropped is owed its end, which is no recovery.
    relabelled.phase = AlertPhase::kResolved;
    relabelled.end_reason = EndReason::kRuleChanged;
    relabelled.ends_at = now_;
  }
  Take(source, relabelled);
}

void AlertUpdater::Take(const AlertSource& source, const Alert& alert) {
  if (alert.phase == AlertPhase::kFiring) {
    Fire(source, alert);
    return;
  }
  TrackedAlert* tracked = state_.alerts().FindCurrent(alert.id);
  if (tracked == nullptr || tracked->resolved()) return;
  if (alert.phase == AlertPhase::kResolved) {
    Refresh(*tracked, alert);
    Resolve(*tracked, alert.end_reason, alert.ends_at);
  } else if (tracked->firing()) {
    SetPhase(*tracked, AlertPhase::kSuspended);
    Record(EventFor(*tracked, EventKind::kSuspended));
  }
}

absl::Status AlertUpdater::Post(const PostedAlert& posted, const DispatcherOptions& options) {
  RETURN_IF_ERROR(CheckPostedAlert(posted));
  Alert alert{.id = MakeAlertId("", posted.labels),
              .labels = posted.labels,
              .annotations = posted.annotations,
              .starts_at = posted.starts_at.value_or(now_),
              .ends_at = posted.ends_at.value_or(now_ + state_.router().config().resolve_timeout)};
  const AlertSource source{"", posted.generator_url, {}, std::nullopt};
  if (alert.ends_at <= now_) {
    alert.phase = AlertPhase::kResolved;
    Take(source, alert);
    return absl::OkStatus();
  }
  AlertTable& table = state_.alerts();
  if (state_.posted_count() >= options.max_posted_alerts &&
      table.FindCurrent(alert.id) == nullptr) {
    return ResourceExhausted("the workspace holds {} alerts from outside, the most allowed",
                             state_.posted_count());
  }
  TrackedAlert& tracked = Fire(source, alert);
  const Millis before = tracked.expires_at.value_or(alert.ends_at);
  tracked.expires_at = alert.ends_at;
  if (alert.ends_at < before) table.Wake(tracked);
  // A restart grants the grace period anyway, so the usual short extensions need no write.
  if (alert.ends_at != before && std::max(alert.ends_at, before) > now_ + options.grace) {
    table.MarkChanged(tracked);
  }
  return absl::OkStatus();
}

TrackedAlert& AlertUpdater::Fire(const AlertSource& source, const Alert& alert) {
  TrackedAlert* known = state_.alerts().FindCurrent(alert.id);
  TrackedAlert& tracked = known != nullptr ? *known : state_.alerts().AddEpisode(alert);
  Refresh(tracked, alert);
  if (known == nullptr || tracked.source != source) {
    tracked.source = source;
    state_.Relink(tracked);
    Changed(tracked);
  }
  if (known == nullptr) {
    tracked.received_at = now_;
    state_.EnterFiring(tracked);
    Record(EventFor(tracked, EventKind::kFiring));
    return tracked;
  }
  if (!tracked.firing()) {
    const EventKind kind = tracked.resolved() ? EventKind::kFiring : EventKind::kResumed;
    tracked.settles_at.reset();
    SetPhase(tracked, AlertPhase::kFiring);
    Record(EventFor(tracked, kind));
  }
  if (tracked.alert.labels != alert.labels) Relabel(tracked, alert.labels);
  return tracked;
}

// In memory only: these reach the store with the next real change.
void AlertUpdater::Refresh(TrackedAlert& tracked, const Alert& alert) const {
  if (std::exchange(tracked.stale_until, std::nullopt)) state_.alerts().Wake(tracked);
  tracked.updated_at = now_;
  tracked.alert.value = alert.value;
  tracked.alert.value_is_last_firing = alert.value_is_last_firing;
  if (alert.phase == AlertPhase::kFiring || !alert.annotations.empty()) {
    tracked.alert.annotations = alert.annotations;
  }
}

void AlertUpdater::Relabel(TrackedAlert& tracked, const Labels& labels) {
  const Labels before = tracked.alert.labels;
  // Whoever was getting it notices a change by the level that they were sent.
  StringSet following;
  for (const AlertLink& link : tracked.links) {
    if (link.sent && !link.assignments.empty()) following.insert(link.destination_id);
  }
  state_.LeaveFiring(tracked);
  tracked.alert.labels = labels;
  state_.EnterFiring(tracked);
  state_.Relink(tracked);
  Changed(tracked);

  const Level level = LevelOf(labels);
  if (level == LevelOf(before)) return;
  for (AlertLink& link : tracked.links) link.urgent |= !following.contains(link.destination_id);
  if (tracked.acknowledgement && level > tracked.acknowledgement->level) {
    tracked.acknowledgement.reset();
    tracked.announced_at = now_;
    Record(EventFor(tracked, EventKind::kUnacknowledged, "its level rose"));
  }
  Record(EventFor(tracked, EventKind::kLevelChanged, before.Get("severity")));
}

void AlertUpdater::SetPhase(TrackedAlert& tracked, AlertPhase phase) {
  if (tracked.firing()) state_.LeaveFiring(tracked);
  tracked.alert.phase = phase;
  if (tracked.firing()) state_.EnterFiring(tracked);
  Changed(tracked);
}

void AlertUpdater::Resolve(TrackedAlert& tracked, EndReason reason, Millis ends_at) {
  SetPhase(tracked, AlertPhase::kResolved);
  tracked.alert.end_reason = reason;
  tracked.alert.ends_at = ends_at;
  Record(EventFor(tracked, EventKind::kResolved, Name(reason)));
  if (tracked.flap_damping == 0 || reason == EndReason::kRuleRemoved) {
    FinalizeEnd(tracked);
    return;
  }
  tracked.settles_at = now_ + tracked.flap_damping;
  RecordWithheld(tracked, HoldReason::kDamped, nullptr);
}

void AlertUpdater::FinalizeEnd(TrackedAlert& tracked) {
  tracked.settles_at.reset();
  const auto explained = [](const AlertLink& link) { return link.sent || link.withheld != 0; };
  if (!tracked.links.empty() && std::ranges::none_of(tracked.links, explained)) {
    RecordWithheld(tracked, HoldReason::kEndedFirst, nullptr);
  }
  state_.alerts().DropLinks(tracked, [&](const AlertLink& link) {
    if (!link.sent) return true;
    const Destination* destination = state_.router().Find(link.destination_id);
    if (destination == nullptr || destination->send_resolved) return false;
    RecordWithheld(tracked, HoldReason::kRecoveryOff, &link);
    return true;
  });
  // Refusals of the firing notice must not delay the notice of its end.
  for (AlertLink& link : tracked.links) link.refusal.reset();
  Changed(tracked);
}

absl::Status AlertUpdater::Acknowledge(AlertId id, std::string_view by, std::string_view comment) {
  if (by.size() + comment.size() > kMaxAcknowledgementBytes) {
    return InvalidArgument("the name and comment take {} bytes; the limit is {}",
                           by.size() + comment.size(), kMaxAcknowledgementBytes);
  }
  ASSIGN_OR_RETURN(TrackedAlert* const tracked, FindUnresolved(id));
  std::optional<Acknowledgement>& stored = tracked->acknowledgement;
  const EventKind kind = stored ? EventKind::kNoteChanged : EventKind::kAcknowledged;
  if (stored) {
    if (comment.empty() || comment == stored->comment) return absl::OkStatus();
    stored->comment = comment;
  } else {
    stored = Acknowledgement{std::string(by), std::string(comment), now_,
                             LevelOf(tracked->alert.labels)};
  }
  Changed(*tracked);
  HistoryEvent event = EventFor(*tracked, kind, comment);
  event.contact = by;
  Record(event);
  return absl::OkStatus();
}

absl::Status AlertUpdater::Unacknowledge(AlertId id, std::string_view by) {
  ASSIGN_OR_RETURN(TrackedAlert* const tracked, FindUnresolved(id));
  if (!tracked->acknowledgement) return absl::OkStatus();
  tracked->acknowledgement.reset();
  Changed(*tracked);
  HistoryEvent event = EventFor(*tracked, EventKind::kUnacknowledged);
  event.contact = TruncateUtf8(by, kMaxAcknowledgementBytes);
  Record(event);
  return absl::OkStatus();
}

HistoryEvent AlertUpdater::EventFor(const TrackedAlert& tracked, EventKind kind,
                                    std::string_view detail) const {
  return {.time = now_,
          .workspace = state_.workspace(),
          .kind = kind,
          .alerts = {tracked.ref()},
          .detail = std::string(detail)};
}

void AlertUpdater::RecordWithheld(const TrackedAlert& tracked, HoldReason reason,
                                  const AlertLink* link) {
  HistoryEvent event = EventFor(tracked, EventKind::kWithheld);
  event.reason = reason;
  event.until = tracked.settles_at;
  if (link != nullptr) {
    event.contact = link->group_state->contact;
    event.channel = link->group_state->channel;
  }
  Record(event);
}

void AlertUpdater::Changed(TrackedAlert& tracked) {
  state_.alerts().MarkChanged(tracked);
  state_.alerts().Wake(tracked);
}

absl::StatusOr<TrackedAlert*> AlertUpdater::FindUnresolved(AlertId id) {
  TrackedAlert* tracked = state_.alerts().FindCurrent(id);
  if (tracked == nullptr || tracked->resolved()) {
    return NotFound("no alert with the id {} is firing", FormatAlertId(id));
  }
  return tracked;
}

}  // namespace tocsin::rules
