#include "server/grpc/call.h"

#include <grpcpp/server_context.h>

#include <vector>

#include "base/status.h"
#include "base/strings.h"
#include "server/http/router.h"

namespace tocsin::server {

grpc::Status ToGrpcStatus(const absl::Status& status) {
  // Clients take 8 KiB of trailers, in which a byte of the message may be escaped to three.
  constexpr size_t kMaxMessageBytes = 2500;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(TruncateUtf8(Message(status), kMaxMessageBytes))};
}

absl::StatusOr<std::string> WorkspaceOf(const grpc::ServerContextBase& context) {
  const auto [first, last] = context.client_metadata().equal_range(ToLower(kWorkspaceHeader));
  std::vector<std::string_view> values;
  for (auto it = first; it != last; ++it) values.emplace_back(it->second.data(), it->second.size());
  return ChooseWorkspace(values);
}

}  // namespace tocsin::server
