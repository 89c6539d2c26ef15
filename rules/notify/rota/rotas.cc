#include "rules/notify/rota/rotas.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/strings.h"

namespace tocsin::rules {

std::map<std::pair<std::string, std::string>, RotaSchedule> SchedulesInEffect(
    const NotifyConfig& config) {
  std::map<std::pair<std::string, std::string>, RotaSchedule> schedules;
  for (const ContactGroup& group : config.contact_groups) {
    if (group.schedule == nullptr) continue;
    RotaSchedule& schedule = schedules[{group.workspace, group.name}] = *group.schedule;
    if (group.disabled) schedule = {.zone = schedule.zone, .allow_gaps = true};
  }
  if (schedules.empty()) return schedules;

  for (const RotaOverride& each : config.rota_overrides) {
    const auto rota = schedules.find({each.workspace, each.rota});
    if (each.disabled || rota == schedules.end() || rota->second.layers.empty()) continue;
    const absl::TimeZone zone = rota->second.zone;
    rota->second.overrides.push_back({each.name, each.contact, each.replaces,
                                      each.start.InstantIn(zone), each.end.InstantIn(zone)});
  }
  std::set<std::pair<std::string_view, std::string_view>> reachable;
  for (const Contact& contact : config.contacts) {
    if (!contact.disabled && !contact.destinations.empty())
      reachable.emplace(contact.workspace, contact.name);
  }
  for (auto& [rota, schedule] : schedules) {
    // Of two that start together, the shorter wins.
    std::ranges::sort(schedule.overrides, {}, [](const RotaSchedule::Override& each) {
      return std::tuple(each.start, -each.end, std::string_view(each.name));
    });
    for (const std::string& name : schedule.ReachableContacts()) {
      if (!reachable.contains({rota.first, name})) schedule.unreachable.insert(name);
    }
  }
  return schedules;
}

bool IsUnwantedGap(const RotaSchedule& schedule, const Shift& shift) {
  return shift.contact.empty() && (!schedule.allow_gaps || !shift.passed_over.empty());
}

std::string FormatRotaTime(Millis time, absl::TimeZone zone) {
  return absl::FormatTime("%a %Y-%m-%d %H:%M %Z", absl::FromUnixMillis(time), zone);
}

std::string DescribePassedOver(const Shift& shift) {
  if (shift.passed_over.empty()) return "";
  return fmt::format("the contact {} is disabled or has no channel", Quote(shift.passed_over));
}

std::optional<Problem> GapProblem(std::string_view rota, const std::vector<RotaVersion>& versions,
                                  Millis now, Millis within) {
  // How far to look for the ends of a gap.
  constexpr Millis kMargin = 31 * kDay;
  const RotaSchedule& schedule = *versions.back().schedule;
  const auto is_gap = [&](const Shift& shift) { return IsUnwantedGap(schedule, shift); };
  if (std::ranges::none_of(ShiftsOf(versions, now, now + within + 1), is_gap)) return std::nullopt;

  const std::vector<Shift> shifts = ShiftsOf(versions, now - kMargin, now + within + kMargin);
  const auto gap =
      std::find_if(std::ranges::upper_bound(shifts, now, {}, &Shift::end), shifts.end(), is_gap);
  const auto after =
      std::find_if(gap, shifts.end(), [](const Shift& shift) { return !shift.contact.empty(); });
  std::string text = fmt::format("No one is on call in the rota {}", Quote(rota));
  if (gap->start > now) text += " from " + FormatRotaTime(gap->start, schedule.zone);
  if (after != shifts.end()) text += " until " + FormatRotaTime(after->start, schedule.zone);
  text += gap->passed_over.empty()
              ? ". Add a layer or an override, or set allow_gaps if that is meant."
              : fmt::format(", because {}. Add an override.", DescribePassedOver(*gap));
  if (!schedule.ReachableContacts().empty()) text += " In a gap, all of its contacts are told.";
  return Problem{Problem::Area::kDelivery, "rota_gap", text,
                 gap == shifts.begin() ? 0 : std::max(gap->start, versions.front().since)};
}

}  // namespace tocsin::rules
