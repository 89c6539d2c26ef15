// ReviewService.
#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/time_params.h"
#include "rules/definitions/definition_text.h"
#include "rules/definitions/definitions.h"
#include "rules/definitions/plan.h"
#include "rules/insight/page_report.h"
#include "rules/insight/plan_backtest.h"
#include "rules/window/zone.h"
#include "server/api/alerting_api.h"
#include "server/api/read_api.h"
#include "server/api/v1/alerting/unsaved_rules.h"
#include "server/net/rpc/call_limit.h"
#include "tocsin/v1/review_service.pb.h"

namespace tocsin::server {
namespace {

absl::StatusOr<rules::Plan> MakePlan(const AlertingContext& context, const Call& call,
                                     const v1::ApplyRequest& request, bool dry_run) {
  rules::PlanRequest wanted{.secrets = {request.secrets().begin(), request.secrets().end()},
                            .prune = request.prune(),
                            .expect = request.expect(),
                            .dry_run = dry_run,
                            .compare_secrets = call.caller->May(Role::kAlerting, call.workspace)};
  const rules::FilesByLine files(request.files().begin(), request.files().end());
  ASSIGN_OR_RETURN(wanted.wanted,
                   rules::ParseDefinitions(request.yaml(), context.definitions.options(), files));
  return context.definitions.Apply(call.workspace, wanted, call.caller->name);
}

// So that a diff of the two shows no key that has only moved.
YamlValue InKeyOrderOf(YamlValue value, const YamlValue& model) {
  if (value.type != model.type || model.children.empty()) return value;
  if (value.type == YamlValue::Type::kList) {
    for (size_t i = 0; i < value.children.size(); ++i) {
      const YamlValue& like = model.children[std::min(i, model.children.size() - 1)];
      value.children[i] = InKeyOrderOf(std::move(value.children[i]), like);
    }
    return value;
  }
  std::map<std::string_view, size_t> places;
  for (size_t i = 0; i < model.children.size(); ++i) places[model.children[i].key] = i;
  // A key that the model lacks stays after the one before it.
  std::multimap<size_t, YamlValue> placed;
  size_t place = 0;
  for (YamlValue& child : value.children) {
    if (const auto found = places.find(child.key); found != places.end()) {
      place = found->second;
      child = InKeyOrderOf(std::move(child), model.children[place]);
    }
    placed.emplace(place, std::move(child));
  }
  value.children.clear();
  for (auto& entry : placed) value.children.push_back(std::move(entry.second));
  return value;
}

v1::ApplyResponse ShowPlan(const rules::Plan& plan) {
  constexpr size_t kMaxShownBytes = size_t{2} << 20;
  v1::ApplyResponse out;
  size_t bytes = 0;
  for (const auto& [id, before, after] : plan.changes) {
    v1::ApplyResponse::Change& change = *out.add_changes();
    change.set_action(!before ? "create" : after ? "update" : "delete");
    change.set_kind(std::string(InfoOf(id.kind).name));
    change.set_name(id.name);
    const std::string old_text =
        before ? InKeyOrderOf(*before, after.value_or(YamlValue())).ToYaml() : "";
    const std::string new_text = after ? after->ToYaml() : "";
    bytes += old_text.size() + new_text.size();
    if (bytes > kMaxShownBytes) continue;
    change.set_before(old_text);
    change.set_after(new_text);
  }
  out.set_id(plan.id);
  out.set_unchanged(static_cast<int32_t>(plan.unchanged.size()));
  for (const rules::DefinitionId& id : plan.kept) out.add_kept(id.ToString());
  out.set_from_server_files(static_cast<int32_t>(plan.from_server_files));
  out.mutable_warnings()->Assign(plan.warnings.begin(), plan.warnings.end());
  return out;
}

template <typename Request>
absl::StatusOr<rules::ReportRequest> ReadReportRequest(const AlertingContext& context,
                                                       const Call& call, const Request& request) {
  const Millis now = context.clock.Now();
  ASSIGN_OR_RETURN(const TimeRange range,
                   RecentRange(request.start(), request.end(), now, 7 * kDay));
  ASSIGN_OR_RETURN(const absl::TimeZone zone, rules::LoadZone(request.zone()));
  return rules::ReportRequest{call.workspace, range.start, std::min(range.end, now), zone,
                              ReadOptionsOf(call)};
}

absl::StatusOr<v1::ApplyResponse> ApplyPlan(const AlertingContext& context, const Call& call,
                                            const v1::ApplyRequest& request) {
  ASSIGN_OR_RETURN(const rules::Plan plan, MakePlan(context, call, request, /*dry_run=*/false));
  return ShowPlan(plan);
}

absl::StatusOr<v1::DiffResponse> DiffPlan(const AlertingContext& context, const Call& call,
                                          const v1::DiffRequest& request) {
  static CallLimit limit(4, "diffs");
  ASSIGN_OR_RETURN(const CallLimit::Slot slot, limit.Enter());
  ASSIGN_OR_RETURN(const rules::ReportRequest range, ReadReportRequest(context, call, request));
  ASSIGN_OR_RETURN(const rules::Plan plan,
                   MakePlan(context, call, request.apply(), /*dry_run=*/true));
  v1::DiffResponse diff;
  *diff.mutable_plan() = ShowPlan(plan);
  if (plan.changes.empty()) return diff;
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(const std::vector<rules::RuleGroup> groups,
                   rules::ResolveGroups(plan.after, warnings));
  for (const rules::RuleGroup& group : groups) {
    if (group.workspace == call.workspace && rules::PlanChangesGroup(plan, group)) {
      RETURN_IF_ERROR(CheckMayTry(call, group));
    }
  }
  RETURN_IF_ERROR(rules::BacktestPlan(context.alerting, plan, range, diff));
  return diff;
}

absl::StatusOr<v1::GetReportResponse> GetPageReport(const AlertingContext& context,
                                                    const Call& call,
                                                    const v1::GetReportRequest& request) {
  ASSIGN_OR_RETURN(const rules::ReportRequest range, ReadReportRequest(context, call, request));
  return rules::ReportPages(context.alerting, range);
}

}  // namespace

void AddReviewService(const AlertingContext& context, RpcRegistry& rpcs) {
  rpcs.Add("tocsin.v1.ReviewService/Apply", context, ApplyPlan);
  rpcs.Add("tocsin.v1.ReviewService/Diff", context, DiffPlan, RequestKind::kQuery);
  rpcs.Add("tocsin.v1.ReviewService/GetReport", context, GetPageReport, RequestKind::kQuery);
}

}  // namespace tocsin::server
