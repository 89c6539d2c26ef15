// Reading a stream through a JetStream consumer.
#pragma once

#include <absl/status/statusor.h>
#include <nats/nats.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "server/cluster/nats.h"

namespace tocsin::server::cluster {

using RetireSubscription = std::function<void(natsSubscription*)>;

// The consumer lives in one broker's memory and acknowledges nothing, so it costs no replication.
// The brokers remove it a few seconds after its reader has gone. `connection` is that of `nats`,
// which must outlive the result. `retire` gets its subscription when it is done with that.
absl::StatusOr<std::unique_ptr<StreamReader>> OpenConsumer(Nats& nats, natsConnection* connection,
                                                           const std::string& stream,
                                                           uint64_t first,
                                                           RetireSubscription retire);

}  // namespace tocsin::server::cluster
