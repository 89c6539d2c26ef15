// Calls to other nodes.
#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "server/cluster/membership.h"
#include "server/cluster/messages.h"
#include "server/cluster/replica.h"
#include "server/net/tls.h"

namespace grpc {
class Channel;
}

namespace tocsin::server::cluster {

// How long a node may take to start its answer. The short one is for when another node can be asked
// instead.
inline constexpr Millis kShortPeerTimeout = 2 * kSecond;
inline constexpr Millis kLongPeerTimeout = 6 * kSecond;

// A KeepWaiting that gives up once `abandoned`, which must outlive it.
inline auto WhileWanted(const std::function<bool()>& abandoned) {
  return [&abandoned] { return abandoned() ? Cancelled("the client has left") : absl::OkStatus(); };
}

// The answer to a request that is on its way. Destroying it gives that up.
class PeerAnswer {
 public:
  virtual ~PeerAnswer() = default;
  // Gives `take` each piece; call it once. The error is the node's own, or that of a callback, or
  // Unavailable if the node cannot be reached, stays silent for its timeout, or loses its lease.
  virtual absl::Status Take(KeepWaiting keep_waiting, PieceSink take) = 0;
};

class PeerCall;

// Thread-safe. Tests override Begin.
class Peers {
 public:
  // `membership` must outlive this. Without `tls`, calls are in the clear. `authorities` is in PEM,
  // and empty for the system's.
  Peers(const Membership& membership, std::shared_ptr<TlsContext> tls, std::string authorities)
      : membership_(membership), tls_(std::move(tls)), authorities_(std::move(authorities)) {}
  virtual ~Peers() = default;

  // Sends the request, which must outlive the result, and does not wait.
  virtual std::unique_ptr<PeerAnswer> Begin(const std::string& node,
                                            const wire::PeerRequest& peer_request, Millis timeout);

  absl::Status Ask(const std::string& node, const wire::PeerRequest& peer_request, Millis timeout,
                   KeepWaiting keep_waiting, PieceSink take) {
    return Begin(node, peer_request, timeout)->Take(keep_waiting, take);
  }

  // For a request whose only answer is its status.
  absl::Status Send(const std::string& node, const wire::PeerRequest& peer_request);

  // Whether the node recently failed to answer within kShortPeerTimeout or more, so that others
  // should be asked first.
  bool IsSuspect(const std::string& node) const;

 private:
  class Answer;
  struct Connection {
    std::string secret;  // new at each start of the node
    std::shared_ptr<const TlsIdentity> identity;
    std::shared_ptr<grpc::Channel> channel;
    Millis suspect_until = 0;
    std::vector<std::shared_ptr<PeerCall>> idle_calls;  // open, for the next reads
  };

  std::shared_ptr<grpc::Channel> ChannelTo(const std::string& node,
                                           const wire::Heartbeat& heartbeat);
  void NoteAnswered(const std::string& node, bool answered);
  // Null if there is none.
  std::shared_ptr<PeerCall> TakeIdleCall(const std::string& node);
  void DropIdleCalls(const std::string& node);
  void KeepIdleCall(const std::string& node, std::shared_ptr<PeerCall> call);

  const Membership& membership_;
  const std::shared_ptr<TlsContext> tls_;
  const std::string authorities_;
  mutable absl::Mutex mutex_;
  std::map<std::string, Connection> connections_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin::server::cluster
