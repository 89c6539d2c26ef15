// The rotas of a configuration.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/problem.h"
#include "rules/notify/config.h"
#include "rules/notify/rota/schedule.h"

namespace tocsin::rules {

// By workspace and name: each rota's schedule with its overrides and its unreachable contacts. That
// of a disabled rota has no one.
std::map<std::pair<std::string, std::string>, RotaSchedule> SchedulesInEffect(
    const NotifyConfig& config);

// Whether it is a gap that the rota's owner has not chosen.
bool IsUnwantedGap(const RotaSchedule& schedule, const Shift& shift);

// Such as "Mon 2027-01-04 09:00 CET".
std::string FormatRotaTime(Millis time, absl::TimeZone zone);

// Such as `the contact "x" is disabled or has no channel`. Empty if no one is passed over.
std::string DescribePassedOver(const Shift& shift);

// The first unwanted gap from `now` until `within` later, if there is one.
std::optional<Problem> GapProblem(std::string_view rota, const std::vector<RotaVersion>& versions,
                                  Millis now, Millis within);

}  // namespace tocsin::rules
