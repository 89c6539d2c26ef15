#include "server/node/leader_services.h"

#include <set>

#include "base/status.h"
#include "rules/audit.h"
#include "rules/insight/objective_gaps.h"
#include "rules/insight/weekly_mail.h"
#include "server/api/actions/action_routes.h"
#include "server/api/alerting_api.h"
#include "server/api/prometheus/prometheus_json.h"
#include "server/api/v1/access_api.h"
#include "server/api/v1/idempotency.h"
#include "server/api/v1/rotas/rota_api.h"

namespace tocsin::server {
namespace {

// The workspaces that the caller may read, among the default one and those with samples, rules or
// contacts.
absl::StatusOr<HttpResponse> WorkspaceList(const SampleStore& store,
                                           const rules::Alerting& alerting, const Caller& caller) {
  ASSIGN_OR_RETURN(const std::vector<std::string> stored, store.Workspaces());
  std::set<std::string> names = alerting.Workspaces();
  names.insert(stored.begin(), stored.end());
  names.emplace(kDefaultWorkspace);
  for (const Grant& grant : caller.grants) names.insert(grant.workspace);
  std::erase_if(names, [&](const std::string& name) {
    return name == kEveryWorkspace || !caller.May(Role::kRead, name);
  });
  return PrometheusSuccess([names = std::move(names)](JsonWriter& json, BodyBuffer& /*body*/) {
    json.StringArray(names);
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<std::unique_ptr<LeaderServices>> LeaderServices::Open(LeaderEnvironment environment,
                                                                     rules::AlertingConfig files) {
  std::unique_ptr<LeaderServices> services(new LeaderServices(std::move(environment)));
  const LeaderEnvironment& own = services->environment_;
  ASSIGN_OR_RETURN(services->definitions_,
                   rules::Definitions::Open(*own.state, own.alerting.clock, std::move(files),
                                            {.cross_workspace = own.options.cross_workspace}));
  const rules::AlertingOptions options = {.external_url = own.options.network.guard.external_url,
                                          .grace = own.options.rules_grace,
                                          .shadow = own.options.shadow};
  const auto with_routes = [&own](rules::AlertingConfig config) {
    own.add_routes(config.notify);
    return config;
  };
  ASSIGN_OR_RETURN(
      services->alerting_,
      rules::Alerting::Open(own.alerting, options, with_routes(services->definitions_->Config())));
  services->definitions_->ApplyChangesWith(
      [with_routes, &alerting = *services->alerting_](rules::AlertingConfig config) {
        return alerting.Apply(with_routes(std::move(config)));
      });
  ASSIGN_OR_RETURN(services->pushed_,
                   PushedGroups::Open(own.ingester, *own.state, own.options.push.pushgateway));
  services->sign_in_.emplace(AccessContext{*own.state, own.alerting.clock, own.on_tokens_changed},
                             own.tokens, options.external_url);
  if (own.options.cluster.enabled()) {
    services->writes_.emplace(own.ingester, *own.state, own.alerting.clock,
                              own.options.push.promoted_attributes, own.alerting.may_act);
  }
  return services;
}

void LeaderServices::AddApis(HttpRouter& http, RpcRegistry& rpc) {
  const LeaderEnvironment& own = environment_;
  RpcRegistry alerting_rpcs;
  AddAlertingApi({*alerting_, *definitions_, own.alerting.clock}, alerting_rpcs);
  AddIdempotent(alerting_rpcs, *own.state, own.alerting.clock, rpc);
  AddRotaService(*alerting_, rpc);
  AddAccessService({*own.state, own.alerting.clock, own.on_tokens_changed}, rpc);
  AddRoutes(Routes(own.ingester, own.alerting.clock), *this, http);
  if (writes_) writes_->AddRoute(http);
}

RouteTable<LeaderServices> LeaderServices::Routes(Ingester& ingester, const Clock& clock) {
  const auto workspaces = [](LeaderServices& self, const HttpRequest& request) {
    return WorkspaceList(self.environment_.store, self.alerting(), *request.caller);
  };
  RouteTable<LeaderServices> all = {
      {"GET", "/api/v1/workspaces", workspaces, {.render_error = PrometheusError}}};
  const auto add = [&all](const auto& routes, auto service_of) {
    for (const auto& route : routes) {
      const auto serve = [service_of, handler = route.handler](LeaderServices& self,
                                                               const HttpRequest& request) {
        return handler(*service_of(self), request);
      };
      all.push_back({route.method, route.pattern, serve, route.options});
    }
  };
  add(PrometheusRuleRoutes(), [](LeaderServices& self) { return &self.alerting(); });
  add(AlertmanagerRoutes(clock.Now()),
      [](LeaderServices& self) { return &self.alerting().notify(); });
  for (const auto& routes : {CalendarRoutes(), ActionLinkRoutes(), ProviderRoutes()}) {
    add(routes, [](LeaderServices& self) { return &self.alerting(); });
  }
  add(SignIn::Routes(), [](LeaderServices& self) { return &*self.sign_in_; });
  add(PushgatewayRoutes(ingester), [](LeaderServices& self) { return self.pushed_.get(); });
  return all;
}

void LeaderServices::Start() {
  const LeaderEnvironment& own = environment_;
  const auto refresh = [this] {
    return environment_.alerting.may_act() ? pushed_->Refresh() : absl::OkStatus();
  };
  refresh().IgnoreError();  // The task tries again, and logs.
  refresher_.emplace("writing the pushed groups", own.options.push.pushgateway.interval,
                     own.alerting.clock, refresh);
  audit_dropper_.emplace("dropping old records of changes", kHour, own.alerting.clock, [&own] {
    const Millis now = own.alerting.clock.Now();
    if (!own.alerting.may_expire()) return absl::OkStatus();
    RETURN_IF_ERROR(DropOldReplies(*own.state, now));
    return rules::DropOldAudit(*own.state, now);
  });
  stopping_ = false;
  gap_filler_.emplace("filling the gaps in objectives", 5 * kMinute, own.alerting.clock, [this] {
    const auto must_stop = [this] { return stopping_ || !environment_.alerting.may_act(); };
    if (must_stop()) return absl::OkStatus();
    const absl::Status status = rules::FillObjectiveGaps(*alerting_, {.cancelled = must_stop});
    return absl::IsCancelled(status) ? absl::OkStatus() : status;
  });
  report_mailer_.emplace(
      "mailing the weekly report", 5 * kSecond, own.alerting.clock,
      [mail = rules::WeeklyMail(*alerting_, stopping_)]() mutable { return mail.SendDue(); });
  alerting_->Start();
}

void LeaderServices::Stop() {
  stopping_ = true;
  gap_filler_.reset();
  report_mailer_.reset();
  refresher_.reset();
  audit_dropper_.reset();
  alerting_->Stop();
  if (writes_) writes_->Stop();
}

absl::StatusOr<std::vector<MetricMetadata>> LeaderServices::Metadata(std::string_view workspace) {
  ASSIGN_OR_RETURN(auto stored, environment_.store.Metadata(workspace));
  return alerting_->WithRecordedMetadata(workspace, std::move(stored));
}

}  // namespace tocsin::server
