#include "server/cluster/read_calls.h"

#include <absl/cleanup/cleanup.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/sync_stream.h>

#include <functional>
#include <string>

#include "base/status.h"
#include "server/cluster/local_reads.h"

namespace tocsin::server::cluster {
namespace {

absl::Status SendPiece(GrpcServices::Stream& stream, const wire::Piece& piece) {
  grpc::ByteBuffer bytes;
  bool owned = false;
  const bool sent = grpc::SerializationTraits<wire::Piece>::Serialize(piece, &bytes, &owned).ok() &&
                    stream.Write(bytes);
  return sent ? absl::OkStatus() : Cancelled("the client has left");
}

// Leaves the end of the answer in `last`.
absl::Status AnswerOne(const ClusterContext& context, grpc::ByteBuffer& bytes,
                       const std::function<bool()>& abandoned, PieceSink send, wire::Piece& last) {
  wire::PeerRequest request;
  if (!grpc::SerializationTraits<wire::PeerRequest>::Deserialize(&bytes, &request).ok()) {
    return InvalidArgument("the request is not a valid {}", request.GetTypeName());
  }
  if (request.has_read()) return AnswerRead(context, request.read(), abandoned, send, last);
  if (!request.has_newest_write()) return Unimplemented("this node does not know that request");
  ASSIGN_OR_RETURN(const uint64_t newest, context.read_position.NewestWrite());
  last.set_newest_write(newest);
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadCalls::Serve(const Call& /*call*/, grpc::ServerContext& server_context,
                              GrpcServices::Stream& stream) {
  {
    const std::lock_guard lock(mutex_);
    if (stopped_) return Unavailable("the server is shutting down");
    open_.insert(&server_context);
  }
  const absl::Cleanup close = [&] {
    const std::lock_guard lock(mutex_);
    open_.erase(&server_context);
  };
  std::mutex asking;  // an aggregation has several threads
  const std::function abandoned = [&] {
    const std::lock_guard lock(asking);
    return server_context.IsCancelled();
  };
  const auto send = [&](const wire::Piece& piece) { return SendPiece(stream, piece); };
  for (grpc::ByteBuffer bytes; stream.Read(&bytes);) {
    wire::Piece last;
    const absl::Status status = AnswerOne(context_, bytes, abandoned, send, last);
    last.mutable_outcome()->set_code(status.raw_code());
    last.mutable_outcome()->set_message(std::string(Message(status)));
    RETURN_IF_ERROR(send(last));
  }
  return absl::OkStatus();
}

void ReadCalls::Stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  for (const grpc::ServerContext* call : open_) call->TryCancel();
}

}  // namespace tocsin::server::cluster
