#include "server/cluster/peers.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/async_stream.h>

#include "base/status.h"
#include "base/time_text.h"

namespace tocsin::server::cluster {
namespace {

// A streaming call whose caller can give up while it waits.
class PeerCall {
 public:
  PeerCall(grpc::Channel& channel, const std::string& secret, const wire::PeerRequest& peer_request,
           KeepWaiting keep_waiting)
      : keep_waiting_(keep_waiting) {
    context_.AddMetadata("authorization", "Bearer " + secret);
    const grpc::internal::RpcMethod method("/tocsin.wire.PeerService/Ask",
                                           grpc::internal::RpcMethod::SERVER_STREAMING);
    reader_.reset(grpc::internal::ClientAsyncReaderFactory<wire::Piece>::Create(
        &channel, &queue_, method, &context_, peer_request, /*start=*/true, this));
    open_ = Await();
  }

  bool Read(wire::Piece& piece) {
    if (!open_ || !given_up_.ok()) return false;
    reader_->Read(&piece, this);
    return open_ = Await();
  }

  void GiveUp(const absl::Status& why) {
    if (why.ok()) return;
    given_up_.Update(why);
    context_.TryCancel();
  }

  // Must be called.
  absl::Status Finish() {
    grpc::Status status;
    reader_->Finish(&status, this);
    Await();
    queue_.Shutdown();
    Await();
    RETURN_IF_ERROR(given_up_);
    return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
  }

 private:
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    while (queue_.AsyncNext(&tag, &ok, gpr_time_from_millis(50, GPR_TIMESPAN)) ==
           grpc::CompletionQueue::TIMEOUT) {
      if (given_up_.ok()) GiveUp(keep_waiting_());
    }
    return ok;
  }

  KeepWaiting keep_waiting_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReader<wire::Piece>> reader_;
  bool open_ = false;
  absl::Status given_up_;
};

}  // namespace

absl::Status Peers::Ask(const std::string& node, const wire::PeerRequest& peer_request,
                        Millis timeout, KeepWaiting keep_waiting, PieceSink take) {
  constexpr Millis kSuspectFor = 10 * kSecond;
  const std::shared_ptr<const View> view = membership_.view();
  const NodeView& known = view->Node(node);
  if (known.heartbeat.address().empty()) return Unavailable("the node {} is down", node);

  const Millis deadline = SteadyNow() + timeout;
  bool alive = false;
  absl::Status own;  // the callbacks' error
  const auto watch = [&]() -> absl::Status {
    RETURN_IF_ERROR(own = keep_waiting());
    if (!alive && SteadyNow() >= deadline) {
      return Unavailable("no answer within {}", FormatDuration(timeout));
    }
    const bool lost = known.live && !membership_.view()->Node(node).live;
    return lost ? Unavailable("it has lost its lease") : absl::OkStatus();
  };
  const std::shared_ptr<grpc::Channel> channel = ChannelTo(node, known.heartbeat);
  PeerCall call(*channel, known.heartbeat.secret(), peer_request, watch);
  for (wire::Piece piece; call.Read(piece);) {
    if (std::exchange(alive, true) || piece.ByteSizeLong() > 0) call.GiveUp(own = take(piece));
  }
  absl::Status status = call.Finish();
  RETURN_IF_ERROR(own);

  const absl::MutexLock lock(&mutex_);
  connections_[node].suspect_until = alive ? 0 : SteadyNow() + kSuspectFor;
  if (alive && !absl::IsUnavailable(status) && !absl::IsCancelled(status)) return status;
  return Unavailable("the node {}{}: {}", node, alive ? "" : " cannot be reached", Message(status));
}

absl::Status Peers::Send(const std::string& node, const wire::PeerRequest& peer_request) {
  const auto always = [](const auto&...) { return absl::OkStatus(); };
  return Ask(node, peer_request, kLongPeerTimeout, always, always);
}

bool Peers::IsSuspect(const std::string& node) const {
  const absl::MutexLock lock(&mutex_);
  const auto connection = connections_.find(node);
  return connection != connections_.end() && SteadyNow() < connection->second.suspect_until;
}

std::shared_ptr<grpc::Channel> Peers::ChannelTo(const std::string& node,
                                                const wire::Heartbeat& heartbeat) {
  const std::shared_ptr<const TlsIdentity> identity = tls_ != nullptr ? tls_->Current() : nullptr;
  const absl::MutexLock lock(&mutex_);
  Connection& connection = connections_[node];
  if (connection.channel != nullptr && connection.secret == heartbeat.secret() &&
      connection.identity == identity) {
    return connection.channel;
  }
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);  // a read's budget counts what comes
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  const auto credentials =
      identity == nullptr ? grpc::InsecureChannelCredentials()
                          : grpc::SslCredentials(
                                {authorities_.empty() ? identity->client_authorities : authorities_,
                                 identity->key, identity->certificates});
  connection = {heartbeat.secret(), identity,
                grpc::CreateCustomChannel(heartbeat.address(), credentials, arguments)};
  return connection.channel;
}

}  // namespace tocsin::server::cluster
