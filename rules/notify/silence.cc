#include "rules/notify/silence.h"

#include <algorithm>

namespace tocsin::rules {

std::string_view Name(SilenceState state) {
  if (state == SilenceState::kPending) return "pending";
  return state == SilenceState::kActive ? "active" : "expired";
}

SilenceState Silence::StateAt(Millis time) const {
  if (time >= ends_at) return SilenceState::kExpired;
  const bool holds = !disabled && time >= starts_at && (windows.empty() || windows.Contains(time));
  return holds ? SilenceState::kActive : SilenceState::kPending;
}

std::optional<Millis> Silence::NextChange(Millis time) const {
  if (time >= ends_at) return std::nullopt;
  if (time < starts_at) return starts_at;
  if (windows.empty()) return ends_at;
  const std::optional<Millis> edge =
      windows.Contains(time) ? windows.NextClosing(time) : windows.NextOpening(time);
  return std::min(edge.value_or(ends_at), ends_at);
}

}  // namespace tocsin::rules
