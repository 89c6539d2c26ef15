// How urgent an alert is.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "storage/labels.h"

namespace tocsin::rules {

// These numbers are stored.
enum class Level : uint8_t { kInfo = 0, kWarning = 1, kCritical = 2 };

// "info", "warning" or "critical".
constexpr std::string_view Name(Level level) {
  return level == Level::kInfo ? "info" : level == Level::kWarning ? "warning" : "critical";
}

constexpr std::optional<Level> ParseLevel(std::string_view name) {
  for (const Level level : {Level::kInfo, Level::kWarning, Level::kCritical}) {
    if (name == Name(level)) return level;
  }
  return std::nullopt;
}

// From the `severity` label. Another value, or none, counts as kWarning.
inline Level LevelOf(const Labels& labels) {
  return ParseLevel(labels.Get("severity")).value_or(Level::kWarning);
}

}  // namespace tocsin::rules
