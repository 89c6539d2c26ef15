// One gRPC call to another node.
#pragma once

#include <absl/status/status.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/support/async_stream.h>

#include <memory>
#include <string>

#include "server/cluster/replica.h"
#include "tocsin/cluster/peer.pb.h"

namespace tocsin::server::cluster {

// Its caller can give up while it waits. For one thread at a time.
class PeerCall {
 public:
  // A call that `stays_open` takes one request after another.
  PeerCall(std::shared_ptr<grpc::Channel> channel, const std::string& secret, bool stays_open);
  PeerCall(const PeerCall&) = delete;
  ~PeerCall();

  const grpc::Channel* channel() const { return channel_.get(); }

  // Does not wait. The last request must have been answered.
  void Send(const wire::PeerRequest& peer_request);
  // False once the call is over, or `keep_waiting` has ended it.
  bool Read(wire::Piece& piece, KeepWaiting keep_waiting);
  // Ends the call, unless `why` is OK.
  void GiveUp(const absl::Status& why);
  bool has_given_up() const { return !given_up_.ok(); }
  // How it has ended. Call it once, after Read has returned false.
  absl::Status Finish(KeepWaiting keep_waiting);

 private:
  // Waits for the one operation that is under way, and returns whether it has succeeded.
  bool Await(KeepWaiting keep_waiting);

  const std::shared_ptr<grpc::Channel> channel_;
  const bool stays_open_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<wire::PeerRequest, wire::Piece>> stream_;
  bool is_sending_ = false;
  absl::Status given_up_;
};

}  // namespace tocsin::server::cluster
