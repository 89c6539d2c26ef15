// Leaves a broker that is cut off from the other brokers. It still answers pings, so libnats would
// stay with it, although it can store nothing.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>

#include "base/clock.h"
#include "server/cluster/nats.h"

namespace tocsin::server::cluster {

// Longer than most elections, during which no broker would do better.
inline constexpr Millis kChangeBrokerAfter = 8 * kSecond;

// Connects to another broker than that of the connection that it is given.
using ConnectElsewhere = std::function<absl::StatusOr<std::unique_ptr<Nats>>(const Nats&)>;

// Passes every call to `first`, and to a new connection whenever keys have failed for
// kChangeBrokerAfter, by the steady clock `now`, with none written. That ends the open readers.
std::unique_ptr<Nats> WithFailover(std::unique_ptr<Nats> first, ConnectElsewhere connect,
                                   std::function<Millis()> now);

}  // namespace tocsin::server::cluster
