#include "server/auth/policy.h"

#include <initializer_list>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::server {
namespace {

using Scope = Requirement::Scope;

// A path alone stands for all its methods, and for gRPC.
StringMap<Requirement> BuildPolicy() {
  StringMap<Requirement> policy;
  const auto routes = [&](Requirement needed, std::initializer_list<std::string_view> operations) {
    for (const std::string_view operation : operations) {
      TOCSIN_CHECK(policy.emplace(operation, needed).second);
    }
  };
  const auto rpcs = [&](Requirement needed, std::string_view service,
                        std::initializer_list<std::string_view> methods) {
    for (const std::string_view method : methods) {
      routes(needed, {fmt::format("/tocsin.v1.{}/{}", service, method)});
    }
  };

  // The demo's contacts post their notices to its inbox, and have no token.
  routes({Scope::kPublic}, {"/-/ready", "/-/healthy", "/", "/graph", "POST /api/v1/demo/inbox"});
  // Calendar programs send no header. The path has a secret.
  routes({Scope::kPublic}, {"GET /api/v1/calendar/{secret}/on-call.ics"});
  // These check a signature: that of a link, of Slack or of Twilio.
  routes({Scope::kPublic}, {"/act", "POST /api/v1/actions/slack", "POST /api/v1/actions/twilio"});
  // Signing out needs the secret of the session, in the body.
  routes({Scope::kPublic}, {"GET /api/v1/sign-in", "POST /api/v1/sign-in/start",
                            "POST /api/v1/sign-in/finish", "POST /api/v1/sign-out"});
  rpcs({Scope::kAnyToken}, "AccessService", {"WhoAmI"});

  constexpr Requirement kAnyReader = {Scope::kAnywhere, Role::kRead};
  routes(kAnyReader, {"/metrics", "/endpoints", "/api/v1/workspaces"});
  rpcs(kAnyReader, "ClusterService", {"GetStatus"});

  constexpr Requirement kWriter = {Scope::kWorkspace, Role::kWrite};
  routes(kWriter,
         {"/api/v1/write", "/api/v1/import/prometheus", "/api/v1/import/emf", "/v1/metrics",
          "/api/v1/otlp/v1/metrics", "/metrics/job/{key...}", "/metrics/job@base64/{key...}",
          "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"});
  rpcs(kWriter, "WriteService", {"Write", "WriteStream"});

  constexpr Requirement kReader = {Scope::kWorkspace, Role::kRead};
  routes(kReader, {"/api/v1/query", "/api/v1/query_range", "/api/v1/query_exemplars",
                   "/api/v1/format_query", "/api/v1/export", "/api/v1/read", "/federate"});
  routes(kReader, {"/api/v1/series", "/api/v1/labels", "/api/v1/label/{name}/values",
                   "/api/v1/metadata", "/api/v1/status/buildinfo", "/api/v1/status/tsdb"});
  routes(kReader, {"/api/v1/targets", "/api/v1/targets/metadata", "/api/v1/scrape_pools",
                   "/api/v1/metrics", "/api/v1/rules", "/api/v1/alerts"});
  routes(kReader, {"GET /api/v2/alerts", "GET /api/v2/alerts/groups", "GET /api/v2/silences",
                   "GET /api/v2/silence/{id}", "GET /api/v2/receivers", "GET /api/v2/status"});
  rpcs(kReader, "QueryService",
       {"Query", "QueryRange", "Subscribe", "ListSeries", "ListLabelNames", "ListLabelValues",
        "ListExemplars"});
  rpcs(kReader, "MetricService",
       {"GetLatest", "ListStatistics", "Aggregate", "GetTop", "ListMetrics", "ListNamespaces",
        "GetGpuHours"});
  rpcs(kReader, "AlertService",
       {"ListAlerts", "GetAlert", "ListRules", "PreviewRules", "ListHistory", "ListChannels",
        "ListProblems"});
  rpcs(kReader, "RotaService", {"ListShifts"});
  rpcs(kReader, "SilenceService", {"Get", "List"});
  rpcs(kReader, "DefinitionService", {"Get", "List", "Export"});
  rpcs(kReader, "InsightService", {"Why", "Backtest", "GetBands", "CheckRules"});
  rpcs(kReader, "ReviewService", {"Diff", "GetReport"});
  rpcs(kReader, "AccessService", {"ListChanges"});

  constexpr Requirement kAlerter = {Scope::kWorkspace, Role::kAlerting};
  routes(kAlerter, {"POST /api/v2/alerts", "POST /api/v2/silences", "DELETE /api/v2/silence/{id}"});
  rpcs(kAlerter, "AlertService", {"Acknowledge", "Unacknowledge", "TestContact"});
  rpcs(kAlerter, "RotaService", {"GetCalendar"});
  rpcs(kAlerter, "SilenceService", {"Create", "Update", "SetDisabled", "Delete"});
  rpcs(kAlerter, "DefinitionService", {"Create", "Update", "SetDisabled", "Delete", "Import"});
  rpcs(kAlerter, "InsightService", {"Backfill"});
  rpcs(kAlerter, "ReviewService", {"Apply"});

  routes({Scope::kWorkspace, Role::kAdmin},
         {"/api/v1/admin/tsdb/delete_series", "/api/v1/admin/wipe"});
  // The list has the addresses of other clients.
  rpcs({Scope::kWorkspace, Role::kAdmin}, "QueryService", {"ListQueries", "CancelQuery"});
  // These check the workspaces of each token themselves.
  rpcs({Scope::kAnywhere, Role::kAdmin}, "AccessService",
       {"CreateToken", "ListTokens", "RevokeToken"});

  // The inbox holds notices of any workspace.
  routes({Scope::kServer, Role::kRead}, {"GET /api/v1/demo/inbox"});
  constexpr Requirement kOperator = {Scope::kServer, Role::kAdmin};
  routes(kOperator,
         {"/-/reload", "/api/v1/admin/flush", "/api/v1/admin/backup", "/api/v1/sessions"});
  rpcs(kOperator, "ClusterService", {"RemoveNode"});
  return policy;
}

}  // namespace

absl::Status Requirement::Check(const Caller& caller, std::string_view workspace) const {
  const auto refuse = [&](std::string_view place) {
    const bool is_person = caller.name.ends_with('>');
    return PermissionDenied("this needs the role {} in {}, but {} has {}", Name(role), place,
                            is_person ? caller.name : "the token " + Quote(caller.name),
                            FormatGrants(caller.grants));
  };
  if (scope == Scope::kAnywhere && !caller.MayAnywhere(role)) return refuse("some workspace");
  if (scope == Scope::kServer && !caller.May(role, kEveryWorkspace)) {
    return refuse("every workspace (*)");
  }
  if (scope == Scope::kWorkspace && !caller.May(role, workspace)) {
    return refuse(fmt::format("the workspace {} (X-Scope-OrgID or --workspace chooses another)",
                              Quote(workspace)));
  }
  return absl::OkStatus();
}

Requirement RequirementOf(std::string_view operation) {
  static const StringMap<Requirement> kPolicy = BuildPolicy();
  if (operation.starts_with("GET /assets/")) return {Scope::kPublic};
  // Alertmanager's API is also served under this prefix.
  if (const size_t at = operation.find(" /alertmanager/api/v2/"); at != std::string_view::npos) {
    return RequirementOf(std::string(operation).erase(at + 1, std::size("/alertmanager") - 1));
  }
  const std::string_view path = operation.substr(operation.find(' ') + 1);
  for (const std::string_view key : {path, operation}) {
    if (const auto found = kPolicy.find(key); found != kPolicy.end()) return found->second;
  }
  return {Scope::kServer, Role::kAdmin};
}

}  // namespace tocsin::server
