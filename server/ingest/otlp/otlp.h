// Stores OTLP metrics as Prometheus would name them. docs/ingest.md describes the mapping.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "server/ingest/ingest_api.h"
#include "server/ingest/ingester.h"

namespace tocsin::server {

// OTLP's partial success; both are empty if all was stored.
struct OtlpOutcome {
  size_t rejected_points = 0;
  std::string message;
};

// From an ExportMetricsServiceRequest.
// InvalidArgument if the request is unusable, Unavailable if it should be sent again.
absl::StatusOr<OtlpOutcome> IngestOtlp(const PushContext& context, std::string_view workspace,
                                       std::string_view request);

// On the leader of a cluster.
IngestOutcome IngestPassedOtlp(const PushContext& context, const RawWrite& write);

}  // namespace tocsin::server
