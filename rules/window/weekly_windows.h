// Hours of the week: when a rule is checked, a recurring silence holds or a contact is on duty.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/yaml.h"

namespace tocsin::rules {

// One window as it is written. An empty field means every day, the whole day, or UTC.
struct WindowSpec {
  std::vector<std::string> days;  // "mon", "Monday", "mon-fri", "fri-mon"
  std::string hours;              // "9:00-17:30", "22:00-06:00", "18:00-24:00"
  std::string zone;               // "Asia/Tokyo"

  bool operator==(const WindowSpec&) const = default;
};

// A union of windows. Each follows its zone's wall clock, excludes its end, and if it crosses
// midnight belongs to the day on which it starts. A time that the clock skips counts as the moment
// of the jump, and one that it repeats as its first occurrence. Immutable and thread-safe.
class WeeklyWindows {
 public:
  static constexpr size_t kMaxWindows = 100;

  // No windows: contains no instant.
  WeeklyWindows() = default;

  static absl::StatusOr<WeeklyWindows> FromSpecs(std::span<const WindowSpec> specs);
  // `[{days: [mon-fri], hours: "22:00-06:00", zone: Asia/Tokyo}]`, or one such map. An absent node
  // gives no windows. Errors carry the file and line. `zone` is for windows that name none.
  static absl::StatusOr<WeeklyWindows> FromYaml(const YamlNode& node, std::string_view zone = "");
  // From YAML or JSON text, such as ToJson's. An empty text gives no windows.
  static absl::StatusOr<WeeklyWindows> FromText(std::string_view text);

  // In one spelling, with every field filled. The JSON is stored, so it stays readable for ever.
  std::vector<WindowSpec> ToSpecs() const;
  std::string ToJson() const;
  // Such as "Monday to Friday, 22:00 to 06:00 the next day (Asia/Tokyo)"; "never" if empty.
  std::string Describe() const;

  bool empty() const { return windows_.empty(); }
  bool Contains(Millis time) const;

  // The first instant later than `after` at which Contains turns true, or false. Windows that touch
  // count as one. Nothing if that does not happen within a year.
  std::optional<Millis> NextOpening(Millis after) const { return NextChange(after, true); }
  std::optional<Millis> NextClosing(Millis after) const { return NextChange(after, false); }

  bool operator==(const WeeklyWindows&) const = default;

 private:
  struct Window {
    uint8_t days = 0x7F;  // bit 0 is Monday
    // Minutes from the midnight that starts the day; `end` is later, by a day at most.
    int start = 0;
    int end = 24 * 60;
    absl::TimeZone zone;

    bool operator==(const Window&) const = default;
  };

  // `node` places errors, if it is present.
  absl::Status Add(const WindowSpec& spec, const YamlNode& node);
  std::optional<Millis> NextChange(Millis after, bool to_inside) const;

  std::vector<Window> windows_;
};

}  // namespace tocsin::rules
