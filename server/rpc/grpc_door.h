// Serves the operations of a registry as gRPC.
#pragma once

#include <absl/status/status.h>

#include <memory>
#include <vector>

#include "server/rpc/call.h"

namespace grpc {
class ServerContext;
class Service;
class Status;
}  // namespace grpc

namespace tocsin::server {

class RpcRegistry;

// One synchronous service for each proto service that has methods in `registry`, to be given to
// ServerBuilder::RegisterService; reflection lists them. A running call takes one of the server's
// threads. The services and `registry` must outlive the server.
std::vector<std::unique_ptr<grpc::Service>> NewGrpcServices(RpcRegistry& registry);

// For services written by hand, such as those that take a stream. The call has the workspace,
// unchecked, and the timeout.
Call GrpcCall(const grpc::ServerContext& context);
grpc::Status ToGrpcStatus(const absl::Status& status);

}  // namespace tocsin::server
