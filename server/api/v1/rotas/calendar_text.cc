#include "server/api/v1/rotas/calendar_text.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include "base/encoding.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "rules/notify/outbox/records.h"

namespace tocsin::server {
namespace {

std::string CalendarTime(Millis time) {
  return absl::FormatTime("%Y%m%dT%H%M%SZ", absl::FromUnixMillis(time), absl::UTCTimeZone());
}

// Names have no line ends.
std::string CalendarWords(std::string_view text) {
  return ReplaceAll(ValidUtf8(text), {{"\\", "\\\\"}, {";", "\\;"}, {",", "\\,"}, {"\x7f", ""}});
}

// A line has at most 75 bytes, and goes on after a line end and a space.
void AddCalendarLine(std::string& out, std::string_view name, std::string_view value) {
  constexpr size_t kPieceBytes = 74;
  const std::string line = fmt::format("{}:{}", name, value);
  for (std::string_view rest = line; !rest.empty();) {
    const std::string_view piece = TruncateUtf8(rest, kPieceBytes);
    rest.remove_prefix(piece.size());
    out.append(piece).append(rest.empty() ? "\r\n" : "\r\n ");
  }
}

}  // namespace

std::string FormatCalendar(const CalendarId& calendar, std::string_view contact,
                           const std::vector<rules::Shift>& shifts, Millis now) {
  std::string out;
  const auto add = [&out](std::string_view name, std::string_view value) {
    AddCalendarLine(out, name, value);
  };
  const auto title = [&](std::string_view who) {
    return CalendarWords(who.empty() ? "On call: " + calendar.rota
                                     : fmt::format("{} on call: {}", who, calendar.rota));
  };
  add("BEGIN", "VCALENDAR");
  add("VERSION", "2.0");
  add("PRODID", "-//Tocsin//Rotas//EN");
  add("METHOD", "PUBLISH");
  // Each of these pairs has the standard's name and the one that older programs read.
  add("NAME", title(contact));
  add("X-WR-CALNAME", title(contact));
  add("REFRESH-INTERVAL;VALUE=DURATION", "PT1H");
  add("X-PUBLISHED-TTL", "PT1H");
  // A calendar must have a component, even if it has no event.
  out +=
      "BEGIN:VTIMEZONE\r\nTZID:UTC\r\nBEGIN:STANDARD\r\nDTSTART:19700101T000000\r\n"
      "TZOFFSETFROM:+0000\r\nTZOFFSETTO:+0000\r\nEND:STANDARD\r\nEND:VTIMEZONE\r\n";
  for (const rules::Shift& shift : rules::JoinShifts(shifts)) {
    if (shift.contact.empty() || (!contact.empty() && shift.contact != contact)) continue;
    // The format has only whole seconds.
    if (shift.end / kSecond == shift.start / kSecond) continue;
    const std::string identity =
        fmt::format("{}\n{}\n{}\n{}", calendar.workspace, calendar.rota, contact, shift.start);
    add("BEGIN", "VEVENT");
    add("UID", rules::StableKey(identity) + "@tocsin");
    add("DTSTAMP", CalendarTime(now));
    add("DTSTART", CalendarTime(shift.start));
    add("DTEND", CalendarTime(shift.end));
    add("SUMMARY", title(shift.contact));
    add("TRANSP", "TRANSPARENT");
    add("END", "VEVENT");
  }
  add("END", "VCALENDAR");
  return out;
}

}  // namespace tocsin::server
