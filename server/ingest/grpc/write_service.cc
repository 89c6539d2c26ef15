#include <functional>
#include <memory>
#include <string>

#include "base/status.h"
#include "server/ingest/decode_write.h"
#include "server/ingest/ingest_api.h"
#include "server/ingest/ingester.h"
#include "server/ingest/write_endpoint.h"
#include "server/net/rpc/registry.h"
#include "tocsin/v1/write_service.pb.h"

namespace tocsin::server {
namespace {

// A single request that loses data fails. In a stream the response says so, and the stream goes on.
absl::StatusOr<v1::WriteResponse> IngestMessage(Ingester& ingester, bool in_stream,
                                                std::string_view workspace,
                                                std::string_view request) {
  const RawWrite write = {.protocol = Protocol::kGrpc,
                          .workspace = workspace,
                          .bodies = {request},
                          .received_at = ingester.Now()};
  const IngestOutcome outcome = ingester.IngestOrPass(
      write, [&](WriteSession& session) { return DecodeWrite(ingester, write, session); });
  RETURN_IF_ERROR(outcome.status);
  const IngestReport& report = outcome.report;
  if (!in_stream && report.lost_data()) return InvalidArgument("{}", report.Describe());
  v1::WriteResponse response;
  response.set_samples_written(report.written);
  response.set_samples_refused(report.refused);
  for (const std::string& reason : report.reasons) response.add_reasons(reason);
  return response;
}

absl::StatusOr<std::string> IngestEncodedMessage(Ingester* ingester, bool in_stream,
                                                 std::string_view workspace,
                                                 std::string_view request) {
  ASSIGN_OR_RETURN(const v1::WriteResponse response,
                   IngestMessage(*ingester, in_stream, workspace, request));
  return response.SerializeAsString();
}

}  // namespace

void AddWriteService(Ingester& ingester, HttpRouter& router, GrpcServices& grpc) {
  const auto limit = std::make_shared<CallLimit>(256, "gRPC writes and write streams");
  for (const bool streams : {false, true}) {
    const char* path =
        streams ? "/tocsin.v1.WriteService/WriteStream" : "/tocsin.v1.WriteService/Write";
    AddGrpcWrite(ingester, limit,
                 {path, streams, std::bind_front(IngestEncodedMessage, &ingester, streams)}, grpc);
  }

  // Writes in JSON have a registry to themselves, so that waiting queries cannot use up their
  // limit. The route's copy of `deferred` keeps it alive.
  const auto json = std::make_shared<RpcRegistry>();
  json->Add(
      "tocsin.v1.WriteService/Write",
      [&ingester](const Call& call, const v1::WriteRequest& request) {
        return IngestMessage(ingester, /*in_stream=*/false, call.workspace,
                             request.SerializeAsString());
      },
      RequestKind::kWrite);
  const auto deferred = [&ingester, json](std::string_view workspace) {
    ingester.NotePushBack(workspace);
  };
  AddJsonRoutes(*json, router, deferred);
}

}  // namespace tocsin::server
