// Who is on call when, by one version of a rota.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <limits>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/yaml.h"
#include "rules/window/weekly_windows.h"

namespace tocsin::rules {

// A stretch of time with one person on call, or with no one. Its end is excluded.
struct Shift {
  Millis start = 0;
  Millis end = 0;
  std::string contact;  // empty in a gap
  // What puts the contact on call: a layer, an override, or an override of a layer's contact.
  std::string layer;
  std::string override_name;
  std::string passed_over;  // who would be on call, but cannot be reached

  // Whether both have the same contact, for the same reason.
  bool IsLike(const Shift& other) const;
};

struct RotaSchedule {
  static constexpr size_t kMaxLayers = 10;
  static constexpr size_t kMaxWindowsInLayer = 20;
  static constexpr size_t kMaxOverrides = 1000;

  // Its contacts take turns in order. Handovers follow the wall clock, so a turn in which the
  // clock is changed is that much shorter or longer.
  struct Layer {
    std::string name;
    std::vector<std::string> contacts;  // at least one
    int64_t turn_days = 7;
    absl::CivilSecond start;  // of the first turn
    Millis end = std::numeric_limits<Millis>::max();
    WeeklyWindows hours;  // empty means always

    bool operator==(const Layer&) const = default;
  };

  struct Override {
    std::string name;
    std::string contact;
    std::string replaces;  // if not empty, it holds only while that contact would be on call
    Millis start = 0;
    Millis end = 0;

    bool operator==(const Override&) const = default;
  };

  // Reads the keys `zone`, `layers` and `allow_gaps` of a rota.
  static absl::StatusOr<RotaSchedule> FromYaml(const YamlNode& rota);

  // Appends shifts that cover the time from `start` to `end` and are cut to it. No two neighbours
  // are alike, so the last one of `shifts` may grow.
  void AddShifts(Millis start, Millis end, std::vector<Shift>& shifts) const;

  // Those who can come to be on call.
  std::set<std::string> ReachableContacts() const;

  bool operator==(const RotaSchedule&) const = default;

  absl::TimeZone zone;
  bool allow_gaps = false;
  // Overrides win over layers. In both lists, later ones win over earlier ones.
  std::vector<Layer> layers;
  std::vector<Override> overrides;  // by start
  // The contacts that are disabled, missing or without a channel. They are passed over.
  std::set<std::string> unreachable;
};

// A schedule holds from `since` until the next version's. The first version also stands for all
// the time before it.
struct RotaVersion {
  Millis since = 0;
  std::shared_ptr<const RotaSchedule> schedule;
};

// As AddShifts. `versions` has at least one, and is in order of time.
std::vector<Shift> ShiftsOf(const std::vector<RotaVersion>& versions, Millis start, Millis end);

// Makes one of neighbours that have the same contact. It has the reason of the first.
std::vector<Shift> JoinShifts(const std::vector<Shift>& shifts);

}  // namespace tocsin::rules
