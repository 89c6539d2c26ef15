// Chooses the decoder of remote write, text and gRPC, which need nothing but their request.
#pragma once

#include "server/ingest/ingester.h"
#include "server/ingest/raw_write.h"

namespace tocsin::server {

// `write` has one body, in one of those protocols.
absl::Status DecodeWrite(const Ingester& ingester, const RawWrite& write, WriteSession& session);

}  // namespace tocsin::server
