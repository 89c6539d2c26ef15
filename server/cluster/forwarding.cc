#include "server/cluster/forwarding.h"

#include <absl/strings/match.h>
#include <google/protobuf/descriptor.h>

#include <algorithm>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::server::cluster {
namespace {

using Forward = wire::PeerRequest::Forward;

absl::StatusOr<std::string> OtherLeader(const ClusterContext& context) {
  const Membership& membership = context.membership;
  std::string leader = membership.view()->leader;
  if (!leader.empty() && leader != membership.self()) return leader;
  return Unavailable("no node runs alerting at the moment; one takes over within 15 s");
}

Forward ForwardOf(const HttpRequest& request) {
  Forward forward;
  forward.set_caller(EncodeCaller(*request.caller));
  forward.set_credential_id(request.caller->credential_id);
  forward.set_method(request.method);
  forward.set_path(request.path);
  forward.set_query(request.query);
  for (const auto& [name, value] : request.headers) {
    if (absl::EqualsIgnoreCase(name, "Authorization")) continue;
    Forward::Header& header = *forward.add_headers();
    header.set_name(name);
    header.set_value(value);
  }
  forward.set_body(request.body);
  return forward;
}

// The first piece has the status and, as texts, the content type and each header's name and value.
absl::Status AnswerRequest(const Forward& forward, CallerPtr caller, const Call& peer,
                           const HttpRouter& http, PieceSink send) {
  HttpRequest request = {.method = forward.method(),
                         .path = forward.path(),
                         .query = forward.query(),
                         .body = forward.body()};
  for (const auto& header : forward.headers()) {
    request.headers.emplace_back(header.name(), header.value());
  }
  request.client_left = peer.abandoned;
  request.caller = std::move(caller);
  const HttpResponse response = http.Handle(std::move(request));
  wire::Piece head;
  head.set_http_status(response.status);
  head.add_texts(response.content_type);
  for (const auto& [name, value] : response.headers) {
    head.add_texts(name);
    head.add_texts(value);
  }
  RETURN_IF_ERROR(send(std::move(head)));
  return PieceWriter(0, send).Finish(response.body);
}

absl::StatusOr<const RpcMethod*> FindMethod(const RpcRegistry& registry, const std::string& path) {
  const auto found = std::ranges::find(registry.methods(), path, &RpcMethod::path);
  if (found != registry.methods().end()) return &*found;
  return Unimplemented("that node's version has no {}", path);
}

const ProtoMessage* PrototypeOf(const google::protobuf::Descriptor* type) {
  return google::protobuf::MessageFactory::generated_factory()->GetPrototype(type);
}

Forward ForwardOf(const std::string& path, const Call& call, const ProtoMessage& request) {
  Forward forward;
  forward.set_caller(EncodeCaller(*call.caller));
  forward.set_credential_id(call.caller->credential_id);
  forward.set_workspace(call.workspace);
  forward.set_path(path);
  forward.set_body(request.SerializeAsString());
  forward.set_idempotency_key(call.idempotency_key);
  return forward;
}

// Reads each message of the answer into `response`, and gives that to `send`.
absl::Status AskForMessages(const ClusterContext& context, const std::string& node,
                            const wire::PeerRequest& peer_request, const Call& call,
                            ProtoMessage& response, const Sink<ProtoMessage>& send) {
  std::string bytes;
  const auto take = [&](const wire::Piece& piece) -> absl::Status {
    bytes += piece.data();
    if (!piece.ends_message()) return absl::OkStatus();
    if (!response.ParseFromString(std::exchange(bytes, {}))) {
      return Internal("the answer of the node {} cannot be read", node);
    }
    return send(response);
  };
  // Keep waiting if the token was revoked: this may be the call that revoked it.
  const std::function abandoned = [&] { return !call.caller->withdrawn() && call.abandoned(); };
  return context.peers.Ask(node, peer_request, kLongPeerTimeout, WhileWanted(abandoned), take);
}

}  // namespace

absl::StatusOr<HttpResponse> ForwardToLeader(const ClusterContext& context,
                                             const HttpRequest& request) {
  if (const auto own = context.leader_apis()) return own->http.Handle(request);
  ASSIGN_OR_RETURN(const std::string leader, OtherLeader(context));
  wire::PeerRequest peer_request;
  *peer_request.mutable_to_leader() = ForwardOf(request);
  HttpResponse response;
  const auto take = [&](const wire::Piece& piece) {
    if (piece.http_status() != 0 && piece.texts_size() % 2 == 1) {
      response.status = piece.http_status();
      response.content_type = piece.texts(0);
      for (int i = 1; i < piece.texts_size(); i += 2) {
        response.headers.emplace_back(piece.texts(i), piece.texts(i + 1));
      }
    }
    response.body += piece.data();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(context.peers.Ask(leader, peer_request, kLongPeerTimeout,
                                    WhileWanted(request.client_left), take));
  return response;
}

void AddForwardedService(const ClusterContext& context, const std::string& service,
                         RequestKind kind, RpcRegistry& rpc) {
  const auto* declared =
      google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(service);
  TOCSIN_CHECK(declared != nullptr);
  for (int i = 0; i < declared->method_count(); ++i) {
    const google::protobuf::MethodDescriptor& method = *declared->method(i);
    const std::string path = fmt::format("/{}/{}", service, method.name());
    if (FindMethod(rpc, path).ok()) continue;
    const auto run = [&context, &method, path](const Call& call, const ProtoMessage& request,
                                               const Sink<ProtoMessage>& send) -> absl::Status {
      if (const auto own = context.leader_apis()) {
        ASSIGN_OR_RETURN(const RpcMethod* found, FindMethod(own->rpc, path));
        return own->rpc.Invoke(*found, call, request, send);
      }
      ASSIGN_OR_RETURN(const std::string leader, OtherLeader(context));
      wire::PeerRequest peer_request;
      *peer_request.mutable_to_leader() = ForwardOf(path, call, request);
      const std::unique_ptr<ProtoMessage> response(PrototypeOf(method.output_type())->New());
      return AskForMessages(context, leader, peer_request, call, *response, send);
    };
    rpc.Add({.path = path,
             .streams = method.server_streaming(),
             .kind = kind,
             .request_prototype = PrototypeOf(method.input_type()),
             .run = run});
  }
}

absl::Status CallNode(const ClusterContext& context, const std::string& node,
                      const std::string& path, const Call& call, const ProtoMessage& request,
                      ProtoMessage& response) {
  wire::PeerRequest peer_request;
  *peer_request.mutable_to_node() = ForwardOf(path, call, request);
  return AskForMessages(context, node, peer_request, call, response,
                        [](const ProtoMessage&) { return absl::OkStatus(); });
}

absl::StatusOr<std::vector<MetricMetadata>> MetadataFromLeader(const ClusterContext& context,
                                                               std::string_view workspace) {
  if (const auto own = context.leader_apis()) return own->metadata(workspace);
  wire::PeerRequest peer_request;
  peer_request.set_recorded_metadata(std::string(workspace));
  std::vector<MetricMetadata> all;
  const auto take = [&](const wire::Piece& piece) {
    for (const wire::Metadata& metadata : piece.metadata()) all.push_back(FromWire(metadata));
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const std::string leader, OtherLeader(context));
  RETURN_IF_ERROR(context.peers.Ask(leader, peer_request, kShortPeerTimeout, WaitUntilDone, take));
  return all;
}

absl::Status AnswerForwarded(const Forward& forward, const Call& peer, const Tokens* tokens,
                             const HttpRouter& http, RpcRegistry& rpc, PieceSink send) {
  ASSIGN_OR_RETURN(CallerPtr caller, DecodeCaller(forward.caller()));
  if (tokens != nullptr && !forward.credential_id().empty()) {
    caller = tokens->Find(forward.credential_id());
    if (caller == nullptr) return absl::UnauthenticatedError("the token or session has ended");
  }
  RETURN_IF_ERROR(caller->CheckTokenValid());
  if (!forward.method().empty()) {
    return AnswerRequest(forward, std::move(caller), peer, http, send);
  }
  ASSIGN_OR_RETURN(const RpcMethod* method, FindMethod(rpc, forward.path()));
  const std::unique_ptr<ProtoMessage> request(method->request_prototype->New());
  if (!request->ParseFromString(forward.body())) return Internal("the request cannot be read");
  const Call call = {.workspace = forward.workspace(),
                     .abandoned = peer.abandoned,
                     .caller = std::move(caller),
                     .idempotency_key = forward.idempotency_key()};
  return rpc.Invoke(*method, call, *request, [&](const ProtoMessage& response) {
    return PieceWriter(0, send).Finish(response.SerializeAsString());
  });
}

}  // namespace tocsin::server::cluster
