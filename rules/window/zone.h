// Time zones by name.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <string_view>

namespace tocsin::rules {

// A zone of the IANA database, such as "Asia/Tokyo". "UTC" and "" need no database. Paths, and
// names for the host's own zone such as "Local", are refused: a file means the same on every host.
absl::StatusOr<absl::TimeZone> LoadZone(std::string_view name);

}  // namespace tocsin::rules
