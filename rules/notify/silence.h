// Silences: matchers and a time during which the alerts that match are withheld.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "rules/window/weekly_windows.h"
#include "storage/matcher.h"

namespace tocsin::rules {

enum class SilenceState {
  kPending,  // not started, or between two of its windows
  kActive,
  kExpired,
};

// "pending", "active" or "expired".
std::string_view Name(SilenceState state);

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

  SilenceState StateAt(Millis time) const;
  // The first instant after `time` at which StateAt may differ.
  std::optional<Millis> NextChange(Millis time) const;
};

}  // namespace tocsin::rules
