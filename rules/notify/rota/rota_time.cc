#include "rules/notify/rota/rota_time.h"

#include <re2/re2.h>

#include <string>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"

namespace tocsin::rules {

absl::StatusOr<RotaTime> RotaTime::FromYaml(const YamlNode& node) {
  ASSIGN_OR_RETURN(const std::string text, node.String());
  static const RE2 kForm(R"((\d{4}-\d\d-\d\d)(?:(?:[Tt]| +)(\d\d?:\d\d)(:\d\d(?:\.\d+)?)?)"
                         R"( *([Zz]|[+-]\d\d:\d\d)?)?)");
  std::string date;
  std::string minute;
  std::string second;
  std::string offset;
  if (RE2::FullMatch(std::string(Trim(text)), kForm, &date, &minute, &second, &offset)) {
    const bool end_of_day = minute == "24:00";
    const absl::StatusOr<Millis> time = ParseRfc3339(
        fmt::format("{}T{:0>5}{}{}", date, minute.empty() || end_of_day ? "00:00" : minute,
                    second.empty() ? ":00" : second, offset.size() > 1 ? offset : "Z"));
    if (time.ok()) {
      const Millis whole = *time + (end_of_day ? kDay : 0);
      RotaTime parsed;
      parsed.wall_ = absl::ToCivilSecond(absl::FromUnixMillis(whole), absl::UTCTimeZone());
      if (!offset.empty()) parsed.instant_ = whole;
      return parsed;
    }
  }
  return node.Error("{} is not a date and time; write one such as 2027-01-04 09:00",
                    Quote(TruncateUtf8(text, 60)));
}

Millis RotaTime::InstantIn(absl::TimeZone zone) const {
  return instant_.value_or(absl::ToUnixMillis(absl::FromCivil(wall_, zone)));
}

absl::CivilSecond RotaTime::WallClockIn(absl::TimeZone zone) const {
  return instant_ ? absl::ToCivilSecond(absl::FromUnixMillis(*instant_), zone) : wall_;
}

bool RotaTime::IsBefore(Millis time) const {
  constexpr Millis kLastZone = 12 * kHour;
  return InstantIn(absl::UTCTimeZone()) + (instant_ ? 0 : kLastZone) <= time;
}

}  // namespace tocsin::rules
