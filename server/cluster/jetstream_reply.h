// Reading the replies of JetStream's API.
#pragma once

#include <absl/status/statusor.h>
#include <simdjson.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "server/cluster/nats.h"

namespace tocsin::server::cluster {

// The reply, unless it reports an error: NotFound for no such message, Aborted for a wrong last
// sequence, and otherwise Unavailable. It lasts until this thread's next call.
absl::StatusOr<simdjson::dom::element> ParseReply(const absl::StatusOr<std::string>& reply);

absl::StatusOr<uint64_t> NumberAt(simdjson::dom::element root, std::string_view pointer);

// That of STREAM.MSG.GET.
absl::StatusOr<StreamRecord> ParseRecord(const absl::StatusOr<std::string>& reply);

}  // namespace tocsin::server::cluster
