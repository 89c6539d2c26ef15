#include "server/api/actions/act.h"

#include <set>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "base/yaml_value.h"
#include "rules/audit.h"
#include "rules/notify/actions/action_sender.h"
#include "rules/notify/config.h"
#include "rules/notify/senders/encoding.h"
#include "server/api/silence_audit.h"

namespace tocsin::server {
namespace {

// Each alert gets a silence of its own, and a workspace holds only so many.
constexpr size_t kMaxSilencedAtOnce = 200;

AlertOutcome OutcomeOf(const rules::AlertHandling& handling, Millis now) {
  if (handling.alert == nullptr) return {.words = "Has ended"};
  AlertOutcome outcome = {handling.alert->labels, handling.alert->annotations, !handling.has_risen,
                          handling.acknowledgement != nullptr};
  const auto by = [](const std::string& name) { return name.empty() ? "" : " by " + name; };
  std::vector<std::string> parts;
  if (handling.has_risen) {
    parts.push_back(fmt::format("Has risen to {}, which needs the newer notice",
                                Name(rules::LevelOf(outcome.labels))));
  }
  if (outcome.acknowledged) parts.push_back("Acknowledged" + by(handling.acknowledgement->by));
  if (const rules::Silence* silence = handling.silence; silence != nullptr) {
    const Millis left = silence->NextChange(now).value_or(now) - now;
    parts.push_back(fmt::format("Silenced for {}{}",
                                FormatDuration((left + kMinute - 1) / kMinute * kMinute),
                                by(silence->created_by)));
  }
  outcome.words = parts.empty() ? "Not acknowledged" : Join(parts, ". ");
  return outcome;
}

// Lives for one change of a workspace.
struct NoticeActor {
  absl::Status Acknowledge(const rules::Alert& alert) const {
    RETURN_IF_ERROR(dispatcher.Acknowledge(now, alert.id, by, "", batch));
    YamlValue body = YamlValue::Map();
    body.Set("by", YamlValue::Scalar(by));
    rules::RecordChange(workspace,
                        {.time = now,
                         .who = who,
                         .action = "acknowledge",
                         .kind = "alert",
                         .name = rules::FormatAlertId(alert.id),
                         .body = body.ToYaml(),
                         .subject = alert.labels.ToString()},
                        batch);
    return absl::OkStatus();
  }

  // By all of its labels. `severity` is one of them, so a higher level is still told.
  absl::Status Silence(const rules::Alert& alert, Millis duration) const {
    rules::Silence wanted = {
        .ends_at = now + duration, .created_by = by, .comment = "Silenced from a notice"};
    for (const auto [name, value] : alert.labels) {
      wanted.matchers.push_back(Matcher::Equal(name, value));
    }
    // Those would also match an alert that has further labels.
    std::set<std::string> further;
    for (const rules::AlertStatus& other : dispatcher.Alerts(now, wanted.matchers)) {
      for (const auto [name, value] : other.alert.labels) {
        if (!alert.labels.Has(name)) further.emplace(name);
      }
    }
    for (const std::string& name : further) wanted.matchers.push_back(Matcher::Equal(name, ""));
    ASSIGN_OR_RETURN(const rules::Silence made,
                     dispatcher.PutSilence(now, std::move(wanted), batch));
    RecordSilenceChange({.name = who}, "create", nullptr, made, now, batch);
    const std::string rule = dispatcher.Status(now, alert.id)->rule;
    history.Append({.time = now,
                    .workspace = workspace,
                    .kind = rules::EventKind::kSilenced,
                    .alerts = {{alert.id, rule, alert.labels, alert.value, alert.phase}},
                    .detail = made.id,
                    .until = made.ends_at,
                    .contact = by},
                   batch);
    return absl::OkStatus();
  }

  absl::Status Apply(const NoticeAction& action, const rules::AlertHandling& handling) const {
    if (handling.alert == nullptr || handling.has_risen) return absl::OkStatus();
    if (!action.silence_for) {
      return handling.acknowledgement != nullptr ? absl::OkStatus() : Acknowledge(*handling.alert);
    }
    // A second tap finds the silence of the first.
    const bool covered = handling.silence != nullptr &&
                         handling.silence->NextChange(now) > now + *action.silence_for * 59 / 60;
    return covered ? absl::OkStatus() : Silence(*handling.alert, *action.silence_for);
  }

  rules::Dispatcher& dispatcher;
  rules::History& history;
  KeyValueBatch& batch;
  Millis now;
  std::string workspace;
  std::string by;
  std::string who;  // in the record of changes
};

}  // namespace

absl::StatusOr<NoticeAction> ParseNoticeAction(std::string_view verb, std::string_view duration) {
  if (verb == "acknowledge" && duration.empty()) return NoticeAction();
  if (verb != "silence") return InvalidArgument("one can acknowledge, or silence for a time");
  const Millis length = duration.empty() ? kHour : ParseDuration(duration).value_or(0);
  if (length < kMinute || length > kDay) {
    return InvalidArgument("a silence from a notice lasts from 1m to 24h, such as 30m or 4h");
  }
  return NoticeAction{length};
}

absl::StatusOr<std::shared_ptr<const rules::Destination>> RecipientOf(
    const rules::NotifyService& notify, const rules::SentNotice& sent) {
  const std::shared_ptr<const rules::NotifyConfig> config = notify.config();
  const rules::Destination* found = FindDestination(*config, sent.workspace, sent.destination_id);
  if (found == nullptr || found->address != sent.address || found->actions != sent.kind) {
    return NotFound("its recipient has been changed, disabled or removed");
  }
  return std::shared_ptr<const rules::Destination>(config, found);
}

std::vector<AlertOutcome> OutcomesOf(const rules::NotifyService& notify,
                                     const rules::SentNotice& sent) {
  std::vector<AlertOutcome> outcomes;
  outcomes.reserve(sent.alerts.size());
  notify.Read(sent.workspace, [&](const rules::Dispatcher& dispatcher, Millis now) {
    for (const rules::ShownAlert& shown : sent.alerts) {
      outcomes.push_back(OutcomeOf(dispatcher.HandlingOf(now, shown), now));
    }
  });
  return outcomes;
}

absl::StatusOr<std::vector<AlertOutcome>> ActOn(rules::NotifyService& notify,
                                                const rules::SentNotice& sent,
                                                const NoticeAction& action, const Actor& actor) {
  if (action.silence_for && sent.alerts.size() > kMaxSilencedAtOnce) {
    return InvalidArgument(
        "the notice has {} alerts, and up to {} can be silenced from one; acknowledge them, or "
        "make one silence in the console",
        sent.alerts.size(), kMaxSilencedAtOnce);
  }
  const std::string by = fmt::format("{} ({})", actor.name, actor.means);
  const std::string who = actor.account.empty()
                              ? by
                              : fmt::format("{} ({}, {})", actor.name, actor.means, actor.account);
  std::vector<AlertOutcome> outcomes;
  const auto change = [&](rules::Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) {
    const NoticeActor acting = {dispatcher, notify.history(), batch, now, sent.workspace, by, who};
    for (const rules::ShownAlert& shown : sent.alerts) {
      const absl::Status applied = acting.Apply(action, dispatcher.HandlingOf(now, shown));
      const rules::AlertHandling after = dispatcher.HandlingOf(now, shown);
      AlertOutcome& outcome = outcomes.emplace_back(OutcomeOf(after, now));
      outcome.refused = after.has_risen || !applied.ok();
      if (!applied.ok()) outcome.words = fmt::format("Not changed: {}", Message(applied));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(notify.Change(sent.workspace, change));
  return outcomes;
}

std::string AlertTitle(const Labels& labels) {
  std::string title(labels.Get("alertname"));
  for (const auto [name, value] : labels) {
    if (name != "alertname" && name != "severity") title += fmt::format(" {}={}", name, value);
  }
  return rules::OnOneLine(title);
}

}  // namespace tocsin::server
