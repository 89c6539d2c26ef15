// The routes through which people act from a notice. They need no token: each request carries a
// signature of Tocsin's or of its provider's.
#pragma once

#include "server/net/http/route_table.h"

namespace tocsin::rules {
class Alerting;
}

namespace tocsin::server {

// /act, to which the links in mail and chat lead. Defined in link_page.cc.
RouteTable<rules::Alerting> ActionLinkRoutes();

// What Slack and Twilio post. Defined in provider_routes.cc.
RouteTable<rules::Alerting> ProviderRoutes();

}  // namespace tocsin::server
