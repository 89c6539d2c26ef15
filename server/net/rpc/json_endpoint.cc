// Serves the operations of a registry as HTTP/JSON.

#include <memory>
#include <string>

#include "base/json_writer.h"
#include "server/net/http/router.h"
#include "server/net/rpc/proto_json.h"
#include "server/net/rpc/registry.h"

namespace tocsin::server {
namespace {

std::string ErrorJson(const absl::Status& status) {
  std::string text;
  JsonWriter json(text);
  json.BeginObject().Key("code").String(absl::StatusCodeToString(status.code()));
  json.Key("message").String(Message(status)).EndObject();
  return text;
}

HttpResponse RenderRpcError(const absl::Status& status) {
  return JsonResponse(HttpStatusOf(status.code()), ErrorJson(status) + "\n");
}

absl::Status StreamJsonLines(RpcRegistry& registry, const RpcMethod& method, const Call& call,
                             const ProtoMessage& request, HttpBodyWriter& writer) {
  bool started = false;
  std::string line;
  absl::Status status = registry.Invoke(method, call, request, [&](const ProtoMessage& response) {
    line.clear();
    RETURN_IF_ERROR(AppendProtoJson(line, response));
    started = true;
    RETURN_IF_ERROR(writer.Write(line += '\n'));
    return writer.Flush();
  });
  if (status.ok() || !started) return status;
  return writer.Write(fmt::format("{{\"error\":{}}}\n", ErrorJson(status)));
}

absl::StatusOr<HttpResponse> ServeJsonCall(RpcRegistry& registry, const RpcMethod& method,
                                           const HttpRequest& http) {
  const std::shared_ptr<ProtoMessage> request(method.request_prototype->New());
  RETURN_IF_ERROR(ParseProtoJson(http.body, *request));
  const Call call{.workspace = http.workspace,
                  .abandoned = http.client_left,
                  .caller = http.caller,
                  .address = http.client_address,
                  .idempotency_key = std::string(http.Header(kIdempotencyHeader))};
  if (method.streams) {
    return HttpResponse{.content_type = "application/x-ndjson",
                        .stream = [&registry, &method, call, request](HttpBodyWriter& writer) {
                          return StreamJsonLines(registry, method, call, *request, writer);
                        }};
  }
  std::string body;
  RETURN_IF_ERROR(registry.Invoke(method, call, *request, [&](const ProtoMessage& response) {
    return AppendProtoJson(body, response);
  }));
  return JsonResponse(200, std::move(body += '\n'));
}

}  // namespace

void AddJsonRoutes(RpcRegistry& registry, HttpRouter& router,
                   const std::function<void(std::string_view)>& on_deferred) {
  for (const RpcMethod& method : registry.methods()) {
    router.Add("POST", method.path,
               [&registry, &method](const HttpRequest& http) {
                 return ServeJsonCall(registry, method, http);
               },
               {.kind = method.kind, .render_error = RenderRpcError, .on_deferred = on_deferred});
  }
}

}  // namespace tocsin::server
