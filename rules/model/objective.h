// Service-level objectives: items of a group's `rules` that each stand for several recording rules
// and two alerts. docs/rules.md has the format.
#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/yaml.h"
#include "rules/model/rule.h"
#include "rules/model/rule_loader.h"

namespace tocsin::rules {

// Every series of an objective has these: its name, and that of its group.
inline constexpr std::string_view kObjectiveLabel = "objective";
inline constexpr std::string_view kObjectiveGroupLabel = "objective_group";

// Some of those series. The target also has the objective's window as a label.
inline constexpr std::string_view kObjectiveTarget = "objective:target_percent";
inline constexpr std::string_view kObjectiveWindowLabel = "window";
inline constexpr std::string_view kObjectiveTotal = "objective:total:rate";
inline constexpr std::string_view kObjectiveBad = "objective:bad:rate";

// The keys that an objective passes on to both of its alerts.
inline constexpr std::string_view kObjectiveAlertKeys[] = {
    "for",         "keep_firing_for", "labels",    "tags",          "annotations", "notify",
    "mute_period", "incident",        "effective", "not_effective", "on_no_data",  "forget_after"};

struct Objective {
  std::string name;
  YamlNode source;
  size_t item = 0;  // as in Rule
  double target_percent = 0;
  Millis window = 0;
  double min_rate = 0;
  std::vector<std::string> by;

  // PromQL that gives events a second, in series that are yet to be added up.
  std::string total;
  std::string counted;       // some of those
  bool counts_good = false;  // or else the bad ones
  std::string reporting;     // PromQL, or empty
};

inline bool IsObjective(const YamlNode& item) { return item["objective"].present(); }

// objective.cc
absl::StatusOr<Objective> ParseObjective(const YamlNode& node);

// objective_rules.cc. No rule reads a metric that a later one records, so that a backtest can
// compute each of them with one range query.
absl::StatusOr<std::vector<Rule>> CompileObjectives(std::span<const Objective> objectives,
                                                    const RuleDefaults& defaults,
                                                    std::vector<std::string>& warnings);

}  // namespace tocsin::rules
