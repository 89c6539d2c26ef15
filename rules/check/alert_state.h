// What is remembered of one alert from check to check.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/clock.h"
#include "rules/anomaly/band.h"
#include "rules/check/verdict.h"
#include "rules/notify/alert.h"
#include "storage/labels.h"

namespace tocsin::rules {

// These numbers are stored.
enum class Activity : uint8_t { kPending = 0, kFiring = 1, kSuspended = 2 };

// "pending", "firing" or "suspended".
constexpr std::string_view Name(Activity activity) {
  if (activity == Activity::kPending) return "pending";
  return activity == Activity::kFiring ? "firing" : "suspended";
}

// The part of an alert's state whose every change is written to disk.
struct Progress {
  Activity activity = Activity::kPending;
  // Of the trigger that it fires at or, while pending, of the highest that holds.
  Level level = Level::kWarning;
  size_t measure = 0;  // the one that its value comes from
  // Matching checks in a row, up to each level's `times`.
  PerLevel<int> counts;
  Millis active_at = 0;
  Millis fired_at = 0;
  Millis fired_after = 0;  // the rule's `for` when it fired
  // Since when it fires only because of `keep_firing_for`.
  std::optional<Millis> clear_since;
  // Since when it goes on without data.
  std::optional<Millis> missing_since;

  bool operator==(const Progress&) const = default;
};

struct AlertState : Progress {
  AlertId id = 0;
  Labels series;  // as the query gave it
  Labels labels;  // with `alertname`, and a threshold rule's `severity`
  // These two change at every check, and reach the disk only along with something else.
  Labels annotations;
  std::optional<double> value;
  // In which an anomaly rule expected that value. Not stored.
  Band band;
  // Whether the last check lacked the samples to judge it. Not stored.
  bool awaits_senders = false;

  bool pending() const { return activity == Activity::kPending; }
  Standing standing() const { return {level, !pending(), measure}; }
};

}  // namespace tocsin::rules
