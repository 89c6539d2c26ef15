// The secrets in the addresses of rotas' calendars. Owns these keys of the state store:
//
//   rota/c/<workspace>\0<rota>  the secret
//   rota/s/<its hash>           the first key, without "rota/c/"
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "base/clock.h"
#include "storage/key_value_store.h"

namespace tocsin::server {

struct CalendarId {
  std::string workspace;
  std::string rota;
};

// Makes one if there is none or `reset` is set, and records that as a change by `who`. Thread-safe.
absl::StatusOr<std::string> CalendarSecretOf(KeyValueStore& state, const CalendarId& calendar,
                                             bool reset, Millis now, std::string_view who);

// NotFound if it is no calendar's.
absl::StatusOr<CalendarId> FindCalendar(const KeyValueStore& state, std::string_view secret);

}  // namespace tocsin::server
