// The times at which layers and overrides start and end.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <optional>

#include "base/clock.h"
#include "base/yaml.h"

namespace tocsin::rules {

// A time on the wall clock of a rota's zone, or an instant if it was written with an offset.
class RotaTime {
 public:
  // "2027-01-04", "2027-01-04 09:00" or "2027-01-04T09:00:00+01:00".
  static absl::StatusOr<RotaTime> FromYaml(const YamlNode& node);

  // A time that the clock skips is the moment of the jump, and one that it repeats is the first.
  Millis InstantIn(absl::TimeZone zone) const;
  absl::CivilSecond WallClockIn(absl::TimeZone zone) const;
  // Whether it has passed in every zone.
  bool IsBefore(Millis time) const;

 private:
  absl::CivilSecond wall_;
  std::optional<Millis> instant_;
};

}  // namespace tocsin::rules
