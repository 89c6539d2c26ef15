// What a broker tells of itself, in the INFO line that it sends to every new connection before TLS
// and sign-in. libnats reads that too, but gives out neither the version nor the name.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "base/clock.h"

namespace tocsin::server::cluster {

// FailedPrecondition if the broker is old enough to lose acknowledged records, with how to get a
// newer one. Unavailable if it cannot be asked. `timeout` is for connecting and reading together.
absl::Status CheckBrokerVersion(std::string_view url, Millis timeout);

// The same, for an INFO line that has been read from `address`.
absl::Status CheckBrokerInfo(std::string_view line, std::string_view address);

// Its `server_name`.
absl::StatusOr<std::string> ReadBrokerName(std::string_view url, Millis timeout);

}  // namespace tocsin::server::cluster
