// RotaService, and the calendars that it gives the addresses of.
#pragma once

#include "server/net/http/route_table.h"
#include "server/net/rpc/registry.h"

namespace tocsin::rules {
class Alerting;
}

namespace tocsin::server {

// `alerting` must outlive the operations.
void AddRotaService(rules::Alerting& alerting, RpcRegistry& rpcs);

// They need no token: the secret in the path is all that is checked.
RouteTable<rules::Alerting> CalendarRoutes();

}  // namespace tocsin::server
