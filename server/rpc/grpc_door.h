// Serves the operations of a registry as gRPC.
#pragma once

#include <memory>
#include <vector>

namespace grpc {
class Service;
}  // namespace grpc

namespace tocsin::server {

class RpcRegistry;

// One synchronous service for each proto service that has methods in `registry`, to be given to
// ServerBuilder::RegisterService; reflection lists them. A running call takes one of the server's
// threads. The services and `registry` must outlive the server.
std::vector<std::unique_ptr<grpc::Service>> NewGrpcServices(RpcRegistry& registry);

}  // namespace tocsin::server
