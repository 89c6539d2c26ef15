#include "server/ingest/write_endpoint.h"

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/sync_stream.h>

#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/status.h"
#include "base/strings.h"
#include "server/ingest/ingester.h"
#include "server/net/compression.h"

namespace tocsin::server {
namespace {

constexpr std::string_view kSnappyStreamStart{"\xFF\x06\0\0sNaPpY", 10};

// Snappy's framing, which the Pushgateway takes: chunks of a type, a length, a checksum and data.
absl::StatusOr<std::string> UnframeSnappy(std::string_view stream, size_t max_bytes) {
  constexpr uint8_t kPlainChunk = 1;
  constexpr uint8_t kFirstSkippable = 0x80;
  Decompressor decompressor;
  std::string plain;
  for (ByteReader reader(stream); !reader.empty();) {
    const uint8_t type = reader.Byte();
    size_t size = 0;
    for (const int shift : {0, 8, 16}) size |= size_t{reader.Byte()} << shift;
    ByteReader chunk(reader.Bytes(size));
    if (reader.ok() && type >= kFirstSkippable) continue;
    chunk.Bytes(4);
    if (!chunk.ok() || type > kPlainChunk) return InvalidArgument("the snappy stream is damaged");
    const Compression format = type == kPlainChunk ? Compression::kNone : Compression::kSnappy;
    ASSIGN_OR_RETURN(const std::string_view part,
                     decompressor.Run(format, chunk.rest(), max_bytes));
    plain += part;
    if (plain.size() > max_bytes) {
      return InvalidArgument("the body holds more than {} bytes once decompressed", max_bytes);
    }
  }
  return plain;
}

std::string_view EncodingName(Compression format) {
  if (format == Compression::kNone) return "identity";
  if (format == Compression::kGzip) return "gzip";
  return format == Compression::kZstd ? "zstd" : "snappy";
}

absl::Status ServeGrpcWrite(Ingester& ingester, const std::shared_ptr<CallLimit>& limit,
                            const GrpcWriteMethod& method, const Call& call,
                            grpc::ServerContext& /*context*/, GrpcServices::Stream& stream) {
  const absl::StatusOr<CallLimit::Slot> slot = limit->Enter();
  if (!slot.ok()) ingester.NotePushBack(call.workspace);
  RETURN_IF_ERROR(slot.status());
  for (grpc::ByteBuffer request; stream.Read(&request);) {
    RETURN_IF_ERROR(call.caller->CheckTokenValid());
    grpc::Slice whole;
    if (!request.DumpToSingleSlice(&whole).ok()) return InvalidArgument("the call has no request");
    ASSIGN_OR_RETURN(
        const std::string encoded,
        method.store(call.workspace, {reinterpret_cast<const char*>(whole.begin()), whole.size()}));
    const grpc::Slice slice(encoded);
    const grpc::ByteBuffer response(&slice, 1);
    if (!method.takes_stream) {
      stream.WriteLast(response, {});
      return absl::OkStatus();
    }
    if (!stream.Write(response)) return Cancelled("the client has left");
  }
  return method.takes_stream ? absl::OkStatus() : InvalidArgument("the call has no request");
}

}  // namespace

absl::StatusOr<Compression> BodyCompression(const HttpRequest& request,
                                            std::initializer_list<Compression> accepted) {
  const std::string name = ToLower(request.Header("Content-Encoding"));
  const bool unnamed_gzip = name.empty() && request.body.starts_with("\x1f\x8b");
  for (const Compression format : accepted) {
    if (name == EncodingName(format) || (unnamed_gzip && format == Compression::kGzip))
      return format;
  }
  if (name.empty()) return *accepted.begin();
  std::vector<std::string_view> names;
  for (const Compression format : accepted) names.push_back(EncodingName(format));
  return Unimplemented("Content-Encoding {} is not supported here; use {}",
                       Quote(TruncateUtf8(name, 200)), Join(names, " or "));
}

absl::StatusOr<std::string_view> PlainBody(const HttpRequest& request, size_t max_bytes,
                                           std::string& buffer) {
  using enum Compression;
  ASSIGN_OR_RETURN(const Compression format,
                   BodyCompression(request, {kNone, kGzip, kZstd, kSnappy}));
  if (format == kSnappy && request.body.starts_with(kSnappyStreamStart)) {
    ASSIGN_OR_RETURN(buffer, UnframeSnappy(request.body, max_bytes));
    return buffer;
  }
  Decompressor decompressor;
  ASSIGN_OR_RETURN(const std::string_view plain, decompressor.Run(format, request.body, max_bytes));
  return format == kNone ? plain : std::string_view(buffer = plain);
}

HttpResponse WriteErrorResponse(const absl::Status& status) {
  HttpResponse response = TextErrorResponse(status);
  if (absl::IsUnimplemented(status)) response.status = 415;
  return response;
}

HttpResponse AnswerWrite(const IngestOutcome& outcome) {
  if (!outcome.status.ok()) return WriteErrorResponse(outcome.status);
  if (!outcome.report.lost_data()) return NoContentResponse();
  return TextResponse(400, outcome.report.Describe() + "\n");
}

RouteOptions WriteRouteOptions(Ingester& ingester, size_t max_body_bytes) {
  return {RequestKind::kWrite, max_body_bytes, WriteErrorResponse,
          [&ingester](std::string_view workspace) { ingester.NotePushBack(workspace); }};
}

void AddGrpcWrite(Ingester& ingester, std::shared_ptr<CallLimit> limit, GrpcWriteMethod method,
                  GrpcServices& grpc) {
  const char* const path = method.path;
  grpc.AddStream(path, std::bind_front(ServeGrpcWrite, std::ref(ingester), std::move(limit),
                                       std::move(method)));
}

}  // namespace tocsin::server
