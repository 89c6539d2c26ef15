#include "server/cluster/peers.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <utility>

#include "base/status.h"
#include "base/time_text.h"
#include "server/cluster/peer_call.h"

namespace tocsin::server::cluster {

class Peers::Answer final : public PeerAnswer {
 public:
  Answer(Peers& peers, std::string node, const wire::PeerRequest& peer_request, Millis timeout)
      : peers_(peers), node_(std::move(node)), request_(peer_request), timeout_(timeout) {
    if (known_.heartbeat.address().empty()) return;
    channel_ = peers.ChannelTo(node_, known_.heartbeat);
    if (is_read_) call_ = peers.TakeIdleCall(node_);
    was_idle_ = call_ != nullptr;
    was_idle_ ? call_->Send(request_) : SendOnNewCall();
  }

  absl::Status Take(KeepWaiting keep_waiting, PieceSink take) override {
    if (call_ == nullptr) return Unavailable("the node {} is down", node_);
    absl::Status status = Receive(keep_waiting, take);
    // An idle call may have broken long ago, and a read can be repeated.
    if (was_idle_ && !alive_ && own_error_.ok() && !call_->has_given_up()) {
      peers_.DropIdleCalls(node_);
      deadline_ = SteadyNow() + timeout_;
      SendOnNewCall();
      status = Receive(keep_waiting, take);
    }
    RETURN_IF_ERROR(own_error_);
    if (alive_ || timeout_ >= kShortPeerTimeout) peers_.NoteAnswered(node_, alive_);
    if (alive_ && !absl::IsUnavailable(status) && !absl::IsCancelled(status)) return status;
    return Unavailable("the node {}{}: {}", node_, alive_ ? "" : " cannot be reached",
                       Message(status));
  }

 private:
  void SendOnNewCall() {
    call_ = std::make_shared<PeerCall>(channel_, known_.heartbeat.secret(), is_read_);
    call_->Send(request_);
  }

  absl::Status Receive(KeepWaiting keep_waiting, PieceSink take) {
    const auto watch = [&]() -> absl::Status {
      RETURN_IF_ERROR(own_error_ = keep_waiting());
      if (!alive_ && SteadyNow() >= deadline_) {
        return Unavailable("no answer within {}", FormatDuration(timeout_));
      }
      const bool lost = known_.live && !peers_.membership_.view()->Node(node_).live;
      return lost ? Unavailable("it has lost its lease") : absl::OkStatus();
    };
    for (wire::Piece piece; call_->Read(piece, watch);) {
      const bool shows_life = !std::exchange(alive_, true) && piece.ByteSizeLong() == 0;
      const std::unique_ptr<wire::Outcome> outcome(piece.release_outcome());
      if (outcome ? piece.ByteSizeLong() > 0 : !shows_life)
        call_->GiveUp(own_error_ = take(std::exchange(piece, {})));
      if (outcome != nullptr && own_error_.ok()) {
        peers_.KeepIdleCall(node_, std::move(call_));
        return {static_cast<absl::StatusCode>(outcome->code()), outcome->message()};
      }
    }
    absl::Status status = call_->Finish(watch);
    return status.ok() && is_read_ ? Unavailable("it has ended the call") : status;
  }

  Peers& peers_;
  const std::string node_;
  const wire::PeerRequest& request_;
  const bool is_read_ = request_.has_read() || request_.has_newest_write();
  const Millis timeout_;
  Millis deadline_ = SteadyNow() + timeout_;
  const std::shared_ptr<const View> view_ = peers_.membership_.view();
  const NodeView& known_ = view_->Node(node_);
  std::shared_ptr<grpc::Channel> channel_;
  std::shared_ptr<PeerCall> call_;
  bool was_idle_ = false;
  bool alive_ = false;
  absl::Status own_error_;  // of the callbacks
};

std::unique_ptr<PeerAnswer> Peers::Begin(const std::string& node,
                                         const wire::PeerRequest& peer_request, Millis timeout) {
  return std::make_unique<Answer>(*this, node, peer_request, timeout);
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

void Peers::NoteAnswered(const std::string& node, bool answered) {
  constexpr Millis kSuspectFor = 10 * kSecond;
  const absl::MutexLock lock(&mutex_);
  connections_[node].suspect_until = answered ? 0 : SteadyNow() + kSuspectFor;
}

std::shared_ptr<PeerCall> Peers::TakeIdleCall(const std::string& node) {
  const absl::MutexLock lock(&mutex_);
  std::vector<std::shared_ptr<PeerCall>>& idle = connections_[node].idle_calls;
  if (idle.empty()) return nullptr;
  std::shared_ptr<PeerCall> call = std::move(idle.back());
  idle.pop_back();
  return call;
}

void Peers::DropIdleCalls(const std::string& node) {
  while (TakeIdleCall(node) != nullptr) {
  }
}

void Peers::KeepIdleCall(const std::string& node, std::shared_ptr<PeerCall> call) {
  constexpr size_t kMostIdleCalls = 4;  // each holds a thread of that node
  const absl::MutexLock lock(&mutex_);
  Connection& connection = connections_[node];
  if (connection.channel.get() == call->channel() &&
      connection.idle_calls.size() < kMostIdleCalls) {
    connection.idle_calls.push_back(std::move(call));
  }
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
