#include "server/reads/read_api.h"

namespace tocsin::server {

void AddReadApi(const ReadContext& context, HttpRouter& router, RpcRegistry& rpcs) {
  AddQueryRoutes(context, router);
  AddLookupRoutes(context, router);
  AddQueryService(context, rpcs);
}

}  // namespace tocsin::server
