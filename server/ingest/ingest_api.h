// The endpoints through which samples are written. docs/ingest.md describes them. What they are
// given must outlive `router` and `grpc`.
#pragma once

#include <absl/status/status.h>

#include <cstddef>
#include <functional>
#include <span>
#include <string>

namespace tocsin::server {

class GrpcServices;
class HttpRouter;
class Ingester;
class RunningTotals;

// For a body as it is sent, and once it is decompressed.
inline constexpr size_t kMaxWriteBytes = size_t{64} << 20;

// What the decoders of OTLP and of the Embedded Metric Format work with. Cheap to copy.
struct PushContext {
  Ingester& ingester;
  RunningTotals* totals;                  // null if deltas are passed to a cluster's leader
  std::span<const std::string> promoted;  // the attributes of OTLP resources that become labels
  // As for RunningTotals::Add.
  std::function<absl::Status()> may_go_on = absl::OkStatus;
};

// POST /api/v1/write and /api/v1/import/prometheus.
void AddIngestRoutes(Ingester& ingester, HttpRouter& router);

// tocsin.v1.WriteService.
void AddWriteService(Ingester& ingester, HttpRouter& router, GrpcServices& grpc);

// POST /v1/metrics and /api/v1/otlp/v1/metrics.
void AddOtlpRoutes(const PushContext& context, HttpRouter& router);

// opentelemetry.proto.collector.metrics.v1.MetricsService.
void AddOtlpService(const PushContext& context, GrpcServices& grpc);

// POST /api/v1/import/emf.
void AddEmfRoute(const PushContext& context, HttpRouter& router);

}  // namespace tocsin::server
