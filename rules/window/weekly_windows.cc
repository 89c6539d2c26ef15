#include "rules/window/weekly_windows.h"

#include <algorithm>
#include <utility>

#include "base/json_writer.h"
#include "base/status.h"
#include "base/strings.h"
#include "rules/window/calendar_text.h"
#include "rules/window/zone.h"

namespace tocsin::rules {
namespace {

constexpr uint8_t kEveryDay = 0x7F;

bool HasDay(uint8_t days, int day) { return (days >> day & 1) != 0; }

absl::StatusOr<uint8_t> ParseDaySet(std::span<const std::string> items) {
  if (items.empty()) return kEveryDay;
  uint8_t days = 0;
  for (const std::string& item : items) {
    for (const std::string_view range : Split(item, ',')) {
      const size_t dash = range.find_first_of("-:");
      ASSIGN_OR_RETURN(int day, ParseWeekday(range.substr(0, dash)));
      ASSIGN_OR_RETURN(const int last,
                       dash == std::string_view::npos ? day : ParseWeekday(range.substr(dash + 1)));
      for (; day != last; day = (day + 1) % 7) days |= 1 << day;
      days |= 1 << last;
    }
  }
  return days;
}

absl::StatusOr<std::pair<int, int>> ParseHours(std::string_view text) {
  if (text.empty()) return std::pair(0, kMinutesPerDay);
  const std::vector<std::string_view> ends = Split(text, '-');
  if (ends.size() != 2) {
    return InvalidArgument("hours is {}; write a start and an end, such as 09:00-17:30",
                           Quote(text));
  }
  ASSIGN_OR_RETURN(const int start, ParseTimeOfDay(ends[0]));
  ASSIGN_OR_RETURN(const int end, ParseTimeOfDay(ends[1]));
  if (start == kMinutesPerDay) {
    return InvalidArgument("hours {} starts at 24:00; start at 00:00 of the next day", Quote(text));
  }
  return std::pair(start, end > start ? end : end + kMinutesPerDay);
}

// Each stretch of neighbouring days as its first and last, from Monday on.
std::vector<std::pair<int, int>> DayRuns(uint8_t days) {
  std::vector<std::pair<int, int>> runs;
  for (int day = 0; day < 7; ++day) {
    if (!HasDay(days, day)) continue;
    if (day == 0 || !HasDay(days, day - 1)) runs.emplace_back(day, day);
    runs.back().second = day;
  }
  return runs;
}

std::string ShortDayName(int day) { return ToLower(kWeekdayNames[day].substr(0, 3)); }

std::string FormatTimeOfDay(int minutes) {
  if (minutes > kMinutesPerDay) minutes -= kMinutesPerDay;
  return fmt::format("{:02}:{:02}", minutes / 60, minutes % 60);
}

std::string DescribeDays(uint8_t days) {
  if (days == kEveryDay) return "every day";
  std::vector<std::string> parts;
  for (const auto& [first, last] : DayRuns(days)) {
    parts.emplace_back(kWeekdayNames[first]);
    if (last == first + 1) parts.emplace_back(kWeekdayNames[last]);
    if (last > first + 1) parts.back().append(" to ").append(kWeekdayNames[last]);
  }
  if (parts.size() == 1) return parts[0];
  return Join(std::span(parts).first(parts.size() - 1), ", ") + " and " + parts.back();
}

// When the wall clock first shows that time or a later one. This never runs backwards, so windows
// that meet on the clock also meet on the days when it is changed.
absl::Time WallClockReaches(absl::CivilDay day, int minutes, absl::TimeZone zone) {
  return absl::FromCivil(absl::CivilMinute(day) + minutes, zone);
}

}  // namespace

absl::StatusOr<WeeklyWindows> WeeklyWindows::FromSpecs(std::span<const WindowSpec> specs) {
  WeeklyWindows windows;
  for (const WindowSpec& spec : specs) RETURN_IF_ERROR(windows.Add(spec, YamlNode()));
  return windows;
}

absl::StatusOr<WeeklyWindows> WeeklyWindows::FromYaml(const YamlNode& node, std::string_view zone) {
  std::vector<YamlNode> items = {node};
  if (!node.is_map()) {
    ASSIGN_OR_RETURN(items, node.Items());
  }
  WeeklyWindows windows;
  for (const YamlNode& item : items) {
    if (!item.is_map()) {
      return item.Error("a window must be a map, such as {{days: [mon-fri], hours: 09:00-17:30}}");
    }
    RETURN_IF_ERROR(item.CheckKeys({"days", "hours", "zone"}));
    WindowSpec spec;
    ASSIGN_OR_RETURN(spec.days, item["days"].Strings());
    ASSIGN_OR_RETURN(spec.hours, item["hours"].StringOr(""));
    ASSIGN_OR_RETURN(spec.zone, item["zone"].StringOr(zone));
    RETURN_IF_ERROR(windows.Add(spec, item));
  }
  return windows;
}

absl::StatusOr<WeeklyWindows> WeeklyWindows::FromText(std::string_view text) {
  ASSIGN_OR_RETURN(const YamlNode node, ParseYaml(text, "windows"));
  return FromYaml(node);
}

absl::Status WeeklyWindows::Add(const WindowSpec& spec, const YamlNode& node) {
  const auto at = [&](std::string_view key, const absl::Status& status) {
    return node.present() ? node[key].Locate(status) : status;
  };
  if (windows_.size() == kMaxWindows) {
    return at("", InvalidArgument("there are more than {} windows", kMaxWindows));
  }
  const absl::StatusOr<uint8_t> days = ParseDaySet(spec.days);
  const absl::StatusOr<std::pair<int, int>> hours = ParseHours(spec.hours);
  const absl::StatusOr<absl::TimeZone> zone = LoadZone(spec.zone);
  RETURN_IF_ERROR(at("days", days.status()));
  RETURN_IF_ERROR(at("hours", hours.status()));
  RETURN_IF_ERROR(at("zone", zone.status()));
  windows_.push_back({.days = *days, .start = hours->first, .end = hours->second, .zone = *zone});
  return absl::OkStatus();
}

std::vector<WindowSpec> WeeklyWindows::ToSpecs() const {
  std::vector<WindowSpec> specs;
  for (const Window& window : windows_) {
    WindowSpec& spec = specs.emplace_back();
    for (const auto& [first, last] : DayRuns(window.days)) {
      spec.days.push_back(ShortDayName(first) + (first == last ? "" : "-" + ShortDayName(last)));
    }
    spec.hours = FormatTimeOfDay(window.start) + "-" + FormatTimeOfDay(window.end);
    spec.zone = window.zone.name();
  }
  return specs;
}

std::string WeeklyWindows::ToJson() const {
  std::string text;
  JsonWriter json(text);
  json.BeginArray();
  for (const WindowSpec& spec : ToSpecs()) {
    json.BeginObject().Key("days").StringArray(spec.days);
    json.Key("hours").String(spec.hours).Key("zone").String(spec.zone).EndObject();
  }
  json.EndArray();
  return text;
}

std::string WeeklyWindows::Describe() const {
  std::vector<std::string> parts;
  for (const Window& window : windows_) {
    const std::string hours =
        window.start == 0 && window.end == kMinutesPerDay
            ? "all day"
            : fmt::format("{} to {}{}", FormatTimeOfDay(window.start), FormatTimeOfDay(window.end),
                          window.end > kMinutesPerDay ? " the next day" : "");
    parts.push_back(
        fmt::format("{}, {} ({})", DescribeDays(window.days), hours, window.zone.name()));
  }
  return parts.empty() ? "never" : Join(parts, "; ");
}

bool WeeklyWindows::Contains(Millis time) const {
  const absl::Time instant = absl::FromUnixMillis(time);
  for (const Window& window : windows_) {
    const absl::CivilDay today = absl::ToCivilDay(instant, window.zone);
    // Tomorrow has begun already where the clock was put back over midnight.
    for (const absl::CivilDay day : {today, today - 1, today + 1}) {
      if (HasDay(window.days, WeekdayIndex(day)) &&
          WallClockReaches(day, window.start, window.zone) <= instant &&
          instant < WallClockReaches(day, window.end, window.zone)) {
        return true;
      }
    }
  }
  return false;
}

std::optional<Millis> WeeklyWindows::NextChange(Millis after, bool to_inside) const {
  const absl::Time from = absl::FromUnixMillis(after);
  // Beyond a week, only a change of the clocks can open or close a gap.
  for (const int days_ahead : {8, 366}) {
    std::vector<std::pair<absl::Time, int>> edges;  // -1 opens, so openings sort first
    for (const Window& window : windows_) {
      const absl::CivilDay today = absl::ToCivilDay(from, window.zone);
      for (absl::CivilDay day = today - 1; day <= today + days_ahead + 1; ++day) {
        const absl::Time start = WallClockReaches(day, window.start, window.zone);
        const absl::Time end = WallClockReaches(day, window.end, window.zone);
        if (!HasDay(window.days, WeekdayIndex(day)) || start == end) continue;
        edges.emplace_back(start, -1);
        edges.emplace_back(end, 1);
      }
    }
    std::ranges::sort(edges);
    int open = 0;
    for (const auto& [time, edge] : edges) {
      if (time > from + days_ahead * absl::Hours(24)) break;
      const bool was_inside = open > 0;
      open -= edge;
      if (time > from && was_inside != to_inside && (open > 0) == to_inside) {
        return absl::ToUnixMillis(time);
      }
    }
  }
  return std::nullopt;
}

}  // namespace tocsin::rules
