// The calls of AlertService that list and acknowledge alerts.
#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/word_search.h"
#include "base/yaml_value.h"
#include "rules/alerting.h"
#include "rules/audit.h"
#include "rules/check/alert_text.h"
#include "server/api/alerting_api.h"
#include "server/api/v1/alerting/fields.h"
#include "server/api/v1/pager.h"
#include "server/api/v1/result_parts.h"
#include "tocsin/v1/alert_service.pb.h"

namespace tocsin::server {
namespace {

void ShowHold(const rules::Hold& hold, v1::Recipient& recipient) {
  if (!hold) return;
  v1::Hold& out = *recipient.mutable_hold();
  out.set_reason(std::string(Name(hold.reason)));
  out.set_detail(hold.detail);
  if (hold.until) out.set_until_ms(*hold.until);
}

void ShowRecipients(const rules::GroupStatus& group, v1::Alert& alert) {
  if (group.recipients.empty()) {
    v1::Recipient& nobody = *alert.add_recipients();
    nobody.set_via(group.receiver);
    ShowHold(group.hold, nobody);
  }
  for (const rules::RecipientStatus& recipient : group.recipients) {
    v1::Recipient& out = *alert.add_recipients();
    out.set_via(group.receiver);
    out.set_contact(recipient.contact);
    out.set_channel(recipient.channel);
    if (recipient.told_at) out.set_told_at_ms(*recipient.told_at);
    ShowHold(recipient.hold ? recipient.hold : group.hold, out);
  }
}

std::string_view StateOf(const rules::AlertStatus& status) {
  return status.alert.phase == rules::AlertPhase::kSuspended ? "suspended" : "firing";
}

// The labels of the incident's cause, if that inhibits this alert for all its recipients.
const std::string* CauseToldInstead(const rules::AlertStatus& status) {
  const std::string* cause = nullptr;
  for (const rules::GroupStatus& group : status.groups) {
    for (const rules::RecipientStatus& recipient : group.recipients) {
      if (recipient.hold.reason != rules::HoldReason::kInhibited) return nullptr;
      cause = &recipient.hold.detail;
    }
  }
  return cause;
}

std::string_view StandingOf(const rules::AlertStatus& status) {
  if (status.alert.phase == rules::AlertPhase::kSuspended) return "suspended";
  if (!status.silenced_by.empty()) return "silenced";
  if (!status.inhibited_by.empty() || CauseToldInstead(status) != nullptr) return "inhibited";
  return status.acknowledgement ? "acknowledged" : "open";
}

// `alert` is an Alert or an AlertState.
template <typename AnyAlert>
v1::Alert ShowAlertHead(const AnyAlert& alert, const std::string& rule, std::string_view state) {
  v1::Alert out;
  out.set_id(rules::FormatAlertId(alert.id));
  out.set_rule(rule);
  out.set_state(std::string(state));
  out.set_level(std::string(Name(rules::LevelOf(alert.labels))));
  CopyLabels(alert.labels, *out.mutable_labels());
  CopyLabels(alert.annotations, *out.mutable_annotations());
  if (alert.value) out.set_value(*alert.value);
  return out;
}

v1::Alert ShowFiring(const rules::AlertStatus& status) {
  v1::Alert out = ShowAlertHead(status.alert, status.rule, StateOf(status));
  out.set_standing(std::string(StandingOf(status)));
  out.set_starts_at_ms(status.alert.starts_at);
  out.set_generator_url(status.generator_url);
  if (status.acknowledgement) {
    out.mutable_acknowledgement()->set_by(status.acknowledgement->by);
    out.mutable_acknowledgement()->set_comment(status.acknowledgement->comment);
    out.mutable_acknowledgement()->set_time_ms(status.acknowledgement->time);
  }
  out.mutable_silenced_by()->Assign(status.silenced_by.begin(), status.silenced_by.end());
  for (const Labels& labels : status.inhibited_by) out.add_inhibited_by(labels.ToString());
  if (const std::string* cause = CauseToldInstead(status); cause && status.inhibited_by.empty()) {
    out.add_inhibited_by(*cause);
  }
  out.mutable_escalated_to()->Assign(status.escalated_to.begin(), status.escalated_to.end());
  out.set_reaches_no_one(status.reaches_no_one);
  for (const rules::GroupStatus& group : status.groups) ShowRecipients(group, out);
  return out;
}

// Only the rule engine knows pending alerts; they are not sent on for notification.
struct PendingAlert {
  rules::RulePtr rule;
  rules::AlertState state;
};

std::vector<PendingAlert> PendingAlerts(const rules::Alerting& alerting, const Call& call) {
  std::vector<PendingAlert> pending;
  for (rules::GroupSnapshot& group : alerting.Groups(call.workspace)) {
    for (rules::RuleSnapshot& rule : group.rules) {
      for (rules::AlertState& alert : rule.alerts) {
        if (alert.pending()) pending.push_back({rule.rule, std::move(alert)});
      }
    }
  }
  return pending;
}

v1::Alert ShowPending(const PendingAlert& alert) {
  v1::Alert out = ShowAlertHead(alert.state, alert.rule->id, "pending");
  out.set_standing("pending");
  out.set_starts_at_ms(alert.state.active_at);
  out.set_waits_for(rules::DescribeWait(*alert.rule, alert.state));
  return out;
}

// A view of an alert, with the meanings of v1::Alert's fields. Either `firing` or `pending` is set.
struct ListedAlert {
  std::string_view rule;
  std::string_view state;
  std::string_view standing;
  const Labels* labels = nullptr;
  const Labels* annotations = nullptr;
  Millis starts_at = 0;
  const rules::AlertStatus* firing = nullptr;
  const PendingAlert* pending = nullptr;
};

absl::Status CheckAlertFilter(const v1::ListAlertsRequest& request) {
  RETURN_IF_ERROR(CheckChoices("states", request.states(), {"pending", "firing", "suspended"}));
  RETURN_IF_ERROR(CheckChoices("levels", request.levels(), {"critical", "warning", "info"}));
  RETURN_IF_ERROR(
      CheckChoices("standings", request.standings(),
                   {"open", "acknowledged", "silenced", "inhibited", "suspended", "pending"}));
  return CheckSearch(request.search());
}

bool IsAnyOf(const TextList& wanted, std::string_view value) {
  return wanted.empty() || std::ranges::count(wanted, value) != 0;
}

bool IsFoundBy(const ListedAlert& alert, std::string_view search) {
  return search.empty() ||
         HasWords(PairsText(*alert.labels) + PairsText(*alert.annotations), search);
}

// Unique, and ascending from the most urgent alert.
std::string UrgencyKey(rules::AlertId id, const ListedAlert& alert) {
  const int rank = alert.standing == "open" ? 0 : alert.standing == "pending" ? 2 : 1;
  const int levels_below_top =
      static_cast<int>(rules::Level::kCritical) - static_cast<int>(rules::LevelOf(*alert.labels));
  const auto start = static_cast<uint64_t>(std::max<Millis>(alert.starts_at, 0));
  return fmt::format("{}{}{:016x}{:016x}", rank, levels_below_top, ~start, id);
}

absl::StatusOr<v1::ListAlertsResponse> ListAlerts(const AlertingContext& context, const Call& call,
                                                  const v1::ListAlertsRequest& request) {
  constexpr size_t kMostNamesCounted = 100;
  RETURN_IF_ERROR(CheckAlertFilter(request));
  ASSIGN_OR_RETURN(const std::vector<Matcher> matchers, ReadMatcherField(request.matchers()));
  ASSIGN_OR_RETURN(Pager pager, Pager::Open(call, request, {}, kDefaultListSize));

  // In this order, an alert that starts to fire meanwhile is seen twice, and not missed.
  const std::vector<PendingAlert> pending = PendingAlerts(context.alerting, call);
  std::vector<rules::AlertStatus> firing;
  context.alerting.notify().Read(call.workspace,
                                 [&](const rules::Dispatcher& dispatcher, Millis now) {
                                   firing = dispatcher.Alerts(now, matchers);
                                 });
  std::map<rules::AlertId, ListedAlert> all;
  for (const PendingAlert& each : pending) {
    const rules::AlertState& alert = each.state;
    all[alert.id] = {each.rule->id,      "pending",       "pending", &alert.labels,
                     &alert.annotations, alert.active_at, nullptr,   &each};
  }
  for (const rules::AlertStatus& each : firing) {
    const rules::Alert& alert = each.alert;
    all[alert.id] = {each.rule,     StateOf(each),      StandingOf(each),
                     &alert.labels, &alert.annotations, alert.starts_at,
                     &each};
  }

  v1::ListAlertsResponse response;
  std::map<std::string, int32_t> by_name;
  std::map<std::string, ListedAlert> listed;
  for (const auto& [id, alert] : all) {
    if (!IsAnyOf(request.states(), alert.state) || !MatchesAll(matchers, *alert.labels) ||
        !IsFoundBy(alert, request.search())) {
      continue;
    }
    const std::string level(Name(rules::LevelOf(*alert.labels)));
    const std::string name(alert.labels->Get("alertname"));
    const bool of_level = IsAnyOf(request.levels(), level);
    const bool of_standing = IsAnyOf(request.standings(), alert.standing);
    const bool of_rule =
        request.rule().empty() || request.rule() == alert.rule || request.rule() == name;
    // Each count ignores the request's own choice in that respect.
    if (of_standing && of_rule) ++(*response.mutable_by_level())[level];
    if (of_level && of_rule) ++(*response.mutable_by_standing())[std::string(alert.standing)];
    if (of_level && of_standing) ++by_name[name];
    if (of_level && of_standing && of_rule)
      listed[request.by_urgency() ? UrgencyKey(id, alert) : rules::FormatAlertId(id)] = alert;
  }
  std::vector<std::pair<std::string, int32_t>> names(by_name.begin(), by_name.end());
  std::ranges::stable_sort(names, std::greater(), [](const auto& name) { return name.second; });
  names.resize(std::min(names.size(), kMostNamesCounted));
  response.mutable_by_name()->insert(names.begin(), names.end());

  response.set_total(static_cast<int32_t>(listed.size()));
  for (auto entry = listed.lower_bound(pager.first_key()); entry != listed.end(); ++entry) {
    const ListedAlert& alert = entry->second;
    v1::Alert shown =
        alert.firing != nullptr ? ShowFiring(*alert.firing) : ShowPending(*alert.pending);
    if (!pager.Add(entry->first, std::move(shown), *response.mutable_alerts())) break;
  }
  response.set_next_page_token(pager.next_token());
  return response;
}

template <typename Request>
absl::StatusOr<v1::Alert> GetAlert(const AlertingContext& context, const Call& call,
                                   const Request& request) {
  ASSIGN_OR_RETURN(const rules::AlertId id, ReadAlertId(request.id()));
  std::optional<rules::AlertStatus> status;
  context.alerting.notify().Read(call.workspace,
                                 [&](const rules::Dispatcher& dispatcher, Millis now) {
                                   status = dispatcher.Status(now, id);
                                 });
  if (status) return ShowFiring(*status);
  for (const PendingAlert& alert : PendingAlerts(context.alerting, call)) {
    if (alert.state.id == id) return ShowPending(alert);
  }
  return NotFound("there is no unresolved alert {}; history has those that ended", request.id());
}

template <bool kAcknowledge>
absl::StatusOr<v1::Alert> SetAcknowledged(const AlertingContext& context, const Call& call,
                                          const v1::AcknowledgeRequest& request) {
  ASSIGN_OR_RETURN(const rules::AlertId id, ReadAlertId(request.id()));
  const std::string by = call.caller->NameOr(request.by());
  YamlValue body = YamlValue::Map();
  body.Set("by", YamlValue::Scalar(by));
  if (!request.comment().empty()) body.Set("comment", YamlValue::Scalar(request.comment()));
  RETURN_IF_ERROR(context.alerting.notify().Change(
      call.workspace, [&](rules::Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) {
        const std::optional<rules::AlertStatus> before = dispatcher.Status(now, id);
        const bool was_acknowledged = before && before->acknowledgement;
        RETURN_IF_ERROR(kAcknowledge ? dispatcher.Acknowledge(now, id, by, request.comment(), batch)
                                     : dispatcher.Unacknowledge(now, id, by, batch));
        const char* const action = !kAcknowledge      ? "unacknowledge"
                                   : was_acknowledged ? "update"
                                                      : "acknowledge";
        rules::RecordChange(call.workspace,
                            {.time = now,
                             .who = call.caller->name,
                             .action = action,
                             .kind = "alert",
                             .name = request.id(),
                             .body = body.ToYaml(),
                             .subject = before ? before->alert.labels.ToString() : ""},
                            batch);
        return absl::OkStatus();
      }));
  return GetAlert(context, call, request);
}

}  // namespace

void AddAlertCalls(const AlertingContext& context, RpcRegistry& rpcs) {
  rpcs.Add("tocsin.v1.AlertService/ListAlerts", context, ListAlerts);
  rpcs.Add("tocsin.v1.AlertService/GetAlert", context, GetAlert<v1::GetAlertRequest>);
  rpcs.Add("tocsin.v1.AlertService/Acknowledge", context, SetAcknowledged<true>);
  rpcs.Add("tocsin.v1.AlertService/Unacknowledge", context, SetAcknowledged<false>);
}

}  // namespace tocsin::server
