#include "rules/window/calendar_text.h"

#include <string>
#include <vector>

#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {

std::optional<int> FindCalendarName(std::string_view text,
                                    std::span<const std::string_view> names) {
  const std::string lower = ToLower(Trim(text));
  if (lower.size() < 3) return std::nullopt;
  for (size_t i = 0; i < names.size(); ++i) {
    if (ToLower(names[i]).starts_with(lower)) return static_cast<int>(i);
  }
  return std::nullopt;
}

absl::StatusOr<int> ParseWeekday(std::string_view text) {
  if (const std::optional<int> day = FindCalendarName(text, kWeekdayNames)) return *day;
  return InvalidArgument("{} is not a day; use mon, tue, wed, thu, fri, sat or sun", Quote(text));
}

absl::StatusOr<int> ParseTimeOfDay(std::string_view text) {
  text = Trim(text);
  const std::vector<std::string_view> parts = Split(text, ':');
  if (text.find_first_not_of("0123456789:") == std::string_view::npos && parts.size() == 2 &&
      !parts[0].empty() && parts[0].size() <= 2 && parts[1].size() == 2) {
    const int64_t minute = ParseInt(parts[1]).value_or(0);
    const int64_t total = ParseInt(parts[0]).value_or(0) * 60 + minute;
    if (minute < 60 && total <= kMinutesPerDay) return static_cast<int>(total);
  }
  return InvalidArgument("{} is not a time of day; write HH:MM, from 00:00 to 24:00", Quote(text));
}

}  // namespace tocsin::rules
