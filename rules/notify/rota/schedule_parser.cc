// Reads a rota's layers: RotaSchedule::FromYaml.
#include <string>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "base/yaml_fields.h"
#include "rules/notify/rota/rota_time.h"
#include "rules/notify/rota/schedule.h"
#include "rules/window/zone.h"

namespace tocsin::rules {
namespace {

absl::StatusOr<int64_t> ReadTurnDays(const YamlNode& node) {
  ASSIGN_OR_RETURN(const std::string text, node.StringOr("week"));
  const std::string word = NormalWord(text);
  if (word == "day" || word == "daily") return 1;
  if (word == "week" || word == "weekly") return 7;
  const Millis length = ParseDuration(word).value_or(0);
  if (length > 0 && length % kDay == 0 && length <= 366 * kDay) return length / kDay;
  return node.Error(
      "a turn of {} is not possible; give whole days or weeks up to a year, such as 1d or 2w. For "
      "parts of a day, use layers with `hours`",
      Quote(TruncateUtf8(text, 60)));
}

absl::StatusOr<RotaSchedule::Layer> ReadRotaLayer(const YamlNode& node, absl::TimeZone zone) {
  RETURN_IF_ERROR(node.CheckKeys({"name", "contacts", "turn", "start", "end", "hours"}));
  RotaSchedule::Layer layer;
  ASSIGN_OR_RETURN(layer.name, node["name"].StringOr(""));
  ASSIGN_OR_RETURN(layer.contacts, node["contacts"].Strings());
  if (layer.contacts.empty()) return node.Error("a layer needs `contacts`, who take turns");
  ASSIGN_OR_RETURN(layer.turn_days, ReadTurnDays(node["turn"]));
  if (!node["start"].present()) {
    return node.Error("a layer needs the `start` of its first turn, such as 2027-01-04 09:00");
  }
  ASSIGN_OR_RETURN(const RotaTime start, RotaTime::FromYaml(node["start"]));
  layer.start = start.WallClockIn(zone);
  if (node["end"].present()) {
    ASSIGN_OR_RETURN(const RotaTime end, RotaTime::FromYaml(node["end"]));
    layer.end = end.InstantIn(zone);
    if (layer.end <= start.InstantIn(zone)) {
      return node["end"].Error("a layer's end must come after its start");
    }
  }
  ASSIGN_OR_RETURN(layer.hours, WeeklyWindows::FromYaml(node["hours"], zone.name()));
  if (layer.hours.ToSpecs().size() > RotaSchedule::kMaxWindowsInLayer) {
    return node["hours"].Error("a layer may have at most {} windows",
                               RotaSchedule::kMaxWindowsInLayer);
  }
  return layer;
}

}  // namespace

absl::StatusOr<RotaSchedule> RotaSchedule::FromYaml(const YamlNode& rota) {
  RotaSchedule schedule;
  ASSIGN_OR_RETURN(const std::string zone_name, rota["zone"].StringOr(""));
  const absl::StatusOr<absl::TimeZone> loaded = LoadZone(zone_name);
  RETURN_IF_ERROR(rota["zone"].Locate(loaded.status()));
  schedule.zone = *loaded;
  ASSIGN_OR_RETURN(schedule.allow_gaps, rota["allow_gaps"].BoolOr(false));
  RETURN_IF_ERROR(ReadList(rota["layers"], schedule.layers, ReadRotaLayer, schedule.zone));
  if (schedule.layers.empty() || schedule.layers.size() > kMaxLayers) {
    return rota["layers"].Error("a rota needs 1 to {} `layers`, each with `contacts` and a `start`",
                                kMaxLayers);
  }
  for (size_t i = 0; i < schedule.layers.size(); ++i) {
    std::string& name = schedule.layers[i].name;
    if (name.empty()) name = fmt::format("layer {}", i + 1);
  }
  return schedule;
}

}  // namespace tocsin::rules
