// What the parsers of the notification configuration share.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/yaml.h"
#include "rules/notify/config.h"

namespace tocsin::rules {

// "file:line".
std::string LocationOf(const YamlNode& node);

// An item's `name` and `workspace`.
absl::StatusOr<std::string> ParseItemName(const YamlNode& item);
absl::StatusOr<std::string> ParseItemWorkspace(const YamlNode& item, const ItemContext& context);

// `{after: 15m, to: name}`; nothing for an absent node. Without a default, `after` is required.
absl::StatusOr<std::optional<Handover>> ParseHandover(const YamlNode& node,
                                                      std::optional<Millis> default_after);
inline constexpr Millis kDefaultFallbackAfter = 5 * kMinute;

// Reads `route`, `receivers`, `inhibit_rules` and the time intervals, and no other key.
absl::StatusOr<Routing> ParseRoutingKeys(const YamlNode& node, const ItemContext& context);

// The value of `alerting`.
absl::StatusOr<std::vector<ForwardTarget>> ParseForwardTargets(const YamlNode& node,
                                                               const std::filesystem::path& folder);

}  // namespace tocsin::rules
