// Serves the calls that other nodes keep open for their reads.
#pragma once

#include <absl/status/status.h>

#include <mutex>
#include <set>

#include "server/cluster/context.h"
#include "server/net/grpc/services.h"

namespace tocsin::server::cluster {

// Thread-safe.
class ReadCalls {
 public:
  // `context` must outlive it.
  explicit ReadCalls(const ClusterContext& context) : context_(context) {}

  // Answers requests until the call ends.
  absl::Status Serve(const Call& call, grpc::ServerContext& server_context,
                     GrpcServices::Stream& stream);
  // Ends the open calls, and refuses new ones.
  void Stop();

 private:
  const ClusterContext& context_;
  std::mutex mutex_;
  std::set<grpc::ServerContext*> open_;
  bool stopped_ = false;
};

}  // namespace tocsin::server::cluster
