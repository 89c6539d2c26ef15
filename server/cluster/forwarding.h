// Calls of the public API that another node answers.
#pragma once

#include "server/auth/tokens.h"
#include "server/cluster/context.h"

namespace tocsin::server::cluster {

// Has the leader answer, which may be this node. Unavailable while there is none.
absl::StatusOr<HttpResponse> ForwardToLeader(const ClusterContext& context,
                                             const HttpRequest& request);

// Has the leader answer each method of `service`, such as "tocsin.v1.SilenceService", that `rpc`
// does not have yet. `context` must outlive the methods.
void AddForwardedService(const ClusterContext& context, const std::string& service,
                         RequestKind kind, RpcRegistry& rpc);

// Calls one of the operations that each node answers only for itself. `node` is another node.
absl::Status CallNode(const ClusterContext& context, const std::string& node,
                      const std::string& path, const Call& call, const ProtoMessage& request,
                      ProtoMessage& response);

// The metadata of stored metrics, and of those that rules record.
absl::StatusOr<std::vector<MetricMetadata>> MetadataFromLeader(const ClusterContext& context,
                                                               std::string_view workspace);

// Answers a request that another node has forwarded with one of the above. That node may not know
// yet of a revocation, so the leader gives its `tokens`; the others, which may lag, give null.
absl::Status AnswerForwarded(const wire::PeerRequest::Forward& forward, const Call& peer,
                             const Tokens* tokens, const HttpRouter& http, RpcRegistry& rpc,
                             PieceSink send);

}  // namespace tocsin::server::cluster
