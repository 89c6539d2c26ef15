// What every gRPC method needs at its edge.
#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace grpc {
class ServerContextBase;
class Status;
}  // namespace grpc

namespace tocsin::server {

// The same code and message; a message too long for a trailer is cut.
grpc::Status ToGrpcStatus(const absl::Status& status);

// The valid workspace that the call's x-scope-orgid metadata names, or the default.
absl::StatusOr<std::string> WorkspaceOf(const grpc::ServerContextBase& context);

}  // namespace tocsin::server
