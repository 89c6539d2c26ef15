// The names of days and months, and times of day, as people write them.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/civil_time.h>

#include <array>
#include <optional>
#include <span>
#include <string_view>

namespace tocsin::rules {

inline constexpr int kMinutesPerDay = 24 * 60;

inline constexpr std::array<std::string_view, 7> kWeekdayNames = {
    "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

inline constexpr std::array<std::string_view, 12> kMonthNames = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};

// An index into kWeekdayNames.
inline int WeekdayIndex(absl::CivilDay day) { return static_cast<int>(absl::GetWeekday(day)); }

// The index of the name that `text` starts, in any case and with at least three letters.
std::optional<int> FindCalendarName(std::string_view text, std::span<const std::string_view> names);

// An index into kWeekdayNames.
absl::StatusOr<int> ParseWeekday(std::string_view text);

// From "0:00" to "24:00", as minutes from midnight.
absl::StatusOr<int> ParseTimeOfDay(std::string_view text);

}  // namespace tocsin::rules
