// Answers the other nodes.
#pragma once

#include "server/cluster/cluster.h"
#include "server/cluster/read_calls.h"
#include "server/ingest/scrape/scraper.h"
#include "server/net/grpc/services.h"

namespace tocsin::server::cluster {

// Lets in only those who present this node's secret. It must outlive the gRPC server.
class PeerService final : private Authorizer {
 public:
  // Both must outlive this.
  PeerService(Cluster& cluster, const scrape::Scraper& scraper);

  // For what each node answers only for itself; see CallNode.
  RpcRegistry& own_rpcs() { return own_rpcs_; }
  void AddTo(GrpcServices& grpc);
  // Ends the running calls.
  void Stop() {
    registry_.Stop();
    read_calls_.Stop();
  }

 private:
  absl::StatusOr<Admitted> Admit(std::string_view operation,
                                 const std::optional<std::string>& workspace,
                                 const Credentials& credentials) const override;

  absl::Status Ask(const Call& call, const wire::PeerRequest& peer_request,
                   const Sink<wire::Piece>& send);

  Cluster& cluster_;
  const scrape::Scraper& scraper_;
  RpcRegistry own_rpcs_;
  RpcRegistry registry_;
  ReadCalls read_calls_;
};

}  // namespace tocsin::server::cluster
