// Workspaces keep tenants' series, rules and contacts apart.
#pragma once

#include <absl/status/status.h>

#include <string_view>

namespace tocsin {

inline constexpr std::string_view kDefaultWorkspace = "default";

// A name is 1 to 150 ASCII letters, digits, `-`, `_` and `.`, and not dots alone.
absl::Status CheckWorkspaceName(std::string_view name);

}  // namespace tocsin
