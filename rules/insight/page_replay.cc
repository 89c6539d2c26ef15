#include "rules/insight/page_replay.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "base/status.h"
#include "rules/insight/history_scan.h"
#include "rules/notify/notify_service.h"

namespace tocsin::rules {
namespace {

// Alerts from outside are replayed as those of a rule without a name, so that none expires.
constexpr std::string_view kOutsideRule = "/";

absl::StatusOr<Silence> SilenceOfOneAlert(const Labels& labels, Millis start, Millis end) {
  Silence silence{.starts_at = start, .ends_at = end};
  for (const auto [name, value] : labels) {
    if (silence.matchers.size() == Silence::kMaxMatchers) break;
    ASSIGN_OR_RETURN(Matcher matcher,
                     Matcher::Create(std::string(name), MatchOp::kEqual, std::string(value)));
    silence.matchers.push_back(std::move(matcher));
  }
  return silence;
}

Alert ReplayedAlert(const HistoryEvent& event, const AlertRef& ref) {
  Alert alert{.id = ref.id, .labels = ref.labels, .starts_at = event.time, .value = ref.value};
  if (event.kind == EventKind::kSuspended) alert.phase = AlertPhase::kSuspended;
  if (event.kind == EventKind::kResolved) {
    alert.phase = AlertPhase::kResolved;
    alert.ends_at = event.time;
  }
  return alert;
}

// An acknowledgement goes by labels, so that it still counts if its rule moves to another group.
class EventPlayer {
 public:
  explicit EventPlayer(std::span<const RuleGroup> groups) {
    for (const RuleGroup& group : groups) {
      for (const RulePtr& rule : group.rules) {
        sources_[rule->id] = {rule->id, "", rule->notify, rule->mute_period};
      }
    }
    sources_[""] = {.rule = std::string(kOutsideRule)};
  }

  void Play(const HistoryEvent& event, Dispatcher& dispatcher, KeyValueBatch& batch) {
    for (const AlertRef& alert : event.alerts) {
      std::set<AlertId>& ids = ids_[alert.labels.Without("severity")];
      if (ChangesAlertState(event)) {
        ids.insert(alert.id);
        dispatcher.Apply(event.time, Check{sources_[alert.rule], {ReplayedAlert(event, alert)}},
                         batch);
        continue;
      }
      for (const AlertId id : ids) {
        // It fails if the alert does not fire at that time under these rules.
        (event.kind == EventKind::kAcknowledged
             ? dispatcher.Acknowledge(event.time, id, event.contact, "", batch)
             : dispatcher.Unacknowledge(event.time, id, event.contact, batch))
            .IgnoreError();
      }
    }
  }

 private:
  std::map<std::string, AlertSource> sources_;  // by rule
  std::map<Labels, std::set<AlertId>> ids_;
};

absl::Status PutPastSilences(NotifyService& service, const std::string& workspace,
                             const std::vector<Silence>& silences) {
  return service.Change(workspace, [&](Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) {
    absl::Status status;
    for (Silence silence : silences) {
      if (silence.ends_at <= std::max(now, silence.starts_at)) continue;
      silence.id.clear();
      status.Update(dispatcher.PutSilence(now, std::move(silence), batch).status());
    }
    return status;
  });
}

}  // namespace

bool ChangesAlertState(const HistoryEvent& event) {
  return event.kind >= EventKind::kFiring && event.kind <= EventKind::kResolved;
}

absl::StatusOr<RecordedPast> ReadRecordedPast(Alerting& live, const ReportRequest& request,
                                              size_t max_events) {
  RecordedPast past;
  live.notify().Read(request.workspace, [&](const Dispatcher& dispatcher, Millis /*now*/) {
    past.silences = dispatcher.Silences();
  });
  std::set<std::string> known;
  for (const Silence& silence : past.silences) known.insert(silence.id);
  std::map<AlertId, Millis> fired_at;
  const auto add = [&](const HistoryEvent& event) {
    for (const AlertRef& alert : event.alerts) {
      if (event.kind == EventKind::kFiring) fired_at[alert.id] = event.time;
      if (event.kind != EventKind::kWithheld) {
        // One that no one took back ended with a rise of level, which the replay finds by itself.
        if (event.kind == EventKind::kUnacknowledged && event.contact.empty()) continue;
        if (!ChangesAlertState(event) || alert.rule.empty()) {
          past.events.push_back({.time = event.time,
                                 .kind = event.kind,
                                 .alerts = {alert},
                                 .contact = event.contact});
        }
      } else if (event.reason == HoldReason::kSilenced && !known.contains(event.detail)) {
        const Millis start = fired_at.try_emplace(alert.id, request.start).first->second;
        auto silence = SilenceOfOneAlert(alert.labels, start, event.until.value_or(event.time));
        if (silence.ok()) past.silences.push_back(*std::move(silence));
        past.has_forgotten_silences = true;
      }
    }
    return past.events.size() + past.silences.size() <= max_events;
  };
  using enum EventKind;
  RETURN_IF_ERROR(ScanHistory(
      live.notify().history(),
      {.workspace = request.workspace,
       .start = request.start,
       .end = request.end,
       .kinds = {kFiring, kLevelChanged, kResolved, kAcknowledged, kUnacknowledged, kWithheld},
       .newest_first = false},
      kAllPages, add));
  if (past.events.size() + past.silences.size() <= max_events) return past;
  return ResourceExhausted("the history of that time has over {} events; choose a shorter time",
                           max_events);
}

absl::StatusOr<v1::GetReportResponse> ReplayPages(const ReportRequest& request, NotifyConfig config,
                                                  std::span<const RuleGroup> groups,
                                                  std::vector<HistoryEvent> events,
                                                  const RecordedPast& past,
                                                  const ReplayLimits& limits) {
  constexpr int kTurnsPerCount = 64;
  events.insert(events.end(), past.events.begin(), past.events.end());
  std::ranges::stable_sort(events, {}, &HistoryEvent::time);
  config.forward.clear();
  config.relabel = nullptr;  // the events' labels have been through it
  config.history_retention = request.end - request.start + kDay;
  PageCounter counter(request, config);
  ManualClock clock(request.start);
  const std::unique_ptr<KeyValueStore> scratch = NewMemoryKeyValueStore();
  ASSIGN_OR_RETURN(const std::unique_ptr<NotifyService> service,
                   NotifyService::Open(*scratch, clock, WithIncidents(std::move(config), groups),
                                       {.grace = 0, .max_silences = past.silences.size()}));
  RETURN_IF_ERROR(PutPastSilences(*service, request.workspace, past.silences));
  const auto count_before = [&](Millis time) {
    return DrainHistory(service->history(), request.workspace, request.start, time,
                        [&](const HistoryEvent& event) { counter.Add(event); });
  };

  EventPlayer player(groups);
  auto next = events.begin();
  const Millis after_end = request.end + 1;
  for (int turn = 1; clock.Now() < after_end; ++turn) {
    RETURN_IF_ERROR(limits.Check());
    const Millis now = clock.Now();
    RETURN_IF_ERROR(service->Change(
        request.workspace, [&](Dispatcher& dispatcher, Millis /*now*/, KeyValueBatch& batch) {
          for (; next != events.end() && next->time <= now; ++next) {
            player.Play(*next, dispatcher, batch);
          }
          return absl::OkStatus();
        }));
    service->outbox().DeliverDue(
        now, [](const Destination& /*to*/, const Notice& /*notice*/) { return SendResult(); });
    if (turn % kTurnsPerCount == 0) RETURN_IF_ERROR(count_before(now));
    clock.Set(std::max(now + 1, std::min({service->NextDue().value_or(after_end),
                                          service->outbox().NextDue(now).value_or(after_end),
                                          next == events.end() ? after_end : next->time})));
  }
  RETURN_IF_ERROR(count_before(after_end));
  return std::move(counter).Finish();
}

}  // namespace tocsin::rules
