#include <absl/cleanup/cleanup.h>

#include <functional>
#include <memory>
#include <string>

#include "base/status.h"
#include "base/strings.h"
#include "server/ingest/decode_write.h"
#include "server/ingest/ingest_api.h"
#include "server/ingest/ingester.h"
#include "server/ingest/remote_write/replies.h"
#include "server/ingest/write_endpoint.h"
#include "server/net/compression.h"
#include "server/net/http/router.h"

namespace tocsin::server {
namespace {

constexpr size_t kMaxQuotedHeaderBytes = 200;

// From the Content-Type alone: a body of one version parses as an empty one of the other.
absl::StatusOr<Protocol> RemoteWriteVersion(const HttpRequest& request) {
  const std::string_view content_type = request.Header("Content-Type");
  std::string_view schema = "prometheus.WriteRequest";
  for (const std::string_view parameter : Split(content_type, ';')) {
    const size_t equals = parameter.find('=');
    if (ToLower(Trim(parameter.substr(0, equals))) != "proto") continue;
    schema = Trim(parameter.substr(equals + 1));
    if (schema.size() >= 2 && schema.front() == '"') schema = schema.substr(1, schema.size() - 2);
  }
  if (content_type.empty() || request.MediaType() == "application/x-protobuf") {
    if (schema == "prometheus.WriteRequest") return Protocol::kRemoteWrite1;
    if (schema == "io.prometheus.write.v2.Request") return Protocol::kRemoteWrite2;
  }
  return Unimplemented(
      "Content-Type {} is not remote write; send application/x-protobuf, for 2.0 with "
      ";proto=io.prometheus.write.v2.Request, or send text to /api/v1/import/prometheus",
      Quote(TruncateUtf8(content_type, kMaxQuotedHeaderBytes)));
}

IngestOutcome IngestBody(Ingester& ingester, const HttpRequest& request, Protocol protocol) {
  thread_local Decompressor decompressor;  // for its buffer
  const absl::Cleanup shrink = [] { decompressor.Shrink(); };
  RawWrite write = {.protocol = protocol,
                    .workspace = request.workspace,
                    .is_open_metrics = protocol == Protocol::kText &&
                                       request.MediaType() == "application/openmetrics-text",
                    .is_local = request.Header("X-Tocsin-Forward") == "false",
                    .received_at = ingester.Now()};
  return ingester.IngestOrPass(write, [&](WriteSession& session) -> absl::Status {
    using enum Compression;
    ASSIGN_OR_RETURN(const Compression compression,
                     protocol == Protocol::kText ? BodyCompression(request, {kNone, kGzip, kZstd})
                                                 : BodyCompression(request, {kSnappy, kZstd}));
    ASSIGN_OR_RETURN(const std::string_view body,
                     decompressor.Run(compression, request.body, kMaxWriteBytes));
    write.bodies = {body};
    return DecodeWrite(ingester, write, session);
  });
}

HttpResponse RemoteWrite(Ingester& ingester, const std::shared_ptr<RemoteWriteReplies>& replies,
                         const HttpRequest& request) {
  const absl::StatusOr<Protocol> version = RemoteWriteVersion(request);
  if (!version.ok()) return WithWrittenCounts(WriteErrorResponse(version.status()), {});
  const IngestOutcome outcome = IngestBody(ingester, request, *version);
  return replies->Answer(request, *version, outcome, ingester.Now());
}

HttpResponse ImportText(Ingester& ingester, const HttpRequest& request) {
  return AnswerWrite(IngestBody(ingester, request, Protocol::kText));
}

}  // namespace

void AddIngestRoutes(Ingester& ingester, HttpRouter& router) {
  RouteOptions remote_write = WriteRouteOptions(ingester, kMaxWriteBytes);
  remote_write.render_error = [](const absl::Status& status) {
    return WithWrittenCounts(TextErrorResponse(status), {});
  };
  router.Add(
      "POST", "/api/v1/write",
      std::bind_front(RemoteWrite, std::ref(ingester), std::make_shared<RemoteWriteReplies>()),
      remote_write);
  router.Add("POST", "/api/v1/import/prometheus", std::bind_front(ImportText, std::ref(ingester)),
             WriteRouteOptions(ingester, kMaxWriteBytes));
}

}  // namespace tocsin::server
