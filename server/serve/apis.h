// Everything that the two ports offer.
#pragma once

#include "server/grpc/services.h"
#include "server/http/router.h"
#include "server/rpc/registry.h"

namespace tocsin::server {

class HttpServer;
class Node;

struct Apis {
  HttpRouter http;
  RpcRegistry rpc;  // served as gRPC and as HTTP/JSON
  GrpcServices grpc;
};

// `node` and `server` must last until both ports are closed.
void AddApis(Node& node, const HttpServer& server, Apis& apis);

}  // namespace tocsin::server
