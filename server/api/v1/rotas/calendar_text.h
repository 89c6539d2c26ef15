// Shifts as an iCalendar file (RFC 5545).
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/notify/rota/schedule.h"
#include "server/api/v1/rotas/calendar_secrets.h"

namespace tocsin::server {

// One event for each shift of `contact`, or of anyone if that is empty. An event keeps its UID for
// as long as its start stays.
std::string FormatCalendar(const CalendarId& calendar, std::string_view contact,
                           const std::vector<rules::Shift>& shifts, Millis now);

}  // namespace tocsin::server
