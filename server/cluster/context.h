// The components that the cluster's reads, writes and forwarding share.
#pragma once

#include <functional>
#include <memory>

#include "query/engine.h"
#include "server/cluster/local_replicas.h"
#include "server/cluster/log_appender.h"
#include "server/cluster/logs.h"
#include "server/cluster/membership.h"
#include "server/cluster/peers.h"
#include "server/cluster/read_position.h"
#include "server/net/rpc/registry.h"

namespace tocsin::server::cluster {

// The calls that only the leader can answer.
struct LeaderApis {
  HttpRouter http;
  RpcRegistry rpc;
  // With the metrics that rules record.
  std::function<absl::StatusOr<std::vector<MetricMetadata>>(std::string_view workspace)> metadata;
};

// Cheap to copy. All must outlive every copy.
struct ClusterContext {
  Nats& nats;
  Logs& logs;
  LogAppender& appender;
  Membership& membership;
  Peers& peers;
  ReadPosition& read_position;
  LocalReplicas& replicas;
  // Evaluates aggregations over one partition. It is apart from the node's main engine, since nodes
  // whose queries wait for each other could otherwise use up all of its slots.
  const query::Engine& partition_engine;
  int partitions = 0;
  // Null unless this node leads and holds its lease.
  std::function<std::shared_ptr<LeaderApis>()> leader_apis;
};

}  // namespace tocsin::server::cluster
