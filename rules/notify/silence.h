// Silences: matchers and a time during which the alerts that match are withheld.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "rules/window/weekly_windows.h"
#include "storage/labels.h"
#include "storage/matcher.h"

namespace tocsin::rules {

enum class SilenceState {
  kPending,  // not started, or between two of its windows
  kActive,
  kExpired,
};

// "pending", "active" or "expired".
constexpr std::string_view Name(SilenceState state) {
  if (state == SilenceState::kPending) return "pending";
  return state == SilenceState::kActive ? "active" : "expired";
}

struct Silence {
  // The end of a recurring silence that was given none: the last second of the year 9999.
  static constexpr Millis kNever = 253'402'300'799'000;
  static constexpr size_t kMaxMatchers = 100;

  std::string workspace;
  std::string id;        // a UUID, given when it is first stored
  uint64_t version = 0;  // 1 when first stored, and one more after each change
  std::vector<Matcher> matchers;
  Millis starts_at = 0;
  Millis ends_at = kNever;  // excluded
  WeeklyWindows windows;    // if not empty, it holds only inside these
  bool disabled = false;    // kept, but it holds nothing back and counts as pending
  std::string created_by;
  std::string comment;
  Millis updated_at = 0;
  Labels annotations;  // only Alertmanager's API sets and shows them
  // Not stored. A new silence that has one is made only once, however often it is put.
  std::string creation_key;

  SilenceState StateAt(Millis time) const {
    if (time >= ends_at) return SilenceState::kExpired;
    const bool holds =
        !disabled && time >= starts_at && (windows.empty() || windows.Contains(time));
    return holds ? SilenceState::kActive : SilenceState::kPending;
  }

  // The first instant after `time` at which StateAt may differ.
  std::optional<Millis> NextChange(Millis time) const {
    if (time >= ends_at) return std::nullopt;
    if (time < starts_at) return starts_at;
    if (windows.empty()) return ends_at;
    const std::optional<Millis> edge =
        windows.Contains(time) ? windows.NextClosing(time) : windows.NextOpening(time);
    return std::min(edge.value_or(ends_at), ends_at);
  }
};

}  // namespace tocsin::rules
