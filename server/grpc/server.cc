#include "server/grpc/server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <string>
#include <utility>

#include "base/log.h"
#include "base/status.h"

namespace tocsin::server {
namespace {

void SetGrpcLimits(grpc::ServerBuilder& builder) {
  constexpr int kMaxRequestBytes = 32 << 20;
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  // Above the services' own bounds on calls, whose refusals name their cause.
  constexpr int kMaxThreads = 1024;
  constexpr size_t kMaxBufferBytes = size_t{1} << 30;
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(kMaxThreads).Resize(kMaxBufferBytes));
  // Otherwise a second server would share the port in silence.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Frees the streams of peers that vanished, and lets clients watch for the same.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 600'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
}

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(ListeningSocket reserved,
                                                              GrpcServices services) {
  gpr_set_log_function([](gpr_log_func_args* entry) { LogWarning("gRPC: {}", entry->message); });
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  const std::string address = reserved.address().ToString();
  grpc::ServerBuilder builder;
  SetGrpcLimits(builder);
  builder.AddListeningPort(address, grpc::InsecureServerCredentials());
  for (const auto& service : services.all()) builder.RegisterService(service.get());
  reserved.Close();
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return FailedPrecondition("cannot serve gRPC on {}", address);
  return std::unique_ptr<GrpcServer>(new GrpcServer(std::move(services), std::move(server)));
}

GrpcServer::GrpcServer(GrpcServices services, std::unique_ptr<grpc::Server> server)
    : services_(std::move(services)), server_(std::move(server)) {}

GrpcServer::~GrpcServer() {
  server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
}

}  // namespace tocsin::server
