// `tocsin serve`.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>

#include "base/clock.h"
#include "base/periodic_task.h"
#include "server/net/listen_address.h"
#include "server/node/options.h"

namespace tocsin::server {

class HttpRouter;
class Node;

// Something that runs inside the server, as the demo does.
class ServerExtension {
 public:
  virtual ~ServerExtension() = default;
  // Called once the ports are open, and before the data folder is.
  virtual absl::Status Prepare(const ListenAddress& web_address, ServeOptions& options) = 0;
  // The task is ended before the node. Once `told_to_stop` says so, Start should give up with any
  // error. Only one thread at a time may call that.
  virtual absl::StatusOr<std::unique_ptr<PeriodicTask>> Start(
      Node& node, const std::function<bool()>& told_to_stop) = 0;
  virtual void AddRoutes(HttpRouter& router) = 0;
};

// Runs until SIGTERM or SIGINT, and reloads on SIGHUP. Call it before any thread is started.
absl::Status Serve(ServeOptions options, const Clock& clock, ServerExtension* extension = nullptr);

}  // namespace tocsin::server
