#include "server/cluster/peer_service.h"

#include <openssl/crypto.h>

#include "base/status.h"
#include "server/cluster/cluster_reader.h"
#include "server/cluster/forwarding.h"
#include "server/cluster/peer_targets.h"

namespace tocsin::server::cluster {
namespace {

absl::Status AnswerQuery(Cluster& cluster, const Call& call, const wire::Evaluation& evaluation,
                         PieceSink send) {
  query::PartRequest asked = FromWire(evaluation);
  asked.request.read.cancelled = call.abandoned;
  const ClusterReader source(cluster.context(), [&] { return evaluation.position(); });
  ASSIGN_OR_RETURN(const query::Result result,
                   cluster.host().engine().Query(source, asked.text, asked.request));
  PieceWriter out(0, send);
  for (const auto& [labels, samples] : result.series)
    RETURN_IF_ERROR(out.AddSeries(labels, samples));
  out.AddNotes(result.warnings, result.infos, result.read_histograms);
  return out.Finish();
}

absl::Status AnswerAsLeader(const Cluster& cluster, const Call& call,
                            const wire::PeerRequest& peer_request, PieceSink send) {
  const std::shared_ptr<LeaderApis> apis = cluster.leader_apis();
  if (apis == nullptr) return Unavailable("it does not run alerting at the moment; try again");
  if (peer_request.has_to_leader()) {
    return AnswerForwarded(peer_request.to_leader(), call, &cluster.host().tokens(), apis->http,
                           apis->rpc, send);
  }
  ASSIGN_OR_RETURN(const auto all, apis->metadata(peer_request.recorded_metadata()));
  PieceWriter out(0, send);
  for (const MetricMetadata& metadata : all) RETURN_IF_ERROR(out.AddMetadata(metadata));
  return out.Finish();
}

}  // namespace

PeerService::PeerService(Cluster& cluster, const scrape::Scraper& scraper)
    : cluster_(cluster), scraper_(scraper), read_calls_(cluster.context()) {
  registry_.Add("tocsin.wire.PeerService/Ask", this, &PeerService::Ask);
}

void PeerService::AddTo(GrpcServices& grpc) {
  AddGrpcMethods(registry_, grpc, this);
  grpc.AddStream("/tocsin.wire.PeerService/Read", std::bind_front(&ReadCalls::Serve, &read_calls_),
                 this);
}

absl::StatusOr<Admitted> PeerService::Admit(std::string_view /*operation*/,
                                            const std::optional<std::string>& workspace,
                                            const Credentials& credentials) const {
  const std::string expected = "Bearer " + cluster_.secret();
  const std::string_view given = credentials.authorization;
  if (given.size() == expected.size() &&
      CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0) {
    return Admitted{AnonymousCaller(), workspace.value_or(std::string(kDefaultWorkspace))};
  }
  return absl::UnauthenticatedError("only the nodes of the cluster may make this call");
}

absl::Status PeerService::Ask(const Call& call, const wire::PeerRequest& peer_request,
                              const Sink<wire::Piece>& send) {
  RETURN_IF_ERROR(send({}));
  switch (peer_request.kind_case()) {
    case wire::PeerRequest::kQuery:
      return AnswerQuery(cluster_, call, peer_request.query(), send);
    case wire::PeerRequest::kCopy:
      return cluster_.context().replicas.SendCopy(peer_request.copy(), WhileWanted(call.abandoned),
                                                  send);
    case wire::PeerRequest::kToNode:
      return AnswerForwarded(peer_request.to_node(), call, nullptr, HttpRouter(), own_rpcs_, send);
    case wire::PeerRequest::kTargets:
      return SendTargets(peer_request.targets(),
                         scraper_.Pools(peer_request.targets().selection().workspace()), send);
    case wire::PeerRequest::kToLeader:
    case wire::PeerRequest::kRecordedMetadata:
      return AnswerAsLeader(cluster_, call, peer_request, send);
    case wire::PeerRequest::kFlush:
      return cluster_.store().FlushLocal();
    case wire::PeerRequest::kAwaitDeletions:
      return cluster_.context().replicas.AwaitDeletions(peer_request.await_deletions(),
                                                        WhileWanted(call.abandoned));
    case wire::PeerRequest::kReachState:
      return cluster_.LoadTokens(peer_request.reach_state());
    default:
      return Unimplemented("this node does not know that request");
  }
}

}  // namespace tocsin::server::cluster
