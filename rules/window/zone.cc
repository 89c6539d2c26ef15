#include "rules/window/zone.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {
namespace {

// Abseil would also open any path, and has prefixes of its own such as "file:".
bool IsDatabaseName(std::string_view name) {
  constexpr size_t kLongestName = 64;
  return name.size() <= kLongestName && !name.starts_with('/') &&
         std::ranges::all_of(name, [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '/' || c == '_' || c == '-' || c == '+';
         });
}

}  // namespace

absl::StatusOr<absl::TimeZone> LoadZone(std::string_view name) {
  const std::string lower = ToLower(name);
  if (lower.empty() || lower == "utc" || lower == "etc/utc") return absl::UTCTimeZone();
  if (lower == "local" || lower.ends_with("localtime")) {
    return InvalidArgument(
        "the time zone {} differs from host to host; name one, such as Asia/Tokyo or UTC",
        Quote(name));
  }
  absl::TimeZone zone;
  if (IsDatabaseName(name)) {
    if (absl::LoadTimeZone(ToAbsl(name), &zone)) return zone;
    if (!absl::LoadTimeZone("Etc/GMT", &zone)) {
      return FailedPrecondition(
          "cannot load the time zone {}: this host has no zone database; install tzdata, or use "
          "UTC",
          Quote(name));
    }
  }
  return InvalidArgument("unknown time zone {}; use an IANA name, such as Asia/Tokyo or UTC",
                         Quote(name));
}

}  // namespace tocsin::rules
