#include "server/net/grpc/services.h"

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/method_handler.h>

#include <optional>
#include <utility>
#include <vector>

#include "base/encoding.h"
#include "base/status.h"
#include "base/strings.h"
#include "server/net/http/router.h"

namespace tocsin::server {
namespace {

using GrpcMethod = grpc::internal::RpcMethod;

std::vector<std::string_view> MetadataValues(const grpc::ServerContext& context,
                                             const std::string& key) {
  const auto [first, last] = context.client_metadata().equal_range(key);
  std::vector<std::string_view> values;
  for (auto it = first; it != last; ++it) values.emplace_back(it->second.data(), it->second.size());
  return values;
}

// gRPC writes IPv4 within IPv6 as IPv4, and its versions differ on escaping the brackets.
bool IsLoopbackUri(std::string_view peer) {
  return peer.starts_with("ipv4:127.") || peer.starts_with("ipv6:[::1]:") ||
         peer.starts_with("ipv6:%5B::1%5D:");
}

// From "ipv4:ADDRESS:PORT" or "ipv6:[ADDRESS]:PORT".
std::string AddressInUri(std::string_view peer) {
  peer.remove_prefix(peer.find(':') + 1);
  return ReplaceAll(peer.substr(0, peer.rfind(':')),
                    {{"[", ""}, {"]", ""}, {"%5B", ""}, {"%5D", ""}});
}

grpc::Status ToGrpcStatus(const absl::Status& status) {
  // Clients take 8 KiB of trailers, in which a byte of the message may be escaped to three.
  constexpr size_t kMaxMessageBytes = 2500;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(TruncateUtf8(Message(status), kMaxMessageBytes))};
}

absl::StatusOr<Call> AdmitCall(const Authorizer& authorizer, std::string_view path,
                               const grpc::ServerContext& context) {
  const std::vector<std::string_view> named = MetadataValues(context, ToLower(kWorkspaceHeader));
  const std::vector<std::string_view> tokens = MetadataValues(context, "authorization");
  const std::string peer = context.peer();
  const Credentials credentials = {tokens.empty() ? "" : tokens.front(), IsLoopbackUri(peer)};
  ASSIGN_OR_RETURN(const std::optional<std::string> workspace, NamedWorkspace(named));
  ASSIGN_OR_RETURN(Admitted admitted, authorizer.Admit(path, workspace, credentials));
  const std::vector<std::string_view> keys = MetadataValues(context, ToLower(kIdempotencyHeader));
  return Call{.workspace = std::move(admitted.workspace),
              .caller = std::move(admitted.caller),
              .address = AddressInUri(peer),
              .idempotency_key = std::string(keys.empty() ? "" : keys.front())};
}

}  // namespace

// Does what protoc's generated services do, for methods that are known only at run time.
class GrpcServices::Service final : public grpc::Service {
 public:
  template <template <typename...> class MethodHandler, typename Serve>
  void Add(const char* path, GrpcMethod::RpcType type, const Serve& serve) {
    AddMethod(new grpc::internal::RpcServiceMethod(
        path, type,
        new MethodHandler<grpc::Service, grpc::ByteBuffer, grpc::ByteBuffer>(serve, this)));
  }
};

void GrpcServices::Add(const char* path, Handler handler, const Authorizer* own_authorizer) {
  ServiceOf(path).Add<grpc::internal::ServerStreamingHandler>(
      path, GrpcMethod::SERVER_STREAMING,
      [path, handler = std::move(handler),
       authorizer = own_authorizer != nullptr ? own_authorizer : &authorizer_](
          grpc::Service*, grpc::ServerContext* context, const grpc::ByteBuffer* request,
          Writer* writer) {
        const absl::StatusOr<Call> call = AdmitCall(*authorizer, path, *context);
        return ToGrpcStatus(call.ok() ? handler(*call, *context, *request, *writer)
                                      : call.status());
      });
}

void GrpcServices::AddStream(const char* path, StreamHandler handler,
                             const Authorizer* own_authorizer) {
  ServiceOf(path).Add<grpc::internal::BidiStreamingHandler>(
      path, GrpcMethod::BIDI_STREAMING,
      [path, handler = std::move(handler),
       authorizer = own_authorizer != nullptr ? own_authorizer : &authorizer_](
          grpc::Service*, grpc::ServerContext* context, Stream* stream) {
        const absl::StatusOr<Call> call = AdmitCall(*authorizer, path, *context);
        return ToGrpcStatus(call.ok() ? handler(*call, *context, *stream) : call.status());
      });
}

void GrpcServices::RegisterWith(grpc::ServerBuilder& builder) const {
  for (const auto& [name, service] : services_) builder.RegisterService(service.get());
}

// Reflection lists one name for each service.
GrpcServices::Service& GrpcServices::ServiceOf(std::string_view path) {
  std::shared_ptr<Service>& service = services_[std::string(path.substr(0, path.rfind('/')))];
  if (service == nullptr) service = std::make_shared<Service>();
  return *service;
}

}  // namespace tocsin::server
