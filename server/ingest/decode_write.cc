#include "server/ingest/decode_write.h"

#include <string_view>

#include "base/status.h"
#include "server/ingest/grpc/write_request.h"
#include "server/ingest/remote_write/remote_write.h"
#include "server/ingest/text/exposition.h"

namespace tocsin::server {

absl::Status DecodeWrite(const Ingester& ingester, const RawWrite& write, WriteSession& session) {
  const std::string_view body = write.bodies.front();
  if (write.is_local) session.MarkLocal();
  switch (write.protocol) {
    case Protocol::kRemoteWrite1:
      return DecodeRemoteWrite1(body, session);
    case Protocol::kRemoteWrite2:
      return DecodeRemoteWrite2(body, session);
    case Protocol::kText:
      return DecodeExposition(
          body, write.is_open_metrics ? TextFormat::kOpenMetrics : TextFormat::kPrometheus,
          write.received_at, session);
    case Protocol::kGrpc:
      return DecodeWriteRequest(body, ingester.store().hash_seed(), write.received_at, session);
    default:
      return Unavailable("this node's version does not take such a write from another node");
  }
}

}  // namespace tocsin::server
