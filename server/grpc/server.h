// The gRPC server, with the standard health and reflection services.
#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "server/grpc/services.h"
#include "server/net/listen_address.h"

namespace grpc {
class Server;
}

namespace tocsin::server {

class GrpcServer {
 public:
  // gRPC opens its own socket, so `reserved` only holds the address until then.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(ListeningSocket reserved,
                                                           GrpcServices services);
  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;
  // Gives running calls a moment, cancels the rest, and waits for their handlers.
  ~GrpcServer();

 private:
  GrpcServer(GrpcServices services, std::unique_ptr<grpc::Server> server);

  const GrpcServices services_;
  const std::unique_ptr<grpc::Server> server_;
};

}  // namespace tocsin::server
