// A delta's total, and the choice between replicas, depend on the writes that came before. So in a
// cluster the leader takes every request that has a delta or a replica label, and the other nodes
// pass those on. All other writes stay with the node that receives them.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/periodic_task.h"
#include "server/ingest/ingester.h"
#include "server/ingest/push/running_totals.h"
#include "server/net/http/router.h"
#include "server/net/rpc/call_limit.h"
#include "storage/key_value_store.h"

namespace tocsin::server {

// `ask_leader` gives a request to the router of LeaderWrites::AddRoute.
absl::StatusOr<IngestOutcome> PassWrite(
    const RawWrite& write,
    absl::FunctionRef<absl::StatusOr<HttpResponse>(const HttpRequest&)> ask_leader);

// Takes the passed writes during one leader's term, and goes on from where the previous leader was.
// Thread-safe.
class LeaderWrites {
 public:
  // `holds_lease` says whether no other node can have taken the lead. What is referred to must
  // outlive this.
  LeaderWrites(Ingester& ingester, KeyValueStore& state, const Clock& clock,
               std::span<const std::string> promoted_attributes, std::function<bool()> holds_lease);

  // `router` must be one that only the nodes can reach.
  void AddRoute(HttpRouter& router);
  void Stop();

 private:
  absl::StatusOr<IngestOutcome> Take(const HttpRequest& request);
  // What the next leader should know, though no write depends on it.
  absl::Status Save();

  Ingester& ingester_;
  KeyValueStore& state_;
  const Clock& clock_;
  const std::span<const std::string> promoted_attributes_;
  const std::function<bool()> holds_lease_;
  std::atomic<bool> stopped_ = false;
  RunningTotals totals_;
  // Together they leave room for the other nodes' reads. Deltas take turns, so they have their own.
  CallLimit delta_limit_{96, "writes of OTLP and EMF at the leader"};
  CallLimit replica_limit_{160, "writes of HA replicas at the leader"};
  std::string saved_standbys_;  // belongs to Save
  std::optional<PeriodicTask> saver_;
};

}  // namespace tocsin::server
