// The services that write the state store, and so run only on the leader (a single node always
// leads): definitions, alerting, the Pushgateway's groups, the tokens, and the writes that a
// cluster passes to its leader.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "base/periodic_task.h"
#include "rules/alerting.h"
#include "rules/definitions/definitions.h"
#include "server/api/v1/sign_in_routes.h"
#include "server/ingest/ingester.h"
#include "server/ingest/leader_writes.h"
#include "server/ingest/pushgateway/pushed_groups.h"
#include "server/net/http/route_table.h"
#include "server/net/rpc/registry.h"
#include "server/node/options.h"
#include "storage/key_value_store.h"
#include "storage/sample_store.h"

namespace tocsin::server {

// What is referred to must outlive the LeaderServices.
struct LeaderEnvironment {
  const ServeOptions& options;
  SampleStore& store;
  Ingester& ingester;
  std::shared_ptr<KeyValueStore> state;
  // Its `may_act` and `may_expire` hold for the background work of the other services too.
  rules::AlertingEnvironment alerting;
  const Tokens& tokens;
  std::function<absl::Status()> on_tokens_changed;
  // Is given the routing after each change of the definitions, before it takes effect.
  std::function<void(rules::NotifyConfig&)> add_routes;
};

// Thread-safe, but Start and Stop must not overlap.
class LeaderServices {
 public:
  static absl::StatusOr<std::unique_ptr<LeaderServices>> Open(LeaderEnvironment environment,
                                                              rules::AlertingConfig files);
  LeaderServices(const LeaderServices&) = delete;

  // What it answers. In a cluster, the other nodes forward these to the leader. A method of these
  // services that every node has, such as WhoAmI, stays with that node.
  struct RpcService {
    const char* name;
    RequestKind kind;
  };
  static constexpr std::array<RpcService, 7> kRpcServices = {{
      {"tocsin.v1.AccessService", RequestKind::kGeneral},
      {"tocsin.v1.AlertService", RequestKind::kGeneral},
      {"tocsin.v1.DefinitionService", RequestKind::kGeneral},
      {"tocsin.v1.InsightService", RequestKind::kQuery},
      {"tocsin.v1.ReviewService", RequestKind::kQuery},
      {"tocsin.v1.RotaService", RequestKind::kGeneral},
      {"tocsin.v1.SilenceService", RequestKind::kGeneral},
  }};
  static RouteTable<LeaderServices> Routes(Ingester& ingester, const Clock& clock);

  // Adds all of them. It must outlive their use.
  void AddApis(HttpRouter& http, RpcRegistry& rpc);

  void Start();
  void Stop();

  KeyValueStore& state() { return *environment_.state; }
  std::shared_ptr<KeyValueStore> shared_state() const { return environment_.state; }
  rules::Alerting& alerting() { return *alerting_; }
  rules::Definitions& definitions() { return *definitions_; }
  // The store's descriptions of metrics, and those of what rules record.
  absl::StatusOr<std::vector<MetricMetadata>> Metadata(std::string_view workspace);

 private:
  explicit LeaderServices(LeaderEnvironment environment) : environment_(std::move(environment)) {}

  const LeaderEnvironment environment_;
  // Each may use those above it.
  std::unique_ptr<rules::Definitions> definitions_;
  std::unique_ptr<rules::Alerting> alerting_;
  std::unique_ptr<PushedGroups> pushed_;
  std::optional<SignIn> sign_in_;
  std::optional<LeaderWrites> writes_;  // in a cluster
  std::optional<PeriodicTask> refresher_;
  std::optional<PeriodicTask> audit_dropper_;
  std::atomic<bool> stopping_ = false;
  std::optional<PeriodicTask> gap_filler_;
  std::optional<PeriodicTask> report_mailer_;
};

}  // namespace tocsin::server
