// InsightService.
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_params.h"
#include "rules/definitions/definition_text.h"
#include "rules/definitions/definitions.h"
#include "rules/insight/backfill.h"
#include "rules/insight/backtest.h"
#include "rules/insight/bands.h"
#include "rules/insight/rule_health.h"
#include "rules/insight/rule_lookup.h"
#include "rules/insight/why.h"
#include "server/api/alerting_api.h"
#include "server/api/read_api.h"
#include "server/api/v1/alerting/fields.h"
#include "server/api/v1/alerting/proto_yaml.h"
#include "server/api/v1/alerting/unsaved_rules.h"
#include "server/api/v1/result_parts.h"
#include "tocsin/v1/insight_service.pb.h"

namespace tocsin::server {
namespace {

constexpr int kMaxRecordedBy = 16;

using FindingList = google::protobuf::RepeatedPtrField<v1::Finding>;

void ShowFindings(const std::vector<rules::Finding>& findings, FindingList& list) {
  for (const rules::Finding& finding : findings) {
    v1::Finding& out = *list.Add();
    out.set_code(finding.code);
    out.set_text(finding.text);
    if (finding.since) out.set_since_ms(*finding.since);
    if (finding.until) out.set_until_ms(*finding.until);
    out.set_contact(finding.contact);
    out.set_channel(finding.channel);
  }
}

absl::StatusOr<v1::WhyResponse> AnswerWhy(const AlertingContext& context, const Call& call,
                                          const v1::WhyRequest& request) {
  rules::WhyRequest question{.workspace = call.workspace,
                             .rule = request.rule(),
                             .contact = request.contact(),
                             .read = ReadOptionsOf(call)};
  if (!request.alert().empty()) {
    ASSIGN_OR_RETURN(question.alert, ReadAlertId(request.alert()));
  }
  if (!request.time().empty()) {
    ASSIGN_OR_RETURN(question.time, TimeField("time", request.time(), context.clock.Now(), 0));
  }
  ASSIGN_OR_RETURN(question.matchers, ReadMatcherField(request.matchers()));
  ASSIGN_OR_RETURN(const rules::Explanation answer, rules::Explain(context.alerting, question));

  v1::WhyResponse response;
  response.set_time_ms(answer.time);
  response.set_summary(answer.summary);
  ShowFindings(answer.findings, *response.mutable_findings());
  for (const rules::AlertExplanation& alert : answer.alerts) {
    v1::WhyResponse::Story& story = *response.add_alerts();
    story.set_id(rules::FormatAlertId(alert.alert));
    story.set_rule(alert.rule);
    CopyLabels(alert.labels, *story.mutable_labels());
    if (alert.value) story.set_value(*alert.value);
    ShowFindings(alert.findings, *story.mutable_findings());
  }
  response.set_alerts_left_out(static_cast<int32_t>(answer.alerts_left_out));
  return response;
}

absl::StatusOr<rules::RuleGroup> SavedRule(const rules::Alerting& alerting, const Call& call,
                                           std::string_view name) {
  ASSIGN_OR_RETURN(const std::vector<rules::FoundRule> found,
                   rules::FindRules(alerting, call.workspace, name));
  if (name.empty() || found.empty()) return InvalidArgument(R"("rule" is empty)");
  rules::RuleGroup group = *found.front().group;
  group.rules.clear();
  for (const rules::FoundRule& each : found) {
    if (each.group != found.front().group) {
      return InvalidArgument("several groups have that rule; give an id, such as {} or {}",
                             Quote(found.front().rule().id), Quote(each.rule().id));
    }
    group.rules.push_back(each.snapshot.rule);
  }
  return group;
}

absl::StatusOr<rules::RuleGroup> GroupToBacktest(const AlertingContext& context, const Call& call,
                                                 const v1::BacktestRequest& request) {
  using rules::DefinitionKind;
  const rules::Definitions& definitions = context.definitions;
  if (request.has_rule()) return SavedRule(context.alerting, call, request.rule());
  if (request.has_group()) {
    ASSIGN_OR_RETURN(std::vector<rules::RuleGroup> groups,
                     rules::FindGroups(context.alerting, call.workspace, request.group()));
    return std::move(groups.front());
  }
  if (request.has_rule_group()) {
    return definitions.Rehearse(call.workspace, DefinitionKind::kRuleGroup,
                                MessageToYaml(request.rule_group()));
  }
  if (request.has_template_use()) {
    return definitions.Rehearse(call.workspace, DefinitionKind::kTemplateUse,
                                MessageToYaml(request.template_use()));
  }
  if (!request.has_yaml()) {
    return InvalidArgument("give one of rule, group, rule_group, template_use or yaml");
  }
  ASSIGN_OR_RETURN(YamlValue body,
                   rules::ParseDefinitionBody(request.yaml(), definitions.options()));
  if (const YamlValue* groups = body.Find("groups")) {
    if (groups->children.size() != 1) {
      return InvalidArgument("a backtest takes one rule group, not {}", groups->children.size());
    }
    body = YamlValue(groups->children.front());
  }
  return definitions.Rehearse(call.workspace, DefinitionKind::kRuleGroup, std::move(body));
}

// A pack's rules that its user switched off stay off, unless they are asked for by name.
void DropDisabledRules(rules::RuleGroup& group) {
  const absl::StatusOr<std::vector<YamlNode>> names = group.source["disabled_rules"].Items();
  if (!names.ok()) return;
  for (const YamlNode& name : *names) {
    std::erase_if(group.rules, [&](const rules::RulePtr& rule) {
      return rule->name == name.String().value_or("");
    });
  }
}

// Drops the items beyond the first `room` bytes, and returns whether there were any.
template <typename List>
bool CutToBytes(size_t room, List& list) {
  size_t bytes = 0;
  for (auto item = list.begin(); item != list.end(); ++item) {
    bytes += item->ByteSizeLong();
    if (bytes <= room) continue;
    list.erase(item, list.end());
    return true;
  }
  return false;
}

absl::StatusOr<v1::BacktestResponse> RunBacktest(const AlertingContext& context, const Call& call,
                                                 const v1::BacktestRequest& request) {
  // Between its queries a backtest holds no slot of the engine, but keeps a core busy.
  static CallLimit limit(4, "backtests");
  ASSIGN_OR_RETURN(const CallLimit::Slot slot, limit.Enter());
  ASSIGN_OR_RETURN(const TimeRange range,
                   RecentRange(request.start(), request.end(), context.clock.Now(), 7 * kDay));
  rules::BacktestRequest backtest{
      .start = range.start, .end = range.end, .read = ReadOptionsOf(call)};
  ASSIGN_OR_RETURN(backtest.group, GroupToBacktest(context, call, request));
  backtest.saved = request.has_rule() || request.has_group();
  if (!backtest.saved) RETURN_IF_ERROR(CheckMayTry(call, backtest.group));
  backtest.only.assign(request.only().begin(), request.only().end());
  if (!request.has_rule() && backtest.only.empty()) DropDisabledRules(backtest.group);
  if (request.recorded_by_size() > kMaxRecordedBy) {
    return InvalidArgument(R"("recorded_by" has {} items; the limit is {})",
                           request.recorded_by_size(), kMaxRecordedBy);
  }
  for (const v1::TemplateUse& use : request.recorded_by()) {
    ASSIGN_OR_RETURN(backtest.unsaved.emplace_back(),
                     context.definitions.Rehearse(
                         call.workspace, rules::DefinitionKind::kTemplateUse, MessageToYaml(use)));
    RETURN_IF_ERROR(CheckMayTry(call, backtest.unsaved.back()));
  }
  ASSIGN_OR_RETURN(v1::BacktestResponse out, rules::Backtest(context.alerting, backtest));
  if (CutToBytes(kMaxReplyBytes * 2 / 3, *out.mutable_intervals())) out.set_truncated(true);
  if (CutToBytes(kMaxReplyBytes / 3, *out.mutable_notices())) out.set_truncated(true);
  return out;
}

absl::StatusOr<v1::GetBandsResponse> GetBands(const AlertingContext& context, const Call& call,
                                              const v1::GetBandsRequest& request) {
  static CallLimit limit(8, "reads of bands");
  ASSIGN_OR_RETURN(const CallLimit::Slot slot, limit.Enter());
  ASSIGN_OR_RETURN(const TimeRange range,
                   RecentRange(request.start(), request.end(), context.clock.Now(), kDay));
  rules::BandsRequest bands{.start = range.start, .end = range.end, .read = ReadOptionsOf(call)};
  ASSIGN_OR_RETURN(bands.matchers, ReadMatcherField(request.matchers()));
  if (request.has_rule_group()) {
    ASSIGN_OR_RETURN(bands.group,
                     context.definitions.Rehearse(call.workspace, rules::DefinitionKind::kRuleGroup,
                                                  MessageToYaml(request.rule_group())));
    RETURN_IF_ERROR(CheckMayTry(call, bands.group));
  } else {
    ASSIGN_OR_RETURN(bands.group, SavedRule(context.alerting, call, request.rule()));
  }
  return rules::BandsOver(context.alerting, bands);
}

absl::StatusOr<v1::BackfillResponse> RunBackfill(const AlertingContext& context, const Call& call,
                                                 const v1::BackfillRequest& request) {
  static CallLimit limit(2, "backfills");
  ASSIGN_OR_RETURN(const CallLimit::Slot slot, limit.Enter());
  ASSIGN_OR_RETURN(const TimeRange range,
                   RecentRange(request.start(), request.end(), context.clock.Now(), kDay));
  return rules::Backfill(context.alerting,
                         {.workspace = call.workspace,
                          .groups = {request.groups().begin(), request.groups().end()},
                          .start = range.start,
                          .end = range.end,
                          .read = ReadOptionsOf(call)});
}

absl::StatusOr<v1::CheckRulesResponse> FindUnhealthyRules(const AlertingContext& context,
                                                          const Call& call,
                                                          const v1::CheckRulesRequest& request) {
  ASSIGN_OR_RETURN(const std::vector<rules::RuleHealth> all,
                   rules::CheckRuleHealth(context.alerting, call.workspace, request.rule(),
                                          ReadOptionsOf(call)));
  v1::CheckRulesResponse response;
  for (const rules::RuleHealth& health : all) {
    if (health.problems.empty()) continue;
    v1::CheckRulesResponse::Unhealthy& out = *response.add_unhealthy();
    out.set_rule(health.rule->id);
    out.set_name(health.rule->name);
    out.set_group(health.group);
    ShowFindings(health.problems, *out.mutable_problems());
  }
  response.set_rules_checked(static_cast<int32_t>(all.size()));
  response.set_rules_unhealthy(response.unhealthy_size());
  CutToBytes(kMaxReplyBytes, *response.mutable_unhealthy());
  return response;
}

}  // namespace

void AddInsightService(const AlertingContext& context, RpcRegistry& rpcs) {
  rpcs.Add("tocsin.v1.InsightService/Why", context, AnswerWhy, RequestKind::kQuery);
  rpcs.Add("tocsin.v1.InsightService/CheckRules", context, FindUnhealthyRules, RequestKind::kQuery);
  rpcs.Add("tocsin.v1.InsightService/Backtest", context, RunBacktest, RequestKind::kQuery);
  rpcs.Add("tocsin.v1.InsightService/GetBands", context, GetBands, RequestKind::kQuery);
  rpcs.Add("tocsin.v1.InsightService/Backfill", context, RunBackfill, RequestKind::kQuery);
}

}  // namespace tocsin::server
