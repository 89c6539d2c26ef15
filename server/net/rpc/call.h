// What an operation knows of the call that it serves, whichever endpoint it came through.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "server/net/caller.h"
#include "storage/workspace.h"

namespace tocsin::server {

inline constexpr std::string_view kIdempotencyHeader = "Idempotency-Key";

struct Call {
  // A valid name.
  std::string workspace{kDefaultWorkspace};
  // What was left of the client's deadline when the call began; 0 if it set none.
  Millis timeout = 0;
  // Whether the client has left, its token was withdrawn or the server is stopping. Thread-safe;
  // never null.
  std::function<bool()> abandoned = [] { return false; };
  // Has passed the authorizer for this operation and workspace. Never null.
  CallerPtr caller = AnonymousCaller();
  // The client's IP address, and the path of the route or RPC. Empty if they are not known.
  std::string address;
  std::string operation;
  // The client's name for this change, the same at each attempt. Empty if it gave none.
  std::string idempotency_key;
};

// Sends the next message of a streamed answer, and blocks while the client is behind. After an
// error nothing more can be sent: return it.
template <typename Response>
using Sink = std::function<absl::Status(const Response&)>;

}  // namespace tocsin::server
