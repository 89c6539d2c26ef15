#include "server/node/apis.h"

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/strings.h"
#include "base/version.h"
#include "server/api/console/console.h"
#include "server/api/exemplars.h"
#include "server/api/prometheus/target_routes.h"
#include "server/api/read_api.h"
#include "server/api/v1/access_api.h"
#include "server/api/v1/activity_api.h"
#include "server/cluster/cluster_api.h"
#include "server/cluster/forwarding.h"
#include "server/cluster/peer_targets.h"
#include "server/ingest/ingest_api.h"
#include "server/net/http/server.h"
#include "server/node/node.h"
#include "server/node/own_metrics.h"
#include "server/node/problems.h"

namespace tocsin::server {
namespace {

HttpResponse IndexPage(const HttpRouter& router) {
  std::map<std::string_view, std::vector<std::string_view>> methods;
  for (const Route& route : router.routes()) methods[route.pattern].emplace_back(route.method);
  std::string text = fmt::format("Tocsin {}\n\n", Version());
  for (const auto& [pattern, names] : methods) {
    text += fmt::format("{:<12} {}\n", Join(names, ","), pattern);
  }
  return TextResponse(200, std::move(text));
}

HttpResponse HealthPage(const StoreAdmin& store) {
  const absl::Status health = store.Health();
  if (health.ok()) return TextResponse(200, "Tocsin is healthy.\n");
  return TextResponse(503, fmt::format("Tocsin is refusing writes: {}\n", Message(health)));
}

// A failure is 500, as in Prometheus.
HttpResponse ReloadPage(Node& node) {
  const absl::Status status = node.Reload();
  if (status.ok()) return TextResponse(200, "The configuration is reloaded.\n");
  return TextResponse(500, fmt::format("the running configuration stays: {}\n", Message(status)));
}

// The routes about the server itself.
void AddAdminRoutes(Node& node, const HttpServer& server, HttpRouter& router) {
  const RouteOptions quick = {.kind = RequestKind::kHealth, .max_body_bytes = 1024};
  router.Add(
      "GET", "/endpoints", [&router](const HttpRequest&) { return IndexPage(router); }, quick);
  router.Add(
      "GET", "/-/ready", [](const HttpRequest&) { return TextResponse(200, "Tocsin is ready.\n"); },
      quick);
  router.Add(
      "GET", kHealthyPath, [&node](const HttpRequest&) { return HealthPage(node.store_admin()); },
      quick);
  router.Add("GET", "/metrics", [&node, &server](const HttpRequest& request) {
    const auto may_read = [&](std::string_view workspace) {
      return request.caller->May(Role::kRead, workspace);
    };
    return HttpResponse{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                        .body = OwnMetrics(node, server, may_read)};
  });
  for (const std::string_view method : {"POST", "PUT"}) {
    router.Add(method, "/-/reload", [&node](const HttpRequest&) { return ReloadPage(node); });
  }
  router.Add("POST", "/api/v1/admin/flush",
             [&node](const HttpRequest&) -> absl::StatusOr<HttpResponse> {
               RETURN_IF_ERROR(node.store_admin().Flush());
               return NoContentResponse();
             });
}

// What a node of a cluster answers with the help of others, and for them.
void AddClusterApis(Node& node, const ReadContext& reads, Apis& apis) {
  const cluster::ClusterContext& context = node.cluster()->context();
  scrape::AddTargetRoutes(node.scraper(),
                          std::bind_front(cluster::AddPeerTargets, std::cref(context)), reads,
                          apis.http);
  for (const auto& route : LeaderServices::Routes(node.ingester(), node.clock())) {
    apis.http.Add(route.method, route.pattern,
                  std::bind_front(cluster::ForwardToLeader, std::cref(context)), route.options);
  }
  for (const auto& [name, kind] : LeaderServices::kRpcServices) {
    cluster::AddForwardedService(context, name, kind, apis.rpc);
  }
  apis.peers = std::make_unique<cluster::PeerService>(*node.cluster(), node.scraper());
  AddLocalProblemCall(node, apis.peers->own_rpcs());
  ActivityContext activity = {node.engine(), node.clock(), context.membership.self()};
  AddActivityCalls(activity, apis.peers->own_rpcs());
  activity.other_nodes = [&context] { return context.membership.LivePeers(); };
  activity.call_node = std::bind_front(cluster::CallNode, std::cref(context));
  AddActivityCalls(activity, apis.rpc);
  apis.peers->AddTo(apis.grpc);
}

}  // namespace

void AddApis(Node& node, const HttpServer& server, Apis& apis) {
  const ReadContext reads = {node.store(), node.engine(), node.clock(),
                             std::bind_front(&Node::Metadata, &node),
                             std::bind_front(&Node::external_labels, &node)};
  AddAdminRoutes(node, server, apis.http);
  const auto after_deletion = [&node] {
    node.ingester().NoteDeletions(node.store_admin().Stats().deletions);
  };
  AddOperateRoutes({node.store_admin(), reads, node.backup_source(), after_deletion}, apis.http);
  AddIngestRoutes(node.ingester(), apis.http);
  AddWriteService(node.ingester(), apis.http, apis.grpc);
  AddReadApi(reads, apis.http, apis.rpc);
  AddExemplarCall(reads, std::bind_front(&Node::trace_url, &node), apis.rpc);
  AddProblemCall(node, apis.rpc);
  AddWhoAmI(apis.rpc);
  if (node.cluster() != nullptr) {
    AddClusterApis(node, reads, apis);
  } else {
    scrape::AddTargetRoutes(node.scraper(), nullptr, reads, apis.http);
    AddActivityCalls({node.engine(), node.clock()}, apis.rpc);
    node.leader_services()->AddApis(apis.http, apis.rpc);
  }
  cluster::AddClusterService(node.cluster(), apis.rpc);
  AddConsole(node.options().network.guard.external_url, apis.http);
  // Last, since these take the operations that the registry has by now.
  AddJsonRoutes(apis.rpc, apis.http);
  AddGrpcMethods(apis.rpc, apis.grpc);
}

}  // namespace tocsin::server
