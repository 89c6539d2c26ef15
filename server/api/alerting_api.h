// The APIs of alerting: Prometheus's, Alertmanager's and Tocsin's own. See docs/api.md.
#pragma once

#include "base/clock.h"
#include "server/net/http/route_table.h"
#include "server/net/rpc/registry.h"

namespace tocsin::rules {
class Alerting;
class Definitions;
class NotifyService;
}  // namespace tocsin::rules

namespace tocsin::server {

// /api/v1/rules and /api/v1/alerts. Disabled rules are left out. Prometheus's clients know no
// suspended alerts, so those count as firing.
RouteTable<const rules::Alerting> PrometheusRuleRoutes();

// The routes below /api/v2/. `started` is shown as the uptime.
RouteTable<rules::NotifyService> AlertmanagerRoutes(Millis started);

// Cheap to copy. What it refers to must outlive the operations that are given it.
struct AlertingContext {
  rules::Alerting& alerting;
  rules::Definitions& definitions;
  const Clock& clock;
};

// The parts of AddAlertingApi.
void AddDefinitionService(const AlertingContext& context, RpcRegistry& rpcs);
void AddSilenceService(const AlertingContext& context, RpcRegistry& rpcs);
void AddInsightService(const AlertingContext& context, RpcRegistry& rpcs);
void AddReviewService(const AlertingContext& context, RpcRegistry& rpcs);
void AddAlertCalls(const AlertingContext& context, RpcRegistry& rpcs);
void AddRuleStatusCalls(const AlertingContext& context, RpcRegistry& rpcs);
void AddDeliveryCalls(const AlertingContext& context, RpcRegistry& rpcs);

inline void AddAlertingApi(const AlertingContext& context, RpcRegistry& rpcs) {
  AddDefinitionService(context, rpcs);
  AddSilenceService(context, rpcs);
  AddInsightService(context, rpcs);
  AddReviewService(context, rpcs);
  AddAlertCalls(context, rpcs);
  AddRuleStatusCalls(context, rpcs);
  AddDeliveryCalls(context, rpcs);
}

}  // namespace tocsin::server
