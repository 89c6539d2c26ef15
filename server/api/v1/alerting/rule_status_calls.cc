// AlertService's list of rules.
#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "base/status.h"
#include "base/time_text.h"
#include "query/parser.h"
#include "rules/alerting.h"
#include "rules/check/observer.h"
#include "rules/definitions/definitions.h"
#include "rules/notify/config.h"
#include "server/api/alerting_api.h"
#include "server/api/read_api.h"
#include "server/api/v1/alerting/fields.h"
#include "server/api/v1/alerting/proto_yaml.h"
#include "server/api/v1/pager.h"
#include "tocsin/v1/alert_service.pb.h"

namespace tocsin::server {
namespace {

bool IsWantedRule(std::string_view wanted, const rules::Rule& rule) {
  return wanted.empty() || wanted == rule.id || wanted == rule.name;
}

const char* TypeName(const rules::Rule& rule) {
  if (rule.anomaly) return "anomaly";
  if (rule.kind == rules::RuleKind::kRecording) return "recording";
  return rule.kind == rules::RuleKind::kPromql ? "promql" : "threshold";
}

const char* RuleState(const rules::RuleSnapshot& snapshot) {
  const std::vector<rules::AlertState>& alerts = snapshot.alerts;
  if (snapshot.rule->disabled) return "disabled";
  if (!snapshot.status.error.empty()) return "failing";
  if (snapshot.status.outside_window) return "outside_window";
  const size_t learning = snapshot.status.learning;
  if (alerts.empty() && learning > 0 && learning == snapshot.status.series) return "learning";
  if (alerts.empty()) return snapshot.status.last_check ? "ok" : "unchecked";
  return std::ranges::all_of(alerts, &rules::AlertState::pending) ? "pending" : "firing";
}

void ShowThresholds(const rules::Rule& rule, v1::RuleStatus& status) {
  for (const rules::Trigger& trigger : rule.triggers) {
    for (const rules::Condition& condition : trigger.conditions) {
      if (!condition.op || condition.threshold_column) continue;
      v1::RuleStatus::Threshold& out = *status.add_thresholds();
      if (rule.kind == rules::RuleKind::kThreshold) out.set_level(std::string(Name(trigger.level)));
      out.set_measure(static_cast<int32_t>(condition.measure));
      out.set_op(std::string(query::Symbol(*condition.op)));
      out.set_value(condition.threshold);
    }
  }
}

v1::RuleStatus ShowRuleStatus(const rules::GroupSnapshot& owner, size_t index) {
  const rules::RuleGroup& group = *owner.group;
  const rules::RuleSnapshot& snapshot = owner.rules[index];
  const rules::Rule& rule = *snapshot.rule;
  v1::RuleStatus out;
  out.set_id(rule.id);
  out.set_name(rule.name);
  out.set_group(group.name);
  out.set_index(static_cast<int32_t>(rule.item));
  out.set_template_(group.from_template);
  if (group.origin == rules::RuleOrigin::kObject) {
    out.set_file(std::string(group.source.file()));
  } else if (group.origin == rules::RuleOrigin::kFile) {
    out.set_file(rules::LocationOf(group.from_template.empty() ? rule.source : group.source));
  }
  out.set_type(TypeName(rule));
  out.set_query(rule.QueryFor(snapshot.status.metric_kind));
  for (const rules::Measure& measure : rule.measures)
    out.add_measures(query::Format(*measure.ExprFor(snapshot.status.metric_kind)));
  ShowThresholds(rule, out);
  out.set_interval_ms(group.interval.value_or(0));
  out.mutable_notify()->Assign(rule.notify.begin(), rule.notify.end());

  out.set_state(RuleState(snapshot));
  out.set_error(snapshot.status.error);
  if (snapshot.status.last_check) out.set_last_check_ms(*snapshot.status.last_check);
  out.set_series(static_cast<int32_t>(snapshot.status.series));
  out.set_learning(static_cast<int32_t>(snapshot.status.learning));
  const auto pending = std::ranges::count_if(snapshot.alerts, &rules::AlertState::pending);
  out.set_pending(static_cast<int32_t>(pending));
  out.set_firing(static_cast<int32_t>(std::ssize(snapshot.alerts) - pending));
  return out;
}

absl::Status ShowRuleAlone(const rules::Rule& rule, v1::Rule& out) {
  ASSIGN_OR_RETURN(const YamlValue written, YamlValue::From(rule.source));
  MessageFromYaml(written, out);
  auto& labels = *out.mutable_labels();
  for (const auto& [name, value] : rule.labels) {
    if (labels.contains(name) || out.tags().contains(name)) continue;
    (value.is_plain() ? *out.mutable_tags() : labels)[name] = value.text();
  }
  if (rule.kind == rules::RuleKind::kThreshold && out.levels().empty()) {
    labels["severity"] = std::string(Name(rule.triggers.front().level));
  }
  if (!rule.alerting()) return absl::OkStatus();
  out.mutable_notify()->Assign(rule.notify.begin(), rule.notify.end());
  if (rule.mute_period) out.set_mute_period(FormatDuration(*rule.mute_period));
  CopyWindows(rule.effective, *out.mutable_effective());
  CopyWindows(rule.not_effective, *out.mutable_not_effective());
  return absl::OkStatus();
}

absl::StatusOr<v1::ListRulesResponse> ListRules(const AlertingContext& context, const Call& call,
                                                const v1::ListRulesRequest& request) {
  ASSIGN_OR_RETURN(Pager pager, Pager::Open(call, request, {}, kDefaultListSize));
  const std::vector<rules::GroupSnapshot> groups = context.alerting.Groups(call.workspace);
  std::map<std::string_view, std::pair<const rules::GroupSnapshot*, size_t>> by_id;
  for (const rules::GroupSnapshot& group : groups) {
    if (!request.group().empty() && request.group() != group.group->name) continue;
    for (size_t i = 0; i < group.rules.size(); ++i) {
      const rules::Rule& rule = *group.rules[i].rule;
      if (!IsWantedRule(request.rule(), rule) || rule.id < pager.first_key()) continue;
      by_id[rule.id] = {&group, i};
    }
  }
  v1::ListRulesResponse response;
  for (const auto& [id, place] : by_id) {
    v1::RuleStatus shown = ShowRuleStatus(*place.first, place.second);
    if (request.with_definitions()) {
      const rules::Rule& rule = *place.first->rules[place.second].rule;
      RETURN_IF_ERROR(ShowRuleAlone(rule, *shown.mutable_definition()));
    }
    if (!pager.Add(id, std::move(shown), *response.mutable_rules())) break;
  }
  response.set_next_page_token(pager.next_token());
  return response;
}

// No check has told it yet. If the metric cannot be read, the chart's own query will say why.
rules::MetricKind CurrentMetricKind(const rules::AlertingEnvironment& environment, const Call& call,
                                    const rules::Rule& rule) {
  const rules::RuleQuerier querier(environment.engine, environment.source, nullptr);
  const query::Request request = {.workspace = call.workspace,
                                  .timing = query::Timing::Instant(environment.clock.Now()),
                                  .read = ReadOptionsOf(call)};
  rules::MetricKind kind = rules::MetricKind::kFloats;
  for (const rules::Measure& measure : rule.measures) {
    if (!measure.native) continue;
    kind = std::max(kind, querier.KindOf(*measure.native, request).value_or(kind));
  }
  return kind;
}

absl::StatusOr<v1::ListRulesResponse> PreviewRules(const AlertingContext& context, const Call& call,
                                                   const v1::RuleGroup& request) {
  ASSIGN_OR_RETURN(rules::RuleGroup group,
                   context.definitions.Rehearse(call.workspace, rules::DefinitionKind::kRuleGroup,
                                                MessageToYaml(request)));
  rules::GroupSnapshot snapshot;
  for (const rules::RulePtr& rule : group.rules) {
    rules::RuleSnapshot& previewed = snapshot.rules.emplace_back();
    previewed.rule = rule;
    previewed.status.metric_kind = CurrentMetricKind(context.alerting.environment(), call, *rule);
  }
  snapshot.group = std::make_shared<const rules::RuleGroup>(std::move(group));
  v1::ListRulesResponse response;
  for (size_t i = 0; i < snapshot.rules.size(); ++i) {
    *response.add_rules() = ShowRuleStatus(snapshot, i);
  }
  return response;
}

}  // namespace

void AddRuleStatusCalls(const AlertingContext& context, RpcRegistry& rpcs) {
  rpcs.Add("tocsin.v1.AlertService/ListRules", context, ListRules);
  rpcs.Add("tocsin.v1.AlertService/PreviewRules", context, PreviewRules);
}

}  // namespace tocsin::server
