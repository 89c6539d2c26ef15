// Alertmanager's route tree.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/yaml.h"
#include "storage/labels.h"
#include "storage/matcher.h"

namespace tocsin::rules {

// A node of the tree. What it inherits is already filled in.
struct AlertRoute {
  // The matchers from the root down, as in Alertmanager's group keys: `{}/{team="db"}`.
  std::string path = "{}";
  std::string location;  // "file:line"
  std::vector<Matcher> matchers;
  bool continue_matching = false;

  std::string receiver;  // a receiver, else a contact group; empty for no one
  std::vector<std::string> group_by;
  bool group_by_all = false;
  Millis group_wait = 30 * kSecond;
  Millis group_interval = 5 * kMinute;
  Millis repeat_interval = 4 * kHour;
  // If not 0, an alert's end counts only once it has lasted this long.
  Millis flap_damping = 0;
  // These two are not inherited.
  std::vector<std::string> mute_time_intervals;
  std::vector<std::string> active_time_intervals;

  std::vector<AlertRoute> routes;

  // The nodes at or below this one that take an alert; at least one if this one matches.
  std::vector<const AlertRoute*> Match(const Labels& labels) const;
  Labels GroupLabels(const Labels& labels) const;
};

// The value of `route`. An absent node gives the default timings and no receiver.
absl::StatusOr<AlertRoute> ParseRouteTree(const YamlNode& node);

}  // namespace tocsin::rules
