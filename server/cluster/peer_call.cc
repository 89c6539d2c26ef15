#include "server/cluster/peer_call.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include <utility>

#include "base/status.h"

namespace tocsin::server::cluster {

PeerCall::PeerCall(std::shared_ptr<grpc::Channel> channel, const std::string& secret,
                   bool stays_open)
    : channel_(std::move(channel)), stays_open_(stays_open) {
  using Method = grpc::internal::RpcMethod;
  context_.AddMetadata("authorization", "Bearer " + secret);
  context_.set_initial_metadata_corked(true);  // it goes with the first request
  const Method method(stays_open ? "/tocsin.wire.PeerService/Read" : "/tocsin.wire.PeerService/Ask",
                      Method::BIDI_STREAMING);
  stream_.reset(
      grpc::internal::ClientAsyncReaderWriterFactory<wire::PeerRequest, wire::Piece>::Create(
          channel_.get(), &queue_, method, &context_, /*start=*/true, this));
}

PeerCall::~PeerCall() {
  context_.TryCancel();
  if (is_sending_) Await(WaitUntilDone);
  queue_.Shutdown();
  Await(WaitUntilDone);
}

void PeerCall::Send(const wire::PeerRequest& peer_request) {
  stays_open_ ? stream_->Write(peer_request, this) : stream_->WriteLast(peer_request, {}, this);
  is_sending_ = true;
}

bool PeerCall::Read(wire::Piece& piece, KeepWaiting keep_waiting) {
  if (std::exchange(is_sending_, false) && !Await(keep_waiting)) return false;
  if (!given_up_.ok()) return false;
  stream_->Read(&piece, this);
  return Await(keep_waiting) && given_up_.ok();
}

void PeerCall::GiveUp(const absl::Status& why) {
  if (why.ok()) return;
  given_up_.Update(why);
  context_.TryCancel();
}

absl::Status PeerCall::Finish(KeepWaiting keep_waiting) {
  grpc::Status status;
  stream_->Finish(&status, this);
  Await(keep_waiting);
  RETURN_IF_ERROR(given_up_);
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

bool PeerCall::Await(KeepWaiting keep_waiting) {
  void* tag = nullptr;
  bool ok = false;
  while (queue_.AsyncNext(&tag, &ok, gpr_time_from_millis(50, GPR_TIMESPAN)) ==
         grpc::CompletionQueue::TIMEOUT) {
    if (given_up_.ok()) GiveUp(keep_waiting());
  }
  return ok;
}

}  // namespace tocsin::server::cluster
