// The methods that the gRPC server offers.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "server/net/authorizer.h"
#include "server/net/rpc/call.h"

namespace grpc {
class ByteBuffer;
class ServerBuilder;
class ServerContext;
template <class Response>
class ServerWriter;
template <class Response, class Request>
class ServerReaderWriter;
}  // namespace grpc

namespace tocsin::server {

// Filled before the server starts, which adds health and reflection. Each call has a thread, and
// may block. Its handler runs only if the authorizer admits it, and reads and writes messages as
// bytes. On the wire a single message is a stream of one.
class GrpcServices {
 public:
  using Writer = grpc::ServerWriter<grpc::ByteBuffer>;
  using Stream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;
  using Handler =
      std::function<absl::Status(Call, grpc::ServerContext&, grpc::ByteBuffer, Writer&)>;
  using StreamHandler = std::function<absl::Status(const Call&, grpc::ServerContext&, Stream&)>;

  // Every authorizer and `path` given to this must outlive the server.
  explicit GrpcServices(const Authorizer& authorizer) : authorizer_(authorizer) {}

  // A method that takes one request. `own_authorizer`, if given, replaces the usual one.
  void Add(const char* path, Handler handler, const Authorizer* own_authorizer = nullptr);
  // A method whose handler reads the requests itself.
  void AddStream(const char* path, StreamHandler handler,
                 const Authorizer* own_authorizer = nullptr);

  void RegisterWith(grpc::ServerBuilder& builder) const;

 private:
  class Service;
  Service& ServiceOf(std::string_view path);

  const Authorizer& authorizer_;
  std::map<std::string, std::shared_ptr<Service>> services_;  // by name
};

}  // namespace tocsin::server
